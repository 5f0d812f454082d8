// Policies for pods, through the command and the language server.
import { describe, expect, test } from 'vitest';
import { podmit, report } from '../support/command';
import { folder, read, toYaml } from '../support/folder';
import { connect, eventually, expectRules } from '../support/lsp';
import { BARE_SPEC, pod, restrictedSpec } from '../support/manifests';
import { admissionPolicy, denying, house, inContainers, merging, READ_ONLY } from '../support/pod-policies';
import { by, condition, imageRule, keyEntry } from '../support/policy-builders';
import { house as key, legacy, unsigned } from '../support/policy-images';

const LENIENT = {
  '.podmit.yaml': { podSecurity: { level: 'privileged' } },
  'app.yaml': pod(BARE_SPEC, { namespace: 'shop' }),
};
const CALLING = {
  context: [{ name: 'nodes', apiCall: { urlPath: '/api/v1/nodes' } }],
  validate: denying(condition('{{ length(nodes.items) }}', 'LessThan', 3)),
};
const KUBEWARDEN = {
  apiVersion: 'policies.kubewarden.io/v1',
  kind: 'ClusterAdmissionPolicy',
  metadata: { name: 'repos' },
  spec: {},
};
const check = (policy: unknown, ...flags: string[]) =>
  podmit(['check', 'app.yaml', ...flags], { cwd: folder({ ...LENIENT, 'policy.yaml': policy }) });

test('the JSON format lists the rules that fail or are unknown, and the policies in force', async () => {
  const cwd = folder({
    ...LENIENT,
    'policy.yaml': toYaml(house([READ_ONLY, CALLING]), ...admissionPolicy('false', {}, {}, 'gate')),
  });
  const { workloads, summary } = await report(['check'], { cwd });
  expect(workloads).toMatchObject([
    {
      policies: [
        { kind: 'ValidatingAdmissionPolicy', name: 'gate', rule: null, result: 'fail' },
        { kind: 'ClusterPolicy', name: 'house', rule: 'rule-0', result: 'fail' },
        { kind: 'ClusterPolicy', name: 'house', rule: 'rule-1', result: 'unknown' },
      ],
    },
  ]);
  expect(summary.policies).toEqual([
    'ValidatingAdmissionPolicy gate (policy.yaml)',
    'ClusterPolicy house (policy.yaml)',
  ]);
});

test.each([
  ['an unknown result', house(CALLING), 3, 'a policy has no result for 1 workload'],
  [
    'the same in Audit',
    house(CALLING, { validationFailureAction: 'Audit' }),
    0,
    'a policy has no result for 1 workload',
  ],
  ['another engine', KUBEWARDEN, 3, 'Not evaluated: ClusterAdmissionPolicy repos (policy.yaml).'],
  ['a policy that does not parse', `${toYaml(house(READ_ONLY))}  a: [\n`, 3, 'policy.yaml has a syntax error'],
])('%s is in the summary', async (_, policy, code, text) => {
  expect(await check(policy)).toMatchObject({ code, stdout: expect.stringContaining(text) });
});

