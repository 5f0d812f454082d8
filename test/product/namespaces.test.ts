// `podmit namespaces`, `--only-namespace`, and the same in the editor's view.
import { describe, expect, test } from 'vitest';
import type { OverviewAnswer } from '../../shared/messages';
import { podmit, report } from '../support/command';
import { folder, toYaml } from '../support/folder';
import { helmRelease, fluxKustomization } from '../support/gitops';
import { connect, eventually, type Client } from '../support/lsp';
import { BARE_SPEC, deployment, namespace, pod, restrictedSpec, yaml } from '../support/manifests';

const PROJECT = {
  '.podmit.yaml': { podSecurity: { namespaces: { '*': 'baseline', agents: 'privileged' } } },
  'agent.yaml': pod({ ...BARE_SPEC, hostPID: true }, { name: 'agent', namespace: 'agents' }),
  'ready.yaml': pod(restrictedSpec(), { namespace: 'ready' }),
  'shop.yaml': toYaml(
    deployment(BARE_SPEC, { namespace: 'shop' }),
    pod({ ...BARE_SPEC, securityContext: { runAsUser: 0 } }, { name: 'root', namespace: 'shop' }),
  ),
};

const namespacesOf = async (files: Record<string, unknown>) =>
  JSON.parse((await podmit(['namespaces', '--format', 'json'], { cwd: folder(files) })).stdout).namespaces;

describe('podmit namespaces', () => {
  test('shows what each passes, and who must clear the way', async () => {
    expect(await podmit(['namespaces'], { cwd: folder(PROJECT) })).toMatchObject({
      code: 0,
      stdout: yaml`
        NAMESPACE  IN FORCE    PASSES      WORKLOADS  UNCHECKED  FIX HANDLES  IF NOT ROOT  NEEDS A DECISION  READY
        agents     privileged  privileged  1          0          0            0            1                 no
        ready      baseline    restricted  1          0          0            0            0                 yes
        shop       baseline    baseline    2          0          0            1            1                 no

        agents
          needs a decision:
            agent.yaml:1: Pod agent: host-namespaces

        shop
          fix handles, if the image is not root:
            shop.yaml:1: Deployment web: web:1
          needs a decision:
            shop.yaml:19: Pod root: run-as-non-root, run-as-user

        Ready for restricted: 1 of 3 namespaces.
        Once fixed, 1 workload will start only if the images have a numeric non-root user. --images looks that up.
        Run "podmit fix --level restricted --images" for the 1 workload that it may handle.
      `,
    });
  });

  test('says how to name a namespace if no workload does', async () => {
    const cwd = folder({ 'pod.yaml': pod(restrictedSpec(), { namespace: undefined }) });
    expect((await podmit(['namespaces'], { cwd })).stdout).toContain('Give one with --namespace.');
    expect((await podmit(['namespaces', '--namespace', 'shop'], { cwd })).stdout).toContain('1 of 1 namespace.');
  });

  test('says that fix handles only what it then does', async () => {
    const cwd = folder({
      ...PROJECT,
      'generated.yaml': `# DO NOT EDIT\n${toYaml(pod(BARE_SPEC, { namespace: 'shop' }))}`,
    });
    const blockers = async () =>
      JSON.parse((await podmit(['namespaces', '--only-namespace', 'shop', '--format', 'json'], { cwd })).stdout)
        .namespaces[0].blockers;
    const before = await blockers();
    expect(before).toMatchObject([
      { reason: expect.stringContaining('generated') },
      { fixable: true },
      { fixable: false },
    ]);
    await podmit(['fix', '--level', 'restricted'], { cwd });
    expect((await blockers()).map(({ path }: { path: string }) => path)).toEqual(['generated.yaml', 'shop.yaml']);
  });

  test.each([
    ['a release that was not rendered', helmRelease({ targetNamespace: 'ready' }), 1],
    [
      'one whose note is ignored',
      `# podmit-ignore-file: not-rendered\n${toYaml(helmRelease({ targetNamespace: 'ready' }))}`,
      1,
    ],
    ['a patch', pod({ containers: [{ name: 'web' }] }, { namespace: 'ready' }), 1],
    ['an injected sidecar', namespace('ready', { enforce: 'privileged', 'istio-injection': 'enabled' }), 1],
    ['a kustomization that may deploy anywhere', fluxKustomization('apps', './absent'), 0],
    ['a manifest that cannot be read', 'apiVersion: v1\nkind: Pod\nspec: [', 0],
  ])('never calls a namespace ready beside %s', async (_, other, unchecked) => {
    expect(await namespacesOf({ 'ready.yaml': PROJECT['ready.yaml'], 'other.yaml': other })).toContainEqual(
      expect.objectContaining({ name: 'ready', passes: 'restricted', unchecked, ready: false }),
    );
  });

  test('an ignore comment does not clear the way', async () => {
    const ignored = `# podmit-ignore-file: host-namespaces\n${toYaml(pod(restrictedSpec({ spec: { hostPID: true } })))}`;
    expect(await namespacesOf({ 'a.yaml': ignored })).toMatchObject([
      { name: null, passes: 'privileged', ready: false, blockers: [{ rules: ['host-namespaces'], fixable: false }] },
    ]);
  });
});

