// Real cosign, crane and Distribution, kept on loopback and away from the developer's own files.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { promisify } from 'node:util';
import { afterAll, onTestFinished, vi } from 'vitest';
import { folder, read, writeFiles } from '../../support/folder';
import { generateKey, vacantHost, type KeyType } from '../../support/registry';

/** A tar archive with nothing in it. */
const EMPTY_LAYER = Buffer.alloc(1024);

export const LOGIN = 'robot:s3cret';
/** Distribution reads only bcrypt, which Node cannot make. */
const HTPASSWD = 'robot:$2y$04$abcdefghijklmnopqrstuuLZYjhNQAOdpbzt4WxWlUHjv1wsyH5DG\n';

/** Serves a folder, with more of Distribution's configuration if given. */
async function serveStorage(rootdirectory: string, { http, ...more }: { http?: object; auth?: object } = {}) {
  const host = await vacantHost();
  const storage = { filesystem: { rootdirectory } };
  const config = { version: '0.1', log: { level: 'error' }, storage, http: { addr: host, ...http }, ...more };
  const file = path.join(folder({ 'registry.yml': config }), 'registry.yml');
  const server = spawn('docker-registry', ['serve', file], { stdio: 'ignore' });
  await once(server, 'spawn');
  const exited = once(server, 'exit');
  const stop = async () => {
    server.kill();
    await exited;
  };
  // Under TLS the answer is a 400, which shows just as well that it listens.
  await vi
    .waitFor(() => fetch(`http://${host}/v2/`), 30_000)
    .catch(async (error) => (await stop(), Promise.reject(error)));
  return { host, stop };
}

/** The registry is stopped when the test file ends. */
export async function startDistribution() {
  const dir = folder({ 'layer.tar': EMPTY_LAYER });
  const storage = path.join(dir, 'storage');
  const { host, stop } = await serveStorage(storage);
  afterAll(stop);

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

  /** Serves the same images under TLS and only to `LOGIN`, until the test ends. Returns the host. */
  async function servePrivately({ cert, key }: { cert: string; key: string }) {
    const secrets = folder({ cert, key, htpasswd: HTPASSWD });
    const twin = await serveStorage(storage, {
      http: { tls: { certificate: path.join(secrets, 'cert'), key: path.join(secrets, 'key') } },
      auth: { htpasswd: { realm: 'test', path: path.join(secrets, 'htpasswd') } },
    });
    onTestFinished(twin.stop);
    return twin.host;
  }

  return { host, dir, run, push, pushIndex, createKey, servePrivately };
}
