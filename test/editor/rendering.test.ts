// When the server runs the real Helm, seen through a wrapper that notes each call.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import which from 'which';
import { folder, read } from '../support/folder';
import { connect, eventually, expectRules } from '../support/lsp';
import { CHART } from '../support/lsp-manifests';

const VALUES = 'chart/values.yaml';

async function withHelm(initializationOptions?: object) {
  const bin = folder({ calls: '' });
  const script = `#!/bin/sh\necho "$1" >> '${bin}/calls'\nexec '${await which('helm')}' "$@"\n`;
  fs.writeFileSync(path.join(bin, 'helm'), script, { mode: 0o755 });
  const env = { PATH: bin + path.delimiter + process.env.PATH };
  return { client: await connect(CHART, { env, initializationOptions }), calls: () => read(bin, 'calls') };
}

test('a chart is rendered on open and on save, and findings follow their lines in between', async () => {
  const { client, calls } = await withHelm();
  await client.open(VALUES);
  await expectRules(client, VALUES, 'allow-privilege-escalation');
  // The render that follows the indexing has come and gone by then.
  await client.run('podmit.checkWorkspace');
  await delay(500);
  const before = calls();

  await client.replace(VALUES, 'securityContext', '# Ours.\nsecurityContext');
  await client.replace(VALUES, '  capabilities: { drop: [ALL] }\n', '');
  await eventually(() => expect(client.published.findLast(({ version }) => version)?.version).toBe(3));
  await delay(1500);
  expect(client.diagnostics(VALUES)).toMatchObject([{ range: { start: { line: 1 } } }]);
  expect(calls()).toBe(before);

  await client.save(VALUES);
  await expectRules(client, VALUES, 'allow-privilege-escalation', 'capabilities');
});

test('Helm is not run until the workspace is trusted', async () => {
  const { client, calls } = await withHelm({ trusted: false });
  await client.open(VALUES);
  await expectRules(client, 'chart/Chart.yaml', 'not-rendered');
  await client.run('podmit.makeRestricted', [client.uriOf(VALUES)]);
  expect(calls()).toBe('');
  await client.connection.sendNotification('podmit/trust');
  await expectRules(client, VALUES, 'allow-privilege-escalation');
  await expectRules(client, 'chart/Chart.yaml');
});
