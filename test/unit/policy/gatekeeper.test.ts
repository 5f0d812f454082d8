// Gatekeeper, as far as it needs no `opa`. test/integration/gatekeeper.test.ts runs the Rego.
import { describe, expect, test } from 'vitest';
import { callBuiltin } from '../../../server/src/policy/gatekeeper/rego/builtins';
import { readRego } from '../../../server/src/policy/gatekeeper/rego/source';
import { parseTerm } from '../../../server/src/policy/gatekeeper/rego/terms';
import { analysed, type Source, underlined } from '../../support/engine';
import { cel, constraint, rego, template } from '../../support/gatekeeper';
import { BARE_SPEC, deployment, namespace, pod } from '../../support/manifests';
import { resultOf, under } from '../../support/pod-policies';

const NEVER = template('House', cel('false'));
const POD = pod(BARE_SPEC, { namespace: 'shop', labels: { app: 'web' } });
const DEPLOYMENT = deployment(BARE_SPEC, { namespace: 'shop' });
const shopWith = (labels: object) => ({ ...namespace('shop'), metadata: { name: 'shop', labels } });

/** Such as `fail enforce`, or `pass`. */
const outcome = (workload: Source, ...project: object[]) =>
  analysed(workload, under(project))
    .workloads.flatMap(({ policies }) => policies.map(({ result, mode }) => `${result} ${mode}`))
    .join() || 'pass';

describe('match', () => {
  test.each([
    [{}, 'fail'],
    [{ kinds: [] }, 'fail'],
    [{ kinds: [{ apiGroups: ['*'] }] }, 'fail'],
    [{ kinds: [{ apiGroups: ['apps'], kinds: ['Pod'] }] }, 'pass'],
    [{ kinds: [{ kinds: ['Service'] }, { kinds: ['Pod'] }] }, 'fail'],
    [{ scope: 'Cluster' }, 'pass'],
    [{ scope: 'Namespaced' }, 'fail'],
    [{ namespaces: ['sh*'] }, 'fail'],
    [{ namespaces: ['other'] }, 'pass'],
    [{ namespaces: ['${TEAM}'] }, 'unknown'],
    [{ excludedNamespaces: ['*op'] }, 'pass'],
    [{ labelSelector: { matchLabels: { app: 'web' } } }, 'fail'],
    [{ labelSelector: { matchLabels: { app: 'db' } } }, 'pass'],
    [{ namespaceSelector: { matchLabels: { team: 'a' } } }, 'unknown'],
    [{ name: 'we*' }, 'fail'],
    [{ name: 'db' }, 'pass'],
    [{ source: 'Original' }, 'fail'],
    [{ source: 'Generated' }, 'pass'],
  ])('%j gives %s', (match, expected) => {
    expect(resultOf(POD, under([NEVER, constraint('House', { match })]))).toBe(expected);
  });

  test.each([
    [{ team: 'a' }, 'fail enforce'],
    [{ team: 'b' }, 'pass'],
    [{ team: 'a', 'admission.gatekeeper.sh/ignore': 'yes' }, 'pass'],
  ])('a Namespace with %j gives %s', (labels, expected) => {
    const match = { namespaceSelector: { matchLabels: { team: 'a' } } };
    expect(outcome(POD, NEVER, constraint('House', { match }), shopWith(labels))).toBe(expected);
  });

  test.each([
    ['config', '*', 'pass'],
    ['config', 'webhook', 'pass'],
    ['config', 'audit', 'fail enforce'],
    ['other', '*', 'fail enforce'],
  ])('the Config %s, which excludes the namespace from %s, gives %s', (name, process, expected) => {
    const spec = { match: [{ excludedNamespaces: ['sh*'], processes: [process] }] };
    const config = { apiVersion: 'config.gatekeeper.sh/v1alpha1', kind: 'Config', metadata: { name }, spec };
    expect(outcome(POD, NEVER, constraint('House'), config)).toBe(expected);
  });

  test('an ExpansionTemplate shows a constraint the Pod of a controller, with its own action', () => {
    const expansion = (more: object = {}) => ({
      apiVersion: 'expansion.gatekeeper.sh/v1alpha1',
      kind: 'ExpansionTemplate',
      metadata: { name: 'pods' },
      spec: { applyTo: [{ groups: ['apps'], kinds: ['Deployment'] }], generatedGVK: { kind: 'Pod' }, ...more },
    });
    const generated = constraint('House', { match: { source: 'Generated' } });
    expect(outcome(DEPLOYMENT, NEVER, generated)).toBe('pass');
    expect(outcome(DEPLOYMENT, NEVER, generated, expansion())).toBe('fail enforce');
    expect(outcome(POD, NEVER, generated, expansion())).toBe('pass');
    expect(outcome(DEPLOYMENT, NEVER, generated, expansion({ enforcementAction: 'warn' }))).toBe('fail audit');
    expect(outcome(DEPLOYMENT, NEVER, constraint('House'), expansion({ enforcementAction: 'warn' }))).toBe(
      'fail enforce',
    );
  });
});

