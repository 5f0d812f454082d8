import { describe, expect, test } from 'vitest';
import { folder, read, toYaml } from '../support/folder';
import {
  BARE_SPEC,
  deployment,
  MISSING_CHECKS,
  MISSING_RULES,
  namespace,
  restrictedSpec,
  yaml,
} from '../support/manifests';
import { signedImage } from '../support/registry/inspect';
import { trusting } from '../support/registry/project';
import { base, contentsOf, editorOn, overlay, patchOf, pathWith, runIn } from '../support/render';

const CONTAINER = '/spec/template/spec/containers/0';
const escalating = patchOf({ containers: [{ name: 'web', securityContext: { allowPrivilegeEscalation: true } }] });
const withPatch = (name: string, patch: unknown, entry: object = {}) => ({
  ...overlay(name, { patches: [{ path: 'patch.yaml', ...entry }] }),
  [`${name}/patch.yaml`]: patch,
});
const withOperations = (name: string, ...operations: object[]) =>
  withPatch(name, operations, { target: { kind: 'Deployment' } });

describe.each(['kustomize', 'kubectl'])('with %s', (program) => {
  const env = { PATH: pathWith({ [program]: program }) };
  const check = (files: Record<string, unknown>, ...args: string[]) => runIn(folder(files), ['check', ...args], env);

  test('a finding appears once, and names the overlays that it holds for', async () => {
    const sidecar = patchOf({ containers: [{ ...restrictedSpec().containers[0], name: 'proxy' }] });
    const run = await check({
      ...base(),
      ...overlay('dev', { namePrefix: 'dev-' }),
      ...withPatch('prod', sidecar),
      ...withPatch('secure', patchOf(restrictedSpec())),
    });
    expect(run.places).toEqual({ 'base/web.yaml: - name: web': MISSING_RULES });
    expect(run.findings.map(({ via }) => via)).toEqual(MISSING_RULES.map(() => ['dev', 'prod']));
    expect(run.workloads.map(({ via, name, checks }) => [via, name, checks])).toEqual([
      ['dev', 'dev-web', MISSING_CHECKS],
      ['prod', 'web', MISSING_CHECKS],
      ['secure', 'web', []],
    ]);
  });

  test.each<[string, Record<string, unknown>, Record<string, string[]>]>([
    [
      'a merge patch',
      withPatch('prod', escalating),
      { 'prod/patch.yaml: allowPrivilegeEscalation: true': ['allow-privilege-escalation'] },
    ],
    [
      'an inline patch',
      overlay('prod', { patches: [{ patch: toYaml(patchOf({ hostPID: true })) }] }),
      { 'prod/kustomization.yaml: hostPID: true': ['host-namespaces'] },
    ],
    [
      'an operation that adds',
      withOperations('prod', { op: 'add', path: `${CONTAINER}/securityContext/runAsUser`, value: 0 }),
      { 'prod/patch.yaml: value: 0': ['run-as-user'] },
    ],
    [
      'operations written as JSON',
      withPatch('prod', '[\n  {"op": "add", "path": "/spec/template/spec/hostPID",\n   "value": true}\n]', {
        target: { name: 'web' },
      }),
      { 'prod/patch.yaml: "value": true}': ['host-namespaces'] },
    ],
    [
      'an operation that appends a container',
      withOperations('prod', {
        op: 'add',
        path: '/spec/template/spec/containers/-',
        value: { name: 'proxy', image: 'proxy:1' },
      }),
      { 'prod/patch.yaml: path: /spec/template/spec/containers/-': ['allow-privilege-escalation', 'capabilities'] },
    ],
    [
      'an operation that removes',
      withOperations('prod', { op: 'remove', path: `${CONTAINER}/securityContext/capabilities` }),
      { [`prod/patch.yaml: path: ${CONTAINER}/securityContext/capabilities`]: ['capabilities'] },
    ],
    [
      'a null',
      withPatch('prod', patchOf({ securityContext: { seccompProfile: null } })),
      { 'prod/patch.yaml: seccompProfile: null': ['seccomp-profile'] },
    ],
    [
      'a patch that adds a container',
      withPatch('prod', patchOf({ containers: [{ name: 'proxy', image: 'proxy:1' }] })),
      { 'prod/patch.yaml: - name: proxy': ['allow-privilege-escalation', 'capabilities'] },
    ],
    [
      'a component',
      {
        ...overlay('prod', { components: ['../debug'] }),
        'debug/patch.yaml': patchOf({ hostIPC: true }),
        'debug/kustomization.yaml': {
          apiVersion: 'kustomize.config.k8s.io/v1alpha1',
          kind: 'Component',
          patches: [{ path: 'patch.yaml' }],
        },
      },
      { 'debug/patch.yaml: hostIPC: true': ['host-namespaces'] },
    ],
    [
      'the later of two patches',
      {
        ...overlay('prod', { patchesStrategicMerge: ['first.yaml', 'second.yaml'] }),
        'prod/first.yaml': escalating,
        'prod/second.yaml': escalating,
      },
      { 'prod/second.yaml: allowPrivilegeEscalation: true': ['allow-privilege-escalation'] },
    ],
    [
      'a built-in transformer',
      {
        ...overlay('prod', { transformers: ['transformer.yaml'] }),
        'prod/patch.yaml': escalating,
        'prod/transformer.yaml': {
          apiVersion: 'builtin',
          kind: 'PatchTransformer',
          metadata: { name: 'p' },
          path: 'patch.yaml',
        },
      },
      { 'prod/patch.yaml: allowPrivilegeEscalation: true': ['allow-privilege-escalation'] },
    ],
  ])('blames %s', async (_, files, places) => {
    expect((await check({ ...base(restrictedSpec()), ...files })).places).toEqual(places);
  });

  test('a bad value that every overlay takes back is no finding, until the base itself is named', async () => {
    const files = {
      ...base(restrictedSpec({ spec: { hostPID: true } })),
      ...withPatch('prod', patchOf({ hostPID: false })),
    };
    expect(await check(files)).toMatchObject({ findings: [], code: 0 });
    expect((await check(files, 'base')).findings).toMatchObject([{ rule: 'host-namespaces', via: ['base'] }]);
  });

  test("each overlay's own Namespace sets the level", async () => {
    const inNamespace = (name: string, enforce: string) => ({
      ...overlay(name, { namespace: 'shop', resources: ['../base', 'namespace.yaml'] }),
      [`${name}/namespace.yaml`]: namespace('shop', { enforce }),
    });
    const run = await check({ ...base(), ...inNamespace('dev', 'baseline'), ...inNamespace('prod', 'restricted') });
    expect(run.workloads.map(({ via, namespace: name, level }) => [via, name, level])).toEqual([
      ['dev', 'shop', 'baseline'],
      ['prod', 'shop', 'restricted'],
    ]);
    expect(run.findings).toMatchObject(MISSING_RULES.map(() => ({ severity: 'error', via: ['prod'] })));
    expect(run.placeOf(run.findings[0]!.related!)).toBe(
      'prod/namespace.yaml: pod-security.kubernetes.io/enforce: restricted',
    );
  });

  test("passes on the program's error, without the way there", async () => {
    const run = await check({
      ...base(),
      ...withOperations('middle', { op: 'remove', path: '/spec/nothing' }),
      ...overlay('prod', { resources: ['../middle'] }),
    });
    expect(run.whyNotRendered).toEqual([
      expect.stringContaining(`${program} failed: in 'middle': error in remove for path`),
    ]);
    expect(run.code).toBe(3);
  });
});