test('a rule that does not end is given up for that workload alone', async () => {
  const digits = JSON.stringify([...Array(40).keys()]);
  const endless = `object.metadata.name != 'b' || ${`${digits}.all(n, `.repeat(8)}n >= 0${')'.repeat(8)}`;
  const cwd = folder({
    '.podmit.yaml': LENIENT['.podmit.yaml'],
    ...Object.fromEntries(['a', 'b', 'c'].map((name) => [`${name}.yaml`, pod(BARE_SPEC, { name, namespace: 'shop' })])),
    'policy.yaml': toYaml(house(READ_ONLY), ...admissionPolicy(endless, {}, {}, 'gate')),
  });
  const fails = { name: 'house', result: 'fail' };
  expect((await report(['check'], { cwd })).workloads).toMatchObject([
    { name: 'a', policies: [fails] },
    { name: 'b', policies: [fails, { name: 'gate', result: 'unknown' }] },
    { name: 'c', policies: [fails] },
  ]);
});

test('a listed policy that does not parse stops the check', async () => {
  expect(await check(`${toYaml(house(READ_ONLY))}  a: [\n`, '--policy', 'policy.yaml')).toMatchObject({ code: 2 });
});

test.each([
  ['ClusterPolcy', 2, 'where ClusterPolicy may be meant'],
  ['clusterpolicy', 2, 'where ClusterPolicy may be meant'],
  ['ClusterCleanupPolicy', 0, ''],
])('a listed policy of the kind %s ends the check with %i', async (kind, code, message) => {
  const run = await check(toYaml({ ...house(READ_ONLY), kind }), '--policy', 'policy.yaml');
  expect(run).toMatchObject({ code, stderr: expect.stringContaining(message) });
});

test('fix says what a setting may stop', async () => {
  const { code, stdout } = await podmit(['fix'], { cwd: folder({ ...LENIENT, 'policy.yaml': house(READ_ONLY) }) });
  expect([code, stdout]).toEqual([0, expect.stringContaining('can then write only to its volumes: web:1.')]);
});

test('an image that a mutation replaces is verified under its new name', async () => {
  const verifying = imageRule(by(keyEntry(key.pem)));
  const cwd = folder({
    ...LENIENT,
    'policy.yaml': house([merging({ containers: [{ '(name)': '*', image: legacy.reference }] }), verifying]),
  });
  expect((await report(['verify'], { cwd })).images).toMatchObject([{ image: 'web:1', status: 'verified' }]);
});

describe('the image of a container that a mutation adds', () => {
  const adding = (image: string) =>
    house([merging({ containers: [{ name: 'agent', image }] }), imageRule(by(keyEntry(key.pem)))]);
  const app = (image: string) => pod({ containers: [{ name: 'web', image }] }, { namespace: 'shop' });

  test('is verified, and its finding names the policy that adds it', async () => {
    const cwd = folder({ ...LENIENT, 'app.yaml': app(legacy.reference), 'policy.yaml': adding(unsigned.reference) });
    const { code, images, findings } = await report(['verify'], { cwd });
    expect([code, images]).toMatchObject([
      1,
      [
        { image: unsigned.reference, status: 'unsigned' },
        { image: legacy.reference, status: 'verified' },
      ],
    ]);
    expect(findings.filter(({ severity }) => severity === 'error')).toMatchObject([
      { message: expect.stringContaining(`"house", rule "rule-0" adds the image ${unsigned.reference}.`) },
    ]);
  });

  test('is not pinned in the workload', async () => {
    const cwd = folder({ ...LENIENT, 'app.yaml': app(unsigned.reference), 'policy.yaml': adding(legacy.reference) });
    const before = read(cwd, 'app.yaml');
    const { images, summary } = await report(['verify', '--pin'], { cwd });
    expect(images).toContainEqual(expect.objectContaining({ image: legacy.reference, status: 'verified' }));
    expect([read(cwd, 'app.yaml'), summary.warnings]).toEqual([before, []]);
  });
});

test('a mistaken policy outside the paths is named, and gives exit code 3', async () => {
  const { code, stdout } = await check(house({ validate: { patern: READ_ONLY.validate.pattern } }));
  expect(code).toBe(3);
  expect(stdout).toContain('ClusterPolicy house (policy.yaml) has a mistake, so nothing was judged by it');
});

test('typing in a policy judges the open files again, and shows its own syntax errors', async () => {
  const policy = toYaml(house(inContainers({ image: 'web:*' })), ...admissionPolicy('1 == 1', {}, {}, 'gate'));
  const client = await connect({ ...LENIENT, 'policy.yaml': policy });
  await client.open('app.yaml');
  await client.open('policy.yaml');
  await client.replace('policy.yaml', 'web:*', 'db:*');
  await expectRules(client, 'app.yaml', 'policy-violation');
  await client.replace('policy.yaml', '1 == 1', '1 ==');
  await expectRules(client, 'policy.yaml', 'policy-invalid');
  await expectRules(client, 'app.yaml', 'policy-violation');
});

test.each([
  [house(CALLING), 'could not be checked'],
  [KUBEWARDEN, 'could not be checked'],
])('the status bar does not say "no problems" beside a policy that was not evaluated %#', async (policy, detail) => {
  const client = await connect(
    { ...LENIENT, 'policy.yaml': policy },
    { initializationOptions: { customMessages: true } },
  );
  await client.open('app.yaml');
  const expected = { state: 'partly-checked', details: expect.arrayContaining([expect.stringContaining(detail)]) };
  await eventually(() => expect(client.statuses.get(client.uriOf('app.yaml'))).toMatchObject(expected));
});

test('a policy that is not evaluated leaves the workloads that it does not match checked', async () => {
  const policy = { ...KUBEWARDEN, spec: { objectSelector: { matchLabels: { app: 'backup' } } } };
  expect(await check(policy)).toMatchObject({ code: 0 });
  const files = { ...LENIENT, 'policy.yaml': policy };
  const client = await connect(files, { initializationOptions: { customMessages: true } });
  await client.open('app.yaml');
  await eventually(() =>
    expect(client.statuses.get(client.uriOf('app.yaml'))).toMatchObject({ state: 'images-unverified' }),
  );
});

test.each([
  ['a repository of its own lends no policy', {}, 0],
  ['a submodule does', { '.gitmodules': '[submodule "x"]\n\tpath = other\n' }, 1],
])('below the project, %s', async (_, more, code) => {
  const cwd = folder({
    '.git/HEAD': '',
    'app.yaml': pod(restrictedSpec()),
    'other/.git/HEAD': '',
    'other/policy.yaml': house({ validate: { deny: {} } }),
    ...more,
  });
  expect((await report(['check', 'app.yaml'], { cwd })).code).toBe(code);
  expect((await report(['check'], { cwd })).code).toBe(code);
});

test.each([
  ['constraints.gatekeeper.sh/v1beta1', 'K8sRequiredLabels'],
  ['templates.gatekeeper.sh/v1', 'ConstraintTemplate'],
  ['mutations.gatekeeper.sh/v1', 'Assign'],
  ['policy.sigstore.dev/v1beta1', 'ClusterImagePolicy'],
  ['policies.kubewarden.io/v1', 'ClusterAdmissionPolicy'],
  ['v1', 'LimitRange'],
  ['v1', 'ResourceQuota'],
])('a syntax error in a lone %s %s fails the check', async (apiVersion, kind) => {
  const cwd = folder({ 'a.yaml': `apiVersion: ${apiVersion}\nkind: ${kind}\nspec:\n  match: [a\n  b: c\n` });
  const { code, findings } = await report(['check'], { cwd });
  expect([code, findings.map(({ rule }) => rule)]).toEqual([1, ['unreadable']]);
});