const scoped = (action: string, name: string) => ({
  enforcementAction: 'scoped',
  scopedEnforcementActions: [{ action, enforcementPoints: [{ name }] }],
});

test.each([
  [{ enforcementAction: 'deny' }, 'enforce'],
  [{ enforcementAction: 'warn' }, 'audit'],
  [{ enforcementAction: 'dryrun' }, 'audit'],
  [scoped('deny', 'validation.gatekeeper.sh'), 'enforce'],
  [scoped('deny', 'vap.k8s.io'), 'enforce'],
  [scoped('deny', '*'), 'enforce'],
  [scoped('warn', '*'), 'audit'],
  [scoped('deny', 'audit.gatekeeper.sh'), 'audit'],
])('the action %j is mode %s', (spec, mode) => {
  expect(outcome(POD, NEVER, constraint('House', spec))).toBe(`fail ${mode}`);
});

test("CEL gets the parameters with their schema's defaults, and goes before Rego", () => {
  const schema = { type: 'object', properties: { most: { type: 'integer', default: 0 } } };
  const target = {
    ...rego('msg := "no"'),
    ...cel('size(variables.anyObject.spec.containers) <= variables.params.most'),
  };
  const withParameters = (parameters: object) =>
    outcome(POD, template('House', target, schema), constraint('House', { parameters }));
  expect([{}, { most: 1 }, { most: '${MOST}' }].map(withParameters)).toEqual([
    'fail enforce',
    'pass',
    'unknown enforce',
  ]);
});

test('CEL that quotes the name of a container underlines the field at fault', () => {
  const expression = 'variables.anyObject.spec.containers.filter(c, has(c.workingDir)).map(c, c.name)';
  const target = cel('size(variables.bad) == 0', { variables: [{ name: 'bad', expression }] });
  const containers = [...BARE_SPEC.containers, { name: 'side', image: 'side:1', workingDir: '/root' }];
  const project = [template('House', target), constraint('House')];
  expect(underlined(deployment({ containers }), under(project))).toEqual(['policy-violation: /root']);
});

test.each([
  ['its template is not in sight', [], 'the ConstraintTemplate for House is not in the project. Add it'],
  ['its Rego is not compiled', [template('House', rego('msg := "no"'))], 'not compiled'],
])('a constraint has no result if %s, but only where it matches', (_, templates, why) => {
  const { findings } = analysed(POD, under([...templates, constraint('House')]));
  expect(findings).toMatchObject([{ rule: 'policy-unsupported', message: expect.stringContaining(why) }]);
  expect(outcome(POD, ...templates, constraint('House', { match: { namespaces: ['other'] } }))).toBe('pass');
});

