import { expect, test } from 'vitest';
import { podmit, report } from '../support/command';
import { folder, toYaml, writeFiles } from '../support/folder';
import { namespace } from '../support/manifests';

const SERVICE = toYaml({
  apiVersion: 'serving.knative.dev/v1',
  kind: 'Service',
  metadata: { name: 'web', namespace: 'shop' },
  spec: { template: { spec: { containers: [{ image: 'web:1' }] } } },
});
const project = (service = SERVICE) =>
  folder({ 'ns.yaml': toYaml(namespace('shop', { enforce: 'restricted' })), 'web.yaml': service });

test("an operator's pod that may be refused gives exit code 3, and is unchecked in its namespace", async () => {
  const cwd = project();
  expect(await report(['check'], { cwd })).toMatchObject({
    code: 3,
    findings: [{ rule: 'operator-pod', severity: 'info' }],
  });
  const { stdout } = await podmit(['namespaces', '--format', 'json'], { cwd });
  expect(JSON.parse(stdout).namespaces).toMatchObject([{ name: 'shop', unchecked: 1 }]);
});

test('an ignore comment clears the exit code', async () => {
  const cwd = project(`# podmit-ignore-file: operator-pod -- secure-pod-defaults is on\n${SERVICE}`);
  expect(await report(['check'], { cwd })).toMatchObject({ code: 0, findings: [] });
});

test("the operator's own settings count, from another file", async () => {
  const cwd = project();
  const metadata = { name: 'config-features', namespace: 'knative-serving' };
  writeFiles(cwd, {
    'features.yaml': { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { 'secure-pod-defaults': 'enabled' } },
  });
  expect(await report(['check', 'web.yaml'], { cwd })).toMatchObject({ code: 0, findings: [] });
});
