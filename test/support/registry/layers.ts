// The layers of an image, made in memory.
import { gzipSync } from 'node:zlib';
import { Header } from 'tar/header';

/** By path. A path that ends in `/` is a folder. */
export type LayerFiles = Record<string, string | Buffer | { symlink: string } | { hardlink: string }>;

const BLOCK = 512;

/** A layer whose `/etc/passwd` has root and these users, each with a group of the same number. */
export function passwd(uids: Record<string, number>) {
  const lines = Object.entries({ root: 0, ...uids }).map(([name, uid]) => `${name}:x:${uid}:${uid}::/:/bin/sh\n`);
  return { 'etc/passwd': lines.join('') };
}

export function tarOf(files: LayerFiles): Buffer {
  const blocks = Object.entries(files).flatMap(([path, content]) => {
    const isLink = typeof content !== 'string' && !Buffer.isBuffer(content);
    const body = Buffer.from(isLink ? '' : content);
    const fields = !isLink
      ? ({ type: path.endsWith('/') ? 'Directory' : 'File' } as const)
      : 'symlink' in content
        ? ({ type: 'SymbolicLink', linkpath: content.symlink } as const)
        : ({ type: 'Link', linkpath: content.hardlink } as const);
    const header = Buffer.alloc(BLOCK);
    new Header({ path, size: body.length, mode: 0o644, ...fields }).encode(header);
    return [header, body, Buffer.alloc((BLOCK - (body.length % BLOCK)) % BLOCK)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]);
}

export const layerOf = (files: LayerFiles) => gzipSync(tarOf(files));
