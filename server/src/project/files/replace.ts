// Writes edits to the disk so that nothing is lost, whatever goes wrong.
import fs from 'node:fs';
import path from 'node:path';
import type { FileEdit } from '../../findings/fix';
import { applySplices } from '../../yaml/span';
import { describeError, encode, readText, type Text } from './text';
import { statOf } from './walk';

/** A file could not be written. The message is a clause, such as "it is read-only". */
export class WriteError extends Error {
  constructor(
    readonly file: string,
    cause: unknown,
  ) {
    super(describeError(cause));
  }
}

/** A rename needs no permission on the file itself, and root passes every access test, so the mode is looked at too. */
function isReadOnly(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.W_OK);
    return (fs.statSync(file).mode & 0o222) === 0;
  } catch {
    return statOf(file) !== undefined;
  }
}

/**
 * Applies all of the edits or none. Each file keeps its encoding, mode, owner and any symbolic link to it. Throws a
 * `WriteError` if one is read-only, no longer holds the text that was edited, or cannot be written in full.
 */
export function writeEdits(edits: readonly FileEdit[]): void {
  const staged = new Map<FileEdit, string>();
  const forEachEdit = (step: (edit: FileEdit, target: string) => void): void => {
    for (const edit of edits) {
      try {
        step(edit, fs.realpathSync(edit.file));
      } catch (error) {
        for (const scratch of staged.values()) fs.rmSync(scratch, { force: true });
        throw new WriteError(edit.file, error);
      }
    }
  };
  forEachEdit((edit, target) => {
    const why = whyUnwritable(target);
    if (why) throw new Error(why);
    const bytes = encode({ ...readUnchanged(edit), text: applySplices(edit.text, edit.splices) });
    const scratch = scratchBeside(target, staged.size);
    const descriptor = fs.openSync(scratch, 'wx', 0o600);
    staged.set(edit, scratch);
    writeLike(descriptor, bytes, fs.statSync(target));
  });
  // Writing can take long enough for an editor to save.
  forEachEdit(readUnchanged);
  forEachEdit((edit, target) => fs.renameSync(staged.get(edit) ?? '', target));
}

/** Whether a file that Podmit generates may take this one's place: it is absent, empty, or an earlier one of its sort. */
export function mayReplace(file: string, isOwn: (text: string) => boolean): boolean {
  if (!statOf(file)) return true;
  const { text } = readText(file);
  return text !== undefined && (text.trim() === '' || isOwn(text));
}

/** Creates or replaces a file. If that fails, it throws and the old one is as it was. */
export function writeWhole(file: string, text: string): void {
  const old = statOf(file);
  const target = old ? fs.realpathSync(file) : file;
  const why = whyUnwritable(target);
  if (why) throw new Error(why);
  const scratch = scratchBeside(target, 0);
  try {
    if (old) writeLike(fs.openSync(scratch, 'wx', 0o600), Buffer.from(text), old);
    else fs.writeFileSync(scratch, text, { flag: 'wx', flush: true });
    fs.renameSync(scratch, target);
  } finally {
    fs.rmSync(scratch, { force: true });
  }
}

function scratchBeside(target: string, ordinal: number): string {
  return path.join(path.dirname(target), `.podmit-${process.pid}-${Date.now()}-${ordinal}.tmp`);
}

function readUnchanged({ file, text }: FileEdit): Text {
  const current = readText(file);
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
