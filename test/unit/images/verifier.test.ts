import { describe, expect, onTestFinished, test } from 'vitest';
import { linked, POLICY_FILE, status, verdict } from '../../support/policy';
import { by, clusterPolicy, imagePolicy, keyEntry, LOOPBACK } from '../../support/policy-builders';
import { guest, house, legacy, registry, signedBy, unsigned } from '../../support/policy-images';
import { hang, serve } from '../../support/registry';

const SIGNED = by(keyEntry(house.pem));
const AUDIT = { ...SIGNED, failureAction: 'Audit', mutateDigest: false, verifyDigest: false };
const named = (name: string, entry: object) => clusterPolicy(entry, { metadata: { name } });

describe('a finding', () => {
  test('names its policy and rule, and links to the rule', async () => {
    const policy = clusterPolicy(SIGNED);
    const [finding] = (await verdict(policy, unsigned)).findings;
    expect(finding).toMatchObject({ rule: 'image-signature', mode: 'enforce', related: { file: POLICY_FILE } });
    expect(finding?.message).toMatch(
      /^ClusterPolicy "signed", rule "release" refuses this image\. The image has no signature\./,
    );
    expect(linked(policy, finding?.related)).toBe('release');
  });

  test('links to the line that cannot be evaluated', async () => {
    const policy = clusterPolicy(by(keyEntry(undefined, { kms: 'gcpkms://release' })));
    const [finding] = (await verdict(policy, legacy)).findings;
    expect(finding).toMatchObject({ rule: 'image-unverifiable', severity: 'info' });
    expect(linked(policy, finding?.related)).toBe('gcpkms://release');
  });

  test('comes from each policy that objects, in its own mode', async () => {
    const { findings } = await verdict([named('watch', AUDIT), named('demand', SIGNED)], unsigned);
    expect(findings.map(({ mode, message }) => `${mode} ${message.split('"')[1]}`)).toEqual([
      'enforce demand',
      'audit watch',
    ]);
  });
});

describe.each([
  [
    'ClusterPolicy',
    (switches: object, pattern = LOOPBACK) => clusterPolicy({ ...SIGNED, ...switches, imageReferences: [pattern] }),
  ],
  [
    'ImageValidatingPolicy',
    (validationConfigurations: object, glob = LOOPBACK) =>
      imagePolicy(house.pem, { validationConfigurations, matchImageReferences: [{ glob }] }),
  ],
])('digests under a %s', (_, policy) => {
  const NO_MUTATION = { mutateDigest: false };
  const NEITHER = { mutateDigest: false, verifyDigest: false };

  test('where the policy adds the digest, a note offers the pin', async () => {
    expect(await verdict(policy({}), legacy)).toMatchObject({
      status: 'verified',
      digest: legacy.digest,
      findings: [{ rule: 'image-digest', severity: 'info' }],
      pinWarning: undefined,
    });
  });

  test('where it demands one, a tag is refused', async () => {
    expect(await verdict(policy(NO_MUTATION), legacy)).toMatchObject({
      reason: 'digest-required',
      digest: legacy.digest,
      findings: [{ rule: 'image-digest', mode: 'enforce', severity: 'error' }],
    });
  });

  test('a missing signature comes before a missing digest, so that no pin is offered', async () => {
    expect(await status(policy(NO_MUTATION), unsigned)).toBe('unsigned');
  });

  test('a digest that another policy adds is enough', async () => {
    expect(await status([policy(NO_MUTATION), named('adding', SIGNED)], legacy)).toBe('verified');
    const perhaps = clusterPolicy(SIGNED, {
      metadata: { name: 'adding' },
      rule: { exclude: { any: [{ roles: ['ci'] }] } },
    });
    expect(await status([policy(NO_MUTATION), perhaps], legacy)).toBe('unknown unsupported');
  });

  test('nothing nags about a pinned image, or where no digest is wanted', async () => {
    const quiet = { status: 'verified', findings: [] };
    expect(await verdict(policy({}), legacy.pinned)).toMatchObject(quiet);
    expect(await verdict(policy(NO_MUTATION), legacy.pinned)).toMatchObject(quiet);
    expect(await verdict(policy(NEITHER), legacy)).toMatchObject(quiet);
  });

  test('a pin that would leave the pattern is warned of', async () => {
    const project = policy(NEITHER, legacy.reference);
    expect((await verdict(project, legacy)).pinWarning).toMatch(/^\w+Policy "\w+".* would no longer cover this image/);
    expect(await status(project, legacy.pinned)).toBe('signed');
  });
});

test('a skipped image must still have its digest', async () => {
  const policy = clusterPolicy({ ...SIGNED, mutateDigest: false, skipImageReferences: ['*'] });
  expect(await status(policy, legacy)).toBe('rejected digest-required');
});

test('an entry with no attestors fails unless required is off, whatever other rules verify', async () => {
  expect(await status([named('digests', {}), named('demand', SIGNED)], legacy)).toBe('rejected other-signer');
  expect(await status([named('digests', { required: false }), named('demand', SIGNED)], legacy)).toBe('verified');
});

describe('an outage', () => {
  test.each([
    ['Enforce', clusterPolicy(SIGNED), 'enforce'],
    ['Audit', clusterPolicy(AUDIT), 'audit'],
    ['Deny', imagePolicy(house.pem), 'enforce'],
    [
      'Warn',
      imagePolicy(house.pem, {
        validationActions: ['Warn'],
        validationConfigurations: { mutateDigest: false, verifyDigest: false },
      }),
      'audit',
    ],
  ])('under %s is a note, and never "unsigned"', async (_, policy, mode) => {
    const silent = await serve(hang);
    onTestFinished(silent.close);
    expect(await verdict(policy, `${silent.host}/shop/web:v1`, { timeoutMs: 50 })).toMatchObject({
      status: 'unknown',
      reason: 'timeout',
      findings: [{ rule: 'image-unverifiable', mode, severity: 'info' }],
    });
  });
});

test('an edited policy is judged from cached evidence', async () => {
  const image = await signedBy([guest]);
  const offline = { network: 'never' } as const;
  expect(await verdict(clusterPolicy(SIGNED), image, offline)).toBeUndefined();
  expect(await status(clusterPolicy(SIGNED), image)).toBe('rejected other-signer');
  const asked = registry.requests.length;
  expect(await status(clusterPolicy(by(keyEntry(guest.pem))), image, offline)).toBe('verified');
  expect(await status(imagePolicy(guest.pem), image, offline)).toBe('verified');
  expect(registry.requests).toHaveLength(asked);
});

test('a cancelled look-up rejects', async () => {
  await expect(verdict(clusterPolicy(SIGNED), legacy, { signal: AbortSignal.abort() })).rejects.toThrow(/abort/);
});
