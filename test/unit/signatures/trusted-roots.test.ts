import path from 'node:path';
import { TrustedRoot } from '@sigstore/protobuf-specs';
import { toTrustMaterial } from '@sigstore/verify';
import { describe, expect, it } from 'vitest';
import { PUBLIC_SIGSTORE } from '../../../server/src/signatures/public-sigstore';
import { folder } from '../../support/folder';
import { createSigstore, hang, serve } from '../../support/registry';
import {
  ANY_CERTIFICATE,
  failure,
  inspect,
  outcomes,
  registryForTest,
  signedImage,
  testInspector,
  verifications,
} from '../../support/registry/inspect';
import { serveTuf } from '../../support/registry/tuf';

const [current, outdated] = [await createSigstore(), await createSigstore()];

/** A keyless image, and an instance whose mirror has the current root. */
async function setUp(shipped = outdated) {
  const registry = await registryForTest();
  const image = registry.push('web:v1');
  await registry.sign(
    image,
    await current.keyless({ subject: 'https://ci.example.com', issuer: 'https://id.example.com' }),
  );
  const tuf = await serveTuf(current.trustedRoot);
  const sigstore = { mirror: tuf.mirror, tufRoot: tuf.tufRoot, trustedRoot: shipped.trustedRoot };
  return { registry, reference: image.reference, tuf, sigstore };
}

describe('the shipped root', () => {
  it("holds the public instance's authority, logs and timestamp authority", () => {
    const trust = toTrustMaterial(TrustedRoot.fromJSON(JSON.parse(PUBLIC_SIGSTORE.trustedRoot)));
    expect(trust.certificateAuthorities.map(({ uri }) => uri)).toContain('https://fulcio.sigstore.dev');
    expect(trust.tlogs.map(({ baseURL }) => baseURL)).toContain('https://rekor.sigstore.dev');
    expect(trust.timestampAuthorities).not.toEqual([]);
  });

  it('comes with a TUF root that verifies, from which the next is asked for', async () => {
    const { reference, tuf } = await setUp();
    await outcomes(testInspector({ sigstore: { ...PUBLIC_SIGSTORE, mirror: tuf.mirror } })(reference), ANY_CERTIFICATE);
    const { version } = JSON.parse(PUBLIC_SIGSTORE.tufRoot).signed;
    expect(tuf.requests[0]?.url).toBe(`/${version + 1}.root.json`);
  });

  it('is not updated while it suffices', async () => {
    const { reference, tuf, sigstore } = await setUp(current);
    expect(await outcomes(testInspector({ sigstore })(reference), ANY_CERTIFICATE)).toEqual(['verified']);
    expect(tuf.requests).toEqual([]);
  });

  it('is not updated for a signature that no root would help', async () => {
    const { tuf, sigstore } = await setUp();
    const { image, key } = await signedImage();
    const signer = { type: 'key', pem: key.pem, requireLog: true } as const;
    expect(await outcomes(testInspector({ sigstore })(image.reference), signer)).toEqual(['not-logged']);
    expect(tuf.requests).toEqual([]);
  });
});

describe('an update by TUF', () => {
  it('is fetched once when an authority is unknown, and then serves offline', async () => {
    const { reference, tuf, sigstore } = await setUp();
    const options = { sigstore, cacheDir: folder() };
    const online = testInspector(options);
    const results = await Promise.all([1, 2].map(() => outcomes(online(reference), ANY_CERTIFICATE)));
    expect(results.flat()).toEqual(['verified', 'verified']);
    expect(await outcomes(testInspector(options)(reference, { network: 'never' }), ANY_CERTIFICATE)).toEqual([
      'verified',
    ]);
    expect(tuf.requests.filter(({ url }) => url.includes('timestamp'))).toHaveLength(1);
  });

  it('must be signed down from the shipped TUF root, even when it comes from the cache', async () => {
    const { reference, sigstore } = await setUp();
    const cacheDir = folder();
    expect(await outcomes(testInspector({ sigstore, cacheDir })(reference), ANY_CERTIFICATE)).toEqual(['verified']);
    const { tufRoot } = await serveTuf(current.trustedRoot);
    const wary = testInspector({ sigstore: { ...sigstore, tufRoot }, cacheDir });
    expect(await outcomes(wary(reference), ANY_CERTIFICATE)).toEqual(['other-signer']);
  });

  it('obeys the allowed hosts, and says so when the shipped root had to do', async () => {
    const { registry, reference, tuf, sigstore } = await setUp();
    const image = testInspector({ sigstore, allowedHosts: [registry.host] })(reference);
    expect(await verifications(image, ANY_CERTIFICATE)).toMatchObject([
      { reason: 'other-signer', detail: expect.stringContaining('could not be updated') },
    ]);
    expect(tuf.requests).toEqual([]);
  });

  it('can be cancelled', async () => {
    const { reference, sigstore } = await setUp();
    const cancel = new AbortController();
    const mirror = await serve(() => (cancel.abort(new Error('cancelled')), hang()));
    const inspector = testInspector({ sigstore: { ...sigstore, mirror: `http://${mirror.host}` } });
    await expect(outcomes(inspector(reference, { signal: cancel.signal }), ANY_CERTIFICATE)).rejects.toThrow(
      'cancelled',
    );
    await mirror.close();
  });
});

describe("a project's root", () => {
  it('replaces the public one, and is never updated', async () => {
    const { reference, tuf, sigstore } = await setUp(current);
    const trustedRoot = path.join(folder({ 'root.json': outdated.trustedRoot }), 'root.json');
    expect(await outcomes(testInspector({ sigstore })(reference, { trustedRoot }), ANY_CERTIFICATE)).toEqual([
      'other-signer',
    ]);
    expect(tuf.requests).toEqual([]);
  });

  it.each(['missing.json', 'other.json', 'text.json'])('leaves the image unknown when it is %s', async (name) => {
    const { reference } = await setUp();
    const trustedRoot = path.join(folder({ 'other.json': '{}', 'text.json': 'secret' }), name);
    const message = await failure(outcomes(inspect(reference, { trustedRoot }), ANY_CERTIFICATE));
    expect(message).toBe(`unsupported: ${trustedRoot} is not a readable trusted root. Correct images.trustedRoot.`);
  });
});
