import { describe, expect, test } from 'vitest';
import { analysed, offers, textOf, underlined, type Source } from '../../support/engine';
import { pod } from '../../support/manifests';
import { mutatingPolicy } from '../../support/mutations';
import {
  admissionPolicy,
  denying,
  house,
  patching,
  READ_ONLY,
  resultOf,
  under,
  validatingPolicy,
} from '../../support/pod-policies';
import { compiled } from '../../support/policy';
import { condition, resourceRule } from '../../support/policy-builders';
import { ACCEPTED, REFUSED } from '../../support/policy-mistakes';

const contextOf = (source: Source) => ({ policies: compiled(source) });
const errors = (source: Source) =>
  underlined(source, contextOf(source)).filter((one) => one.startsWith('policy-invalid'));
const messages = (source: Source) => analysed(source, contextOf(source)).findings.map(({ message }) => message);
const fixed = async (source: Source) => (await offers(source, contextOf(source)))[0]?.text;
const matching = (resources: object) => house({ ...READ_ONLY, match: { any: [{ resources }] } });
const resource = (apiVersion: string, kind: string, spec: object, name = 'house') => ({
  apiVersion,
  kind,
  metadata: { name },
  spec,
});

describe("the API server's own policies", () => {
  test.each(ACCEPTED)('%s is no mistake', (_, resources) => {
    expect(errors(resources)).toEqual([]);
    expect(compiled(resources).mistaken).toEqual([]);
  });

  test.each(REFUSED)('%s is one, and the policy judges nothing', (_, resources, text) => {
    expect(errors(resources)).toEqual([expect.stringContaining(text)]);
    expect(compiled(resources)).toMatchObject({ forPods: [], mistaken: [{ isDisabled: true }] });
  });

  test('a policy with no binding gets a note', () => {
    const [policy] = admissionPolicy('false');
    expect(analysed(policy!, contextOf(policy!)).findings).toMatchObject([
      { severity: 'info', message: expect.stringContaining('No ValidatingAdmissionPolicyBinding') },
    ]);
    expect(messages(admissionPolicy('false'))).toEqual([]);
  });

  test('Kyverno has what the API server lacks', () => {
    const policy = validatingPolicy('cel.bind(n, size(object.spec.containers), n > 5)');
    expect(errors(policy)).toEqual([]);
    expect(resultOf(pod(), under(policy))).toBe('fail');
    expect(errors(validatingPolicy("newer.library('a') == 'b'"))).toEqual([]);
    expect(messages(validatingPolicy('objet.kind == 1'))).toEqual([expect.stringContaining('Did you mean object?')]);
  });

  test.each([
    ['string(object.metadata.labels.team)', {}, 'fail'],
    ['string(object.metadata.labels.team)', { failurePolicy: 'Ignore' }, 'pass'],
    ['string(request.userInfo.username)', {}, 'pass'],
  ])('the audit annotation %s with %o gives %s', (valueExpression, spec, result) => {
    const policy = admissionPolicy('true', { auditAnnotations: [{ key: 'a', valueExpression }], ...spec });
    expect(resultOf(pod(), under(policy))).toBe(result);
  });
});

describe('keys', () => {
  test.each([
    ['a misspelt one', house({ validate: { patern: READ_ONLY.validate.pattern } }), house(READ_ONLY)],
    ['a longer word', house({ validation: READ_ONLY.validate }), house(READ_ONLY)],
    ['a singular', matching({ kind: 'Pod' }), matching({ kinds: ['Pod'] })],
    ['a text for a list', matching({ kinds: 'Pod' }), matching({ kinds: ['Pod'] })],
  ])('%s is mended by the lightbulb', async (_, wrong, right) => {
    expect(errors(wrong)).toHaveLength(1);
    expect(resultOf(pod(), under(wrong))).toBe('pass');
    const text = (await fixed(wrong))!;
    expect(errors(text)).toEqual([]);
    expect(resultOf(pod(), under(text))).toBe(resultOf(pod(), under(right)));
  });

  test.each([
    [house({ ...READ_ONLY, match: { any: [{ kinds: ['Pod'] }] } }), 'kinds is misplaced. It belongs under resources'],
    [house({ validate: { ...READ_ONLY.validate, preconditions: {} } }), 'further out, in the item of rules'],
    [house({ validate: { message: 'Refused' } }), 'validate needs pattern'],
    [house({ ...READ_ONLY, match: undefined }), 'needs match'],
    [house({ validate: { ...READ_ONLY.validate, deny: { conditions: [{ operator: 'Equals' }] } } }), 'may not both'],
  ])('%#: the message says what is wrong', (policy, text) => {
    expect(messages(policy)).toEqual([expect.stringContaining(text)]);
  });

  test('one that a newer Kyverno may have is a note, and the policy still judges', () => {
    const policy = house(READ_ONLY, { telemetry: true });
    expect(underlined(policy, contextOf(policy))).toEqual(['policy-unsupported: telemetry']);
    expect(resultOf(pod(), under(policy))).toBe('fail');
  });

  test("a tool's own key beside spec gets no note", () => {
    expect(messages({ ...house(READ_ONLY), podmit9bd4169abe52: 1 })).toEqual([]);
  });

  test('an ignore comment puts the policy back in force', () => {
    const text = textOf(house(READ_ONLY, { emitWarnings: true }));
    expect(resultOf(pod(), under(text))).toBe('pass');
    const ignored = text.replace('emitWarnings: true', '$& # podmit-ignore: policy-invalid');
    expect(resultOf(pod(), under(ignored))).toBe('fail');
  });

  test.each([
    ['a patch', resource('admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicy', { failurePolicy: 'Ignore' })],
    ['a variable', admissionPolicy('true', { failurePolicy: '${ON_FAILURE}' }, { validationActions: '${ACTIONS}' })],
    ['a template', textOf(house({ match: undefined })).replace('background: false', 'background: {{ .Values.scan }}')],
  ])('%s lacks nothing', (_, source) => {
    expect(errors(source)).toEqual([]);
  });
});

