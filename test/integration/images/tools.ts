// Real cosign, crane and Distribution, kept on loopback and away from the developer's own files.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { promisify } from 'node:util';
import { afterAll, vi } from 'vitest';
import { folder, read, writeFiles } from '../../support/folder';
import { generateKey, vacantHost, type KeyType } from '../../support/registry';

/** A tar archive with nothing in it. */
const EMPTY_LAYER = Buffer.alloc(1024);

/** The registry is stopped when the test file ends. */
export async function startDistribution() {
  const host = await vacantHost();
  const dir = folder({ 'layer.tar': EMPTY_LAYER });
  const storage = { filesystem: { rootdirectory: path.join(dir, 'storage') } };
  writeFiles(dir, { 'registry.yml': { version: '0.1', log: { level: 'error' }, storage, http: { addr: host } } });
  const server = spawn('docker-registry', ['serve', path.join(dir, 'registry.yml')], { stdio: 'ignore' });
  await once(server, 'spawn');
  const exited = once(server, 'exit');
  const stop = () => (server.kill(), exited);
  afterAll(stop);
  await vi
    .waitFor(() => fetch(`http://${host}/v2/`), 30_000)
    .catch(async (error) => (await stop(), Promise.reject(error)));

  /** A stray request for a trusted root would land on this registry. */
  const env = {
    COSIGN_PASSWORD: '',
    COSIGN_YES: 'true',
    TUF_ROOT: path.join(dir, 'tuf'),
    TUF_MIRROR: `http://${host}`,
  };
  const run = async (program: string, args: string[], more: Record<string, string> = {}) =>
    (await promisify(execFile)(program, args, { cwd: dir, env: { ...process.env, ...env, ...more } })).stdout.trim();

  let count = 0;

  /** Pushes an image with a digest of its own. */
  async function push(flags: string[] = [], name = `${host}/app${++count}`) {
    const base = await run('crane', ['append', '--oci-empty-base', '-f', 'layer.tar', '-t', `${name}:base`]);
    const reference = `${name}:v1`;
    const pinned = await run('crane', ['mutate', base, '--label', `push=${++count}`, ...flags, '-t', reference]);
    return { name, reference, pinned, digest: pinned.split('@')[1]! };
  }

  /** Pushes an index of one image for each platform, given with the user that it runs as. */
  async function pushIndex(users: Record<string, string>) {
    const name = `${host}/app${++count}`;
    const children = [];
    for (const [platform, user] of Object.entries(users)) {
      children.push((await push(['--set-platform', platform, '--user', user], name)).pinned);
    }
    const reference = `${name}:v1`;
    const pinned = await run('crane', [
      'index',
      'append',
      ...children.flatMap((child) => ['-m', child]),
      '-t',
      reference,
    ]);
    return { reference, pinned, children };
  }

  /** A new key in cosign's own format. */
  async function createKey(type: KeyType = 'p-256') {
    const prefix = `key${++count}`;
    writeFiles(dir, { [`${prefix}.pem`]: generateKey(type).privateKey.export({ format: 'pem', type: 'pkcs8' }) });
    await run('cosign', ['import-key-pair', '--key', `${prefix}.pem`, '--output-key-prefix', prefix]);
    return { flags: ['--key', `${prefix}.key`], pem: read(dir, `${prefix}.pub`) };
  }

  return { host, dir, run, push, pushIndex, createKey };
}
