import { describe, expect, it } from 'vitest';
import { verdictOfWorkload } from '../../../server/src/engine/verdict';
import { resourcesOf } from '../../../server/src/kubernetes/resource';
import { readDocuments } from '../../../server/src/yaml/document';
import { analysed, textOf } from '../../support/engine';
import { under } from '../../support/pod-policies';
import { compiled, status, treatment, verdict, verdicts } from '../../support/policy';
import { cronJobOf, deploymentOf, podOf, PUBLIC_LOG, RELEASE, SCAN } from '../../support/policy-builders';
import {
  bundled,
  foreign,
  guest,
  house,
  keyless,
  legacy,
  scanned,
  signedBy,
  unsigned,
} from '../../support/policy-images';

const namespace = (labels: object = { 'policy.sigstore.dev/include': 'true' }) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name: 'shop', labels },
});
const KEY = { key: { data: house.pem } };
const FAIL = { static: { action: 'fail', message: 'Not here' } };
const policy = (spec: object = {}, name = 'ours') => ({
  apiVersion: 'policy.sigstore.dev/v1beta1',
  kind: 'ClusterImagePolicy',
  metadata: { name },
  spec: { images: [{ glob: '**' }], authorities: [KEY], ...spec },
});
const inController = (kind: string, name: string, content: object) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, namespace: 'cosign-system' },
  ...content,
});
const noMatch = (action: string) =>
  inController('ConfigMap', 'config-policy-controller', { data: { 'no-match-policy': action } });
const webhookFor = (namespaceSelector: object | undefined) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingWebhookConfiguration',
  metadata: { name: 'policy.sigstore.dev' },
  webhooks: [{ name: 'policy.sigstore.dev', namespaceSelector }],
});
const by = (...authorities: object[]) => [namespace(), policy({ authorities })];

describe('authorities', () => {
  it.each([
    ['a key needs no log', [KEY], legacy, 'verified'],
    ['another key', [KEY], foreign, 'rejected other-signer'],
    ['no signature', [KEY], unsigned, 'unsigned'],
    ['a bundle is not read', [KEY], bundled, 'rejected format'],
    ['a log that is named is required', [{ ...KEY, ctlog: { url: PUBLIC_LOG } }], legacy, 'rejected not-logged'],
    ['any one is enough', [FAIL, { key: { data: guest.pem } }, KEY], legacy, 'verified'],
    ['any key of one text', [{ key: { data: guest.pem + house.pem } }], legacy, 'verified'],
    ['a static failure', [FAIL], legacy, 'rejected other-signer'],
    [
      'another repository',
      [{ ...KEY, source: [{ oci: `${legacy.reference.split('/')[0]}/sigs` }] }],
      legacy,
      'unsigned',
    ],
    ['a key in a KMS', [{ key: { kms: 'awskms:///alias/release' } }], legacy, 'unknown unsupported'],
    ['an identity', [{ keyless: { identities: [RELEASE] } }], keyless, 'verified'],
    [
      'a star is no wildcard',
      [{ keyless: { identities: [{ ...RELEASE, subject: '*' }] } }],
      keyless,
      'rejected other-signer',
    ],
    [
      'an unanchored pattern',
      [{ keyless: { identities: [{ issuerRegExp: 'login', subjectRegExp: 'acme/' }] } }],
      keyless,
      'verified',
    ],
    [
      'an open identity verifies nothing',
      [{ keyless: { identities: [{ issuer: RELEASE.issuer }] } }],
      keyless,
      'unknown unsupported',
    ],
  ])('%s', async (_, authorities, image, expected) => {
    expect(await status(by(...authorities), image)).toBe(expected);
  });

  it('takes a key from a Secret or from images.keys', async () => {
    const secret = inController('Secret', 'release', { stringData: { any: house.pem } });
    expect(await status([...by({ key: { secretRef: { name: 'release' } } }), secret], legacy)).toBe('verified');
    const keys = new Map([['awskms:///a', house.pem]]);
    expect(await status(by({ key: { kms: 'awskms:///a' } }), legacy, { images: { keys } })).toBe('verified');
  });

  it('demands attestations in place of a signature, and cannot tell of a condition', async () => {
    const attested = await scanned(await signedBy([]), house, { ok: true });
    const condition = { policy: { type: 'cue', data: 'predicate: ok: true' } };
    const wanting = (more: object) => by({ ...KEY, attestations: [{ name: 'scan', predicateType: SCAN, ...more }] });
    expect(await status(wanting({}), attested)).toBe('verified');
    expect(await status(wanting(condition), attested)).toBe('unknown unsupported');
    expect(await status(wanting(condition), legacy)).toBe('rejected attestation');
    expect(await status([namespace(), policy(condition)], legacy)).toBe('unknown unsupported');
    expect(await status([namespace(), policy(condition)], unsigned)).toBe('unsigned');
  });

  it('needs every policy that matches', async () => {
    const { findings } = await verdict([...by(KEY), policy({ authorities: [FAIL] }, 'other')], legacy);
    expect(findings.map(({ message }) => message)).toEqual([
      'ClusterImagePolicy "other" refuses this image. A static authority disallows it: Not here.',
    ]);
  });
});

