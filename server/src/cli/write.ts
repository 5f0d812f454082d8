// Applies edits: to the disk, unless `--diff` was given or the text came from standard input.
import fs from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { FileEdit } from '../findings/fix';
import { whyUnwritable, writeEdits, WriteError } from '../project/files/replace';
import { removeAbandoned } from '../project/files/scratch';
import { encode } from '../project/files/text';
import { attempt } from '../util/attempt';
import { applySplices } from '../yaml/span';
import { EXIT } from './options';
import type { Results } from './result';
import type { Run } from './run';
import { printLines, write } from './terminal';

const EXIT_CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };

export class Writer {
  /** The files that were changed, as the output names them. */
  readonly written: string[] = [];
  private readonly errors = new Set<string>();
  /** A write was tried, and failed. A read-only file is not tried. */
  private hasFailed = false;

  constructor(private readonly run: Run) {
    // With a handler, a signal waits for the files in hand, so that no fix is half written and no scratch file is left.
    for (const [signal, code] of Object.entries(EXIT_CODES)) process.on(signal, () => process.exit(code));
    // A file that was reached through a link has its scratch file beside the real one.
    const realOf = (file: string): string => attempt(() => fs.realpathSync.native(file))?.value ?? file;
    const files = run.options.diff ? [] : run.everyFile.filter((file) => file !== run.stdin);
    removeAbandoned(files.map(realOf));
  }

  /** For a file that a fix needs. It counts as a failure to write. */
  whyUnwritable(file: string): string | undefined {
    const why = this.isInMemory(file) ? undefined : whyUnwritable(file);
    return why && this.fail(file, why);
  }

  /** Applies all of the edits or none. Resolves to the reason if not all. */
  async write(edits: readonly FileEdit[]): Promise<string | undefined> {
    if (edits.length === 0) return undefined;
    await nextTurn();
    try {
      writeEdits(edits.filter(({ file }) => !this.isInMemory(file)));
    } catch (error) {
      if (!(error instanceof WriteError)) throw error;
      const reason = this.fail(error.file, error.message);
      this.hasFailed = true;
      for (const edit of error.written) {
        this.record(edit);
        this.errors.add(`${this.run.display(edit.file)} has its part of that edit, which could not be taken back`);
      }
      return error.written.length > 0 ? `${reason}, and the rest of the fix could not be taken back` : reason;
    }
    for (const edit of edits) this.record(edit);
    return undefined;
  }

  /** Standard input goes to standard output, edited or not. Afterwards the run sees the new texts. */
  async finish(): Promise<void> {
    const { run } = this;
    printLines(
      Array.from(this.errors, (error) => `error: ${error}`),
      process.stderr,
    );
    if (run.piped && !run.options.diff) {
      const piped = run.workspace.files.read(run.stdin);
      write(piped.text === undefined ? run.piped : encode(piped), process.stdout);
    }
    await run.render();
  }

  exitCode({ exitCode }: Results): number {
    return this.hasFailed || (this.errors.size > 0 && exitCode !== EXIT.blocked) ? EXIT.usage : exitCode;
  }

  private record({ file, text, splices }: FileEdit): void {
    const { workspace } = this.run;
    const edited = { encoding: 'utf-8' as const, ...workspace.files.read(file), text: applySplices(text, splices) };
    if (this.isInMemory(file)) workspace.setBuffer(file, edited);
    else workspace.changedOnDisk(file);
    this.written.push(this.run.display(file));
  }

  private isInMemory(file: string): boolean {
    return this.run.options.diff === true || file === this.run.stdin;
  }

  private fail(file: string, why: string): string {
    const name = this.run.display(file);
    this.errors.add(`${name} was left as it is: ${why}`);
    return `${name} was not written: ${why}`;
  }
}
