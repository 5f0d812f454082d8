import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import zlib from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { NotCached } from '../../../server/src/registry/errors';
import { folder } from '../../support/folder';
import { hang, passwd, tokenAuth } from '../../support/registry';
import { failure, inspect, registryForTest, testInspector } from '../../support/registry/inspect';
import { layerOf, tarOf } from '../../support/registry/layers';
import type { ImageContent } from '../../support/registry/registry';

const MEGABYTE = 1 << 20;
const WEB = passwd({ web: 1234 });
const OTHER = passwd({ web: 4321 });
const [TEXT, OTHER_TEXT] = [WEB['etc/passwd'], OTHER['etc/passwd']];
const APP = { 'app/main': 'x' };
const LARGE = layerOf({ 'app/data': randomBytes(4 * MEGABYTE), ...WEB });
const FOUND = { uid: 1234 };
const NO_FILE = { problem: 'has the user "web" and no /etc/passwd' };
const BROKEN = { problem: 'has a layer that cannot be unpacked' };
const zstd = (zlib as { zstdCompressSync?: (data: Buffer) => Buffer }).zstdCompressSync;

async function uidOf(layers: ImageContent['layers'], user = 'web') {
  return inspect((await registryForTest()).push('web:v1', { user, layers }).reference).uid();
}

describe('the file that a container sees', () => {
  it.each<[string, ImageContent['layers'], object]>([
    ['below other layers', [WEB, APP, {}], FOUND],
    ['in the top layer that has it', [OTHER, WEB], FOUND],
    ['in a plain tar', [tarOf(WEB)], FOUND],
    ['in several gzip members', [Buffer.concat([zlib.gzipSync(tarOf(APP).subarray(0, 1024)), layerOf(WEB)])], FOUND],
    ['as the last entry of its name', [{ './etc/passwd': OTHER_TEXT, '/etc/passwd': TEXT }], FOUND],
    ['not in another folder', [WEB, { 'app/etc/passwd': OTHER_TEXT }], FOUND],
    ['emptied', [WEB, { 'etc/passwd': '' }], { problem: 'has the user "web", which its /etc/passwd does not list' }],
    ['deleted', [WEB, { 'etc/.wh.passwd': '' }], NO_FILE],
    ['deleted with its folder', [WEB, { '.wh.etc': '' }], NO_FILE],
    ['below an opaque folder', [WEB, { 'etc/.wh..wh..opq': '' }], NO_FILE],
    ['below an opaque root', [WEB, { '.wh..wh..opq': '' }], NO_FILE],
    ['in an opaque folder', [OTHER, { ...WEB, 'etc/.wh..wh..opq': '' }], FOUND],
    ['beside a deleted one', [WEB, { 'etc/.wh.passwd-': '', 'etc/ssl/.wh..wh..opq': '' }], FOUND],
    ['by a link to a higher layer', [{ 'etc/passwd': { symlink: '../lib/users' } }, { 'lib/users': TEXT }], FOUND],
    ['by a link for /etc', [OTHER, { etc: { symlink: '/usr/etc' }, 'usr/etc/passwd': TEXT }], FOUND],
    ['not by a link that a folder replaced', [{ etc: { symlink: 'a' }, 'a/passwd': TEXT }, { 'etc/': '' }], NO_FILE],
    ['by a hard link', [{ users: TEXT, 'etc/passwd': { hardlink: 'users' } }, { users: OTHER_TEXT }], FOUND],
    ['not by a circle of links', [{ 'etc/passwd': { symlink: 'passwd' } }], NO_FILE],
    ['nowhere', [APP], NO_FILE],
    ['not below what is no tar', [WEB, Buffer.alloc(2000, 'x')], BROKEN],
    ['not below half a gzip', [WEB, layerOf(OTHER).subarray(0, 40)], BROKEN],
    ['not below a layer that is packed twice', [WEB, zlib.gzipSync(layerOf(OTHER))], BROKEN],
  ])('is found %s', async (_, layers, expected) => {
    expect(await uidOf(layers)).toEqual(expected);
  });

  it('is read from zstd where Node has that', async () => {
    const found = await uidOf([OTHER, zstd?.(tarOf(WEB)) ?? Buffer.from('28b52ffd00', 'hex')]);
    expect(found).toEqual(zstd ? FOUND : { problem: 'has a zstd layer, which takes Node 22.15 or later to read' });
  });

  it.runIf(zstd)('is never taken from below a zstd layer that was read in part', async () => {
    const frames = [tarOf(APP).subarray(0, 1024), tarOf(WEB)].map((frame) => zstd!(frame));
    expect([FOUND, BROKEN]).toContainEqual(await uidOf([OTHER, Buffer.concat(frames)]));
  });
});