describe('matching', () => {
  const image = unsigned.reference;

  it.each([
    ['a namespace that opted in', [namespace(), policy()], 'enforce'],
    ['one that did not', [namespace({}), policy()], 'not covered'],
    ['one that did not, under a webhook for all', [namespace({}), policy(), webhookFor(undefined)], 'enforce'],
    [
      'one that its webhook leaves out',
      [namespace(), policy(), webhookFor({ matchLabels: { a: 'b' } })],
      'not covered',
    ],
    ['one that is not in sight', [policy()], 'unknown'],
    ['mode warn', [namespace(), policy({ mode: 'warn' })], 'audit'],
    ['a static pass', by({ static: { action: 'pass' } }), 'not covered'],
  ])('%s', async (_, project, expected) => {
    expect(await treatment(project, image)).toBe(expected);
  });

  it.each([
    [[], 'assumed'],
    [[noMatch('deny')], 'enforce'],
    [[noMatch('warn')], 'audit'],
    [[noMatch('allow')], 'not covered'],
  ])('treats an image that none matches by %j', async (settings, expected) => {
    const policies = ['a', 'b'].map((name) => policy({ images: [{ glob: 'other.test/**' }] }, name));
    expect(await treatment([namespace(), ...policies, ...settings], image)).toBe(expected);
  });

  it.each([
    ['127.0.0.1:*/**', 'enforce'],
    ['127.0.0.1:*/*', 'not covered'],
    ['**/shop/unsigned*', 'enforce'],
    ['**/shop/unsigned@sha256:*', 'enforce'],
    ['**/shop/unsigned', 'not covered'],
    ['**/shop/unsigned:v1', 'not covered'],
    [`**/shop/unsigned@sha256:${'a'.repeat(64)}`, 'unknown'],
    ['*', 'not covered'],
  ])('matches %s against the resolved reference', async (glob, expected) => {
    expect(await treatment([namespace(), noMatch('allow'), policy({ images: [{ glob }] })], image)).toBe(expected);
  });

  it.each([
    [{ resource: 'jobs', group: 'batch', version: 'v1' }, cronJobOf(image), 'enforce'],
    [{ resource: 'jobs', group: 'batch', version: 'v1' }, deploymentOf(image), 'not covered'],
    [{ resource: 'replicasets', group: 'apps', version: '*' }, deploymentOf(image), 'enforce'],
    [{ resource: 'pods', version: 'v1', selector: { matchLabels: { app: 'web' } } }, deploymentOf(image), 'enforce'],
    [{ resource: 'pods', version: 'v1', selector: { matchLabels: { app: 'db' } } }, deploymentOf(image), 'not covered'],
  ])('matches %j in each object that a workload makes', async (match, workload, expected) => {
    expect(await treatment([namespace(), noMatch('allow'), policy({ match: [match] })], workload)).toBe(expected);
  });

  it('refuses a Deployment that only a policy for Pods would admit', async () => {
    const project = [namespace(), noMatch('deny'), policy({ match: [{ resource: 'pods', version: 'v1' }] })];
    expect(await status(project, legacy)).toBe('verified');
    expect(await status(project, deploymentOf(legacy.reference))).toBe('rejected other-signer');
  });

  it('verifies the image of a volume', async () => {
    const pod = podOf(legacy.reference, {}, { volumes: [{ name: 'data', image: { reference: image } }] });
    expect((await verdicts(by(KEY), pod)).map((one) => one?.status)).toEqual(['verified', 'unsigned']);
  });
});

