#!/usr/bin/env node
import { CommanderError } from 'commander';
import { attempt } from '../util/attempt';
import { EXIT, UsageError } from './options';
import { createProgram } from './program';
import { describeLostOutput, printLines } from './terminal';

let hasFailed = false;

/** The exit code is 2, whatever the command goes on to find, and even if the reason cannot be printed. */
function fail(reason: string): void {
  if (!hasFailed) attempt(() => printLines(`error: ${reason}`.split('\n'), process.stderr));
  hasFailed = true;
}

process.on('exit', () => {
  if (hasFailed) process.exitCode = EXIT.usage;
});

for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    // `podmit check | head` closes the pipe early. That is no fault.
    if (error.code !== 'EPIPE') fail(describeLostOutput(error));
  });
}

try {
  // Left to guess, Commander takes the script's path for the command when desktop VS Code starts it under Electron.
  await createProgram().parseAsync(process.argv, { from: 'node' });
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.clean : EXIT.usage;
  else if (error instanceof UsageError) fail(error.message);
  // A crash must not pass for exit code 1, which says that a finding blocks.
  else fail((error instanceof Error && error.stack) || String(error));
}
