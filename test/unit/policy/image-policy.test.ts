import { describe, expect, test } from 'vitest';
import { namespace } from '../../support/manifests';
import { linked, status, statusOf, treatment, verdict, verdicts } from '../../support/policy';
import {
  cronJobOf,
  deploymentOf,
  exception,
  holder,
  imagePolicy,
  keyAttestor,
  podOf,
  RELEASE,
  resourceRule,
  SCAN,
  SIGNED,
  validations,
} from '../../support/policy-builders';
import {
  BUNDLE,
  bundled,
  foreign,
  guest,
  house,
  keyless,
  LEGACY,
  legacy,
  registry,
  scanned,
  signedBy,
  unsigned,
} from '../../support/policy-images';

const policy = (spec: object = {}) => imagePolicy(house.pem, spec);
const HOUSE = keyAttestor('house', house.pem);

describe('signatures', () => {
  test.each([
    ['a legacy signature', legacy, 'verified'],
    ['a bundle', bundled, 'verified'],
    ['no signature', unsigned, 'unsigned'],
    ['another key', foreign, 'rejected other-signer'],
  ])('%s', async (_, image, expected) => {
    expect(await status(policy(), image)).toBe(expected);
  });

  test("anyone's bundle hides the legacy signatures", async () => {
    const image = await signedBy([house]);
    await registry.sign(image, guest, BUNDLE);
    expect(await status(policy(), image)).toBe('rejected format');
  });

  test('a key needs the log unless told otherwise', async () => {
    const attestors = [keyAttestor('house', house.pem, {}, { ctlog: undefined })];
    expect(await status(policy({ attestors }), legacy)).toBe('rejected not-logged');
  });

  test('annotations and a signature repository', async () => {
    const image = await signedBy([house], { ...LEGACY, annotations: { env: 'prod' }, repository: 'signatures' });
    const source = { repository: `${registry.host}/signatures` };
    const annotated = (annotations?: object) =>
      policy({ attestors: [keyAttestor('house', house.pem, {}, { source, annotations })] });
    expect(await status(annotated(), image)).toBe('verified');
    // Kyverno compares them with the wrong annotations.
    expect(await status(annotated({ env: 'prod' }), image)).toBe('unknown unsupported');
  });

  test.each([
    [[RELEASE], 'verified'],
    [[{ ...RELEASE, subject: 'someone else' }, RELEASE], 'verified'],
    [[{ issuerRegExp: 'login', subjectRegExp: '^https://git\\.test/acme/' }], 'verified'],
    [[{ ...RELEASE, subject: 'https://git.test/*' }], 'rejected other-signer'],
  ])('the identities %j', async (identities, expected) => {
    const attestors = [{ name: 'house', cosign: { keyless: { identities } } }];
    expect(await status(policy({ attestors }), keyless)).toBe(expected);
  });

  test('a key from a ConfigMap, through a variable', async () => {
    const project = policy({
      variables: [{ name: 'keys', expression: 'resource.Get("v1", "configmaps", object.metadata.namespace, "keys")' }],
      attestors: [keyAttestor('house', undefined, { expression: 'variables.keys.data.release' })],
    });
    expect(await status([project, holder('ConfigMap', 'shop', { data: { release: house.pem } })], legacy)).toBe(
      'verified',
    );
    expect(await status(project, legacy)).toBe('unknown unsupported');
  });
});

