// Applies edits: to the disk, unless `--diff` was given or the text came from standard input.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { FileEdit } from '../findings/fix';
import { whyUnwritable, writeEdits, WriteError } from '../project/files/replace';
import { encode } from '../project/files/text';
import { applySplices } from '../yaml/span';
import { EXIT } from './options';
import type { Results } from './result';
import type { Run } from './run';
import { printable } from './terminal';

const EXIT_CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };

export class Writer {
  /** The files that were changed, as the output names them. */
  readonly written: string[] = [];
  private readonly failures = new Map<string, string>();

  constructor(private readonly run: Run) {
    // With a handler, a signal waits for the files in hand, so that no fix is half written and no scratch file is left.
    for (const [signal, code] of Object.entries(EXIT_CODES)) process.on(signal, () => process.exit(code));
  }

  /** For a file that a fix needs. It counts as a failure to write. */
  whyUnwritable(file: string): string | undefined {
    const why = this.isInMemory(file) ? undefined : whyUnwritable(file);
    return why && this.fail(file, why);
  }

  /** Applies all of the edits or none. Resolves to the reason if none. */
  async write(edits: readonly FileEdit[]): Promise<string | undefined> {
    if (edits.length === 0) return undefined;
    const { workspace } = this.run;
    await nextTurn();
    try {
      writeEdits(edits.filter(({ file }) => !this.isInMemory(file)));
    } catch (error) {
      if (error instanceof WriteError) return this.fail(error.file, error.message);
      throw error;
    }
    for (const { file, text, splices } of edits) {
      const edited = { encoding: 'utf-8' as const, ...workspace.files.read(file), text: applySplices(text, splices) };
      if (this.isInMemory(file)) workspace.setBuffer(file, edited);
      else workspace.changedOnDisk(file);
      this.written.push(this.run.display(file));
    }
    return undefined;
  }

  /** Standard input goes to standard output, edited or not. Afterwards the run sees the new texts. */
  async finish(): Promise<void> {
    const { run } = this;
    for (const [name, why] of this.failures)
      process.stderr.write(`error: ${printable(name)} was left as it is: ${why}\n`);
    if (run.piped && !run.options.diff) {
      const piped = run.workspace.files.read(run.stdin);
      process.stdout.write(piped.text === undefined ? run.piped : encode(piped));
    }
    await run.render();
  }

  exitCode({ exitCode }: Results): number {
    return this.failures.size > 0 && exitCode !== EXIT.blocked ? EXIT.usage : exitCode;
  }

  private isInMemory(file: string): boolean {
    return this.run.options.diff === true || file === this.run.stdin;
  }

  private fail(file: string, why: string): string {
    const name = this.run.display(file);
    this.failures.set(name, why);
    return `${name} was not written: ${why}`;
  }
}
