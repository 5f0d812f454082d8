// The status bar and the commands claim no more than was checked.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { SendHttpRequest } from '../../shared/messages';
import { read, writeFiles } from '../support/folder';
import { connect, eventually, expectRules, type Client } from '../support/lsp';
import { shop, verify } from '../support/lsp-images';
import { barePod, CHART, hardPod, MISSING } from '../support/lsp-manifests';
import { generateKey } from '../support/registry';

async function inExtension(files: Record<string, unknown>, name: string, options: Parameters<typeof connect>[1] = {}) {
  const client = await connect(files, { initializationOptions: { customMessages: true }, ...options });
  client.connection.onRequest(SendHttpRequest, () => ({ failure: { message: 'no TLS', code: 'EPROTO' } }));
  await client.open(name);
  return client;
}

const expectState = (client: Client, name: string, state: string) =>
  eventually(() => expect(client.statuses.get(client.uriOf(name))?.state).toBe(state));

describe('the status bar', () => {
  test('is clean for an image under a rule only once the image is verified', async () => {
    const client = await inExtension((await shop()).files, 'web.yaml');
    await expectState(client, 'web.yaml', 'partly-checked');
    await verify(client, 'web.yaml');
    await expectState(client, 'web.yaml', 'clean');
  });

  test.each([
    ['verification is off, and a rule covers the image', '*', 'enforce', 'partly-checked'],
    ['the rule only audits', '*', 'audit', 'clean'],
    ['the rule is for other images', 'other.test/*', 'enforce', 'clean'],
  ])('when %s', async (_, pattern, mode, state) => {
    const trust = [{ images: [pattern], key: generateKey().pem, mode }];
    const files = { '.podmit.yaml': { images: { trust } }, 'pod.yaml': hardPod('web:1') };
    const client = await inExtension(files, 'pod.yaml', { settings: { images: { verify: 'off' } } });
    await expectState(client, 'pod.yaml', state);
  });

  test('with no config, is clean only once the images have been looked up', async () => {
    const { files } = await shop();
    const client = await inExtension({ 'web.yaml': files['web.yaml'] }, 'web.yaml');
    await expectState(client, 'web.yaml', 'images-unverified');
    await verify(client, 'web.yaml');
    await expectState(client, 'web.yaml', 'clean');
  });

  test('keeps its tooltip short, however many policies are broken', async () => {
    const policy = 'apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nspec: [\n';
    const files = Object.fromEntries(['a', 'b', 'c', 'd', 'e'].map((name) => [`${name}.yaml`, policy]));
    const client = await inExtension({ ...files, 'pod.yaml': hardPod('web:1') }, 'pod.yaml');
    await expectState(client, 'pod.yaml', 'partly-checked');
    const { details } = client.statuses.get(client.uriOf('pod.yaml'))!;
    expect(details.filter((detail) => detail.includes('syntax error'))).toHaveLength(3);
    expect(details.at(-1)).toBe('The Podmit view lists 2 more.');
  });

  test('says that the findings of a refused pod are ignored', async () => {
    const text = `# podmit-ignore-file: ${MISSING.join(', ')}\n${barePod()}`;
    await expectState(await inExtension({ 'pod.yaml': text }, 'pod.yaml'), 'pod.yaml', 'warnings-ignored');
  });

  test('says that a listed policy cannot be read, and so do the commands', async () => {
    const policy = 'apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nspec: [\n';
    const files = {
      '.podmit.yaml': { policies: ['policy.yaml'] },
      'policy.yaml': policy,
      'pod.yaml': hardPod('web:1'),
    };
    const client = await inExtension(files, 'pod.yaml');
    await expectState(client, 'pod.yaml', 'broken-config');
    await expectRules(client, 'policy.yaml', 'unreadable');
    expect(await verify(client, 'pod.yaml')).toBe('No image was verified, because policy.yaml has errors.');
    expect(await client.run('podmit.checkWorkspace')).toContain('Not applied, because of errors: policy.yaml.');
  });
});

test('Check Workspace counts the images that a rule covers and nobody has looked up', async () => {
  const client = await connect((await shop()).files);
  expect(await client.run('podmit.checkWorkspace')).toMatch(/no problems\. Not verified, .*: 2 images\.$/);
});