test('renders a kustomization that has no apiVersion and patches a custom resource definition', async () => {
  const target = { kind: 'CustomResourceDefinition' };
  const patches = [{ target, patch: toYaml([{ op: 'remove', path: '/status' }]) }];
  const run = await runIn(folder({ ...base(restrictedSpec()), ...overlay('prod', { patches }) }));
  expect(run).toMatchObject({ findings: [], workloads: [{ via: 'prod' }] });
});

test('an ignore comment in a patch silences the finding, and the verdict stays', async () => {
  const patch = toYaml(patchOf({ hostPID: true })).replace('true', 'true # podmit-ignore: host-namespaces');
  const run = await runIn(folder({ ...base(restrictedSpec()), ...withPatch('prod', patch) }));
  expect(run).toMatchObject({ findings: [], workloads: [{ checks: ['hostNamespaces'] }], code: 0 });
});

test('a named folder is one project, although it is in no repository and outside the working folder', async () => {
  const run = await runIn(folder(), ['check', folder({ ...base(), ...withPatch('prod', patchOf(restrictedSpec())) })]);
  expect(run).toMatchObject({ findings: [], workloads: [{ complete: true }], code: 0 });
});

describe('podmit fix', () => {
  test('hardens the base, and a container in the patch that adds it', async () => {
    const proxy = patchOf({ containers: [{ name: 'proxy', image: 'proxy:1' }] });
    const cwd = folder({ ...base(), ...overlay('dev'), ...withPatch('prod', proxy) });
    expect(await runIn(cwd, ['fix'])).toMatchObject({ findings: [], code: 0 });
    expect(read(cwd, 'base/web.yaml').match(/securityContext/g)).toHaveLength(2);
    expect(read(cwd, 'prod/patch.yaml').match(/securityContext/g)).toHaveLength(1);
  });

  test('writes into an operation that would wipe out a fix in the base', async () => {
    const operation = { op: 'add', path: '/spec/template/spec/securityContext', value: { fsGroup: 7 } };
    const cwd = folder({ ...base(restrictedSpec()), ...withOperations('prod', operation) });
    expect(await runIn(cwd, ['fix'])).toMatchObject({ findings: [], code: 0 });
    expect(read(cwd, 'base/web.yaml')).toBe(toYaml(deployment(restrictedSpec())));
    expect(read(cwd, 'prod/patch.yaml')).toMatch(/fsGroup: 7\n +runAsNonRoot: true/);
  });

  const asRoot = patchOf({ securityContext: { runAsUser: 0 } });

  test.each<[string, object, string[]]>([
    ['and renders', {}, []],
    ['and does not render', { components: ['../gone'] }, []],
    ['and nothing is rendered', {}, ['--no-render']],
  ])('leaves a base alone if another overlay runs it as root, %s', async (_, fields, flags) => {
    const root = overlay('root', { patches: [{ patch: toYaml(asRoot) }], ...fields });
    const cwd = folder({ ...base(), ...overlay('prod'), ...root });
    const before = contentsOf(cwd);
    expect((await runIn(cwd, ['fix', 'prod', ...flags])).code).toBe(1);
    expect(contentsOf(cwd)).toEqual(before);
  });

  test('hardens a base without rendering if no overlay patches it', async () => {
    const cwd = folder({ ...base(), ...overlay('dev', { namespace: 'dev' }), ...overlay('prod') });
    expect((await runIn(cwd, ['fix', 'prod', '--no-render'])).code).toBe(0);
    expect(read(cwd, 'base/web.yaml')).toContain('runAsNonRoot: true');
  });
});

