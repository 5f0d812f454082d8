import { describe, expect, test } from 'vitest';
import { namespace } from '../../support/manifests';
import { compiled, status, statusOf, treatment, verdict, verdicts } from '../../support/policy';
import {
  by,
  clusterPolicy,
  condition,
  imageRule,
  keyEntry,
  podOf,
  pods,
  resources,
  type PolicyParts,
} from '../../support/policy-builders';
import { guest, house, legacy, unsigned } from '../../support/policy-images';

const SIGNED = by(keyEntry(house.pem));
const policy = (parts: PolicyParts) => clusterPolicy(SIGNED, parts);
const image = unsigned.reference;

describe('imageReferences', () => {
  const DIGEST = `sha256:${'a'.repeat(64)}`;

  test.each([
    ['docker.io/nginx:latest', 'nginx', true],
    ['docker.io/library/*', 'nginx', false],
    ['nginx*', 'nginx', false],
    ['registry.test/web', 'registry.test/web:1', false],
    ['registry.test/*', 'registry.test/a/b:1', true],
    ['registry.test/web:?', 'registry.test/web:1', true],
    ['registry.test/web:*', `registry.test/web:1@${DIGEST}`, false],
    ['registry.test/web@*', `registry.test/web:1@${DIGEST}`, true],
  ])('%s and %s', async (pattern, reference, covered) => {
    const project = clusterPolicy({ ...SIGNED, imageReferences: [pattern] });
    // With the network off, an image that is covered has no verdict yet.
    const found = await status(project, reference, { network: 'never', images: { uncovered: 'ignore' } });
    expect(found).toBe(covered ? '' : 'skipped not-covered');
  });

  test('skipImageReferences wins', async () => {
    expect(await treatment(clusterPolicy({ ...SIGNED, skipImageReferences: ['*/unsigned:*'] }), image)).toBe(
      'not covered',
    );
  });

  test('every entry that covers an image must pass it', async () => {
    const verifyImages = [house, guest].map(({ pem }) => ({ imageReferences: ['*'], ...by(keyEntry(pem)) }));
    expect(await status(policy({ rule: { verifyImages } }), legacy)).toBe('rejected other-signer');
  });

  test('init and ephemeral containers are covered', async () => {
    const other = [{ name: 'other', image }];
    const pod = podOf(legacy.reference, {}, { initContainers: other, ephemeralContainers: other });
    expect((await verdicts(policy({}), pod)).map(statusOf)).toEqual(['unsigned', 'verified', 'unsigned']);
  });
});

