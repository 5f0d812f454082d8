// What a project shows of how its operators are set up, and of the resources that an operator joins into one pod.
import { isDeepStrictEqual } from 'node:util';
import { getOrCompute } from '../../util/collections';
import { asValue } from '../../yaml/data';
import { readDocuments } from '../../yaml/document';
import type { DataMap } from '../../yaml/node';
import type { Value } from '../../yaml/value';
import { select } from '../kinds';
import { type Resource, resourcesOf } from '../resource';

/** Plain data. It has only the fields that bear on a pod, so other edits to its resource change nothing. */
export interface OperatorFact {
  readonly about: FactSubject;
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
  readonly data: DataMap;
}

type FactSubject =
  'argo' | 'knative' | 'kubeVirt' | 'runtimeConfig' | 'strimzi' | 'tekton' | 'tektonPod' | 'run' | 'template';

interface FactSource {
  readonly about: FactSubject;
  readonly kinds: readonly string[];
  /** A document without this text is not parsed. */
  readonly sign: string;
  readonly name?: string;
  /** It is looked for only in a project that has one of these kinds. */
  readonly neededBy?: readonly string[];
  /** A list stands for the scalars in it. */
  readonly read?: (resource: Value) => Readonly<Record<string, Value | Value[]>>;
}

export const ABSENT = asValue({}).get('');
const RUNS = ['TaskRun', 'PipelineRun'];
const WORKFLOWS = ['Workflow', 'CronWorkflow', 'WorkflowTemplate', 'ClusterWorkflowTemplate'];

function configMap(name: string): Pick<FactSource, 'kinds' | 'sign' | 'name'> {
  return { kinds: ['ConfigMap'], sign: name, name };
}

const SOURCES: readonly FactSource[] = [
  {
    about: 'knative',
    ...configMap('config-features'),
    read: (map) => ({ defaults: map.get('data', 'secure-pod-defaults') }),
  },
  {
    about: 'tekton',
    ...configMap('feature-flags'),
    sign: 'set-security-context',
    read: (map) => ({ hardens: map.get('data', 'set-security-context') }),
  },
  {
    about: 'tekton',
    kinds: ['TektonConfig'],
    sign: 'set-security-context',
    read: (config) => ({ hardens: config.get('spec', 'pipeline', 'set-security-context') }),
  },
  {
    about: 'tektonPod',
    ...configMap('config-defaults'),
    sign: 'default-pod-template',
    read: (map) => ({ pod: embeddedIn(map.get('data', 'default-pod-template')).get('securityContext') }),
  },
  {
    about: 'run',
    kinds: [...RUNS, 'Pipeline'],
    sign: 'tekton.dev',
    read: (run) => ({
      pod: podTemplateOf(run).get('securityContext'),
      pipeline: run.get('spec', 'pipelineRef', 'name'),
      tasks: [
        'spec',
        'spec.tasks[]',
        'spec.finally[]',
        'spec.pipelineSpec.tasks[]',
        'spec.pipelineSpec.finally[]',
      ].flatMap((holder) => select(run, `${holder}.taskRef.name`)),
    }),
  },
  { about: 'template', kinds: ['Task'], sign: 'tekton.dev', neededBy: [...RUNS, 'Pipeline'] },
  { about: 'template', kinds: ['WorkflowTemplate'], sign: 'argoproj.io', neededBy: ['Workflow', 'CronWorkflow'] },
  { about: 'argo', kinds: ['ConfigMap'], sign: 'workflow-controller-configmap', neededBy: WORKFLOWS, read: readArgo },
  {
    about: 'runtimeConfig',
    kinds: ['DeploymentRuntimeConfig'],
    sign: 'pkg.crossplane.io',
    read(config) {
      const template = config.get('spec', 'deploymentTemplate', 'spec', 'template');
      const runtime = named(template.get('spec', 'containers'), 'package-runtime');
      return {
        pod: template.get('spec', 'securityContext'),
        container: runtime.get('securityContext'),
        metadata: template.get('metadata'),
      };
    },
  },
  {
    about: 'strimzi',
    kinds: ['Deployment'],
    sign: 'STRIMZI_POD_SECURITY_PROVIDER_CLASS',
    neededBy: ['Kafka', 'KafkaConnect', 'KafkaMirrorMaker2', 'KafkaBridge'],
    read(deployment) {
      const variables = deployment.get('spec', 'template', 'spec', 'containers', 0, 'env');
      return { provider: named(variables, 'STRIMZI_POD_SECURITY_PROVIDER_CLASS').get('value') };
    },
  },
  {
    about: 'kubeVirt',
    kinds: ['KubeVirt'],
    sign: 'kubevirt.io',
    read: (config) => ({
      profile: config.get(
        'spec',
        'configuration',
        'seccompConfiguration',
        'virtualMachineInstanceProfile',
        'customProfile',
      ),
    }),
  },
];

