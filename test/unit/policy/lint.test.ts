import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { resourcesOf } from '../../../server/src/kubernetes/resource';
import { policyAuditBlocks } from '../../../server/src/rules/policy-audit-blocks';
import { policyInvalid } from '../../../server/src/rules/policy-invalid';
import { policyUnsupported } from '../../../server/src/rules/policy-unsupported';
import { readDocuments } from '../../../server/src/yaml/document';
import { analysed, offers, textOf, underlined, type Source } from '../../support/engine';
import { compiled, POLICY_FILE } from '../../support/policy';
import {
  by,
  clusterPolicy,
  condition,
  exception,
  holder,
  imagePolicy,
  imageRule,
  keyAttestor,
  keyEntry,
  keylessEntry,
  PUBLIC_LOG,
  RELEASE,
  resources,
  SCAN,
  set,
  validations,
  type PolicyParts,
} from '../../support/policy-builders';
import { house } from '../../support/policy-images';
import { createAuthority } from '../../support/registry/authority';

const HOUSE = keyEntry(house.pem);
const policy = (entry: object, parts?: PolicyParts) => clusterPolicy({ ...by(HOUSE), ...entry }, parts);
const cel = (spec: object) => imagePolicy(house.pem, spec);
const auditing = (spec: object = {}) =>
  policy({ mutateDigest: false }, { spec: { validationFailureAction: 'Audit', ...spec } });

const contextOf = (source: Source) => ({ policies: compiled(source, { trustedRoot: undefined }) });
const advice = (source: Source) => underlined(source, contextOf(source));
const fixed = async (source: Source) => (await offers(source, contextOf(source)))[0]!.text;

test.each([policyAuditBlocks, policyInvalid, policyUnsupported])(
  'the examples of $id are right',
  ({ id, bad, good }) => {
    expect(advice(bad)).toEqual([expect.stringContaining(`${id}: `)]);
    expect(advice(good)).toEqual([]);
  },
);

describe('policy-audit-blocks', () => {
  test.each([
    ['by default', auditing(), 'Audit', { webhookConfiguration: { failurePolicy: 'Ignore' } }],
    [
      'in the current field',
      auditing({ webhookConfiguration: { failurePolicy: 'Fail' } }),
      'Fail',
      { webhookConfiguration: { failurePolicy: 'Ignore' } },
    ],
    ['in the old field', auditing({ failurePolicy: 'Fail' }), 'Fail', { failurePolicy: 'Ignore' }],
    ['in an ImageValidatingPolicy', cel({ validationActions: ['Audit'] }), 'Audit', { failurePolicy: 'Ignore' }],
  ])('Fail %s is reported, and mended in the right field', async (_, resource, text, change) => {
    expect(advice(resource)).toEqual([`policy-audit-blocks: ${text}`]);
    const [policy] = readDocuments(textOf(resource)).flatMap(resourcesOf);
    const alone = compiled([]).auditBlocks({ file: POLICY_FILE, resource: policy! });
    expect(alone.map(({ rule, span }) => [rule, textOf(resource).slice(span.start, span.end)])).toEqual([
      ['policy-audit-blocks', text],
    ]);
    expect(parse(await fixed(resource)).spec).toEqual(parse(textOf({ ...resource.spec, ...change })));
    expect(advice(await fixed(resource))).toEqual([]);
  });

  test.each([
    ['enforces', policy({})],
    [
      'enforces in one namespace',
      auditing({ validationFailureActionOverrides: [{ action: 'Enforce', namespaces: ['bank'] }] }),
    ],
    [
      'enforces another rule',
      auditing({
        rules: [...auditing().spec.rules, imageRule({ ...by(HOUSE), failureAction: 'Enforce' }, { name: 'other' })],
      }),
    ],
    ['asks no registry', auditing({ rules: [imageRule({ mutateDigest: false, required: false })] })],
    [
      'only scans in the background',
      cel({ validationActions: ['Audit'], evaluation: { admission: { enabled: false } } }),
    ],
  ])('a policy that %s is not', (_, resource) => {
    expect(advice(resource)).toEqual([]);
  });
});