describe('mistakes', () => {
  const rulesOn = (spec: object) => {
    const [resource] = readDocuments(textOf(policy(spec))).flatMap(resourcesOf);
    return [
      ...new Set(
        compiled(policy(spec))
          .lint(resource!)
          .map(({ rule }) => rule),
      ),
    ];
  };

  it('finds none in a sound policy', () => expect(rulesOn({})).toEqual([]));

  it.each([
    { mode: 'audit' },
    { images: [] },
    { images: [{ glob: 'ghcr.io/(a|b)' }] },
    { authorities: [] },
    { authorities: [{ ...KEY, ...FAIL }] },
    { authorities: [{ key: { data: 'cosign.pub' } }] },
    { authorities: [{ static: { action: 'deny' } }] },
    { authorities: [{ keyless: { identities: [{ issuer: 'a', subjectRegExp: '(' }] } }] },
  ])('reports %j', (spec) => expect(rulesOn(spec)).toEqual(['policy-invalid']));
});

describe('with no look-up', () => {
  const ELSEWHERE = policy({ images: [{ glob: 'corp.test/**' }] });
  const PASS = { static: { action: 'pass' } };

  it.each([
    ['a static refusal', [policy({ authorities: [FAIL] })], ['image-signature enforce']],
    ['one that only warns', [policy({ authorities: [FAIL], mode: 'warn' })], ['image-signature audit']],
    [
      'one before a condition',
      [policy({ authorities: [FAIL], policy: { type: 'cue', data: 'a' } })],
      ['image-signature enforce'],
    ],
    ['one beside a key', [policy({ authorities: [FAIL, KEY] })], []],
    ['one beside a static pass', [policy({ authorities: [FAIL, PASS] })], []],
    [
      'one beside a policy that passes',
      [policy({ authorities: [FAIL] }), policy({ authorities: [PASS] }, 'b')],
      ['image-signature enforce'],
    ],
    ['no match', [ELSEWHERE], ['image-signature assumed']],
    ['no match under deny', [ELSEWHERE, noMatch('deny')], ['image-signature enforce']],
    ['no match under allow', [ELSEWHERE, noMatch('allow')], []],
    ['a match with a mistake', [ELSEWHERE, policy({ authorities: [{ key: { data: 'no key' } }] }, 'b')], []],
    ['a glob with a mistake', [ELSEWHERE, policy({ images: [{ glob: '(a|b)' }], authorities: [FAIL] }, 'b')], []],
    ['a tag, which the webhook resolves', [policy()], []],
  ])('%s gives %j', (_, policies, expected) => {
    const { findings, workloads } = analysed(deploymentOf('nginx:1'), under([namespace(), ...policies]));
    expect(findings.map(({ rule, mode }) => `${rule} ${mode}`)).toEqual(expected);
    expect(verdictOfWorkload(workloads[0]!).refusedBy).toHaveLength(
      expected.filter((one) => !/audit/.test(one)).length,
    );
  });

  it('a reference that is not valid is never passed over', () => {
    expect(analysed(podOf('corp.test/Web:1'), under([namespace(), policy()])).findings).toMatchObject([
      { rule: 'image-unverifiable', mode: 'enforce', message: expect.stringContaining('not a valid image reference') },
    ]);
  });

  it('a namespace that has not opted in is left alone, and one that is not in sight gets a note', () => {
    expect(analysed(podOf('nginx:1'), under([namespace({}), ELSEWHERE])).findings).toEqual([]);
    expect(analysed(podOf('nginx:1'), under([ELSEWHERE])).findings).toMatchObject([{ rule: 'image-unverifiable' }]);
  });
});