describe('the user', () => {
  const accounts = {
    'etc/passwd': `# users\n${TEXT}alias:x:1234:7::/:\nadmin:x:0:0::/:\nhuge:x:4294967294:1::/:\nweb:x:9:9::/:`,
    'etc/group': 'web:x:1234:\nstaff:x:50:web\n',
  };
  it.each<[string, object]>([
    ['web', FOUND],
    ['web:web', FOUND],
    ['web:staff', { uid: 1234, gid: 50 }],
    ['web:0', { uid: 1234, gid: 0 }],
    ['alias', { uid: 1234, gid: 7 }],
    ['1000:0', { uid: 1000 }],
    ...['', 'root', '0:0', ':staff', 'admin'].map((user): [string, object] => [user, { problem: 'runs as root' }]),
    ['huge', { problem: 'runs with the ID 4294967294, which no pod may name' }],
  ])('"%s" is %j', async (user, expected) => {
    expect(await uidOf([accounts], user)).toEqual(expected);
  });

  it.each<[ImageContent, string, object]>([
    [{ user: 'web', layers: [APP, WEB] }, 'web', FOUND],
    [{ user: '1234' }, 'web', FOUND],
    [{ user: 'web', layers: [OTHER] }, 'web', { problem: 'runs as 1234 on "amd64" and as 4321 on "arm64"' }],
    [{ user: '0:0' }, '0:0', { problem: 'runs as root on "arm64"' }],
  ])('counts on each platform', async (arm, user, expected) => {
    const platforms = { 'linux/arm64': arm, 'unknown/unknown': {}, 'linux/amd64': { user: 'web', layers: [WEB] } };
    const image = inspect((await registryForTest()).pushIndex('web:v1', platforms).reference);
    expect([await image.user(), await image.uid()]).toEqual([user, expected]);
  });
});

describe('the download', () => {
  it('goes by ranges with a token, tells its progress, and stops at the layer that has the file', async () => {
    const registry = await registryForTest();
    registry.intercept(tokenAuth());
    const progress: number[] = [];
    const image = registry.push('web:v1', { user: 'web', layers: [OTHER, LARGE] });
    expect(await inspect(image.reference).uid((bytes) => progress.push(bytes))).toEqual(FOUND);
    expect([progress[0], progress.at(-1)]).toEqual([MEGABYTE, LARGE.length]);
    expect(registry.requests.filter(({ headers }) => headers.range)).toHaveLength(progress.length);
  });

  it('works with a registry that serves no ranges', async () => {
    const registry = await registryForTest({ ignoresRanges: true });
    expect(await inspect(registry.push('web:v1', { user: 'web', layers: [LARGE, APP] }).reference).uid()).toEqual(
      FOUND,
    );
  });

  it('is checked against the digest', async () => {
    const registry = await registryForTest();
    const { reference } = registry.push('web:v1', { user: 'web', layers: [tarOf(WEB)] });
    registry.intercept(({ headers }) => (headers.range ? { status: 206, body: tarOf(OTHER) } : undefined));
    expect(await failure(inspect(reference).uid())).toMatch(/^bad-response: .* does not have the digest/);
  });

  it('does not begin for a layer past the limit', async () => {
    const { store, host, requests } = await registryForTest();
    const config = store.putBlob('web', '', { config: { User: 'web' } });
    store.putManifest('web', { config, layers: [{ ...store.putBlob('web', '', LARGE), size: 501 * MEGABYTE }] }, 'v1');
    expect((await inspect(`${host}/web:v1`).uid()).problem).toContain('more than 500 MB');
    expect(requests.filter(({ headers }) => headers.range)).toEqual([]);
  });

  it('can be cancelled midway', async () => {
    const registry = await registryForTest();
    const { reference } = registry.push('web:v1', { user: 'web', layers: [LARGE] });
    const controller = new AbortController();
    registry.intercept(({ headers }) => {
      if (!headers.range?.startsWith(`bytes=${MEGABYTE}-`)) return undefined;
      controller.abort(new Error('cancelled'));
      return hang();
    });
    await expect(inspect(reference, { signal: controller.signal }).uid()).rejects.toThrow('cancelled');
  });

  it('leaves enough in the cache to answer offline, and no password', async () => {
    const registry = await registryForTest();
    const { reference } = registry.push('web:v1', {
      user: 'web',
      layers: [{ 'etc/passwd': 'web:hunter2:1234:1::/:' }],
    });
    const cacheDir = folder();
    const offline = () => testInspector({ cacheDir })(reference, { network: 'never' }).uid();
    await expect(offline()).rejects.toBeInstanceOf(NotCached);
    await testInspector({ cacheDir })(reference).uid();
    expect(await offline()).toEqual(FOUND);
    const files = fs
      .readdirSync(cacheDir, { recursive: true, encoding: 'utf8' })
      .map((name) => path.join(cacheDir, name));
    const stored = files.filter((file) => fs.statSync(file).isFile()).map((file) => fs.readFileSync(file, 'utf8'));
    expect(stored.join()).toContain('1234');
    expect(stored.join()).not.toContain('hunter2');
  });
});
