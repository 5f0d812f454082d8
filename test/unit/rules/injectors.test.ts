import { describe, expect, test } from 'vitest';
import { verdictOfWorkload } from '../../../server/src/engine/verdict';
import { analysed, hardened, rules } from '../../support/engine';
import { CONTAINER_SETTINGS, namespace, pod, POD_SETTINGS, restrictedSpec } from '../../support/manifests';

const JAVA = 'instrumentation.opentelemetry.io/inject-java';
const VAULT = 'vault.hashicorp.com/agent-inject';

test.each([
  { annotations: { [JAVA]: 'tracing/default' } },
  { annotations: { 'sidecar.opentelemetry.io/inject': 'true' } },
  { annotations: { 'consul.hashicorp.com/connect-inject': 'true' } },
  { labels: { 'agent.datadoghq.com/sidecar': 'fargate' } },
  {
    labels: { 'admission.datadoghq.com/enabled': 'true' },
    annotations: { 'admission.datadoghq.com/js-lib.version': 'v5' },
  },
])('%j gets one note', (metadata) => {
  expect(rules(pod(restrictedSpec(), metadata))).toEqual(['injected-sidecar']);
});

test("Datadog's label switches off what its annotation asks for", () => {
  const labels = { 'admission.datadoghq.com/enabled': 'false' };
  expect(
    rules(pod(restrictedSpec(), { labels, annotations: { 'admission.datadoghq.com/js-lib.version': 'v5' } })),
  ).toEqual([]);
});

test("a Namespace's annotation holds for each pod that does not switch that language off", () => {
  const shop = namespace('shop', { enforce: 'restricted' });
  const injecting = { ...shop, metadata: { ...shop.metadata, annotations: { [JAVA]: 'true' } } };
  const pods = [{}, { [JAVA]: 'False' }, { 'instrumentation.opentelemetry.io/inject-go': 'false' }].map((annotations) =>
    pod(restrictedSpec(), { namespace: 'shop', annotations }),
  );
  const { workloads, findings } = analysed([injecting, ...pods]);
  expect(findings.map(({ rule }) => rule)).toEqual(['injected-sidecar']);
  expect(workloads.map((one) => verdictOfWorkload(one).unchecked.length)).toEqual([1, 0, 1]);
});

describe("Vault's containers have no seccomp profile", () => {
  const spec = {
    containers: [{ name: 'web', image: 'web:1', securityContext: { ...POD_SETTINGS, ...CONTAINER_SETTINGS } }],
  };
  const injected = pod(spec, { annotations: { [VAULT]: 'true' } });

  test('so the pod needs one, and the fix adds it', async () => {
    expect(rules(injected)).toEqual(['injected-sidecar', 'seccomp-profile']);
    expect(analysed(injected).workloads[0]?.checks).toEqual(['seccompProfile_restricted']);
    expect(rules(await hardened(injected))).toEqual(['injected-sidecar']);
  });

  test('which is said once', () => {
    const bare = pod(undefined, { annotations: { [VAULT]: 'true' } });
    expect(rules(bare).filter((rule) => rule === 'seccomp-profile')).toHaveLength(1);
  });

  test('unless the injector is off, a patch supplies it, or the level does not ask', () => {
    const patch = '[{"op": "add", "path": "/securityContext/seccompProfile", "value": {"type": "RuntimeDefault"}}]';
    const patched = pod(spec, { annotations: { [VAULT]: 'true', 'vault.hashicorp.com/agent-json-patch': patch } });
    expect(rules(pod(spec, { annotations: { [VAULT]: 'false' } }))).toEqual([]);
    expect(rules(patched)).toEqual(['injected-sidecar']);
    expect(rules(injected, { flags: { level: 'baseline' } })).toEqual(['injected-sidecar']);
  });
});