describe('validations', () => {
  const attestors = [HOUSE, keyAttestor('guest', guest.pem), { name: 'notary', notary: { certs: { value: 'PEM' } } }];
  const count = (...names: string[]) =>
    `verifyImageSignatures(i, [${names.map((name) => `attestors.${name}`).join()}])`;

  test.each([
    [`${count('guest', 'house')} == 1`, 'verified'],
    [`${count('guest', 'house')} == 2`, 'rejected other-signer'],
    [`${count('guest')} > 0 || ${count('house')} > 0`, 'verified'],
    [`${count('house')} > 0 && ${count('guest')} == 0`, 'verified'],
    [`${count('notary')} > 0`, 'unknown unsupported'],
    [`${count('notary', 'house')} > 0`, 'verified'],
    [`${count('notary', 'house')} > 1`, 'unknown unsupported'],
    [`${count('house')} > 0 && ${count('notary')} == 0`, 'unknown unsupported'],
    [`${count('notary')} > 0 && ${count('guest')} > 0`, 'rejected other-signer'],
    [`${count('house')} > 0 && image(i).containsDigest() && image(i).repository().startsWith('shop/')`, 'verified'],
    [`${count('house')} > 0 && image.GetMetadata(i).config.os == 'linux'`, 'unknown unsupported'],
  ])('%s', async (predicate, expected) => {
    const project = policy({ attestors, ...validations(`images.containers.all(i, ${predicate})`) });
    expect(await status(project, legacy)).toBe(expected);
  });

  test('may verify in a variable', async () => {
    const variables = [
      { name: 'all', expression: 'images.containers + images.?initContainers.orValue([])' },
      { name: 'counts', expression: `variables.all.map(i, ${count('house')})` },
    ];
    const project = policy({ variables, ...validations('variables.counts.all(n, n > 0)') });
    expect([await status(project, legacy), await status(project, unsigned)]).toEqual(['verified', 'unsigned']);
  });

  test('a finding links to the one that fails, and passes on its message', async () => {
    const owned = {
      expression: 'has(object.metadata.labels)',
      messageExpression: 'object.metadata.name + " has no owner"',
    };
    const project = policy({ validations: [{ expression: SIGNED }, owned] });
    const [finding] = (await verdict(project, legacy)).findings;
    expect(finding?.message).toMatch(
      /^ImageValidatingPolicy "checked" refuses .* The policy says: web has no owner\.$/,
    );
    expect(linked(project, finding?.related)).toBe(owned.expression);
  });
});

describe('required', () => {
  const withInit = (image: string) => podOf(legacy.reference, {}, { initContainers: [{ name: 'init', image }] });
  const statuses = async (project: object, image: string) => (await verdicts(project, withInit(image))).map(statusOf);

  test('fails an image that no validation checks', async () => {
    expect(await statuses(policy(), bundled.reference)).toEqual(['rejected other-signer', 'verified']);
  });

  test('is met when another container has the same image', async () => {
    expect(await statuses(policy(), legacy.reference)).toEqual(['verified', 'verified']);
  });

  test('is met by another policy', async () => {
    const forInit = imagePolicy(house.pem, validations(SIGNED.replace('containers', 'initContainers')), {
      metadata: { name: 'init' },
    });
    expect(await statuses([policy(), forInit], bundled.reference)).toEqual(['verified', 'verified']);
  });

  test('can be turned off', async () => {
    expect(await statuses(policy({ validationConfigurations: { required: false } }), bundled.reference)).toEqual([
      'signed',
      'verified',
    ]);
  });
});

describe('attestations', async () => {
  const report = { format: 'CycloneDX', summary: { critical: 0, high: 2 }, tools: [{ name: 'grype' }] };
  const ATTESTED = 'images.containers.all(i, verifyAttestationSignatures(i, attestations.scan, [attestors.house]) > 0)';
  const reading = (predicate: string) =>
    `images.containers.all(i, ${predicate.replaceAll('$', 'extractPayload(i, attestations.scan).predicate')})`;
  const scanning = (...expressions: string[]) =>
    policy({ attestations: [{ name: 'scan', intoto: { type: SCAN } }], ...validations(...expressions) });
  const image = await scanned(await signedBy([]), house, report, BUNDLE);

  test('are verified in a bundle, and with the log ignored in no other form', async () => {
    expect(await status(scanning(ATTESTED), image)).toBe('verified');
    expect(await status(scanning(ATTESTED), await scanned(await signedBy([]), house, report))).toBe(
      'rejected attestation',
    );
    expect(await status(scanning(ATTESTED), legacy)).toBe('rejected attestation');
  });

  test.each([
    ['$.format == "CycloneDX"', 'verified'],
    ['$.summary.critical == 0', 'verified'],
    ['$.summary.high < 3', 'verified'],
    ['$.summary.high < 1', 'rejected attestation'],
    ['$.tools.exists(t, t.name.matches("^gr"))', 'verified'],
    ['has($.summary) && !has($.licences)', 'verified'],
    ['$.?summary.?low.orValue(0) == 0', 'verified'],
    ['$.summary.low == 0', 'rejected attestation'],
  ])('extractPayload: %s', async (predicate, expected) => {
    expect(await status(scanning(ATTESTED, reading(predicate)), image)).toBe(expected);
  });

  test('a payload is never read unverified', async () => {
    const forged = await scanned(await signedBy([house], BUNDLE), guest, report, BUNDLE);
    expect(await status(scanning(SIGNED, reading('$.summary.critical == 0')), forged)).toBe('rejected attestation');
  });
});

