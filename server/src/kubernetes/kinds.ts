// Which kinds make pods, and where they keep their pod specs and images. Supporting another kind is adding a row.
import type { Value } from '../yaml/value';
import type { KindRow } from './kind-row';
import { OPERATOR_KINDS } from './operators/kinds';
import type { Resource } from './resource';

const TEMPLATE = ['spec.template.spec'];
const APPS = ['apps', 'extensions'];
const OLM = ['operators.coreos.com'];

export const POD: KindRow = { groups: [''], kind: 'Pod', podSpecs: ['spec'] };

export const KINDS: readonly KindRow[] = [
  POD,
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
  { groups: ['argoproj.io'], kind: 'Rollout', podSpecs: TEMPLATE },
  { groups: ['apps.openshift.io', ''], kind: 'DeploymentConfig', podSpecs: TEMPLATE, triggered: true },
  { groups: ['keda.sh'], kind: 'ScaledJob', podSpecs: ['spec.jobTargetRef.template.spec'] },
  { groups: ['jobset.x-k8s.io'], kind: 'JobSet', podSpecs: ['spec.replicatedJobs[].template.spec.template.spec'] },

  ...OPERATOR_KINDS,
];

/** Groups reuse names such as Service and Job, so the group must match too. The first matching row wins. */
export function rowOf({ group, kind }: Resource, rows: readonly KindRow[]): KindRow | undefined {
  return rows.find((row) => row.kind === kind && (group === undefined ? !row.partial : row.groups.includes(group)));
}

/** The values at a path pattern, set or not. */
export function select(root: Value, pattern: string): Value[] {
  const below = (value: Value, step: string): Value[] =>
    step.endsWith('[]')
      ? below(value, step.slice(0, -2)).flatMap(({ items }) => items)
      : [step ? value.get(step) : value];
  return pattern.split('.').reduce((values, step) => values.flatMap((value) => below(value, step)), [root]);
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
