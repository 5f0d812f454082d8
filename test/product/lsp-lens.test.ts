// The code lens above a policy.
import { expect, test } from 'vitest';
import type { CodeLens } from 'vscode-languageserver';
import { toYaml } from '../support/folder';
import { cel, constraint, template } from '../support/gatekeeper';
import { helmRelease } from '../support/gitops';
import { connect, eventually, type Client } from '../support/lsp';
import { shop } from '../support/lsp-images';
import { barePod, hardPod } from '../support/lsp-manifests';
import { admissionPolicy, denying, house, inContainers, READ_ONLY } from '../support/pod-policies';

const PODS = {
  'a.yaml': barePod('web:1', 'a'),
  'b.yaml': barePod('web:latest', 'b'),
  'c.yaml': `${hardPod('web:1', 'c')}        readOnlyRootFilesystem: true\n`,
};
const NO_LATEST = inContainers({ image: '!*:latest' });
const REFRESHING = { capabilities: { workspace: { codeLens: { refreshSupport: true } } } };

async function withPolicy(policy: unknown, files: object = PODS, options: Parameters<typeof connect>[1] = {}) {
  const client = await connect({ ...files, 'policy.yaml': policy }, options);
  await client.open('policy.yaml');
  return client;
}
/** On a busy machine, the first answer may come before the count. */
const titles = (client: Client, name = 'policy.yaml') =>
  eventually(async () => {
    const lenses = await client.lenses(name);
    expect(lenses.join()).not.toContain('Counting');
    return lenses.map((lens) => lens.replace(/^\d+ /, ''));
  });

async function click(client: Client) {
  const [lens] = await client.about<CodeLens[]>('codeLens', 'policy.yaml');
  return client.run(lens!.command!.command, lens!.command!.arguments);
}

test('each policy has its own count, and no closed file gets into the Problems panel', async () => {
  const unknowable = { context: [{ name: 'x', apiCall: { urlPath: '/api' } }] };
  const client = await withPolicy(
    toYaml(
      house(READ_ONLY),
      house(NO_LATEST, { validationFailureAction: 'Audit' }, 'tags'),
      house({ ...unknowable, validate: denying({ key: '{{ x.kind }}', operator: 'Equals', value: 'a' }) }, {}, 'ask'),
      ...admissionPolicy("object.metadata.name != 'c'"),
    ),
  );
  expect(await titles(client)).toEqual([
    'Refuses 2 of 3 workloads',
    'Refuses 0 of 3 workloads · only reports 1',
    'Refuses 0 of 3 workloads · cannot decide 3',
    'Refuses 1 of 3 workloads',
  ]);
  expect((await client.lenses('policy.yaml'))[0]).toMatch(/^1 /);
  expect(client.diagnostics('a.yaml')).toBeUndefined();
});

test('it follows an edit to the policy, and never gives the old count for the new text', async () => {
  const client = await withPolicy(house(NO_LATEST));
  expect(await titles(client)).toEqual(['Refuses 1 of 3 workloads']);
  await client.replace('policy.yaml', ':latest', ':1');
  expect(await titles(client)).toEqual(['Refuses 2 of 3 workloads']);
  await client.replace('policy.yaml', 'background: false', 'background: [');
  expect(await titles(client)).toEqual([
    expect.stringMatching(/^Judges nothing, because it has a syntax error in line \d+$/),
  ]);
});

test('a policy that its engine cannot use does not read as one that refuses nothing', async () => {
  const client = await withPolicy(house(NO_LATEST, { validationFailureAction: 'Enforced' }));
  expect(await titles(client)).toEqual(['Judges nothing, because it has a mistake']);
});

test('nor does a constraint whose template Gatekeeper cannot use', async () => {
  const client = await withPolicy(toYaml(template('House', cel('object.spec.(')), constraint('House')));
  expect(await titles(client)).toEqual(['Judges nothing, because it has a mistake']);
});