describe('what a policy covers', () => {
  const constraints = (more: object) => ({ matchConstraints: { resourceRules: [resourceRule('pods')], ...more } });
  const when = (expression: string) => ({ matchConditions: [{ name: 'only', expression }] });
  const pod = podOf(unsigned.reference, { labels: { tier: 'front' } });

  test.each([
    [{ matchImageReferences: undefined }, 'enforce'],
    [{ matchImageReferences: [{ glob: '*/{bank,shop}/[t-v]nsign?d*' }] }, 'enforce'],
    [{ matchImageReferences: [{ glob: '*/[!s]hop/*' }] }, 'not covered'],
    [{ matchImageReferences: [{ expression: 'image(ref).registry().startsWith("127.")' }] }, 'enforce'],
    [{ matchImageReferences: [{ expression: 'ref.contains("bank")' }] }, 'not covered'],
    [constraints({ resourceRules: [resourceRule('deployments', 'apps')] }), 'not covered'],
    [constraints({ resourceRules: [resourceRule('pods', '', { operations: ['DELETE'] })] }), 'not covered'],
    [constraints({ excludeResourceRules: [resourceRule('pods', '', { resourceNames: ['web'] })] }), 'not covered'],
    [constraints({ objectSelector: { matchLabels: { tier: 'back' } } }), 'not covered'],
    [constraints({ namespaceSelector: { matchLabels: { env: 'prod' } } }), 'enforce'],
    [when('object.metadata.?labels.?tier.orValue("") == "front"'), 'enforce'],
    [when('namespaceObject.metadata.labels.env != "prod"'), 'not covered'],
    [when('request.userInfo.username != "ci"'), 'unknown'],
    [when('request.userInfo.username != "ci" && request.namespace == "bank"'), 'not covered'],
    [{ validationActions: ['Audit', 'Warn'] }, 'audit'],
    [{ evaluation: { admission: { enabled: false } } }, 'audit'],
    [{ evaluation: { mode: 'JSON' } }, 'not covered'],
  ])('%j', async (spec, expected) => {
    expect(await treatment([policy(spec), namespace('shop', { env: 'prod' })], pod)).toBe(expected);
  });

  test('controllers, whose template stands for the Pod', async () => {
    const project = policy(when('object.metadata.?labels.?app.orValue("") == "web"'));
    expect(await treatment(project, deploymentOf(unsigned.reference))).toBe('enforce');
    expect(await treatment(project, cronJobOf(unsigned.reference))).toBe('not covered');
  });

  test('only its own namespace, if it is namespaced', async () => {
    const within = (name: string) =>
      treatment(
        imagePolicy(house.pem, {}, { kind: 'NamespacedImageValidatingPolicy', metadata: { namespace: name } }),
        pod,
      );
    expect([await within('shop'), await within('bank')]).toEqual(['enforce', 'not covered']);
  });

  test.each([
    [when('object.metadata.name == "web"'), 'not covered'],
    [when('object.metadata.name == "db"'), 'enforce'],
    [{ expiresAt: '2999-01-01T00:00:00Z' }, 'not covered'],
    [{ expiresAt: '2020-01-01T00:00:00Z' }, 'enforce'],
    [{ policyRefs: [{ name: 'checked', kind: 'ValidatingPolicy' }] }, 'enforce'],
  ])('not what an exception exempts: %j', async (spec, expected) => {
    const waiver = exception(
      { policyRefs: [{ name: 'checked', kind: 'ImageValidatingPolicy' }], ...spec },
      'policies.kyverno.io/v1',
    );
    expect(await treatment([policy(), waiver], pod)).toBe(expected);
  });

  test('the images that it extracts from a custom resource', async () => {
    const project = policy({
      ...constraints({ resourceRules: [resourceRule('builds', 'ci.test')] }),
      images: [{ name: 'steps', expression: 'object.spec.steps.map(s, s.image)' }],
      ...validations(SIGNED.replace('containers', 'steps')),
    });
    const steps = [legacy, unsigned].map(({ pinned }) => ({ image: pinned }));
    const build = {
      apiVersion: 'ci.test/v1',
      kind: 'Build',
      metadata: { name: 'web', namespace: 'shop' },
      spec: { steps },
    };
    expect((await verdicts(project, build)).map(statusOf)).toEqual(['verified', 'unsigned']);
  });
});