describe('names of kinds', () => {
  const forResources = (rule: object) =>
    admissionPolicy('false', { matchConstraints: { resourceRules: [{ ...resourceRule('pods'), ...rule }] } });

  test.each([
    [matching({ kinds: ['pods'] }), 'Write Pod.'],
    [matching({ kinds: ['pod'] }), 'Write Pod.'],
    [matching({ kinds: ['apps/v1/Deploymnet'] }), 'Write apps/v1/Deployment.'],
    [forResources({ resources: ['Pod'] }), 'Write pods.'],
    [forResources({ resources: ['pod/exec'] }), 'Write pods/exec.'],
    [forResources({ resources: ['deployments'] }), 'is "apps"'],
  ])('%#: a wrong one matches nothing', (policy, text) => {
    expect(messages(policy)).toEqual([expect.stringContaining(text)]);
    expect(compiled(policy).mistaken).toMatchObject([{ isDisabled: false }]);
  });

  test('the kinds beside a wrong one are still judged', () => {
    expect(resultOf(pod(), under(forResources({ resources: ['pods', 'Deployment'] })))).toBe('fail');
  });

  test.each(['Pool', 'Pod*', 'Pod/exec', 'example.com/v1/Jobs'])('%s may be meant', (kind) => {
    expect(errors(matching({ kinds: [kind] }))).toEqual([]);
  });
});

describe('other engines', () => {
  const constraint = (spec: object) => resource('constraints.gatekeeper.sh/v1beta1', 'Labels', spec);
  const images = (authority: object) =>
    resource('policy.sigstore.dev/v1beta1', 'ClusterImagePolicy', {
      images: [{ glob: '**' }],
      authorities: [authority],
    });

  test.each([
    [constraint({ enforcementAction: 'Deny' }), 'Deny'],
    [constraint({ match: { excludeNamespaces: ['shop'] } }), 'excludeNamespaces'],
    [constraint({ match: { kinds: [{ apiGroups: [''], kinds: ['pods'] }] } }), 'pods'],
    [resource('mutations.gatekeeper.sh/v1', 'Assign', { location: 'a', parameters: { assign: { value: 1 } } }), 'spec'],
    [images({ static: { action: 'deny' } }), 'deny'],
    [images({ keyless: { identities: [{ issuer: 'a', subjectRegex: 'b' }] } }), 'subjectRegex'],
  ])('%#: the mistake is underlined', (policy, text) => {
    expect(errors(policy)).toEqual([`policy-invalid: ${text}`]);
  });

  test("a constraint's parameters have the shape that its template gives", () => {
    const openAPIV3Schema = { type: 'object', properties: { labels: { type: 'array', items: { type: 'string' } } } };
    const crd = { spec: { names: { kind: 'Labels' }, validation: { openAPIV3Schema } } };
    const targets = [
      { target: 'admission.k8s.gatekeeper.sh', rego: 'package labels\nviolation[{"msg": "no"}] { false }' },
    ];
    const template = resource('templates.gatekeeper.sh/v1', 'ConstraintTemplate', { crd, targets }, 'labels');
    expect(errors([template, constraint({ parameters: { labels: ['team'] } })])).toEqual([]);
    expect(errors([template, constraint({ parameters: { label: ['team'] } })])).toEqual(['policy-invalid: label']);
    expect(errors([template, constraint({ parameters: { owners: [] } })])).toEqual(['policy-invalid: owners']);
  });
});

describe('a mistake inside a text is on the policy, and on no workload', () => {
  const reading = (key: string, more: object = {}) =>
    house({ validate: denying(condition(key, 'Equals', 'a')), ...more });
  const context = [{ name: 'limits', variable: { value: { most: 1 } } }];

  test.each([
    [reading('{{ request.object.spec.[ }}'), 'does not parse'],
    [reading('{{ team.name }}'), "the variable team is not in the rule's context."],
    [reading('{{ object.spec.hostname }}'), 'Did you mean request.object?'],
    [reading('{{ limts.most }}', { context }), 'Did you mean limits?'],
    [reading('{{ a }}', { context: [{ name: 'a', variable: { jmesPath: 'b.[' } }] }), 'does not parse'],
    [
      house(
        { validate: denying(condition('{{ request.userInfo.username }}', 'Equals', 'a')) },
        { background: undefined },
      ),
      'needs background: false',
    ],
    [mutatingPolicy("JSONPatch{op: 'add', path: '/spec/hostname', value: 'a'}"), 'gives one JSONPatch'],
    [house({ mutate: { patchesJson6902: '- op: [add' } }), 'a list of operations'],
    [house(patching({ op: 'set', path: '/spec/hostname', value: 'a' })), 'each op'],
    [house(patching({ op: 'add', path: 'spec/hostname', value: 'a' })), 'with a slash'],
    [validatingPolicy("object.metadata.name.startWith('a')"), 'Did you mean startsWith?'],
    [mutatingPolicy("{'spec': {'hostname': 'a'}}"), 'must give an Object, and gives map'],
  ])('%# is one', (policy, text) => {
    expect(messages(policy)).toEqual([expect.stringContaining(text)]);
    expect(analysed(pod(), under(policy)).findings).toEqual([]);
    expect(compiled(policy).mistaken).toMatchObject([{ isDisabled: true }]);
  });

  test.each(['{{ limits.most }}', '{{ "limits".most }}', '{{ length(spec) }}', '\\{{ team }}'])('%s is none', (key) => {
    expect(errors(reading(key, { context }))).toEqual([]);
  });
});
