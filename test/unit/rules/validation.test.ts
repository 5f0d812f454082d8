// The API server's checks between fields.
import { describe, expect, test } from 'vitest';
import { verdictOfWorkload } from '../../../server/src/engine/verdict';
import { analysed, bulkFix, type Context, offers, rules, type Source, textOf, underlined } from '../../support/engine';
import { ACCEPTED, claim, mounting, other, REFUSED, volume, workload } from '../../support/field-cases';
import { MISSING_RULES } from '../../support/manifests';
import { house, merging, under } from '../../support/pod-policies';

const LENIENT: Context = { flags: { level: 'privileged' }, clusterVersion: 'v1.34' };
const faults = (source: Source, context?: Context) =>
  analysed(source, { ...LENIENT, ...context }).findings.filter(({ rule }) => rule === 'invalid-value');
const UNMOUNTED = { container: mounting('cache') };

describe.each(REFUSED)('%s', (_, parts, text, title) => {
  const source = workload(parts);

  test('is one error, on the value at fault', () => {
    expect(underlined(source, LENIENT)).toEqual([`invalid-value: ${text}`]);
    expect(faults(source)).toMatchObject([{ severity: 'error' }]);
  });

  test('has a fix only where one is plain, and never in bulk', async () => {
    const fixes = await offers(source, LENIENT);
    expect(fixes.map((fix) => fix.title.replace(/ \(.*/, ''))).toEqual(title ? [title] : []);
    expect(fixes.flatMap((fix) => faults(fix.text))).toEqual([]);
    expect((await bulkFix(source, LENIENT)).edits).toEqual([]);
  });

  test("outlasts the API server's defaults and a mutation of something else", () => {
    expect(faults(source, under(house(merging({ hostname: 'a' }))))).toHaveLength(1);
  });

  test('is nothing in a patch or a template', () => {
    expect(faults(source, { partial: true })).toEqual([]);
    expect(faults(`{{- if .Values.enabled }}\n${textOf(source)}{{- end }}\n`)).toEqual([]);
  });
});

test.each(ACCEPTED)('%s is accepted', (_, parts) => {
  expect(faults(workload(parts))).toEqual([]);
});

test.each([
  { container: mounting('${NAME}') },
  { ...UNMOUNTED, spec: { volumes: [volume('${NAME}')] } },
  { ...UNMOUNTED, kind: 'StatefulSet', controller: { volumeClaimTemplates: '${CLAIMS}' } },
  { ...UNMOUNTED, controller: { selector: undefined } },
  { container: { resources: { requests: { cpu: 2 }, limits: { cpu: '${CPU}' } } } },
  { container: { resources: { requests: { 'nvidia.com/gpu': 1 }, limits: '${LIMITS}' } } },
  { container: { env: [{ name: 'A', value: '${A}', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }] } },
  { container: { livenessProbe: { newAction: {} } } },
  { spec: { initContainers: [other({ restartPolicy: '${POLICY}', startupProbe: { exec: {} } })] } },
  { labels: { app: '${APP}' } },
  { labels: { '${KEY}': 'web' } },
  { kind: 'Job', spec: { restartPolicy: '${POLICY}' } },
  { kind: 'CronJob', name: `${'a'.repeat(50)}-\${STAGE}` },
])('says nothing of what is not known: %j', (parts) => {
  expect(faults(workload(parts))).toEqual([]);
});

test("follows the cluster's version", () => {
  const count = (parts: object, ...versions: (string | undefined)[]) =>
    versions.map((clusterVersion) => faults(workload(parts), { clusterVersion }).length);
  const sleeping = { container: { lifecycle: { preStop: { sleep: { seconds: 31 } } } } };
  expect(count(sleeping, 'v1.29', 'v1.30', undefined)).toEqual([0, 1, 1]);
  expect(faults(workload(sleeping), { flags: { version: 'v1.25' } })).toHaveLength(1);
  const sidecar = other({ restartPolicy: 'Always', startupProbe: { exec: {} } });
  expect(count({ spec: { initContainers: [sidecar] } }, 'v1.27', 'v1.29', undefined)).toEqual([1, 0, 0]);
  expect(count({ container: { restartPolicy: 'Never' } }, 'v1.33', 'v1.34', undefined)).toEqual([1, 0, 0]);
});

test('says whether the controller or its pods are refused, in the words of the API server', () => {
  const explanationAt = (clusterVersion: string) =>
    faults(workload({ ...UNMOUNTED, kind: 'StatefulSet' }), { clusterVersion })[0]?.explanation;
  expect(explanationAt('v1.33')?.outcome).toBe('The API server refuses the pods of this StatefulSet.');
  expect(explanationAt('v1.34')).toMatchObject({
    outcome: 'The API server refuses this StatefulSet.',
    phrases: ['Not found'],
  });
});

test('only warns of a name that fits with some hashes', () => {
  expect(faults(workload({ kind: 'StatefulSet', name: 'a'.repeat(53) }))).toMatchObject([{ mode: 'assumed' }]);
});

test('lets an injector supply a volume to a Pod, and not to a template', () => {
  const labels = { app: 'web', 'sidecar.istio.io/inject': 'true' };
  expect(faults({ ...workload({ ...UNMOUNTED, kind: 'Pod' }), metadata: { name: 'web', labels } })).toEqual([]);
  expect(faults(workload({ ...UNMOUNTED, labels }))).toHaveLength(1);
});

test('checks of a custom resource only what its controller cannot mend', () => {
  const { spec } = workload({ ...UNMOUNTED, spec: { restartPolicy: 'Never' } });
  const custom = (apiVersion: string, kind: string, body: object) => ({
    apiVersion,
    kind,
    metadata: { name: 'a' },
    spec: body,
  });
  const install = { spec: { deployments: [{ name: 'web', spec }] } };
  expect(faults(custom('argoproj.io/v1alpha1', 'Rollout', spec))).toHaveLength(1);
  expect(faults(custom('operators.coreos.com/v1alpha1', 'ClusterServiceVersion', { install }))).toEqual([]);
  expect(faults(custom('serving.knative.dev/v1', 'Service', spec))).toEqual([]);
  expect(faults(custom('example.com/v1', 'Thing', spec))).toEqual([]);
});

describe('under a mutation', () => {
  const adding = merging({ volumes: [volume('cache')] });
  const onlyPods = (policy: ReturnType<typeof house>) => ({
    ...policy,
    metadata: { ...policy.metadata, annotations: { 'pod-policies.kyverno.io/autogen-controllers': 'none' } },
  });

  test('a fault is gone if it is mended before the object is validated', () => {
    expect(faults(workload(UNMOUNTED), under(house(adding)))).toEqual([]);
    const late = under(onlyPods(house(adding)));
    const stateful = workload({
      ...UNMOUNTED,
      kind: 'StatefulSet',
      controller: { volumeClaimTemplates: [claim('a')] },
    });
    expect(faults(workload({ ...UNMOUNTED, kind: 'Pod' }), late)).toEqual([]);
    expect(faults(stateful, { ...late, clusterVersion: 'v1.33' })).toEqual([]);
    expect(faults(workload(UNMOUNTED), late)).toHaveLength(1);
  });

  test('a container that it adds may mount a claim', () => {
    const stateful = workload({ kind: 'StatefulSet', controller: { volumeClaimTemplates: [claim('data')] } });
    const sidecar = (name: string) => under(house(merging({ containers: [other(mounting(name))] })));
    expect(faults(stateful, sidecar('data'))).toEqual([]);
    expect(faults(stateful, sidecar('logs'))).toHaveLength(1);
  });

  test('a fault is only assumed if a mutation that cannot be evaluated mentions its cure', () => {
    const mutator = {
      apiVersion: 'policies.kubewarden.io/v1',
      kind: 'ClusterAdmissionPolicy',
      metadata: { name: 'cache' },
      spec: { mutating: true, settings: { volumes: [volume('cache')] } },
    };
    expect(faults(workload({ ...UNMOUNTED, kind: 'Pod' }), under(mutator))).toMatchObject([{ mode: 'assumed' }]);
  });

  test('a fault that it causes names the policy', () => {
    const limiting = house(merging({ containers: [{ '(name)': '*', resources: { limits: { memory: '1Gi' } } }] }));
    const source = workload({ container: { resources: { requests: { memory: '2Gi' } } } });
    expect(faults(source, under(limiting))).toMatchObject([
      { message: expect.stringMatching(/2Gi is above.*house.*makes it so/) },
    ]);
  });
});

test('hides no finding of Pod Security, and is the reason that the bulk fix gives', async () => {
  expect(rules(workload(UNMOUNTED))).toEqual([...MISSING_RULES, 'invalid-value'].sort());
  expect((await bulkFix(workload(UNMOUNTED))).skipped).toMatchObject([
    { reason: 'it needs a decision on invalid-value' },
  ]);
});

test('leaves nothing of the pod unchecked', () => {
  const verdicts = analysed(workload(UNMOUNTED), LENIENT).workloads.map(verdictOfWorkload);
  expect(verdicts).toEqual([{ refusedBy: ['invalid-value'], unchecked: [] }]);
});

test('an unsafe sysctl gets a note only where the level admits it', () => {
  const severities = (name: string, level: 'privileged' | 'baseline') =>
    analysed(workload({ spec: { securityContext: { sysctls: [{ name, value: '1' }] } } }), {
      flags: { level },
    }).findings.map(({ severity }) => severity);
  expect(severities('net.core.somaxconn', 'privileged')).toEqual(['info']);
  expect(severities('net.core.somaxconn', 'baseline')).toEqual(['error']);
  expect(severities('net/ipv4/tcp_syncookies', 'privileged')).toEqual([]);
});
