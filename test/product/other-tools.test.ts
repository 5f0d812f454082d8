import { expect, test } from 'vitest';
import { folder } from '../support/folder';
import { runIn } from '../support/render';

const RELEASE = 'resource "helm_release" "web" {\n  chart = "./web"\n  values = [<<-END\nkind: Pod\n\t[\nEND\n  ]\n}\n';

test('each Terraform resource that makes pods gets a note on its line', async () => {
  const others = 'resource "aws_vpc" "main" {}\n# resource "helm_release" "old" {}\n';
  const workload = 'resource "kubernetes_deployment_v1" "api" {\n}\n';
  const { code, places } = await runIn(folder({ 'main.tf': others + RELEASE + workload, 'vpc.tf': others }));
  expect(code).toBe(3);
  expect(places).toEqual({
    'main.tf: resource "helm_release" "web" {': ['not-rendered'],
    'main.tf: resource "kubernetes_deployment_v1" "api" {': ['not-rendered'],
  });
});

test('an ignore comment clears the note of that resource alone', async () => {
  const ignored = `# podmit-ignore: not-rendered\n${RELEASE}`;
  expect((await runIn(folder({ 'main.tf': ignored }))).code).toBe(0);
  const { places } = await runIn(folder({ 'main.tf': ignored + RELEASE.replace('web', 'api') }));
  expect(Object.keys(places)).toEqual(['main.tf: resource "helm_release" "api" {']);
});

test("a chart's values that list releases are no helmfile", async () => {
  const values = { project: 'shop', releases: [{ name: 'web', chart: 'acme/web' }] };
  expect(await runIn(folder({ 'envs/prod.yaml': values }))).toMatchObject({ code: 0, findings: [] });
});

test('a Jsonnet project gets one note, until it is excluded', async () => {
  const files = { 'jsonnetfile.json': '{"version": 1}\n', 'vendor/lib/jsonnetfile.json': '{}\n' };
  expect(await runIn(folder(files))).toMatchObject({ code: 3, findings: [{ path: 'jsonnetfile.json' }] });
  expect((await runIn(folder({ ...files, '.podmit.yaml': { exclude: ['jsonnetfile.json'] } }))).code).toBe(0);
});