test('Verify says that a chart was not rendered, and not that it has no images', async () => {
  const client = await inExtension(CHART, 'chart/values.yaml', { env: { PATH: '' } });
  expect(await verify(client, 'chart/values.yaml')).toMatch(/^No image was verified\. .*helm was not found/);
});

test('Pin says why it pinned nothing', async () => {
  const { signed, files } = await shop();
  const client = await connect({ ...files, 'pinned.yaml': hardPod(signed.pinned), 'none.yaml': 'a: 1\n' });
  const said = [];
  for (const name of ['worker.yaml', 'pinned.yaml', 'none.yaml']) {
    await client.open(name);
    said.push(await client.run('podmit.pinImages', [client.uriOf(name)]));
  }
  expect(said).toEqual([
    expect.stringMatching(/^Pinned no image\. Not verified, and so not pinned:.* 1 unsigned\.$/),
    'Pinned no image. Each already has a digest.',
    'Pinned no image. This file has no images.',
  ]);
});

describe('with only a subfolder of the repository open', () => {
  async function inSubfolder(capabilities?: object) {
    const { key, files } = await shop();
    const config = { images: { trust: [{ images: ['*'], key: 'keys/a.pub', requireLog: false }] } };
    const project = {
      '.git/HEAD': '',
      '.podmit.yaml': config,
      'keys/a.pub': key.pem,
      'app/web.yaml': files['web.yaml'],
    };
    const client = await connect(project, { folders: ['app'], capabilities });
    await client.open('app/web.yaml');
    expect(await verify(client, 'app/web.yaml')).toBe('Images: 1 verified.');
    return client;
  }

  test('a command sees a key that changed elsewhere, although no event came', async () => {
    const client = await inSubfolder();
    writeFiles(client.root, { 'keys/a.pub': generateKey().pem });
    expect(await verify(client, 'app/web.yaml')).toBe('Images: 1 rejected.');
  });

  test('the editor is asked to watch the whole repository', async () => {
    const client = await inSubfolder({
      workspace: { didChangeWatchedFiles: { dynamicRegistration: true, relativePatternSupport: true } },
    });
    const watched = { baseUri: client.uriOf('.').replace(/\/$/, ''), pattern: '**/*' };
    await eventually(() => expect(JSON.stringify(client.others)).toContain(JSON.stringify(watched)));
  });
});

describe('the lightbulb', () => {
  test('says why a finding has no fix, and has the ignore comments last', async () => {
    const client = await inExtension({ 'pod.yaml': `${barePod()}  hostPID: maybe\n` }, 'pod.yaml');
    expect((await client.actions('pod.yaml', 'maybe', [])).map(({ title }) => title.split(':')[0])).toEqual([
      expect.stringMatching(/^Make web restricted in part/),
      'No fix for invalid-value',
      'Make file restricted',
      'Ignore invalid-value here',
      'Ignore invalid-value in this file',
    ]);
  });

  test("in VS Code, a rule's link runs the command that shows its page", async () => {
    const client = await inExtension({ 'pod.yaml': barePod() }, 'pod.yaml');
    await eventually(() => expect(client.diagnostics('pod.yaml')).toHaveLength(4));
    expect(decodeURIComponent(client.diagnostics('pod.yaml')![1]!.codeDescription!.href)).toBe(
      'command:podmit.explain?["capabilities"]',
    );
  });
});

test('no message that an editor can show names a command-line flag by itself', () => {
  const files = fs
    .readdirSync('server/src', { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'));
  // The command and the pages of the rules may name flags. So may the source of a level that only a flag can set,
  // and a whole command in quotes.
  const shown = files.filter((name) => !['cli', 'rules'].includes(name.split(path.sep)[0]!));
  const sentences = shown.flatMap(
    (name) =>
      read('server/src', name)
        .replace(/^\s*(?:\/\/|\/?\*).*/gm, '')
        .match(/['`][^'`\n]*[a-z] \(?--?[a-z][^'`\n]*['`]/g) ?? [],
  );
  expect(
    sentences.filter(
      (sentence) => !/set by --level|cosign public-key|"(?:podmit|cosign|kubectl|flux-operator) /.test(sentence),
    ),
  ).toEqual([]);
});
