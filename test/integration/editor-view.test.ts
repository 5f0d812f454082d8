// The Podmit view and the lens above a policy, on charts and overlays, with real Helm and Kustomize.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import which from 'which';
import type { OverviewAnswer } from '../../shared/messages';
import { podmit } from '../support/command';
import { folder, toYaml } from '../support/folder';
import { helmRelease } from '../support/gitops';
import { connect, eventually, type Client } from '../support/lsp';
import { barePod, hardPod, namespace } from '../support/lsp-manifests';
import { house, inSpec, READ_ONLY } from '../support/pod-policies';
import { shop, VALUES } from '../support/render-chart';

const EXTENSION = { initializationOptions: { customMessages: true } };
const rowsOf = async (client: Client) => (await client.connection.sendRequest<OverviewAnswer>('podmit/overview')).rows;

/** Real Helm, which waits before it renders for as long as it is held. */
async function gatedHelm() {
  const bin = folder();
  const [held, waiting] = [path.join(bin, 'held'), path.join(bin, 'waiting')];
  const wait = `while [ "$1" = template ] && [ -e '${held}' ]; do touch '${waiting}'; sleep 0.05; done`;
  fs.writeFileSync(path.join(bin, 'helm'), `#!/bin/sh\n${wait}\nexec '${await which('helm')}' "$@"\n`, { mode: 0o755 });
  return {
    env: { PATH: bin + path.delimiter + process.env.PATH },
    hold() {
      fs.rmSync(waiting, { force: true });
      fs.writeFileSync(held, '');
    },
    isReached: () => eventually(() => expect(fs.existsSync(waiting)).toBe(true)),
    release: () => fs.rmSync(held),
  };
}

test('the view gives no answer while a chart is being rendered, at first or after a change', async () => {
  const helm = await gatedHelm();
  const client = await connect(shop({ hostNetwork: true }), { ...EXTENSION, env: helm.env });
  const descriptionsAfterRendering = async () => {
    const first = rowsOf(client);
    await helm.isReached();
    const second = rowsOf(client);
    // The worker answers this after it has taken up the second request.
    await client.about('hover', 'shop/Chart.yaml', { position: { line: 0, character: 0 } });
    helm.release();
    return (await Promise.all([first, second])).flat().map(({ description }) => description.split(' · ')[0]);
  };
  helm.hold();
  expect(await descriptionsAfterRendering()).toEqual(['1 may be refused', '1 may be refused']);
  helm.hold();
  await client.touch('shop/values.yaml', VALUES);
  expect(await descriptionsAfterRendering()).toEqual(['1 admitted', '1 admitted']);
});

test("a chart's row leads to the value at fault", async () => {
  const client = await connect(shop({ hostNetwork: true }), EXTENSION);
  await client.open('shop/values.yaml');
  const [row] = (await rowsOf(client))[0]!.children!;
  const { line } = client.rangeOf('shop/values.yaml', 'hostNetwork').start;
  expect(row!.location).toMatchObject({ uri: client.uriOf('shop/values.yaml'), line });
});

test('its counts are those of `podmit namespaces`', async () => {
  const client = await connect(
    {
      ...shop(),
      '.gitignore': 'scratch.yaml\n',
      'scratch.yaml': barePod('web:1', 'scratch'),
      'ns.yaml': namespace('restricted'),
      'fine.yaml': hardPod('web:1', 'fine'),
      'partly.yaml': `${barePod('web:1', 'partly')}  hostPID: \${HOST}\n`,
      'release.yaml': helmRelease({}, 'chart'),
      'base/pod.yaml': barePod(),
      'base/kustomization.yaml': { resources: ['pod.yaml'] },
      'dev/kustomization.yaml': { resources: ['../base'] },
      'prod/kustomization.yaml': { resources: ['../base'] },
    },
    EXTENSION,
  );
  await client.open('scratch.yaml');
  const rows = await rowsOf(client);
  const { stdout } = await podmit(['namespaces', '--format', 'json'], { cwd: client.root });
  const listed: { workloads: number; unchecked: number; blockers: unknown[] }[] = JSON.parse(stdout).namespaces;
  expect(rows.map(({ details }) => details.at(-1))).toEqual(
    listed.map(
      ({ workloads, unchecked, blockers }) =>
        `Workloads: ${workloads}. Unchecked: ${unchecked}. In the way of restricted: ${blockers.length}.`,
    ),
  );
  expect(listed[0]).toMatchObject({ workloads: 4, unchecked: 2, blockers: { length: 3 } });
  expect(rows[0]!.description).toBe('3 refused, 2 not checked, 1 admitted · restricted');
  expect(rows[0]!.children!.map(({ description }) => description)).toContain('refused ×2 · Pod');
});

test("a policy's lens says that it is counting until the last chart is rendered", async () => {
  const helm = await gatedHelm();
  helm.hold();
  const files = { ...shop(), 'pod.yaml': barePod(), 'policy.yaml': house(READ_ONLY) };
  const capabilities = { workspace: { codeLens: { refreshSupport: true } } };
  const client = await connect(files, { capabilities, env: helm.env });
  await client.open('policy.yaml');
  expect(await client.lenses('policy.yaml')).toEqual(['1 Counting the workloads that it refuses…']);
  helm.release();
  await eventually(() => expect(client.others.map(({ method }) => method)).toContain('workspace/codeLens/refresh'));
  await eventually(async () => expect(await client.lenses('policy.yaml')).toEqual(['1 Refuses 2 of 2 workloads']));
});

test('a policy is counted through the overlay that renames it, its patch, and the template that makes it', async () => {
  const templated = toYaml(house(inSpec({ hostname: '?*' }), {}, 'NAME')).replace('NAME', '{{ .Chart.Name }}-hosts');
  const { apiVersion, kind, metadata } = house([], {}, 'patched');
  const client = await connect({
    'pod.yaml': barePod(),
    'base/policy.yaml': house(READ_ONLY),
    'base/kustomization.yaml': { resources: ['policy.yaml'] },
    'prod/kustomization.yaml': { resources: ['../base'], namePrefix: 'prod-' },
    'mild/policy.yaml': house(READ_ONLY, {}, 'patched'),
    'mild/patch.yaml': { apiVersion, kind, metadata, spec: { validationFailureAction: 'Audit' } },
    'mild/kustomization.yaml': { resources: ['policy.yaml'], patches: [{ path: 'patch.yaml' }] },
    'rules/Chart.yaml': { apiVersion: 'v2', name: 'rules', version: '1.0.0' },
    'rules/templates/policy.yaml': templated,
  });
  const lensesOf = (name: string) => client.open(name).then(() => client.lenses(name));
  expect(await lensesOf('base/policy.yaml')).toEqual(['1 Refuses 1 of 1 workload']);
  expect(await lensesOf('mild/patch.yaml')).toEqual(['1 Refuses 0 of 1 workload · only reports 1']);
  expect(await lensesOf('rules/templates/policy.yaml')).toEqual(['1 Refuses 1 of 1 workload']);
});