describe('policy-invalid', () => {
  const inRule = (rule: object) => policy({}, { rule });
  const inSpec = (spec: object) => policy({}, { spec });

  test.each([
    ['a broken key', policy(by(keyEntry('MFkwEwYH'))), 'MFkwEwYH'],
    ['a key without its line breaks', policy(by(keyEntry(house.pem.replaceAll('\n', ' ')))), 'BEGIN PUBLIC KEY'],
    ['a broken certificate', policy(by({ certificates: { certChain: 'MIIB' } })), 'MIIB'],
    ['no key', policy(by(keyEntry(undefined))), 'keys'],
    ['no patterns', policy({ imageReferences: [] }), 'imageReferences'],
    ['patterns that are no list', policy({ imageReferences: 'shop/*' }), 'shop/*'],
    ['a variable in a pattern', policy({ imageReferences: ['{{ request.namespace }}/*'] }), 'request.namespace'],
    ['no entries', policy({ attestors: [set([])] }), 'entries'],
    ['a count above the entries', policy({ attestors: [set([HOUSE], 2)] }), '2'],
    ['a count of 0', policy({ attestors: [set([HOUSE], 0)] }), '0'],
    ['two kinds in one attestor', policy(by({ ...HOUSE, ...keylessEntry(RELEASE) })), 'keyless'],
    ['an unknown type', policy({ type: 'cosign' }), 'cosign'],
    ['an unknown algorithm', policy(by(keyEntry(house.pem, { signatureAlgorithm: 'md5' }))), 'md5'],
    ['an unknown extension', policy(by(keylessEntry({ additionalExtensions: { branch: 'main' } }))), 'main'],
    ['look-ahead', policy(by(keylessEntry({ subjectRegExp: '^(?!fork)' }))), '(?!fork)'],
    [
      'a misspelt subject',
      policy(by(keylessEntry({ issuer: RELEASE.issuer, subjectRegexp: 'acme' }))),
      'subjectRegexp',
    ],
    ['a quoted switch', policy({ required: 'false' }), '"false"'],
    ['an attestation with no type', policy({ attestations: [by(HOUSE)] }), 'attestors'],
    [
      'an unknown operator',
      policy({ attestations: [{ type: SCAN, conditions: [{ all: [condition(1, 'Is', 1)] }] }] }),
      'Is',
    ],
    ['every kind', inRule({ match: resources({ kinds: ['*'] }) }), '*'],
    [
      'an extractor that rewrites while digests are added',
      inRule({ imageExtractors: { Build: [{ path: '/url', jmesPath: 'to_lower(@)' }] } }),
      'to_lower',
    ],
    ['an unknown action', inSpec({ validationFailureAction: 'Deny' }), 'Deny'],
    ['admission turned off', inSpec({ admission: false }), 'false'],
    ['a long timeout', inSpec({ webhookTimeoutSeconds: 60 }), '60'],
    [
      'both failure policies',
      inSpec({ failurePolicy: 'Ignore', webhookConfiguration: { failurePolicy: 'Fail' } }),
      'Ignore',
    ],
    ['two rules of one name', inSpec({ rules: [imageRule(by(HOUSE)), imageRule(by(HOUSE))] }), 'release'],
    ['CEL: an unknown action', cel({ validationActions: ['Enforce'] }), 'Enforce'],
    ['CEL: no resource rules', cel({ matchConstraints: {} }), 'matchConstraints'],
    ['CEL: a broken key', cel({ attestors: [keyAttestor('house', 'MFkwEwYH')] }), 'MFkwEwYH'],
    ['CEL: no identities', cel({ attestors: [{ name: 'house', cosign: { keyless: {} } }] }), 'keyless'],
    ['CEL: an attestor that is not defined', cel(validations('attestors.hose != null')), 'attestors.hose'],
    ['CEL: an open bracket', cel(validations('size(images.containers > 0')), 'size('],
  ])('%s', (_, resource, text) => {
    expect(advice(resource)).toEqual([expect.stringMatching(/^policy-invalid: /)]);
    expect(advice(resource)[0]).toContain(text);
  });

  test.each([true, undefined])('Audit with mutateDigest: %s has a fix', async (mutateDigest) => {
    const resource = policy({ failureAction: 'Audit', mutateDigest }, { spec: { failurePolicy: 'Ignore' } });
    expect(analysed(resource, contextOf(resource)).findings).toMatchObject([
      { rule: 'policy-invalid', severity: 'error' },
    ]);
    expect(advice(await fixed(resource))).toEqual([]);
  });

  test.each([
    ['a keyless attestor', policy(by({ keyless: RELEASE }))],
    ['a ctlog', cel({ attestors: [keyAttestor('house', house.pem, {}, { ctlog: { insecureIgnoreSCT: true } })] })],
  ])("%s without the log's URL is an error with a fix", async (_, resource) => {
    expect(analysed(resource, contextOf(resource)).findings).toMatchObject([
      { rule: 'policy-invalid', mode: 'enforce' },
    ]);
    expect(await fixed(resource)).toContain(`url: ${PUBLIC_LOG}`);
    expect(advice(await fixed(resource))).toEqual([]);
  });

  test.each([{ annotations: { env: 'prod' } }, { repository: 'corp.test/signatures' }])(
    '%o, which Kyverno ignores under type Notary, is a warning',
    async (field) => {
      const certificates = { cert: (await createAuthority('root')).pem };
      for (const entry of [{ ...field, ...by({ certificates }) }, by({ certificates, ...field })]) {
        const resource = clusterPolicy({ type: 'Notary', ...entry });
        expect(analysed(resource, contextOf(resource)).findings).toMatchObject([
          { mode: 'audit', message: expect.stringContaining(`ignores ${Object.keys(field)[0]}`) },
        ]);
      }
    },
  );

  test('the old key, which Kyverno drops beside attestations, is a warning', () => {
    const resource = clusterPolicy({ key: house.pem, attestations: [{ type: SCAN }] });
    expect(analysed(resource, contextOf(resource)).findings).toMatchObject([
      { rule: 'policy-invalid', mode: 'audit', message: expect.stringContaining('accepts any keyless signer') },
    ]);
  });

  test.each([
    ['a key that Flux fills in', policy(by(keyEntry('${COSIGN_KEY}')))],
    ['a patch', policy({}, { spec: { rules: undefined, validationFailureAction: undefined } })],
    ['a bracket in a CEL string', cel(validations('object.metadata.name != "(" // )'))],
    ['an escaped bracket in a regular expression', policy(by(keylessEntry({ subjectRegExp: String.raw`\(?=[(?!]` })))],
    [
      'a policy that verifies no images',
      inRule({ verifyImages: undefined, generate: { kind: 'Secret' }, match: resources({ kinds: ['*'] }) }),
    ],
  ])('%s is no mistake', (_, source) => {
    expect(advice(source)).toEqual([]);
  });
});