describe('match and exclude', () => {
  const pod = podOf(image, { labels: { tier: 'front' }, annotations: { owner: 'team-shop' } });
  const admins = { clusterRoles: ['cluster-admin'] };
  const notIn = (key: string, value: string) => ({ matchExpressions: [{ key, operator: 'NotIn', values: [value] }] });

  test.each([
    ['a kind with its version', { match: resources({ kinds: ['v1/Pod'] }) }, 'enforce'],
    ['a kind of another group', { match: resources({ kinds: ['apps/v1/Pod'] }) }, 'not covered'],
    ['a subresource', { match: resources({ kinds: ['Pod/exec'] }) }, 'not covered'],
    ['the old form without any', { match: { resources: { kinds: ['Pod'] } } }, 'enforce'],
    ['names', { match: pods({ names: ['db', 'w?b'] }) }, 'enforce'],
    ['other names', { match: pods({ names: ['db'] }) }, 'not covered'],
    ['namespaces', { match: pods({ namespaces: ['sh*'] }) }, 'enforce'],
    ['other namespaces', { match: pods({ namespaces: ['bank'] }) }, 'not covered'],
    ['annotations', { match: pods({ annotations: { owner: 'team-*' } }) }, 'enforce'],
    ['a selector', { match: pods({ selector: { matchLabels: { tier: 'f*' } } }) }, 'enforce'],
    ['a selector that fails', { match: pods({ selector: notIn('tier', 'front') }) }, 'not covered'],
    ['other operations', { match: pods({ operations: ['DELETE'] }) }, 'not covered'],
    ['all, with one that fails', { match: { all: [...pods().any, { resources: { names: ['db'] } }] } }, 'not covered'],
    ['any, with one that fails', { match: { any: [{ resources: { names: ['db'] } }, ...pods().any] } }, 'enforce'],
    ['an exclusion', { exclude: resources({ namespaces: ['shop'] }) }, 'not covered'],
    ['an empty exclusion', { exclude: { resources: {} } }, 'enforce'],
    ['an excluded role', { exclude: { any: [admins] } }, 'unknown'],
    [
      'a role excluded elsewhere',
      { exclude: { any: [{ ...admins, resources: { namespaces: ['bank'] } }] } },
      'enforce',
    ],
  ])('%s', async (_, rule, expected) => {
    expect(await treatment(policy({ rule }), pod)).toBe(expected);
  });

  test('a role makes no difference to an image that passes', async () => {
    expect(await status(policy({ rule: { exclude: { any: [admins] } } }), legacy)).toBe('verified');
  });

  test.each([
    ['has the label', [namespace('shop', { env: 'prod' })], 'enforce'],
    ['lacks the label', [namespace('shop')], 'not covered'],
    ['is not in the project', [], 'unknown'],
    ['is defined both ways', [namespace('shop', { env: 'prod' }), namespace('shop')], 'unknown'],
  ])('a namespaceSelector, when the Namespace %s', async (_, namespaces, expected) => {
    const match = pods({ namespaceSelector: { matchLabels: { env: 'prod' } } });
    expect(await treatment([policy({ rule: { match } }), ...namespaces], pod)).toBe(expected);
  });

  test("a selector on a Namespace's name needs no definition", async () => {
    const match = pods({ namespaceSelector: notIn('kubernetes.io/metadata.name', 'bank') });
    expect(await treatment(policy({ rule: { match } }), pod)).toBe('enforce');
  });

  test('a Policy holds only in its own namespace', async () => {
    const within = (name: string) => treatment(policy({ kind: 'Policy', metadata: { namespace: name } }), pod);
    expect([await within('shop'), await within('bank')]).toEqual(['enforce', 'not covered']);
  });

  test('a resource with no namespace is assumed to go to default', async () => {
    const homeless = podOf(image, { namespace: undefined });
    expect(await treatment(policy({}), homeless)).toBe('enforce');
    expect(await treatment(policy({ rule: { exclude: resources({ namespaces: ['bank'] }) } }), homeless)).toBe(
      'assumed',
    );
    expect(await treatment(policy({ rule: { match: pods({ namespaces: ['bank'] }) } }), homeless)).toBe('unknown');
  });

  test("whether Kyverno looks at kube-system is the cluster's choice", async () => {
    expect(await treatment(policy({}), podOf(image, { namespace: 'kube-system' }))).toBe('unknown');
  });
});

describe('preconditions', () => {
  const context = [
    { name: 'tier', variable: { jmesPath: 'request.object.metadata.labels.tier', default: 'none' } },
    { name: 'loud', variable: { value: '{{ to_upper(tier) }}' } },
    { name: 'nodes', apiCall: { urlPath: '/api/v1/nodes' } },
  ];
  const remote = condition('{{ length(nodes.items) }}', 'GreaterThan', 1);

  test.each([
    [{ all: [condition('{{ request.operation }}', 'AnyIn', ['CREATE', 'UPDATE'])] }, 'enforce'],
    [[condition('{{ request.object.kind }}', 'NotEquals', 'Pod')], 'not covered'],
    [{ all: [condition("{{ request.object.metadata.labels.skip || '' }}", 'NotEquals', 'yes')] }, 'enforce'],
    [{ all: [condition('{{ images.containers.web.tag }}', 'Equals', 'v1')] }, 'enforce'],
    [{ all: [condition('{{ loud }}', 'Equals', 'NONE')] }, 'enforce'],
    [{ all: [condition('{{ request.userInfo.username }}', 'Equals', 'ci')] }, 'unknown'],
    [{ all: [remote] }, 'unknown'],
    [{ all: [remote, condition(1, 'Equals', 2)] }, 'not covered'],
    [{ any: [remote, condition(1, 'Equals', 1)] }, 'enforce'],
  ])('%j', async (preconditions, expected) => {
    expect(await treatment(policy({ rule: { context, preconditions } }), image)).toBe(expected);
  });

  test("the webhook's matchConditions are CEL", async () => {
    const when = (expression: string) =>
      treatment(policy({ spec: { webhookConfiguration: { matchConditions: [{ name: 'only', expression }] } } }), image);
    expect(await when('object.metadata.name == "web"')).toBe('enforce');
    expect(await when('request.namespace != "shop"')).toBe('not covered');
    // The API server refuses a request on which a condition gives an error.
    expect(await when('object.metadata.labels.tier == "web"')).toBe('enforce');
  });
});

