import { describe, expect, test } from 'vitest';
import { linked, status, verdict } from '../../support/policy';
import {
  by,
  clusterPolicy,
  condition,
  keyEntry,
  keylessEntry,
  RELEASE,
  SCAN,
  set,
} from '../../support/policy-builders';
import { BUNDLE, guest, house, LEGACY, legacy, scanned, signedBy, sigstore } from '../../support/policy-images';

const HOUSE = keyEntry(house.pem);
const REPORT = {
  scanner: 'grype',
  finished: new Date(Date.now() - 2 * 3_600_000).toISOString(),
  summary: { critical: 0, high: 2 },
  findings: [
    { id: 'CVE-1', score: 7.5 },
    { id: 'CVE-2', score: 4 },
  ],
};
const bare = () => signedBy([]);
const image = await scanned(await bare(), house, REPORT);

const policy = (attestation: object = {}, entry: object = {}) =>
  clusterPolicy({ attestations: [{ type: SCAN, ...by(HOUSE), ...attestation }], ...entry });
const demanding = (...all: object[]) => policy({ conditions: [{ all }] });
const CLEAN = condition('{{ summary.critical }}', 'Equals', 0);
const FLAWLESS = condition('{{ summary.high }}', 'Equals', 0);

describe('the statement', () => {
  test('needs no signature beside it, and its type is listed', async () => {
    expect(await verdict(policy(), image)).toMatchObject({ status: 'verified', attestationTypes: [SCAN] });
  });

  test('must be there', async () => {
    const { reason, findings } = await verdict(policy(), legacy);
    expect([reason, findings]).toMatchObject([
      'attestation',
      [{ rule: 'image-attestation', message: expect.stringContaining(SCAN) }],
    ]);
  });

  test('must have exactly that type, which may be under its old name', async () => {
    expect(await status(policy({ type: `${SCAN}*` }), image)).toBe('rejected attestation');
    expect(await status(policy({ type: undefined, predicateType: SCAN }), image)).toBe('verified');
  });

  test("must be the attestor's, and about this image", async () => {
    expect(await status(policy(), await scanned(await bare(), guest, REPORT))).toBe('rejected attestation');
    const copied = await scanned(await bare(), house, REPORT, { ...LEGACY, copiedFrom: image });
    expect(await status(policy(), copied)).toBe('rejected attestation');
  });

  test('is read from a bundle only by a rule of type SigstoreBundle', async () => {
    const inBundle = await scanned(await bare(), house, REPORT, BUNDLE);
    expect(await status(policy({ conditions: [{ all: [CLEAN] }] }, { type: 'SigstoreBundle' }), inBundle)).toBe(
      'verified',
    );
    expect((await verdict(policy(), inBundle)).findings[0]?.message).toContain('set type: SigstoreBundle');
  });

  test('does not replace a signature that is demanded too', async () => {
    expect(await status(policy({}, by(HOUSE)), image)).toBe('unsigned');
    expect(await status(policy({}, by(HOUSE)), await scanned(await signedBy([house]), house, REPORT))).toBe('verified');
  });

  test('has attestor sets with a count', async () => {
    const entries = [keyEntry(guest.pem), HOUSE];
    expect(await status(policy({ attestors: [set(entries, 1)] }), image)).toBe('verified');
    expect(await status(policy({ attestors: [set(entries)] }), image)).toBe('rejected attestation');
  });

  test('with no attestors, may be by any keyless signer but not by a key', async () => {
    const keyless = await scanned(await bare(), await sigstore.keyless(RELEASE), REPORT);
    expect(await status(policy({ attestors: undefined }), keyless)).toBe('verified');
    expect(await status(policy({ attestors: undefined }), image)).toBe('rejected attestation');
  });

  test('fails beside one of its type by another identity', async () => {
    const crowded = await scanned(await bare(), await sigstore.keyless(RELEASE), REPORT);
    await scanned(crowded, await sigstore.keyless({ ...RELEASE, subject: 'https://git.test/fork' }), REPORT);
    expect(await status(policy(by(keylessEntry(RELEASE))), crowded)).toBe('rejected attestation');
  });
});

describe('conditions', () => {
  test.each([
    [[{ all: [CLEAN] }], 'verified'],
    [[{ all: [CLEAN, FLAWLESS] }], 'rejected attestation'],
    [[{ any: [FLAWLESS, CLEAN] }], 'verified'],
    [[{ any: [CLEAN], all: [FLAWLESS] }], 'rejected attestation'],
    [[{ all: [CLEAN] }, { all: [FLAWLESS] }], 'rejected attestation'],
  ])('combine: %j', async (conditions, expected) => {
    expect(await status(policy({ conditions }), image)).toBe(expected);
  });

  test.each([
    ["{{ time_since('', '{{ finished }}', '') }}", 'LessThanOrEquals', '24h', 'verified'],
    ["{{ time_since('', '{{ finished }}', '') }}", 'LessThanOrEquals', '1h', 'rejected attestation'],
    ["{{ regex_match('^gr.pe$', '{{ scanner }}') }}", 'Equals', true, 'verified'],
    ['{{ findings[?score > `7`] | length(@) }}', 'Equals', 1, 'verified'],
    ['{{ findings[].id }}', 'AllNotIn', ['CVE-2'], 'rejected attestation'],
    ["{{ findings[?id == 'CVE-9'].id || 'none' }}", 'AllNotIn', ['CVE-9'], 'verified'],
    ['{{ request.namespace }}/{{ image.tag }}', 'Equals', 'shop/v1', 'verified'],
    ['{{ summary.low }}', 'NotEquals', 1, 'rejected attestation'],
    ['{{ x509_decode(scanner) }}', 'Equals', 1, 'unknown unsupported'],
  ])('%s %s %j', async (key, operator, value, expected) => {
    expect(await status(demanding(condition(key, operator, value)), image)).toBe(expected);
  });

  test('a failure shows the condition and the value found', async () => {
    const { findings } = await verdict(demanding(CLEAN, { ...FLAWLESS, message: 'patch it' }), image);
    expect(findings[0]?.message).toContain('fails the condition {{ summary.high }} Equals 0 (found 2, patch it).');
  });

  test('one that cannot be evaluated is linked to, unless another fails anyway', async () => {
    const unknown = condition('{{ random(scanner) }}', 'Equals', 1);
    const project = demanding(CLEAN, unknown);
    expect(linked(project, (await verdict(project, image)).findings[0]?.related)).toContain('random(scanner)');
    expect(await status(demanding(unknown, FLAWLESS), image)).toBe('rejected attestation');
  });

  test("hold for all of the attestor's statements, and for nobody else's", async () => {
    const worse = { summary: { critical: 3 } };
    const withOne = async (signer: typeof house) => scanned(await scanned(await bare(), house, REPORT), signer, worse);
    expect(await status(demanding(CLEAN), await withOne(house))).toBe('rejected attestation');
    expect(await status(demanding(CLEAN), await withOne(guest))).toBe('verified');
  });
});

test('validate.deny reads attestations by name', async () => {
  const denying = (id: string) =>
    policy(
      { name: 'scan' },
      {
        validate: {
          message: 'No known exploits',
          deny: { conditions: { any: [condition('{{ scan.findings[].id }}', 'AnyIn', [id])] } },
        },
      },
    );
  expect(await status(denying('CVE-9'), image)).toBe('verified');
  const { reason, findings } = await verdict(denying('CVE-1'), image);
  expect([reason, findings[0]?.message]).toEqual(['attestation', expect.stringContaining('No known exploits')]);
});
