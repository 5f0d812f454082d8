import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { stringify } from 'yaml';

const made: string[] = [];

/** Writes files below a folder. Content that is neither text nor bytes is written as YAML. */
export function writeFiles(dir: string, files: Record<string, unknown>) {
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(dir, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, typeof content === 'string' || Buffer.isBuffer(content) ? content : toYaml(content));
  }
}

/** A new scratch folder holding the given files. It is removed when the test file ends. */
export function folder(files: Record<string, unknown> = {}) {
  const dir = fs.realpathSync.native(fs.mkdtempSync(path.join(os.tmpdir(), 'podmit-test-')));
  made.push(dir);
  writeFiles(dir, files);
  return dir;
}

/** On Windows, it waits for a program that is ending to let go of its working folder. `rmSync` would not. */
export async function removeFolders() {
  for (const dir of made.splice(0)) await fs.promises.rm(dir, { recursive: true, force: true, maxRetries: 8 });
}

export const read = (...parts: string[]) => fs.readFileSync(path.join(...parts), 'utf8');

/** One YAML document for each object. */
export const toYaml = (...objects: unknown[]) =>
  objects.map((object) => stringify(object, { aliasDuplicateObjects: false })).join('---\n');