describe('mistakes', () => {
  const schema = { type: 'object', properties: { repos: { type: 'array', items: { type: 'string' } } } };
  const sound = template('House', cel('true'), schema);

  test.each([
    [constraint('House', { enforcementAction: 'Deny' }), 'Deny'],
    [constraint('House', scoped('deny', 'webhook')), 'webhook'],
    [constraint('House', { match: { namespace: ['shop'] } }), 'namespace'],
    [constraint('House', { match: { kinds: [{ kinds: ['pods'] }] } }), 'pods'],
    [constraint('House', { parameters: { repo: ['a'] } }), 'repo'],
    [constraint('House', { parameters: { repos: 'one' } }), 'one'],
    [{ ...template('Other', cel('true')), metadata: { name: 'another' } }, 'another'],
    [template('Other', cel('variables.nothing')), 'variables.nothing'],
    [template('Other', { rego: 'package other' }), 'package other'],
  ])('%# is shown on its line', (policy, text) => {
    expect(underlined(policy, under([sound, policy]))).toEqual([`policy-invalid: ${text}`]);
  });

  test.each([
    ['Pod', ['policy-unsupported: House']],
    ['Ingress', []],
  ])('without its template, a constraint for a %s gets %j', (kind, expected) => {
    const policy = constraint('House', { match: { kinds: [{ kinds: [kind] }] } });
    expect(underlined(policy, under(policy))).toEqual(expected);
  });

  test('a sound pair has none', () => {
    const project = [sound, constraint('House', { parameters: { repos: ['a'] }, ...scoped('warn', '*') })];
    expect(underlined(project, under(project))).toEqual([]);
  });
});

test.each([
  ['data.inventory.cluster[_]', false],
  ['x := "data.inventory" # data.inventory', false],
  ['object.get(input.review, "userInfo", {})', true],
  ['data["inventory"].cluster[_]', true],
  ['true with data.inventory as {}', true],
])('Rego with %s has no result for any request: %s', (line, expected) => {
  expect(readRego([rego(line).rego], 'v0')?.alwaysUnknown !== undefined).toBe(expected);
});

test.each(['http.send', 'opa.runtime', 'net.lookup_ip_addr', 'time.now_ns'])('a module is not given %s', (name) => {
  expect(() => callBuiltin(name, [])).toThrow(name);
});

test('a set and an object are printed in order, whatever order the module has them in', () => {
  const values = parseTerm('[{"b","a"},{"z":set(),10:[],9:{}}]');
  expect(callBuiltin('sprintf', ['%v %v', values])).toMatch(/^\{"a", "b"\} \{9: \{\}, 10: \[\], "z": set\(\)\}$/);
});

describe('what the cluster would refuse judges nothing, and has its finding on itself', () => {
  const IMAGE = 'spec.containers[name: *].image';
  const assign = (location: string, kind = 'Assign', parameters: object = { assign: { value: 'x' } }) => ({
    apiVersion: 'mutations.gatekeeper.sh/v1',
    kind,
    metadata: { name: 'a' },
    spec: {
      ...(kind !== 'AssignMetadata' && { applyTo: [{ groups: [''], versions: ['v1'], kinds: ['Pod'] }] }),
      location,
      parameters,
    },
  });

  test.each([
    ['CEL that does not parse', [template('House', cel('object.spec.(')), constraint('House')]],
    ['an undeclared variable', [template('House', cel('variables.nothing')), constraint('House')]],
    ['Rego with no violation', [template('House', { rego: 'package house\ndeny { true }' }), constraint('House')]],
    ['a template with another name', [{ ...NEVER, metadata: { name: 'other' } }, constraint('House')]],
    ['a location that does not parse', [assign('spec.containers[*].image')]],
    ['a label that is a number', [assign('metadata.labels.a', 'AssignMetadata', { assign: { value: 1 } })]],
    ['a registry with no dot', [assign(IMAGE, 'AssignImage', { assignDomain: 'mirror' })]],
    ['a registry in the path', [assign(IMAGE, 'AssignImage', { assignPath: 'mirror.test/web' })]],
    ['a selector like that of a Service', [constraint('House', { match: { labelSelector: { app: 'web' } } }), NEVER]],
    ['an Assign to metadata', [assign('metadata.labels.a')]],
  ])('%s', (_, project) => {
    const context = under(project);
    expect(analysed(POD, context)).toMatchObject({ findings: [], workloads: [{ policies: [] }] });
    expect(analysed(project[0]!, context).findings).toMatchObject([{ rule: 'policy-invalid' }]);
    expect(context.policies?.mistaken).toMatchObject([{ kind: project[0]!.kind, isDisabled: true }]);
  });

  test('but a location that does not fit the pod is accepted, and then refuses it', () => {
    expect(outcome(POD, assign('spec.containers.image'))).toBe('fail enforce');
  });
});