describe('policy-unsupported', () => {
  const fromContext = (entry: object) =>
    policy(by(keyEntry('{{ keys.data.release }}')), { rule: { context: [{ name: 'keys', ...entry }] } });
  const inConfigMap = fromContext({ configMap: { name: 'keys', namespace: 'kyverno' } });

  test.each([
    ['a KMS key', policy(by(keyEntry(undefined, { kms: 'awskms:///release' }))), 'awskms:///release'],
    ['a KMS key under publicKeys', policy(by(keyEntry('hashivault://release'))), 'hashivault://release'],
    ['a Secret', policy(by(keyEntry(undefined, { secret: { name: 'keys', namespace: 'kyverno' } }))), 'secret'],
    ['a ConfigMap', inConfigMap, 'configMap'],
    ['an API call', fromContext({ apiCall: { urlPath: '/keys' } }), 'apiCall'],
    ['a role', policy({}, { rule: { exclude: { any: [{ roles: ['ci'] }] } } }), 'roles'],
    ['a role in an exception', exception({ match: { any: [{ clusterRoles: ['ci'] }] } }), 'clusterRoles'],
    ['a private log', policy(by(keylessEntry({ rekor: { url: 'https://rekor.test' } }))), 'https://rekor.test'],
    [
      'a function',
      policy({}, { rule: { preconditions: [condition('a{{ random(@) }}', 'Equals', 1)] } }),
      'a{{ random(@) }}',
    ],
    ['CEL: a referrer', cel({ attestations: [{ name: 'sbom', referrer: { type: 'sbom' } }] }), 'referrer'],
    ['CEL: a request', cel(validations('http.Get(object.url).ok')), 'http.Get(object.url).ok'],
  ])('%s is noted on its line', (_, resource, text) => {
    expect(advice(resource)).toEqual([`policy-unsupported: ${text}`]);
    expect(analysed(resource, contextOf(resource)).findings[0]?.severity).toBe('info');
  });

  test('not what the project has, nor context that nothing reads', () => {
    expect(advice([inConfigMap, holder('ConfigMap', 'kyverno', { data: { release: house.pem } })])).toEqual([]);
    expect(advice(policy({}, { rule: { context: [{ name: 'nodes', apiCall: {} }] } }))).toEqual([]);
  });
});

test('a template is not faulted for what an action writes, but is said to judge no image', () => {
  const template = textOf(policy(by(keyEntry('KEY')))).replace('KEY', '{{ .Values.key | quote }}');
  expect(advice(template)).toEqual(['policy-unsupported: ClusterPolicy']);
});
