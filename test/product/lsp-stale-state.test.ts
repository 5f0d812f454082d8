// What was once true is not shown after it has stopped being so.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { read } from '../support/folder';
import { connect, eventually, expectRules } from '../support/lsp';
import { shop, verify } from '../support/lsp-images';
import { namespace, pod, restrictedSpec } from '../support/manifests';

describe('a Namespace whose tab is open', () => {
  const PRIVILEGED = namespace('shop', { enforce: 'privileged' });
  async function opened() {
    const web = pod(restrictedSpec({ spec: { hostPID: true } }), { namespace: 'shop' });
    const client = await connect({ 'base/ns.yaml': PRIVILEGED, 'web.yaml': web });
    await client.open('base/ns.yaml');
    await client.open('web.yaml');
    await expectRules(client, 'web.yaml');
    return client;
  }

  test.each(['base/ns.yaml', 'base'])('stops counting when %s is deleted, until it is back', async (deleted) => {
    const client = await opened();
    await client.touch(deleted);
    await expectRules(client, 'web.yaml', 'host-namespaces');
    await expectRules(client, 'base/ns.yaml');
    await client.touch('base/ns.yaml', PRIVILEGED);
    await expectRules(client, 'web.yaml');
  });

  test('stops counting when the wrench finds it deleted, although no event has said so', async () => {
    const client = await opened();
    fs.rmSync(path.join(client.root, 'base/ns.yaml'));
    await client.run('podmit.fixWorkloads', [{ uris: [client.uriOf('web.yaml')], namespace: 'other' }]);
    await expectRules(client, 'web.yaml', 'host-namespaces');
  });

  test('still counts if it has unsaved edits', async () => {
    const client = await opened();
    await client.replace('base/ns.yaml', 'privileged', 'baseline');
    await client.touch('base/ns.yaml');
    await client.run('podmit.checkWorkspace');
    const label = { location: { uri: client.uriOf('base/ns.yaml') } };
    await eventually(() => expect(client.diagnostics('web.yaml')).toMatchObject([{ relatedInformation: [label] }]));
  });
});

test.each([
  [404, '? not found'],
  [403, '? denied'],
])('an image that got the status %i does not turn back to verified when the config is edited', async (status, hint) => {
  const { files, registry } = await shop();
  const client = await connect(files);
  await client.open('web.yaml');
  await verify(client, 'web.yaml');
  registry.intercept(() => ({ status }));
  await verify(client, 'web.yaml');
  const hints = async () => (await client.hints('web.yaml')).join();
  expect(await hints()).toContain(hint);

  await client.touch('.podmit.yaml', `${read(client.root, '.podmit.yaml')}podSecurity: { level: baseline }\n`);
  await client.touch('other.yaml', pod(restrictedSpec({ spec: { hostPID: true } })));
  await client.open('other.yaml');
  await expectRules(client, 'other.yaml', 'host-namespaces');
  await client.run('podmit.checkWorkspace');
  expect(await hints()).toContain(hint);
});
