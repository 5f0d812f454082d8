// Writes edits to the disk so that nothing is lost, whatever goes wrong.
import fs from 'node:fs';
import type { FileEdit } from '../../findings/fix';
import { IS_WINDOWS } from '../../system/programs';
import { attempt } from '../../util/attempt';
import { applySplices } from '../../yaml/span';
import { discard, removeAbandoned, scratchBeside } from './scratch';
import { describeError, encode, readText, type Text } from './text';
import { DISK } from './tree';

const RENAME_TRIES = 20;
const RENAME_PAUSE_MS = 50;

/** A file could not be written. The message is a clause, such as "it is read-only". */
export class WriteError extends Error {
  constructor(
    readonly file: string,
    cause: unknown,
    /** The edits that had been made by then, and could not be taken back. */
    readonly written: readonly FileEdit[] = [],
  ) {
    super(describeError(cause));
  }
}

/** An edit whose scratch files have been written, so that making it or taking it back needs no more space. */
interface StagedEdit {
  readonly edit: FileEdit;
  readonly target: string;
  readonly edited: string;
  /** The last file needs none, since nothing can fail after it. */
  readonly old?: string;
}

/** A rename needs no permission on the file itself, and root passes every access test, so the mode is looked at too. */
function isReadOnly(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.W_OK);
    return (fs.statSync(file).mode & 0o222) === 0;
  } catch {
    return DISK.info(file) !== undefined;
  }
}

/**
 * Applies all of the edits or none. Each file keeps its encoding, mode, owner and any symbolic link to it. Throws a
 * `WriteError` if one is read-only, no longer holds the text that was edited, or cannot be written in full.
 */
export function writeEdits(edits: readonly FileEdit[]): void {
  const scratches: string[] = [];
  const stage = (target: string, content: Text): string => {
    const scratch = scratchBeside(target, scratches.length);
    const stats = fs.statSync(target);
    const descriptor = fs.openSync(scratch, 'wx', 0o600);
    scratches.push(scratch);
    writeLike(descriptor, encode(content), stats);
    return scratch;
  };
  const replaced: StagedEdit[] = [];
  const orTakeBack = <T>({ file }: FileEdit, step: () => T): T => {
    try {
      return step();
    } catch (error) {
      const stuck = replaced.filter(({ target, old = '' }) => !attempt(() => rename(old, target)));
      throw new WriteError(
        file,
        error,
        stuck.map(({ edit }) => edit),
      );
    }
  };
  const prepare = (edit: FileEdit): StagedEdit => {
    const target = DISK.realPath(edit.file);
    const why = whyUnwritable(target);
    if (why) throw new Error(why);
    const current = readUnchanged(edit);
    const edited = stage(target, { ...current, text: applySplices(edit.text, edit.splices) });
    return { edit, target, edited, old: edit === edits.at(-1) ? undefined : stage(target, current) };
  };

  try {
    const staged = edits.map((edit) => orTakeBack(edit, () => prepare(edit)));
    // Writing can take long enough for an editor to save.
    for (const edit of edits) orTakeBack(edit, () => readUnchanged(edit));
    for (const one of staged) {
      orTakeBack(one.edit, () => rename(one.edited, one.target));
      replaced.push(one);
    }
  } finally {
    for (const scratch of scratches) discard(scratch);
  }
}

/** Whether a file that Podmit generates may take this one's place: it is absent, empty, or an earlier one of its sort. */
export function mayReplace(file: string, isOwn: (text: string) => boolean): boolean {
  if (!DISK.info(file)) return true;
  const { text } = readText(DISK, file);
  return text !== undefined && (text.trim() === '' || isOwn(text));
}

/** Creates or replaces a file. If that fails, it throws and the old one is as it was. */
export function writeWhole(file: string, text: string): void {
  const old = DISK.info(file) && fs.statSync(file);
  const target = old ? DISK.realPath(file) : file;
  const why = whyUnwritable(target);
  if (why) throw new Error(why);
  removeAbandoned([target]);
  const scratch = scratchBeside(target, 0);
  try {
    if (old) writeLike(fs.openSync(scratch, 'wx', 0o600), Buffer.from(text), old);
    else fs.writeFileSync(scratch, text, { flag: 'wx', flush: true });
    rename(scratch, target);
  } finally {
    discard(scratch);
  }
}

/** Windows replaces no file that is open, and a virus scanner or an indexer opens many for a moment. */
function rename(from: string, to: string, triesLeft = RENAME_TRIES): void {
  try {
    fs.renameSync(from, to);
  } catch (error) {
    const mayBeOpen = IS_WINDOWS && ['EPERM', 'EBUSY'].includes((error as NodeJS.ErrnoException).code ?? '');
    if (!mayBeOpen) throw error;
    if (triesLeft === 0) throw new Error('another program has it open, or it is protected', { cause: error });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RENAME_PAUSE_MS);
    rename(from, to, triesLeft - 1);
  }
}

function readUnchanged({ file, text }: FileEdit): Text {
  const current = readText(DISK, file);
  if (current.text !== text) throw new Error('it changed since it was read');
  return current;
}

/** Writes and closes a new file, with the mode and the owner of another. */
function writeLike(descriptor: number, bytes: Buffer, { mode, uid, gid }: fs.Stats): void {
  try {
    fs.writeFileSync(descriptor, bytes);
    keepOwner(descriptor, uid, gid);
    fs.fchmodSync(descriptor, mode & 0o7777);
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

function keepOwner(descriptor: number, uid: number, gid: number): void {
  try {
    fs.fchownSync(descriptor, uid, gid);
  } catch {
    // Only root may give a file away. The user could write to it, so they may own it.
  }
}

/** Why a file cannot be written, as a clause, if that is so. */
export function whyUnwritable(file: string): string | undefined {
  return isReadOnly(file) ? 'it is read-only' : undefined;
}