/** The controller's settings are all under the key `config`, or each under its own. */
function readArgo(map: Value): Record<string, Value> {
  const whole = map.get('data', 'config');
  const setting = (key: string): Value => (whole.isSet ? embeddedIn(whole).get(key) : embeddedIn(map.get('data', key)));
  const defaults = setting('workflowDefaults').get('spec');
  return {
    executor: setting('executor').get('securityContext'),
    main: setting('mainContainer').get('securityContext'),
    pod: defaults.get('securityContext'),
    metadata: defaults.get('podMetadata'),
    podSpecPatch: defaults.get('podSpecPatch'),
  };
}

/** `documentsOfKind` gives the texts of a cluster's documents that may hold a kind. */
export function operatorFactsIn(documentsOfKind: (kind: string) => readonly string[]): OperatorFact[] {
  const found = new Map<string, readonly string[]>();
  const textsOf = (kind: string): readonly string[] => getOrCompute(found, kind, () => documentsOfKind(kind));
  const needed = SOURCES.filter(({ neededBy }) => neededBy?.some((kind) => textsOf(kind).length > 0) ?? true);
  return needed.flatMap((source) =>
    [...new Set(source.kinds.flatMap(textsOf))]
      .filter((text) => text.includes(source.sign))
      .flatMap((text) => readDocuments(text))
      .filter(({ problem, templated }) => !problem && !templated)
      .flatMap(resourcesOf)
      .filter(({ kind, name }) => source.kinds.includes(kind) && name === (source.name ?? name))
      .map((resource) => toFact(source, resource)),
  );
}

function toFact({ about, read }: FactSource, { kind, name, namespace, value }: Resource): OperatorFact {
  const entries = Object.entries(read?.(value) ?? {}).map(([key, field]) => [
    key,
    Array.isArray(field) ? field.flatMap(({ scalar }) => scalar ?? []) : (field.toData() ?? null),
  ]);
  // A copy, because its strings are slices that would keep the whole text in memory.
  return structuredClone({ about, kind, name, namespace, data: Object.fromEntries(entries) as DataMap });
}

/** What the facts say, if they all say the same. */
export function agreedIn(facts: readonly OperatorFact[]): Value {
  const [first, ...others] = facts;
  return first && others.every(({ data }) => isDeepStrictEqual(data, first.data)) ? asValue(first.data) : ABSENT;
}

/** The YAML or JSON in a string. */
export function embeddedIn({ string }: Value): Value {
  const [document] = string ? readDocuments(string) : [];
  return document && !document.problem ? document.root : ABSENT;
}

/** The item of a list that has this name. */
export function named(list: Value, name: string): Value {
  return list.items.find((item) => item.get('name').string === name) ?? ABSENT;
}

/** That of a TaskRun or a PipelineRun. */
export function podTemplateOf(run: Value): Value {
  const current = run.get('spec', 'taskRunTemplate', 'podTemplate');
  return current.isSet ? current : run.get('spec', 'podTemplate');
}
