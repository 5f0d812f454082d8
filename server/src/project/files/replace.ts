import fs from 'node:fs';
import path from 'node:path';
import { encode, readText } from './text';

/**
 * Replaces a file's text in one step, keeping its encoding, mode, owner and any symbolic link to it. Throws, leaving
 * the file as it was, if it is read-only, no longer holds `before`, or the new text cannot be written in full.
 */
export function replaceText(file: string, before: string, after: string): void {
  const target = fs.realpathSync(file);
  const { mode, uid, gid } = fs.statSync(target);
  // A rename needs no permission on the file itself, and root passes every access test.
  if ((mode & 0o222) === 0) throw new Error('it is read-only');
  fs.accessSync(target, fs.constants.W_OK);

  const unchanged = (): Buffer => {
    const current = readText(target);
    if (current.text !== before) throw new Error('it changed since it was read');
    return encode({ ...current, text: after });
  };
  const bytes = unchanged();
  const scratch = path.join(path.dirname(target), `.podmit-${process.pid}-${Date.now()}.tmp`);
  const descriptor = fs.openSync(scratch, 'wx', 0o600);
  try {
    try {
      fs.writeFileSync(descriptor, bytes);
      keepOwner(descriptor, uid, gid);
      fs.fchmodSync(descriptor, mode & 0o7777);
      fs.fsyncSync(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
    unchanged(); // Writing can take long enough for an editor to save.
    fs.renameSync(scratch, target);
  } catch (error) {
    fs.rmSync(scratch, { force: true });
    throw error;
  }
}

function keepOwner(descriptor: number, uid: number, gid: number): void {
  try {
    fs.fchownSync(descriptor, uid, gid);
  } catch {
    // Only root may give a file away. The user could write to it, so they may own it.
  }
}
