// runAsNonRoot and a UID go only where they stop no container of another rendering.
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { startChartRepository, webChart } from '../support/chart-repository';
import { folder, read, toYaml } from '../support/folder';
import { CONTAINER_SETTINGS, deployment, namespace, POD_SETTINGS } from '../support/manifests';
import { admissionPolicy } from '../support/pod-policies';
import { passwd } from '../support/registry';
import { registryForTest } from '../support/registry/inspect';
import { base, editorOn, overlay, patchOf, runIn } from '../support/render';
import { adding, shop } from '../support/render-chart';

const BARE = { podSecurityContext: {}, securityContext: {} };
const { seccompProfile } = POD_SETTINGS;
const PER_CONTAINER = {
  podSecurityContext: { seccompProfile },
  securityContext: { ...CONTAINER_SETTINGS, runAsNonRoot: true },
};
const withInit = (settings: string) =>
  adding(
    `  {{- if .Values.chown }}\n  initContainers: [{name: chown, image: "sh:1", securityContext: ${settings}}]\n  {{- end }}`,
  );
const CHOWN = { 'shop/ci/chown-values.yaml': { chown: true } };

async function fix(files: Record<string, unknown>, ...flags: string[]) {
  const cwd = folder(files);
  const { summary } = await runIn(cwd, ['fix', ...flags]);
  const reasons = summary.skipped.map(({ reason }: { reason: string }) => reason);
  return { ...summary, reasons, data: (name: string) => parse(read(cwd, name)) };
}
const settingsOf = ({ podSecurityContext, securityContext }: Record<string, object>) => ({
  podSecurityContext,
  securityContext,
});

describe('a container that another rendering turns on', () => {
  test.each(['{runAsUser: 0}', '{privileged: true}'])(
    'with %s is spared, and still needs its decision',
    async (settings) => {
      const { data, fixed, reasons } = await fix({ ...shop(BARE, withInit(settings)), ...CHOWN });
      expect(settingsOf(data('shop/values.yaml'))).toEqual(PER_CONTAINER);
      expect([fixed.length, reasons]).toEqual([1, [expect.stringContaining('needs a decision')]]);
    },
  );

  test('stops the fix if it reads the same values', async () => {
    const shared = '{{ merge (dict "runAsUser" 0) .Values.securityContext | toJson }}';
    expect((await fix({ ...shop(BARE, withInit(shared)), ...CHOWN })).changed).toEqual([]);
  });

  test('is spared by the lightbulb too', async () => {
    const editor = editorOn(
      folder({ ...shop({ podSecurityContext: { seccompProfile } }, withInit('{runAsUser: 0}')), ...CHOWN }),
    );
    await editor.render('shop/values.yaml');
    expect(JSON.stringify(await editor.menu('shop/values.yaml'))).toContain('Set runAsNonRoot: true on the containers');
  });

  test('is spared in an overlay for a lenient namespace, also if only its image is root', async () => {
    const registry = await registryForTest();
    const [web, root] = [registry.push('web:1', { user: 'web', layers: [passwd({ web: 7 })] }), registry.push('sh:1')];
    const { data } = await fix(
      {
        ...base({ containers: [{ name: 'web', image: web.reference }] }),
        ...overlay('prod', { namespace: 'prod' }),
        ...overlay('dev', { namespace: 'dev', patches: [{ path: 'patch.yaml' }] }),
        'dev/patch.yaml': patchOf({ initContainers: [{ name: 'seed', image: root.reference }] }),
        'dev.yaml': namespace('dev', { enforce: 'baseline' }),
      },
      '--images',
    );
    expect(data('base/web.yaml').spec.template.spec).toMatchObject({
      securityContext: expect.not.objectContaining({ runAsNonRoot: true }),
      containers: [{ securityContext: { ...PER_CONTAINER.securityContext, runAsUser: 7 } }],
    });
  });
});

test("a setting that a policy demands without spelling it out goes into a chart's values", async () => {
  const { data } = await fix({
    ...shop(BARE),
    '.podmit.yaml': { podSecurity: { level: 'baseline' } },
    'policy.yaml': toYaml(...admissionPolicy('object.spec.?securityContext.?seccompProfile.hasValue()')),
  });
  expect(settingsOf(data('shop/values.yaml'))).toEqual({ ...BARE, podSecurityContext: { seccompProfile } });
});

describe("a named user's UID", () => {
  async function chartOf(prodUser: string, values: object) {
    const registry = await registryForTest();
    for (const [tag, user] of Object.entries({ v1: 'web', v2: prodUser }))
      registry.push(`web:${tag}`, { user, layers: [passwd({ web: 1234 })] });
    const image = { repository: `${registry.host}/web`, tag: 'v1' };
    return fix({ ...shop({ ...values, image }), 'shop/values-prod.yaml': { image: { tag: 'v2' } } }, '--images');
  }

  test.each([BARE, {}])('goes into values that only its images read (%#)', async (values) => {
    const { data, reasons } = await chartOf('web', values);
    expect([data('shop/values.yaml').securityContext, reasons]).toEqual([
      { ...CONTAINER_SETTINGS, runAsUser: 1234 },
      [],
    ]);
  });

  test('goes into a post-renderer where a fetched chart has no value for it', async () => {
    const registry = await registryForTest();
    const image = registry.push('web:1', { user: 'web', layers: [passwd({ web: 1234 })] }).reference;
    const template = toYaml(deployment({ containers: [{ name: 'web', image }] }));
    const charts = await startChartRepository([webChart('1.0.0', { 'templates/deployment.yaml': template })]);
    onTestFinished(charts.close);
    const metadata = { name: 'web', namespace: 'shop' };
    const spec = { chart: { spec: { chart: 'web', sourceRef: { kind: 'HelmRepository', name: 'web' } } } };
    const { data, fixed } = await fix(
      {
        'source.yaml': {
          apiVersion: 'source.toolkit.fluxcd.io/v1',
          kind: 'HelmRepository',
          metadata,
          spec: { url: `http://${charts.host}` },
        },
        'release.yaml': { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease', metadata, spec },
      },
      '--images',
      '--fetch',
    );
    expect([fixed, JSON.stringify(data('release.yaml').spec.postRenderers)]).toEqual([
      ['Deployment web'],
      expect.stringContaining('runAsUser: 1234'),
    ]);
  });

  test('does not reach the image of another values file', async () => {
    const { data, reasons } = await chartOf('1000', BARE);
    expect(data('shop/values.yaml').securityContext.runAsUser).toBeUndefined();
    expect(reasons).toContainEqual(
      expect.stringContaining('would also reach the container "web", which runs as another'),
    );
  });
});
