import { setImmediate as pause } from 'node:timers/promises';
import type { FileEdit } from '../engine/report';
import { replaceText } from '../project/files/replace';
import { describeError, encode } from '../project/files/text';
import { applySplices } from '../yaml/span';
import type { Run } from './run';
import { printable } from './terminal';

const SIGNALS = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };

/**
 * Applies edits, to the disk unless `--diff` was given, and resolves to those that succeeded. Standard input goes to
 * standard output, edited or not. Afterwards the run sees the new texts.
 */
export async function write(run: Run, edits: readonly FileEdit[]): Promise<FileEdit[]> {
  const { workspace, options } = run;
  // With a handler, a signal waits for the file in hand, so that no scratch file is left behind.
  const handlers = Object.entries(SIGNALS).map(([signal, code]) => [signal, (): never => process.exit(code)] as const);
  for (const [signal, handler] of handlers) process.on(signal, handler);

  const written: FileEdit[] = [];
  for (const edit of edits) {
    const { file, text } = edit;
    const after = applySplices(text, edit.splices);
    try {
      if (options.diff || file === run.stdin) workspace.setBuffer(file, after);
      else replaceText(file, text, after);
      workspace.changedOnDisk(file);
      written.push(edit);
    } catch (error) {
      process.stderr.write(`error: ${printable(run.display(file))} was left as it is: ${describeError(error)}\n`);
    }
    await pause();
  }
  for (const [signal, handler] of handlers) process.off(signal, handler);

  if (run.piped && !options.diff) {
    const piped = workspace.source.read(run.stdin);
    process.stdout.write(piped.text === undefined ? run.piped : encode(piped));
  }
  if (written.length > 0) await run.render();
  return written;
}