describe('in an editor', () => {
  test('the lightbulb corrects an inline patch in place', async () => {
    const kustomization = yaml`
      resources: [../base]
      patches:
        - target: { kind: Deployment }
          patch: |- # for the debugger
            - op: add
              path: ${CONTAINER}/securityContext/allowPrivilegeEscalation
              value: true
    `;
    const [editor, file] = [
      editorOn(folder({ ...base(restrictedSpec()), 'prod/kustomization.yaml': kustomization })),
      'prod/kustomization.yaml',
    ];
    await editor.render(file);
    const [action] = (await editor.menu(file)).fixes;
    editor.apply(action!);
    expect(editor.text(file)).toBe(kustomization.replace('true', 'false'));
    await editor.render(file);
    expect(await editor.findings(file)).toEqual([]);
  });

  test('findings follow their lines between renderings, and a new bad value shows at once', async () => {
    const editor = editorOn(folder({ ...base(), ...withPatch('prod', patchOf({ securityContext: { fsGroup: 7 } })) }));
    await editor.render('base/web.yaml');
    editor.type('base/web.yaml', `# new\n${toYaml(deployment({ hostPID: true, ...BARE_SPEC }))}`);
    expect(await editor.underlined('base/web.yaml')).toEqual([
      'host-namespaces: true',
      ...MISSING_RULES.map((rule) => `${rule}: web`),
    ]);
  });
});

test('verifies the image that an overlay deploys, and pins it where the overlay names it', async () => {
  const { image, key, registry } = await signedImage();
  const images = [{ name: 'web', newName: `${registry.host}/shop/web`, newTag: 'v1' }];
  const cwd = folder({
    ...trusting(key),
    ...base(restrictedSpec({ podSettings: { runAsUser: 7 } })),
    ...overlay('prod', { images }),
  });
  const run = await runIn(cwd, ['verify']);
  expect(run.images).toMatchObject([{ image: image.reference, status: 'verified', via: ['prod'] }]);
  expect(run.placeOf(run.images[0]!)).toBe(`prod/kustomization.yaml: newName: ${registry.host}/shop/web`);
  await runIn(cwd, ['verify', '--pin']);
  expect((await runIn(cwd, ['verify'])).images).toMatchObject([{ image: image.pinned, status: 'verified' }]);
});

test("verifies an image that only a policy's extractor finds", async () => {
  const { image, key } = await signedImage();
  const keys = { publicKeys: key.pem, rekor: { ignoreTlog: true } };
  const rule = {
    name: 'signed',
    match: { any: [{ resources: { kinds: ['Build'] } }] },
    imageExtractors: { Build: [{ path: '/spec/builder' }] },
    verifyImages: [{ imageReferences: ['*'], attestors: [{ entries: [{ keys }] }] }],
  };
  const cwd = folder({
    'policy.yaml': {
      apiVersion: 'kyverno.io/v1',
      kind: 'ClusterPolicy',
      metadata: { name: 'p' },
      spec: { rules: [rule] },
    },
    'ci/build.yaml': {
      apiVersion: 'ci.test/v1',
      kind: 'Build',
      metadata: { name: 'b' },
      spec: { builder: image.reference },
    },
    'ci/kustomization.yaml': { resources: ['build.yaml'] },
  });
  expect((await runIn(cwd, ['verify'])).images).toMatchObject([
    { path: 'ci/build.yaml', image: image.reference, via: ['ci'] },
  ]);
});
