import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { NotCached } from '../../../server/src/registry/errors';
import { createInspector } from '../../../server/src/signatures/inspector';
import { parseImageReference } from '../../../server/src/kubernetes/image-reference';
import { filesIn } from '../../support/registry/files';
import { folder } from '../../support/folder';
import { generateKey, hang } from '../../support/registry';
import {
  allEvidence,
  byKey,
  DAY,
  failure,
  MINUTE,
  outcomes,
  signedImage,
  testInspector,
} from '../../support/registry/inspect';

/** A signed image that has been looked up once. */
async function warm(cacheDir = folder()) {
  const signed = await signedImage();
  const inspect = testInspector({ cacheDir });
  const first = inspect(signed.image.reference);
  await Promise.all([first.evidence({ attestations: true }), first.user()]);
  signed.registry.requests.length = 0;
  return { ...signed, inspect, cacheDir, checkedAt: first.checkedAt()! };
}

describe('how long answers last', () => {
  it('verifies a pinned image for a day with no request, and says how old the answer is', async () => {
    const { registry, image, key, inspect, checkedAt } = await warm();
    inspect.advance(DAY - MINUTE);
    const again = inspect(image.pinned);
    expect(await outcomes(again, byKey(key))).toEqual(['verified']);
    expect(registry.requests).toEqual([]);
    expect(again.checkedAt()).toBeLessThan(checkedAt + MINUTE);
  });

  it('then lists the evidence again, but keeps what it knows by digest', async () => {
    const { registry, image, inspect, checkedAt } = await warm();
    inspect.advance(DAY);
    const again = inspect(image.pinned);
    await Promise.all([again.evidence(), again.user()]);
    expect(again.checkedAt()).toBeGreaterThan(checkedAt + DAY);
    expect(registry.requests.filter(({ url }) => /(blobs|manifests)\/sha256:/.test(url))).toEqual([]);
  });

  it('remembers a tag for minutes', async () => {
    const { registry, image, inspect } = await warm();
    const moved = registry.push('shop/web:v1');
    expect(await inspect(image.reference).digest()).toBe(image.digest);
    inspect.advance(5 * MINUTE);
    expect(await inspect(image.reference).digest()).toBe(moved.digest);
  });

  it('remembers for minutes that there is no signature', async () => {
    const { registry, key, inspect } = await warm();
    const image = registry.push('new:v1');
    expect(await inspect(image.pinned).evidence()).toEqual([]);
    await registry.sign(image, key);
    expect(await inspect(image.pinned).evidence()).toEqual([]);
    inspect.advance(5 * MINUTE);
    expect(await inspect(image.pinned).evidence()).toHaveLength(1);
  });

  it('does not believe an answer from the future', async () => {
    const { registry, image, inspect } = await warm();
    inspect.advance(-DAY);
    await inspect(image.reference).digest();
    expect(registry.requests).toHaveLength(1);
  });

  it('looks again when told to', async () => {
    const { registry, image, inspect } = await warm();
    await registry.sign(image, generateKey());
    expect(await inspect(image.reference).evidence()).toHaveLength(1);
    expect(await inspect(image.reference, { network: 'always' }).evidence()).toHaveLength(2);
  });

  it('answers offline from a cache of any age, or not at all', async () => {
    const { registry, image, key, inspect } = await warm();
    inspect.advance(100 * DAY);
    expect(await outcomes(inspect(image.reference, { network: 'never' }), byKey(key))).toEqual(['verified']);
    await expect(inspect(`${registry.host}/other:v1`, { network: 'never' }).evidence()).rejects.toThrow(NotCached);
    expect(registry.requests).toEqual([]);
  });
});

describe('what is kept', () => {
  it('is evidence that another process can judge differently', async () => {
    const { registry, image, cacheDir } = await warm();
    const other = testInspector({ cacheDir });
    other.advance(MINUTE);
    expect(await outcomes(other(image.reference), byKey(generateKey()))).toEqual(['other-signer']);
    expect(registry.requests).toEqual([]);
  });

  it('is never a failure', async () => {
    const { registry, image } = await signedImage();
    const inspect = testInspector();
    registry.intercept(({ url }) => (url.endsWith('.sig') ? { status: 403 } : undefined));
    expect(await failure(allEvidence(inspect(image.reference)))).toMatch(/^denied/);
    registry.intercept();
    expect(await inspect(image.reference).evidence()).toHaveLength(1);
  });

  it('is fetched again when the files are damaged', async () => {
    const { image, key, inspect, cacheDir } = await warm();
    for (const file of filesIn(cacheDir)) fs.truncateSync(file, fs.statSync(file).size - 1);
    expect(await outcomes(inspect(image.reference), byKey(key))).toEqual(['verified']);
  });

  it('stays in memory when the folder cannot be written', async () => {
    const { registry, image, key, inspect } = await warm(path.join(folder({ file: '' }), 'file'));
    expect(await outcomes(inspect(image.reference), byKey(key))).toEqual(['verified']);
    expect(registry.requests).toEqual([]);
  });

  it('goes where PODMIT_CACHE_DIR says', async () => {
    const { image } = await signedImage();
    const env = { ...process.env, PODMIT_CACHE_DIR: folder() };
    const terms = { network: 'when-stale', evidenceMaxAgeMs: DAY, timeoutMs: DAY } as const;
    await createInspector({ env }).inspect(parseImageReference(image.reference)!, terms).digest();
    expect(filesIn(env.PODMIT_CACHE_DIR)).toHaveLength(1);
  });
});

describe('look-ups at the same time', () => {
  it('share their requests', async () => {
    const { registry, image } = await signedImage();
    const inspect = testInspector();
    await Promise.all(Array.from({ length: 50 }, () => inspect(image.reference).evidence()));
    const urls = registry.requests.map(({ url }) => url);
    expect(urls).toEqual([...new Set(urls)]);
  });

  it('do not share a cancellation', async () => {
    const { registry, image } = await signedImage();
    const inspect = testInspector();
    const cancel = new AbortController();
    const arrived = new Promise<void>((resolve) => registry.intercept(() => (resolve(), hang())));
    const first = inspect(image.reference, { signal: cancel.signal }).digest();
    await arrived;
    registry.intercept();
    const second = inspect(image.reference).digest();
    await inspect(registry.push('other:v1').reference).digest();
    cancel.abort(new Error('cancelled'));
    await expect(first).rejects.toThrow('cancelled');
    expect(await second).toBe(image.digest);
  });
});
