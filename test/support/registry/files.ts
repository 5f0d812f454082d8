import fs from 'node:fs';
import path from 'node:path';

/** The paths of all files below a folder. */
export const filesIn = (dir: string) =>
  fs
    .readdirSync(dir, { recursive: true, encoding: 'utf8' })
    .map((name) => path.join(dir, name))
    .filter((file) => fs.statSync(file).isFile());