describe('the failure action', () => {
  const overriding = (validationFailureAction: string, ...validationFailureActionOverrides: object[]) => ({
    validationFailureAction,
    validationFailureActionOverrides,
  });
  const inProd = { namespaceSelector: { matchLabels: { env: 'prod' } } };

  test.each([
    ['is Audit by default', undefined, { validationFailureAction: undefined }, 'audit'],
    ['may be in lower case', undefined, { validationFailureAction: 'enforce' }, 'enforce'],
    ["is the entry's first", 'Audit', overriding('Enforce', { action: 'Enforce', namespaces: ['shop'] }), 'audit'],
    [
      'is overridden by namespace',
      undefined,
      overriding('Audit', { action: 'Enforce', namespaces: ['sh*'] }),
      'enforce',
    ],
    [
      'is not overridden elsewhere',
      undefined,
      overriding('Audit', { action: 'Enforce', namespaces: ['bank'] }),
      'audit',
    ],
    [
      'is assumed if an override may apply',
      undefined,
      overriding('Audit', { action: 'Enforce', ...inProd }),
      'assumed',
    ],
  ])('%s', async (_, failureAction, spec, expected) => {
    expect(
      await treatment(clusterPolicy({ ...SIGNED, failureAction, mutateDigest: false }, { spec }), unsigned.pinned),
    ).toBe(expected);
  });

  test('applyRules: One stops after the first rule that applies', async () => {
    const rules = [imageRule(SIGNED), imageRule(by(keyEntry(guest.pem)), { name: 'second' })];
    expect(await status(policy({ spec: { rules } }), legacy)).toBe('rejected other-signer');
    expect(await status(policy({ spec: { rules, applyRules: 'One' } }), legacy)).toBe('verified');
  });
});

describe('imageExtractors', () => {
  const job = (spec: object) => ({
    apiVersion: 'ci.test/v1',
    kind: 'Build',
    metadata: { name: 'web', namespace: 'shop' },
    spec,
  });
  const extracting = (extractor: object) =>
    clusterPolicy(
      { ...SIGNED, mutateDigest: false, verifyDigest: false },
      { rule: { match: resources({ kinds: ['Build'] }), imageExtractors: { Build: [extractor] } } },
    );

  test.each([{ path: '/spec/steps/*/image' }, { path: '/spec/steps/*', value: 'image', key: 'name' }])(
    'find images in a custom resource: %j',
    async (extractor) => {
      const steps = [legacy, unsigned].map(({ reference }, index) => ({ name: `step-${index}`, image: reference }));
      expect((await verdicts(extracting(extractor), job({ steps }))).map(statusOf)).toEqual(['verified', 'unsigned']);
    },
  );

  test('may rewrite the text with JMESPath', async () => {
    const project = extracting({ path: '/spec/url', jmesPath: "trim_prefix(@, 'docker://')" });
    const found = await verdict(project, job({ url: `docker://${legacy.reference}` }));
    expect(found).toMatchObject({ status: 'verified', digest: legacy.digest });
  });
});

test('only policies that verify images are in force', () => {
  const labels = policy({ metadata: { name: 'labels' }, rule: { verifyImages: undefined, validate: { pattern: {} } } });
  const alien = { ...policy({}), apiVersion: 'nvidia.com/v1' };
  expect(compiled([labels, alien, policy({})]).inForce).toMatchObject([{ kind: 'ClusterPolicy', name: 'signed' }]);
});