describe('--only-namespace', () => {
  const check = (...names: string[]) =>
    report(['check', ...names.flatMap((name) => ['--only-namespace', name])], {
      cwd: folder({ ...PROJECT, 'release.yaml': helmRelease() }),
    });

  test('passes over the workloads and releases of other namespaces', async () => {
    const run = await check('ready', 'agents');
    expect(run).toMatchObject({ code: 0, workloads: [{ namespace: 'agents' }, { namespace: 'ready' }], findings: [] });
    expect(await check('shop')).toMatchObject({ code: 3, findings: [{ rule: 'not-rendered' }] });
  });

  test('says so when the name matches nothing', async () => {
    expect((await check('shpo')).summary.warnings).toEqual(['Nothing was found in the namespace shpo.']);
  });
});

describe('the view', () => {
  const options = { initializationOptions: { customMessages: true } };
  const overview = (client: Client) => client.connection.sendRequest<OverviewAnswer>('podmit/overview');
  const outline = async (client: Client) =>
    (await overview(client)).rows.flatMap(({ label, children = [] }) =>
      children.map((row) => `${label}/${row.label} ${row.state}${row.fix ? ', fixable' : ''}`),
    );

  test('lists closed files too, and follows edits and the disk', async () => {
    const client = await connect({ ...PROJECT, 'release.yaml': helmRelease({}, 'chart') }, options);
    expect(await outline(client)).toEqual([
      'agents/agent admitted',
      'ready/web admitted',
      'shop/chart not-checked',
      'shop/root admitted',
      'shop/web admitted, fixable',
    ]);
    await client.touch('ns.yaml', namespace('shop', { enforce: 'restricted' }));
    await client.touch('release.yaml');
    await client.open('ready.yaml');
    await client.replace('ready.yaml', 'runAsNonRoot: true', 'runAsNonRoot: true\n  hostPID: true\n  overhead:');
    await eventually(async () =>
      expect(await outline(client)).toEqual([
        'agents/agent admitted',
        'ready/web refused',
        'shop/root refused',
        'shop/web refused, fixable',
      ]),
    );
    expect(client.others.map(({ method }) => method)).toContain('podmit/overviewChanged');
  });

  test("a row's fix hardens that workload alone, whatever level is in force", async () => {
    const twins = toYaml(...['a', 'b'].map((name) => pod(BARE_SPEC, { name, namespace: 'shop' })));
    const client = await connect({ '.podmit.yaml': PROJECT['.podmit.yaml'], 'shop.yaml': twins }, options);
    const [shop] = (await overview(client)).rows;
    expect(shop!.children![1]!.location).toEqual({ uri: client.uriOf('shop.yaml'), line: 10, character: 0 });
    expect(await client.run('podmit.fixWorkloads', [shop!.children![1]!.fix])).toMatch(
      /^Fixed Pod b\. Not saved yet: shop\.yaml/,
    );
    await eventually(async () =>
      expect(await outline(client)).toEqual(['shop/a admitted, fixable', 'shop/b admitted']),
    );
    expect(await client.run('podmit.fixWorkloads', [shop!.fix])).toMatch(/^Fixed Pod a\./);
    await eventually(async () =>
      expect((await overview(client)).rows[0]!.description).toBe('ready for restricted · baseline'),
    );
  });

  test('a workload whose image a rule covers is not checked until that is verified', async () => {
    const config = { images: { trust: [{ images: ['*'], keyless: { issuer: 'a', subject: 'b' } }] } };
    const client = await connect({ '.podmit.yaml': config, 'ready.yaml': PROJECT['ready.yaml'] }, options);
    expect(await outline(client)).toEqual(['ready/web not-checked']);
  });
});
