import { expect, test } from 'vitest';
import { connect, expectRules } from '../support/lsp';
import { barePod, hardPod, MISSING } from '../support/lsp-manifests';

const PRIVILEGED = hardPod('web:1', 'agent').replace('allowPrivilegeEscalation: false', 'privileged: true');

async function opened(text: string, options?: Parameters<typeof connect>[1]) {
  const client = await connect({ 'pod.yaml': text }, options);
  await client.open('pod.yaml');
  return client;
}

test('the menu has the whole fix once and first, then the single ones, then the comments', async () => {
  const client = await opened(barePod());
  const [whole, ...others] = await client.actions('pod.yaml', 'app');
  expect(whole).toMatchObject({ title: expect.stringMatching(/^Make web restricted/), isPreferred: true });
  expect(whole!.diagnostics!.length).toBeGreaterThan(1);
  expect(others.map(({ title }) => title.split(' ')[0]).join()).toMatch(/^((?!Make|Ignore)\w+,)+(Ignore,?)+$/);
});

test('a fix is one edit for the version that it was made for, and keeps comments', async () => {
  const client = await opened(barePod());
  await client.replace('pod.yaml', 'kind', '# new\nkind');
  const edit = (await client.actions('pod.yaml', 'app'))[0]!.edit!;
  expect(edit).toMatchObject({ documentChanges: [{ textDocument: { version: 2 } }] });
  await client.apply(edit);
  await expectRules(client, 'pod.yaml');
  expect(client.text('pod.yaml')).toContain('- name: app # the only one\n');
});

test('a client without versioned edits gets plain ones', async () => {
  const client = await opened(barePod(), { capabilities: {} });
  const [action] = await client.actions('pod.yaml', 'app');
  expect(Object.keys(action!.edit!)).toEqual(['changes']);
  await client.apply(action!.edit!);
  await expectRules(client, 'pod.yaml');
});

test('a cursor anywhere on the line of a finding gets its fixes, and elsewhere none', async () => {
  const client = await opened(barePod());
  expect(await client.actions('pod.yaml', 'only one')).toEqual(await client.actions('pod.yaml', 'app'));
  expect(await client.actions('pod.yaml', 'kind')).toEqual([]);
});

test('four findings on one token are ignored with one comment that names each rule', async () => {
  const client = await opened(barePod());
  const actions = await client.actions('pod.yaml', 'app');
  expect(actions).toHaveLength(7);
  expect(actions.slice(-2).map(({ title }) => title)).toEqual([
    'Ignore allow-privilege-escalation, capabilities and 2 more here',
    'Ignore allow-privilege-escalation, capabilities and 2 more in this file',
  ]);
  await client.apply(actions.at(-2)!.edit!);
  await expectRules(client, 'pod.yaml');
  await client.replace('pod.yaml', ' capabilities,', '');
  await expectRules(client, 'pod.yaml', 'capabilities');
});

test.each([
  ['an explicit value', `${barePod()}  hostPID: true # podmit-ignore: host-namespaces\n`],
  ['a missing setting', `# podmit-ignore-file: capabilities\n${barePod()}`],
  ['one of two values', `${barePod()}  hostPID: true # podmit-ignore: host-namespaces\n  hostIPC: maybe\n`],
])('a pod that stays refused for %s that a comment ignores gets only the single fixes', async (_, text) => {
  const client = await opened(text);
  const titles = (await client.actions('pod.yaml', 'app #')).map(({ title }) => title);
  expect(titles.filter((title) => title.startsWith('Make'))).toEqual([]);
  expect(titles[0]).toContain('allowPrivilegeEscalation');
});

test('an ignore comment for what the whole fix cures anyway does not take that fix away', async () => {
  const sidecar = '    # podmit-ignore: seccomp-profile\n    - name: side\n      image: side:1\n';
  const client = await opened(barePod() + sidecar);
  expect((await client.actions('pod.yaml', 'app #'))[0]!.title).toMatch(/^Make web restricted \(/);
});

test('where many findings are selected, the whole fixes stand for the single ones', async () => {
  const text = `${barePod()}---\n${barePod('api:1', 'api')}`;
  const client = await opened(text);
  const actions = await client.actions('pod.yaml', text);
  expect(actions.map(({ title }) => title.split(' ', 2).join(' '))).toEqual([
    'Make web',
    'Make api',
    'Verify image',
    'Ignore allow-privilege-escalation,',
    'Ignore allow-privilege-escalation,',
  ]);
  await client.apply(actions.at(-2)!.edit!);
  await expectRules(client, 'pod.yaml');
});

test('hardening is a source action of its own, and never part of source.fixAll', async () => {
  const client = await opened(barePod());
  expect(await client.actions('pod.yaml', 'app', ['source.fixAll'])).toEqual([]);
  expect(await client.actions('pod.yaml', 'app', ['source.hard'])).toEqual([]);
  const actions = await client.actions('pod.yaml', 'kind', ['source.harden']);
  expect(actions).toMatchObject([{ kind: 'source.harden.podmit' }]);
  await client.apply(actions[0]!.edit!);
  await expectRules(client, 'pod.yaml');
});

test('a menu of all kinds lists hardening as a command, for editors without a palette', async () => {
  const client = await opened(barePod());
  const [action] = await client.actions('pod.yaml', 'kind', []);
  await client.run(action!.command!.command, action!.command!.arguments);
  await expectRules(client, 'pod.yaml');
});

test('Make File Restricted fixes what ends up admitted, and names what it leaves', async () => {
  const client = await opened(`${barePod()}---\n${PRIVILEGED}`);
  const said = await client.run('podmit.makeRestricted', [client.uriOf('pod.yaml')]);
  expect(said).toMatch(/^Fixed Pod web\. These images .*non-root.*web:1\. Left Pod agent alone: it needs a decision/);
  expect(client.messages).toEqual([said]);
  await expectRules(client, 'pod.yaml', 'allow-privilege-escalation', 'privileged');
  expect(client.text('pod.yaml')).toContain(PRIVILEGED);
});

test('a command without its file is refused, an unknown one is an error, and the server goes on', async () => {
  const client = await opened(barePod());
  expect(await client.run('podmit.makeRestricted', [42])).toBe('Open a Kubernetes manifest first.');
  await expect(client.run('podmit.nothing')).rejects.toThrow('There is no command');
  await expectRules(client, 'pod.yaml', ...MISSING);
});

test('a fault is logged each time and shown once, and the server goes on', async () => {
  const client = await opened(barePod());
  expect([await client.about('hover', 'pod.yaml'), await client.about('hover', 'pod.yaml')]).toEqual([null, null]);
  expect(client.messages).toEqual([expect.stringMatching(/^Podmit failed on .*pod\.yaml/)]);
  expect(client.faults.splice(0)).toHaveLength(2);
  expect(await client.hover('pod.yaml', 'app')).toMatch(/^\*\*Namespace shop may refuse this pod\./);
});
