import { describe, expect, it } from 'vitest';
import { generateKey } from '../../support/registry';
import {
  allEvidence,
  byKey,
  failure,
  inspect,
  outcomes,
  registryForTest,
  signedImage,
  verifications,
} from '../../support/registry/inspect';
import { INDEX, tagOf } from '../../support/registry/store';

const SCAN = 'https://example.com/scan/v1';
const SBOM = 'https://spdx.dev/Document';
const MISSING = `sha256:${'0'.repeat(64)}`;

describe('finding signatures', () => {
  it('finds every form at once, and says which is which', async () => {
    const { registry, image, key } = await signedImage({ form: 'legacy' });
    await registry.sign(image, key, { form: 'legacy-referrer' });
    await registry.sign(image, key);
    await registry.sign(image, key, { mislabelled: true });
    expect(await inspect(image.reference).evidence()).toMatchObject([
      { form: 'legacy-tag', role: 'signature', keyless: false, mislabelled: false },
      { form: 'legacy-referrer', role: 'signature', mislabelled: false },
      { form: 'bundle', role: 'signature', mislabelled: false },
      { form: 'bundle', role: 'signature', mislabelled: true },
    ]);
  });

  it('follows the pages of the referrers API', async () => {
    const registry = await registryForTest({ referrersApi: true, pageSize: 1 });
    const [image, key] = [registry.push('web:v1'), generateKey()];
    for (const signer of [generateKey(), generateKey(), key]) await registry.sign(image, signer);
    expect(await outcomes(inspect(image.reference), byKey(key))).toEqual(['other-signer', 'other-signer', 'verified']);
  });

  it.each([{ status: 400 }, { status: 401 }, { status: 405 }, { status: 406 }, { body: '<html>' }, { body: '{}' }])(
    'uses the fallback index when the referrers API answers %j',
    async (reply) => {
      const { registry, image, key } = await signedImage();
      registry.intercept(({ url }) => (url.includes('/referrers/') ? reply : undefined));
      expect(await outcomes(inspect(image.reference), byKey(key))).toEqual(['verified']);
    },
  );

  it('passes over referrers that are deleted or are not signatures', async () => {
    const { registry, image, key } = await signedImage();
    const { store } = registry;
    const layers = [store.putBlob(image.repository, 'application/vnd.dsse.envelope.v1+json', {})];
    const other = store.putManifest(image.repository, { layers });
    for (const referrer of [other, { ...other, digest: MISSING }])
      store.addReferrer(image.repository, image.digest, referrer);
    expect(await outcomes(inspect(image.reference), byKey(key))).toEqual(['verified']);
  });

  it.each(['legacy', 'bundle'] as const)('looks for a %s signature only in the repository named', async (form) => {
    const { registry, image } = await signedImage({ form, repository: 'signatures' });
    const inspected = inspect(image.reference);
    expect(await inspected.evidence()).toEqual([]);
    expect(await inspected.evidence({ repository: `${registry.host}/signatures` })).toHaveLength(1);
    for (const repository of ['Not A Name', registry.host, `${registry.host}/signatures:v1`]) {
      expect(await failure(inspected.evidence({ repository }))).toMatch(/^unsupported: .*HOST\/PATH/);
    }
  });

  it('takes an index for the image, whatever is signed below it', async () => {
    const registry = await registryForTest();
    const [index, key] = [registry.pushIndex('web:v1'), generateKey()];
    await registry.sign(index.children[0]!, key);
    expect(await inspect(index.reference).evidence()).toEqual([]);
    await registry.sign(index, key);
    expect(await outcomes(inspect(index.reference), byKey(key))).toEqual(['verified']);
  });
});

describe('references', () => {
  it('resolves a tag with HEAD, and implies latest', async () => {
    const registry = await registryForTest();
    const { digest } = registry.push('web:latest');
    expect(await inspect(`${registry.host}/web`).digest()).toBe(digest);
    expect(registry.requests).toMatchObject([{ method: 'HEAD', headers: { accept: expect.stringContaining(INDEX) } }]);
  });

  it('believes the digest over the tag, and does not ask about an image that is signed', async () => {
    const { registry, image, key } = await signedImage();
    registry.push('shop/web:v1');
    expect(await outcomes(inspect(image.pinned), byKey(key))).toEqual(['verified']);
    expect(registry.requests.filter(({ method }) => method === 'HEAD')).toEqual([]);
  });

  it('does not call an image unsigned that does not exist', async () => {
    const { host } = await registryForTest();
    expect(await failure(inspect(`${host}/web:v9`).evidence())).toMatch(/^not-found: .*web:v9 does not exist/);
    expect(await failure(inspect(`${host}/web@${MISSING}`).evidence())).toMatch(/^not-found/);
  });
});

