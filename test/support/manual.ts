// Runs the `console` blocks of the manual on a copy of examples/guides. After a change to what Podmit prints,
// `npx vitest run manual --update` writes the new output into the pages.
import fs from 'node:fs';
import path from 'node:path';
import { podmit } from './command';
import { folder, read } from './folder';
import { generateKey, startRegistry } from './registry';

/** The registry that the guides name. It is as long as `127.0.0.1:PORT`, so the output keeps its columns. */
const EXAMPLE_HOST = 'oci.example.com';
const CONSOLE_BLOCK = /(?<=^```console\n)([^]*?)(?=^```$)/m;

export const PAGES = ['README.md', 'CHANGELOG.md', ...markdownIn('docs')];

/** The guides that need Helm or Kustomize. */
export const GUIDES_WITH_TOOLS = ['docs/gitops.md'];
export const GUIDES = PAGES.filter((page) => CONSOLE_BLOCK.test(read(page)) && !GUIDES_WITH_TOOLS.includes(page));

export function markdownIn(dir: string) {
  return fs.readdirSync(dir).flatMap((name) => (name.endsWith('.md') ? [`${dir}/${name}`] : []));
}

/** The page, with what each of its commands prints now. They run in order, as in one terminal. */
export async function withOutputs(page: string) {
  const [registry, key] = [await startRegistry(), generateKey()];
  await registry.sign(registry.push('shop/web:v1', { user: '1000' }), key);
  registry.push('shop/worker:v1', { user: '1000' });

  const files = fs
    .readdirSync('examples/guides', { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.yaml'))
    .map((name) => [name, read('examples/guides', name).replaceAll(EXAMPLE_HOST, registry.host)]);
  let cwd = folder({ ...Object.fromEntries(files), 'images/keys/cosign.pub': key.pem });
  const env = { PODMIT_CACHE_DIR: folder() };

  async function run(line: string) {
    const [program, ...args] = line.split(' ');
    if (program === 'cd') {
      cwd = path.join(cwd, args[0]!);
      return '';
    }
    if (program === 'cat') return read(cwd, args[0]!);
    if (program !== 'podmit') throw new Error(`${page} has a command that this test cannot run: ${line}`);
    const { code, stdout, stderr } = await podmit(args, { cwd, env });
    if (code > 1) throw new Error(`"${line}" in ${page} exited with ${code}:\n${stdout}${stderr}`);
    return stdout + stderr;
  }

  try {
    // Prose and blocks take turns.
    const parts = read(page).split(CONSOLE_BLOCK);
    for (let index = 1; index < parts.length; index += 2) {
      let block = '';
      for (const [line] of parts[index]!.matchAll(/(?<=^\$ ).*/gm)) block += `$ ${line}\n${await run(line)}`;
      parts[index] = block.replaceAll(registry.host, EXAMPLE_HOST);
    }
    return parts.join('');
  } finally {
    await registry.close();
  }
}
