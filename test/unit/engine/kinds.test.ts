import { describe, expect, test } from 'vitest';
import { analysed, rules } from '../../support/engine';
import { BARE_SPEC, deployment, MISSING_RULES, pod } from '../../support/manifests';

const resource = (apiVersion: string, kind: string, body: object) => ({
  apiVersion,
  kind,
  metadata: { name: 'web' },
  ...body,
});
const { spec } = deployment();
const { template } = spec;
const job = { template: { spec: { ...BARE_SPEC, restartPolicy: 'Never' } } };
const images = (source: object) => analysed(source).images.map(({ use }) => use.text);

describe('a kind with a full pod spec gets every finding', () => {
  test.each([
    pod(),
    resource('v1', 'PodTemplate', { template }),
    resource('v1', 'ReplicationController', { spec }),
    ...['ReplicaSet', 'Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => resource('apps/v1', kind, { spec })),
    resource('batch/v1', 'Job', { spec: job }),
    resource('batch/v1', 'CronJob', { spec: { jobTemplate: { spec: job } } }),
    resource('v1', 'List', { items: [pod()] }),
    resource('v1', 'PodList', { items: [{ spec: BARE_SPEC }] }),
    resource('v1', 'ConfigMap', { items: [pod()] }),
    resource('template.openshift.io/v1', 'Template', { objects: [deployment()] }),
    resource('apps.openshift.io/v1', 'DeploymentConfig', { spec }),
    resource('argoproj.io/v1alpha1', 'Rollout', { spec }),
    resource('keda.sh/v1alpha1', 'ScaledJob', { spec: { jobTargetRef: { template } } }),
    resource('jobset.x-k8s.io/v1alpha2', 'JobSet', {
      spec: { replicatedJobs: [{ template: { spec: { template } } }] },
    }),
  ])('$kind', (source) => {
    expect(rules(source)).toEqual(MISSING_RULES);
    expect(rules(JSON.stringify(source))).toEqual(MISSING_RULES);
    expect(images(source)).toEqual(['web:1']);
  });
});

describe('a kind whose controller adds settings gets only explicit bad values', () => {
  const step = { name: 'web', image: 'web:1', securityContext: { privileged: true } };
  test.each([
    resource('serving.knative.dev/v1', 'Service', { spec: { template: { spec: { containers: [step] } } } }),
    resource('tekton.dev/v1', 'Task', { spec: { steps: [step] } }),
    resource('tekton.dev/v1', 'Pipeline', { spec: { tasks: [{ taskSpec: { steps: [step] } }] } }),
    resource('argoproj.io/v1alpha1', 'Workflow', { spec: { templates: [{ script: step }] } }),
    resource('argoproj.io/v1alpha1', 'CronWorkflow', { spec: { workflowSpec: { templates: [{ container: step }] } } }),
    resource('monitoring.coreos.com/v1', 'Prometheus', { spec: { containers: [step] } }),
    resource('serving.kserve.io/v1alpha1', 'ServingRuntime', { spec: { containers: [step] } }),
  ])('$kind', (source) => {
    expect(rules(source)).toEqual(['privileged']);
    expect(analysed(source).workloads).toMatchObject([{ complete: false, checks: ['privileged'] }]);
    expect(images(source)).toEqual(['web:1']);
  });
});

test('a ClusterServiceVersion has a workload for each deployment, and its related images', () => {
  const deployments = ['manager', 'webhook'].map((name) => ({ name, spec: deployment().spec }));
  const source = resource('operators.coreos.com/v1alpha1', 'ClusterServiceVersion', {
    spec: { install: { spec: { deployments } }, relatedImages: [{ image: 'agent:1' }] },
  });
  expect(analysed(source).workloads.map(({ workload }) => workload.name)).toEqual(['manager', 'webhook']);
  expect(images(source)).toEqual(['web:1', 'web:1', 'agent:1']);
});

test('a parameter of an OpenShift Template is no type error', () => {
  const objects = [deployment({ ...BARE_SPEC, hostNetwork: '${{HOST}}' })];
  const source = resource('template.openshift.io/v1', 'Template', { objects });
  expect(rules(source)).toEqual(MISSING_RULES);
  expect(analysed(source).workloads[0]?.complete).toBe(false);
});

test('a same-named kind of another group gets nothing, until the config adds it', () => {
  const source = resource('batch.example.com/v1', 'Job', { spec: { workers: [{ template }] } });
  const kinds = [{ groups: ['batch.example.com'], kind: 'Job', podSpecs: ['spec.workers[].template.spec'] }];
  expect(rules(source)).toEqual([]);
  expect(rules(source, { kinds })).toEqual(MISSING_RULES);
});

test.each([
  ['Compose', 'services:\n  web:\n    image: web:1\n    privileged: true\n'],
  ['a workflow', 'on: push\njobs:\n  a:\n    container: ${{ matrix.image }}\n'],
  ['broken YAML that is no manifest', 'a: [1\n'],
])('%s gets nothing', (_, text) => {
  expect(analysed(text)).toMatchObject({ findings: [], workloads: [], images: [] });
});