describe('attestations', () => {
  it.each(['legacy', 'bundle'] as const)('gives the signed statement of a %s one', async (form) => {
    const registry = await registryForTest();
    const [image, key] = [registry.push('web:v1'), generateKey()];
    await registry.attest(image, key, { form, predicateType: SCAN, predicate: { critical: 0 } });
    const inspected = inspect(image.reference);
    expect(await inspected.evidence({ attestations: true })).toMatchObject([
      { role: 'attestation', predicateType: SCAN },
    ]);
    expect(await verifications(inspected, byKey(key))).toMatchObject([{ statement: { predicate: { critical: 0 } } }]);
  });

  it('believes the signed predicate type over the label on the manifest', async () => {
    const registry = await registryForTest();
    const [image, key] = [registry.push('web:v1'), generateKey()];
    let scan = Buffer.alloc(0) as Buffer;
    await registry.attest(image, key, { predicateType: SCAN, tamper: (layer) => ((scan = layer.content), layer) });
    await registry.sign(image, key, { tamper: (layer) => ({ ...layer, content: scan }) });
    expect(await inspect(image.reference).evidence()).toMatchObject([{ role: 'attestation' }, { role: 'attestation' }]);
  });

  it('names a small one by its content, whatever its label says', async () => {
    const registry = await registryForTest();
    const [image, key] = [registry.push('web:v1'), generateKey()];
    let scan = Buffer.alloc(0) as Buffer;
    await registry.attest(registry.push('other:v1'), key, {
      predicateType: SCAN,
      tamper: (layer) => ((scan = layer.content), layer),
    });
    await registry.sign(image, key, { tamper: (layer) => ({ ...layer, content: scan }) });
    expect(await inspect(image.reference).attestationTypes()).toEqual([SCAN]);
  });

  it('names large and legacy ones without fetching them', async () => {
    const { registry, image, key } = await signedImage();
    await registry.attest(image, key, { form: 'legacy', predicateType: SCAN });
    await registry.attest(image, key, { predicateType: SBOM, predicate: 'x'.repeat(2e6) });
    const inspected = inspect(image.reference);
    expect(await inspected.evidence()).toHaveLength(1);
    expect(await inspected.attestationTypes()).toEqual([SCAN, SBOM]);
    expect(registry.requests.filter(({ url }) => url.includes('/blobs/'))).toHaveLength(1);
    expect(await outcomes(inspected, byKey(key))).toEqual(['verified', 'verified', 'verified']);
  });

  it('fails only the question that needs them when they cannot be listed', async () => {
    const { registry, image } = await signedImage();
    registry.intercept(({ url }) => (url.endsWith(tagOf(image.digest, '.att')) ? { status: 403 } : undefined));
    const inspected = inspect(image.reference);
    expect(await inspected.attestationTypes()).toEqual([]);
    expect(await inspected.evidence()).toHaveLength(1);
    expect(await failure(allEvidence(inspected, { attestations: true }))).toMatch(/^denied/);
  });
});

describe("the image's user", () => {
  it.each([undefined, 'root', '1000:1000'])('is read from a config that says %s', async (user) => {
    const image = (await registryForTest()).push('web:v1', { user });
    expect(await inspect(image.reference).user()).toBe(user ?? '');
  });

  it("is that of an index's linux/amd64 image, or else of its first for Linux, among equals", async () => {
    const registry = await registryForTest();
    const others = { 'unknown/unknown': {}, 'windows/amd64': { user: 'win' }, 'linux/arm64': { user: 'arm' } };
    expect(
      await inspect(registry.pushIndex('a:v1', { ...others, 'linux/amd64': { user: 'amd' } }).reference).user(),
    ).toBe('amd');
    expect(await inspect(registry.pushIndex('b:v1', others).reference).user()).toBe('arm');
    expect(await failure(inspect(registry.pushIndex('c:v1', { 'windows/amd64': {} }).reference).user())).toMatch(
      /^unsupported/,
    );
  });
});