test('the editor is told to ask again when a closed workload changes', async () => {
  const client = await withPolicy(house(NO_LATEST), PODS, REFRESHING);
  await eventually(async () => expect(await titles(client)).toEqual(['Refuses 1 of 3 workloads']));
  client.others.length = 0;
  await client.touch('d.yaml', barePod('web:latest', 'd'));
  await eventually(() => expect(client.others.map(({ method }) => method)).toContain('workspace/codeLens/refresh'));
  await eventually(async () => expect(await titles(client)).toEqual(['Refuses 2 of 4 workloads']));
});

test('a click gives VS Code a list that leads to the findings, and other editors a message', async () => {
  const vsCode = await withPolicy(house(NO_LATEST), PODS, { initializationOptions: { customMessages: true } });
  await click(vsCode);
  const place = { uri: vsCode.uriOf('b.yaml'), line: 8, character: expect.any(Number) };
  const items = [{ group: 'It refuses', label: 'Pod b', description: 'namespace shop, b.yaml:9', place }];
  expect(vsCode.others).toContainEqual({ method: 'podmit/list', params: { title: 'Refuses 1 of 3 workloads', items } });

  const other = await withPolicy(house(NO_LATEST));
  await click(other);
  expect(other.messages).toEqual(['Refuses 1 of 3 workloads. It refuses Pod b (namespace shop, b.yaml:9).']);
});

test('policies of one name in two namespaces are counted apart', async () => {
  const inNamespace = (namespace: string) => ({
    ...house(READ_ONLY),
    kind: 'Policy',
    metadata: { name: 'p', namespace },
  });
  const client = await withPolicy(toYaml(inNamespace('shop'), inNamespace('other')));
  expect(await titles(client)).toEqual(['Refuses 2 of 3 workloads', 'Refuses 0 of 3 workloads']);
});

test('what could not be counted never reads as a pass', async () => {
  const attestors = [{ entries: [{ keyless: { issuer: 'a', subject: 'b' } }] }];
  const signed = house({ verifyImages: [{ imageReferences: ['*web:1'], attestors }] });
  const other = { apiVersion: 'policies.kubewarden.io/v1', kind: 'ClusterAdmissionPolicy', metadata: { name: 'x' } };
  const client = await withPolicy(toYaml(signed, other), {
    ...PODS,
    'release.yaml': helmRelease({}, 'chart'),
    'testdata/policy.yaml': house(READ_ONLY),
  });
  expect(await titles(client)).toEqual([
    'Refuses 0 of 3 workloads · cannot decide 2 · 1 chart, overlay or file not checked',
    'Not counted, because Podmit does not evaluate this kind of policy',
  ]);
  await client.open('testdata/policy.yaml');
  expect(await titles(client, 'testdata/policy.yaml')).toEqual(["Not in force for this project's workloads"]);
});

test('a file with no policy has no lens', async () => {
  const client = await withPolicy(house(READ_ONLY));
  await client.open('a.yaml');
  expect(await client.lenses('a.yaml')).toEqual([]);
});

test('a policy for images refuses a workload once its image has been looked up', async () => {
  const { key, files } = await shop();
  const attestors = [{ entries: [{ keys: { publicKeys: key.pem, rekor: { ignoreTlog: true } } }] }];
  const policy = house({ verifyImages: [{ imageReferences: ['*/shop/*'], attestors }] });
  const client = await withPolicy(policy, { 'web.yaml': files['web.yaml'], 'worker.yaml': files['worker.yaml'] });
  expect(await titles(client)).toEqual(['Refuses 0 of 2 workloads · cannot decide 2']);
  await client.run('podmit.verifyWorkspace');
  await eventually(async () => expect(await titles(client)).toEqual(['Refuses 1 of 2 workloads']));
  expect(await click(client)).toContain('It refuses Pod worker (namespace shop, worker.yaml:9');
});
