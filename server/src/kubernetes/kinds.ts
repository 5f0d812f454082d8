// Which kinds make pods, and where they keep their pod specs and images. Supporting another kind is adding a row.
import type { Value } from '../yaml/value';
import type { Resource } from './resource';

/** Paths are keys joined by dots, with `[]` for each item of a list: `spec.steps[].image`. */
export interface KindRow {
  readonly groups: readonly string[];
  readonly kind: string;
  readonly podSpecs: readonly string[];
  /** Where the containers are below each pod spec, if not in the three usual lists. */
  readonly containers?: readonly string[];
  /** Images that are in no container. */
  readonly images?: readonly string[];
  /** The controller adds containers or defaults, so a missing field proves nothing. */
  readonly partial?: boolean;
  /** The API server demands a selector, so an object with neither that nor pod labels is a patch. */
  readonly selects?: boolean;
  /** A trigger may supply the image, so a container without one is no sign of a patch. */
  readonly triggered?: boolean;
}

const TEMPLATE = ['spec.template.spec'];
const APPS = ['apps', 'extensions'];
const OLM = ['operators.coreos.com'];
const ARGO = ['argoproj.io'];
const TEKTON = ['tekton.dev'];
const STEPS = ['steps[]', 'sidecars[]', 'stepTemplate'];

function workflow(kind: string, spec: string): KindRow {
  const podSpecs = [spec, `${spec}.templateDefaults`, `${spec}.templates[]`];
  const containers = ['initContainers[]', 'container', 'script', 'containerSet.containers[]', 'sidecars[]'];
  return { groups: ARGO, kind, podSpecs, containers, partial: true };
}

function tekton(kind: string, podSpecs: readonly string[]): KindRow {
  return { groups: TEKTON, kind, podSpecs, containers: STEPS, partial: true };
}

function embeddedTasks(pipeline: string): string[] {
  return [`${pipeline}.tasks[].taskSpec`, `${pipeline}.finally[].taskSpec`];
}

function servingRuntime(kind: string): KindRow {
  return { groups: ['serving.kserve.io'], kind, podSpecs: ['spec', 'spec.workerSpec'], partial: true };
}

export const KINDS: readonly KindRow[] = [
  { groups: [''], kind: 'Pod', podSpecs: ['spec'] },
  { groups: [''], kind: 'PodTemplate', podSpecs: ['template.spec'] },
  { groups: [''], kind: 'ReplicationController', podSpecs: TEMPLATE },
  { groups: APPS, kind: 'ReplicaSet', podSpecs: TEMPLATE, selects: true },
  { groups: APPS, kind: 'Deployment', podSpecs: TEMPLATE, selects: true },
  { groups: APPS, kind: 'StatefulSet', podSpecs: TEMPLATE, selects: true },
  { groups: APPS, kind: 'DaemonSet', podSpecs: TEMPLATE, selects: true },
  { groups: ['batch'], kind: 'Job', podSpecs: TEMPLATE },
  { groups: ['batch'], kind: 'CronJob', podSpecs: ['spec.jobTemplate.spec.template.spec'] },

  { groups: OLM, kind: 'CatalogSource', podSpecs: [], images: ['spec.image'] },
  {
    groups: OLM,
    kind: 'ClusterServiceVersion',
    podSpecs: ['spec.install.spec.deployments[].spec.template.spec'],
    images: ['spec.relatedImages[].image', 'metadata.annotations.containerImage'],
  },
  { groups: ARGO, kind: 'Rollout', podSpecs: TEMPLATE },
  { groups: ['apps.openshift.io', ''], kind: 'DeploymentConfig', podSpecs: TEMPLATE, triggered: true },
  { groups: ['keda.sh'], kind: 'ScaledJob', podSpecs: ['spec.jobTargetRef.template.spec'] },
  { groups: ['jobset.x-k8s.io'], kind: 'JobSet', podSpecs: ['spec.replicatedJobs[].template.spec.template.spec'] },

  { groups: ['serving.knative.dev'], kind: 'Service', podSpecs: TEMPLATE, partial: true },
  tekton('Task', ['spec']),
  tekton('TaskRun', ['spec.podTemplate', 'spec.taskSpec']),
  tekton('Pipeline', embeddedTasks('spec')),
  tekton('PipelineRun', [
    'spec.podTemplate',
    'spec.taskRunTemplate.podTemplate',
    'spec.taskRunSpecs[].podTemplate',
    ...embeddedTasks('spec.pipelineSpec'),
  ]),
  workflow('Workflow', 'spec'),
  workflow('WorkflowTemplate', 'spec'),
  workflow('ClusterWorkflowTemplate', 'spec'),
  workflow('CronWorkflow', 'spec.workflowSpec'),
  {
    groups: ['monitoring.coreos.com'],
    kind: 'Prometheus',
    podSpecs: ['spec'],
    images: ['spec.image', 'spec.thanos.image'],
    partial: true,
  },
  servingRuntime('ServingRuntime'),
  servingRuntime('ClusterServingRuntime'),
];

/** Groups reuse names such as Service and Job, so the group must match too. The first matching row wins. */
export function rowOf({ group, kind }: Resource, rows: readonly KindRow[]): KindRow | undefined {
  return rows.find((row) => row.kind === kind && (group === undefined ? !row.partial : row.groups.includes(group)));
}

/** The values at a path pattern, set or not. */
export function select(root: Value, pattern: string): Value[] {
  return pattern
    .split('.')
    .reduce(
      (values, step) =>
        values.flatMap((value) => (step.endsWith('[]') ? value.get(step.slice(0, -2)).items : value.get(step))),
      [root],
    );
}

/** The group of a custom resource has a dot, so none of these can be one. */
export const MEANT_AS_BUILT_IN = /^(?:|core|apps?|batch|extensions)$/i;
const BUILT_IN = new Map(
  KINDS.filter(({ groups }) => groups.every((group) => MEANT_AS_BUILT_IN.test(group))).map((row) => [
    row.kind.toLowerCase(),
    row,
  ]),
);

/** The built-in workload that a kind names, but for case, spaces and punctuation. */
export function builtInLike(kind: string): KindRow | undefined {
  return BUILT_IN.get(kind.normalize('NFKC').toLowerCase().replace(/\W/g, ''));
}

/** The plural that nearly every kind has. Only the cluster knows for sure. */
export function pluralOf(kind: string): string {
  const name = kind.toLowerCase();
  return /(?:s|x|ch|sh)$/.test(name) ? `${name}es` : /[^aeiou]y$/.test(name) ? `${name.slice(0, -1)}ies` : `${name}s`;
}

/** Kubernetes' own kinds that make pods. */
export const CONTROLLERS = 'DaemonSet Deployment Job StatefulSet ReplicaSet ReplicationController CronJob'.split(' ');
