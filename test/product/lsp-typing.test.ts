// What is shown between keystrokes, and after a pause.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { folder, writeFiles } from '../support/folder';
import { connect, eventually, expectRules, type Client } from '../support/lsp';
import { barePod, hardPod, MISSING } from '../support/lsp-manifests';
import { house, inContainers } from '../support/pod-policies';
import { pathWithScript } from '../support/render';
import { needs } from '../support/system';

/** Types one character at a time, and gives the rules that were published for each. */
async function typeAfter(client: Client, name: string, before: string, typed: string) {
  const shown: string[] = [];
  let written = before;
  for (const char of typed) {
    const count = client.published.length;
    await client.replace(name, written, written + char);
    written += char;
    await eventually(() => expect(client.published.length).toBeGreaterThan(count));
    shown.push(
      client
        .diagnostics(name)!
        .map(({ code }) => String(code))
        .sort()
        .join(),
    );
  }
  return shown;
}

async function opened(text: string, options?: Parameters<typeof connect>[1]) {
  const client = await connect({ 'pod.yaml': text }, options);
  await client.open('pod.yaml');
  await eventually(() => expect(client.published).not.toEqual([]));
  return client;
}

test('typing a correct Pod shows nothing on the way', async () => {
  const client = await opened('#\n');
  expect(new Set(await typeAfter(client, 'pod.yaml', '#\n', hardPod('web:1')))).toEqual(new Set(['']));
});

test.each([
  ['a key', '      imagePullPolicy: Always\n'],
  ['a security context, which is a word before it is a map', '      securityContext:\n        runAsUser: 7\n'],
  ['a container, which has no image at first', '    - name: proxy\n      imag'],
])('the findings do not flicker while %s is typed', async (_, typed) => {
  const client = await opened(barePod());
  const shown = await typeAfter(client, 'pod.yaml', 'image: web:1\n', typed);
  expect(new Set(shown)).toEqual(new Set([MISSING.join()]));
});

test('a bad value waits for a pause, in the status bar too, and goes at once when it is mended', async () => {
  const client = await opened(hardPod('web:1'), { initializationOptions: { customMessages: true } });
  const status = () => client.statuses.get(client.uriOf('pod.yaml'));
  expect(new Set(await typeAfter(client, 'pod.yaml', 'RuntimeDefault }\n', '  hostPID: true'))).toEqual(new Set(['']));
  await eventually(() => expect(status()).toMatchObject({ state: 'checking', count: 0 }));
  await expectRules(client, 'pod.yaml', 'host-namespaces');
  await eventually(() => expect(status()).toMatchObject({ state: 'findings', count: 1 }));

  await client.replace('pod.yaml', 'hostPID: true', 'hostPID: false');
  const version = client.published.at(-1)!.version! + 1;
  await eventually(() => expect(client.published.find((one) => one.version === version)?.diagnostics).toEqual([]));
});

test('no prefix of a value gets a finding', async () => {
  const client = await opened(hardPod('web:1'));
  const from = client.published.length;
  await client.replace('pod.yaml', 'RuntimeDefault', '');
  await typeAfter(client, 'pod.yaml', 'type: ', 'RuntimeDefault');
  expect(client.published.slice(from).flatMap(({ diagnostics }) => diagnostics)).toEqual([]);
});

test("the findings stay while their container's name is typed", async () => {
  const client = await opened(barePod());
  expect(new Set(await typeAfter(client, 'pod.yaml', '- name: app', 'lication'))).toEqual(new Set([MISSING.join()]));
});

test('an entry of a list of capabilities that is left empty is called that', async () => {
  const client = await opened(hardPod('web:1').replace('drop: [ALL]', 'drop: [ALL], add: [null]'));
  expect(client.diagnostics('pod.yaml')).toMatchObject([{ message: expect.stringContaining('has an empty entry') }]);
});

test('a syntax error shows after a pause and stays, beside the last findings until the file is saved', async () => {
  const client = await opened(barePod(), { initializationOptions: { customMessages: true } });
  await typeAfter(client, 'pod.yaml', 'image: web:1\n', '      po');
  await expectRules(client, 'pod.yaml', ...MISSING, 'unreadable');
  expect(await typeAfter(client, 'pod.yaml', '      po', 'r')).toEqual([[...MISSING, 'unreadable'].join()]);
  await client.save('pod.yaml');
  await expectRules(client, 'pod.yaml', 'unreadable');
});

test('the status is not "clean" while an error is held back', async () => {
  const client = await opened(hardPod('web:1'), {
    initializationOptions: { customMessages: true },
    settings: { images: { verify: 'off' } },
  });
  const state = () => client.statuses.get(client.uriOf('pod.yaml'))?.state;
  await eventually(() => expect(state()).toBe('clean'));
  await client.replace('pod.yaml', '[ALL]', 'ALL');
  await eventually(() => expect(state()).not.toBe('clean'));
  expect(['checking', 'findings']).toContain(state());
});

test('a file that is opened with an error shows it in the first publish', async () => {
  const client = await opened(`${barePod()}      po`);
  expect(client.published[0]!.diagnostics).toMatchObject([{ code: 'unreadable' }]);
});

test('keystrokes that have queued up share their checks', async () => {
  needs('signals');
  const client = await opened(barePod());
  client.child.kill('SIGSTOP');
  for (let count = 0; count < 30; count++) await client.replace('pod.yaml', 'kind', '\nkind');
  client.child.kill('SIGCONT');
  await eventually(() => expect(client.published.at(-1)?.version).toBe(31));
  expect(client.published.length).toBeLessThan(5);
});

test('a keystroke is answered, by the same policies, while the worker is held up', async () => {
  // The worker waits for git whenever the list of tracked files may have changed.
  const gate = folder();
  const script = `
    const fs = require('fs');
    const hold = ${JSON.stringify(path.join(gate, 'hold'))};
    if (fs.existsSync(hold)) fs.writeFileSync(hold + 'ing', '');
    (function wait() { if (fs.existsSync(hold)) setTimeout(wait, 10); })();`;
  const files = {
    '.git/HEAD': 'ref: refs/heads/main\n',
    '.gitignore': 'ignored.yaml\n',
    'ignored.yaml': 'a: 1\n',
    'house.yaml': house(inContainers({ image: '!*:latest' })),
    'pod.yaml': hardPod('web:1'),
  };
  const client = await connect(files, { env: { PATH: pathWithScript('git', script) } });
  await client.open('pod.yaml', hardPod('web:latest'));
  await expectRules(client, 'pod.yaml', 'policy-violation');

  writeFiles(gate, { hold: '' });
  await client.touch('.git/index', 'changed');
  await eventually(() => expect(fs.existsSync(path.join(gate, 'holding'))).toBe(true));
  await client.replace('pod.yaml', 'web:latest', 'web:1');
  await expectRules(client, 'pod.yaml');
  await client.replace('pod.yaml', 'web:1', 'app:latest');
  await expectRules(client, 'pod.yaml', 'policy-violation');
  fs.rmSync(path.join(gate, 'hold'));
});
