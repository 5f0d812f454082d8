import fs from 'node:fs';
import path from 'node:path';
import { folder, read } from '../folder';
import { generateKey, startRegistry } from '../registry';

const PLACEHOLDER = '127.0.0.1:5000';

/** A copy of examples/, and a registry in which `shop/web:v1` is signed by the trusted key and the worker is not. */
export async function exampleProject(options?: Parameters<typeof startRegistry>[0]) {
  const registry = await startRegistry(options);
  const key = generateKey();
  const web = registry.push('shop/web:v1', { user: '1000' });
  registry.push('shop/worker:v1', { user: '1000' });
  await registry.sign(web, key);

  const names = fs
    .readdirSync('examples', { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.yaml'));
  const files = names.map((name) => [name, read(path.join('examples', name)).replaceAll(PLACEHOLDER, registry.host)]);
  return { registry, web, root: folder({ ...Object.fromEntries(files), 'keys/cosign.pub': key.pem }) };
}
