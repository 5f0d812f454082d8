import fs from 'node:fs';
import path from 'node:path';
import { startChartRepository, webChart } from '../chart-repository';
import { folder, read } from '../folder';
import { generateKey, startRegistry } from '../registry';

/** A copy of examples/, and a registry in which `shop/web:v1` is signed by the trusted key and the worker is not. */
export async function exampleProject(options?: Parameters<typeof startRegistry>[0]) {
  const registry = await startRegistry(options);
  const charts = await startChartRepository([webChart()]);
  const key = generateKey();
  const web = registry.push('shop/web:v1', { user: '1000' });
  registry.push('shop/worker:v1', { user: '1000' });
  await registry.sign(web, key);

  const names = fs
    .readdirSync('examples', { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.yaml') && !name.startsWith('guides'));
  const served = (text: string) =>
    text.replaceAll('127.0.0.1:5000', registry.host).replaceAll('127.0.0.1:8879', charts.host);
  const files = names.map((name) => [name, served(read(path.join('examples', name)))]);
  const close = () => Promise.all([registry.close(), charts.close()]);
  return { registry, charts, close, web, root: folder({ ...Object.fromEntries(files), 'keys/cosign.pub': key.pem }) };
}
