#!/usr/bin/env node
import { CommanderError } from 'commander';
import { EXIT, UsageError } from './options';
import { createProgram } from './program';
import { printable } from './terminal';

// `podmit check | head` closes the pipe early. That is no fault, and the exit code is already set.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') return;
    process.exitCode = EXIT.usage;
    if (stream === process.stdout) process.stderr.write(`error: cannot write the output: ${error.message}\n`);
  });
}

try {
  // Left to guess, Commander takes the script's path for the command when desktop VS Code starts it under Electron.
  await createProgram().parseAsync(process.argv, { from: 'node' });
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.clean : EXIT.usage;
  } else {
    // A crash must not pass for exit code 1, which says that a finding blocks.
    const detail = error instanceof UsageError ? error.message : error instanceof Error ? error.stack : String(error);
    process.stderr.write(`error: ${detail?.split('\n').map(printable).join('\n')}\n`);
    process.exitCode = EXIT.usage;
  }
}
