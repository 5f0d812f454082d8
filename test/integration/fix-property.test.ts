// Over seeded random projects of overlays, charts and policies: a fix brings about no blocking finding anywhere.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { report } from '../support/command';
import { folder } from '../support/folder';
import { helmRelease, source } from '../support/gitops';
import { BARE_SPEC, namespace } from '../support/manifests';
import { house, inContainers, inSpec, merging } from '../support/pod-policies';
import { base, chart, overlay, patchOf } from '../support/render';

const TEMPLATE = `apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}
  labels: {{ toJson .Values.labels }}
spec:
  securityContext: {{ toJson .Values.podSecurityContext }}
  containers:
    - name: web
      image: web:1
      securityContext: {{ toJson .Values.securityContext }}
`;

/** Each passes a pod that sets nothing. All but the last two fail it once it is hardened in the usual way. */
const RULES = [
  inSpec({ '=(securityContext)': { '=(seccompProfile)': { type: 'Localhost' } } }),
  inSpec({ '=(securityContext)': { 'X(runAsNonRoot)': 'null' } }),
  inContainers({ '=(securityContext)': { '=(capabilities)': { '=(drop)': ['NET_RAW'] } } }),
  inContainers({ '=(securityContext)': { '=(privileged)': false } }),
  merging({ securityContext: { '+(fsGroup)': 7 } }),
];

const place = fc.record({
  inNamespace: fc.constantFrom('shop', 'shop', 'open'),
  tier: fc.constantFrom('web', 'pay'),
  prefix: fc.constantFrom('', 'b-'),
  podSettings: fc.constantFrom({}, {}, {}, { runAsUser: 0 }, { runAsUser: 7 }),
});
const selection = fc.constantFrom(
  { selector: { matchLabels: { tier: 'pay' } } },
  { names: ['b-*'] },
  { namespaces: ['open'] },
);
const projects = fc.record({
  overlays: fc.array(place, { minLength: 2, maxLength: 3 }),
  releases: fc.array(place, { maxLength: 2 }),
  policies: fc.array(fc.tuple(fc.constantFrom(...RULES), selection), { minLength: 1, maxLength: 2 }),
});

function filesOf({ overlays, releases, policies }: typeof projects extends fc.Arbitrary<infer T> ? T : never) {
  const files: Record<string, unknown> = {
    ...base(BARE_SPEC),
    'shop.yaml': namespace('shop', { enforce: 'restricted' }),
    'open.yaml': namespace('open', { enforce: 'baseline' }),
    'source.yaml': source('GitRepository', { url: 'https://git.example.test/a/b' }),
    ...chart('web', {
      'templates/pod.yaml': TEMPLATE,
      'values.yaml': { labels: {}, podSecurityContext: {}, securityContext: {} },
    }),
  };
  for (const [index, { inNamespace, tier, prefix, podSettings }] of overlays.entries()) {
    const labels = [{ pairs: { tier }, includeTemplates: true }];
    const isPatched = Object.keys(podSettings).length > 0;
    const patches = isPatched ? [{ patch: JSON.stringify(patchOf({ securityContext: podSettings })) }] : [];
    Object.assign(files, overlay(`o${index}`, { namespace: inNamespace, namePrefix: prefix, labels, patches }));
  }
  for (const [index, { inNamespace, tier, prefix, podSettings }] of releases.entries()) {
    const spec = {
      chart: { spec: { chart: 'web', sourceRef: { kind: 'GitRepository', name: 'src' } } },
      releaseName: `${prefix}r${index}`,
      targetNamespace: inNamespace,
      values: { labels: { tier }, podSecurityContext: podSettings },
    };
    files[`r${index}.yaml`] = helmRelease(spec, `r${index}`);
  }
  for (const [index, [rule, selected]] of policies.entries()) {
    const match = { any: [{ resources: { kinds: ['Pod'], ...selected } }] };
    files[`p${index}.yaml`] = house({ ...rule, match }, {}, `p${index}`);
  }
  return files;
}

test('after a fix, a fresh check has no blocking finding that it did not have before', async () => {
  const outcomes = new Set<string>();
  const property = fc.asyncProperty(projects, async (project) => {
    const options = { cwd: folder(filesOf(project)) };
    const refusals = async () => {
      const { workloads } = await report(['check'], options);
      return workloads.flatMap(({ via, name, checks, policies }) =>
        [...checks, ...policies.filter(({ result }) => result === 'fail').map((policy) => policy.name)].map(
          (cause) => `${via} ${name} ${cause}`,
        ),
      );
    };
    const before = await refusals();
    const { summary } = await report(['fix'], options);
    expect((await refusals()).filter((refusal) => !before.includes(refusal))).toEqual([]);
    if (summary.fixed.length > 0) outcomes.add('fixed');
    if (JSON.stringify(summary.skipped).includes('would fail the ClusterPolicy')) outcomes.add('kept for a policy');
  });
  await fc.assert(property, { numRuns: Number(process.env.PODMIT_TEST_RUNS ?? 12), endOnFailure: true });
  expect([...outcomes].sort()).toEqual(['fixed', 'kept for a policy']);
});
