import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import which from 'which';
import { folder } from '../folder';
import { eventually } from '../lsp';

/** Real Helm, which waits before it renders for as long as it is held. */
export async function gatedHelm() {
  const bin = folder();
  const [held, waiting] = [path.join(bin, 'held'), path.join(bin, 'waiting')];
  const wait = `while [ "$1" = template ] && [ -e '${held}' ]; do touch '${waiting}'; sleep 0.05; done`;
  fs.writeFileSync(path.join(bin, 'helm'), `#!/bin/sh\n${wait}\nexec '${await which('helm')}' "$@"\n`, { mode: 0o755 });
  return {
    env: { PATH: bin + path.delimiter + process.env.PATH },
    hold() {
      fs.rmSync(waiting, { force: true });
      fs.writeFileSync(held, '');
    },
    isReached: () => eventually(() => expect(fs.existsSync(waiting)).toBe(true)),
    release: () => fs.rmSync(held),
  };
}
