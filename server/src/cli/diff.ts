// Edits as a unified diff that `git apply` takes.
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { FileEdit } from '../findings/fix';
import { relativePath } from '../project/files/paths';
import { encode } from '../project/files/text';
import { DISK } from '../project/files/tree';
import { applySplices } from '../yaml/span';
import type { Run } from './run';
import { colorsFor, withoutControls, write } from './terminal';

export function printDiff(run: Run, edits: readonly FileEdit[]): void {
  const { green, red, cyan, isColorSupported } = colorsFor(process.stdout);
  const painters: Readonly<Record<string, (line: string) => string>> = { '+': green, '-': red, '@': cyan };
  const paint = (line: string): string => painters[line.charAt(0)]?.(line) ?? line;
  for (const edit of edits) {
    const patch = patchOf(run, edit);
    // For anything but a person, the patch must stay as it is, or it would not apply.
    const isForPerson = isColorSupported || process.stdout.isTTY;
    write(
      isForPerson ? patch.toString().split('\n').map(withoutControls).map(paint).join('\n') : patch,
      process.stdout,
    );
  }
}

/** Git compares bytes, so the diff is made of the file's own, with any byte-order mark and in its own encoding. */
function patchOf(run: Run, { file, text, splices }: FileEdit): Buffer {
  const read = run.workspace.files.read(file);
  // Git takes UTF-16 for text only where it is told to convert it to UTF-8.
  const encoding = read.text === undefined || read.encoding.startsWith('utf-16') ? 'utf-8' : read.encoding;
  const bytesOf = (content: string): string => encode({ text: content, encoding }).toString('latin1');
  // Git patches no file through a symbolic link.
  const name = DISK.info(file) ? relativePath(DISK.realPath(run.cwd), DISK.realPath(file)) : run.display(file);
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY };
  const patch = createTwoFilesPatch(
    `a/${name}`,
    `b/${name}`,
    bytesOf(text),
    bytesOf(applySplices(text, splices)),
    undefined,
    undefined,
    options,
  );
  return Buffer.from(patch, 'latin1');
}
