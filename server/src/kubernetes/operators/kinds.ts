// The rows of the table of kinds whose pods an operator makes or completes.
import type { KindRow } from '../kind-row';

type KindLayout = Omit<KindRow, 'groups' | 'kind' | 'partial'>;

/** The rows of one group. `shared` holds for each of its kinds. */
function rows(
  group: string,
  shared: Partial<KindLayout>,
  kinds: Readonly<Record<string, Partial<KindLayout>>>,
): KindRow[] {
  return Object.entries(kinds).map(([kind, own]) => ({
    groups: [group],
    kind,
    partial: true,
    podSpecs: [],
    ...shared,
    ...own,
  }));
}

function workflow(spec: string): Partial<KindLayout> {
  const templates = `${spec}.templates[]`;
  const inline = [`${templates}.steps[][].inline`, `${templates}.dag.tasks[].inline`];
  return {
    podSpecs: [spec, `${spec}.templateDefaults`, templates, ...inline],
    alwaysPods: [`${spec}.workflowTemplateRef`, `${templates}.resource`, `${templates}.data`],
  };
}

function tasksOf(pipeline: string, field: string): string[] {
  return [`${pipeline}.tasks[].${field}`, `${pipeline}.finally[].${field}`];
}

function machine(spec: string): Partial<KindLayout> {
  const images = ['volumes[].containerDisk.image', 'domain.firmware.kernelBoot.container.image'];
  return { podSpecs: [spec], images: images.map((image) => `${spec}.${image}`) };
}

const KUBE_VIRT: Partial<KindLayout> = { operator: 'kubeVirt', hasOtherVolumes: true };
const KAFKA_PARTS = ['spec.kafka', 'spec.zookeeper', 'spec.entityOperator', 'spec.cruiseControl', 'spec.kafkaExporter'];
// prettier-ignore
const KAFKA_CONTAINERS = ['initContainer', 'kafkaContainer', 'zookeeperContainer', 'topicOperatorContainer',
  'userOperatorContainer', 'cruiseControlContainer', 'connectContainer', 'bridgeContainer', 'container'];

export const OPERATOR_KINDS: readonly KindRow[] = [
  ...rows(
    'serving.knative.dev',
    { operator: 'knative', podSpecs: ['spec.template.spec'] },
    { Service: {}, Configuration: {} },
  ),
  ...rows(
    'tekton.dev',
    { operator: 'tekton', containers: ['steps[]', 'sidecars[]', 'stepTemplate'] },
    {
      Task: { podSpecs: ['spec'] },
      ClusterTask: { podSpecs: ['spec'] },
      StepAction: { podSpecs: ['spec'], containers: [''], securityContext: 'podTemplate.securityContext' },
      TaskRun: { podSpecs: ['spec.podTemplate', 'spec.taskSpec'], alwaysPods: ['spec.taskRef'] },
      Pipeline: { podSpecs: tasksOf('spec', 'taskSpec'), alwaysPods: tasksOf('spec', 'taskRef') },
      PipelineRun: {
        podSpecs: [
          'spec.podTemplate',
          'spec.taskRunTemplate.podTemplate',
          'spec.taskRunSpecs[].podTemplate',
          'spec.taskRunSpecs[].taskPodTemplate',
          ...tasksOf('spec.pipelineSpec', 'taskSpec'),
        ],
        alwaysPods: ['spec.pipelineRef', ...tasksOf('spec.pipelineSpec', 'taskRef')],
      },
    },
  ),
  ...rows(
    'argoproj.io',
    {
      operator: 'argo',
      containers: ['initContainers[]', 'container', 'script', 'containerSet.containers[]', 'sidecars[]'],
      metadata: 'metadata',
    },
    {
      Workflow: workflow('spec'),
      WorkflowTemplate: workflow('spec'),
      ClusterWorkflowTemplate: workflow('spec'),
      CronWorkflow: workflow('spec.workflowSpec'),
    },
  ),
  ...rows(
    'postgresql.cnpg.io',
    { operator: 'cloudNativePg' },
    {
      Cluster: {
        podSpecs: ['spec'],
        containers: [''],
        securityContext: 'podSecurityContext',
        metadata: 'inheritedMetadata',
        images: ['spec.imageName', 'spec.postgresql.extensions[].image.reference'],
      },
      Pooler: {
        operator: 'pgBouncer',
        podSpecs: ['spec.template.spec'],
        isPodSpecOptional: true,
        images: ['spec.pgbouncer.image'],
      },
      ImageCatalog: { images: ['spec.images[].image'] },
      ClusterImageCatalog: { images: ['spec.images[].image'] },
    },
  ),
  ...rows(
    'pkg.crossplane.io',
    { operator: 'crossplane', runsIn: 'crossplane-system' },
    {
      Provider: { podSpecs: ['spec'], metadata: 'metadata', images: ['spec.package'] },
      Function: { podSpecs: ['spec'], metadata: 'metadata', images: ['spec.package'] },
      DeploymentRuntimeConfig: { podSpecs: ['spec.deploymentTemplate.spec.template.spec'] },
    },
  ),
  ...rows(
    'kafka.strimzi.io',
    {
      operator: 'strimzi',
      alwaysPods: ['spec'],
      containers: KAFKA_CONTAINERS.map((container) => `template.${container}`),
      hasFixedContainers: true,
      securityContext: 'template.pod.securityContext',
      metadata: 'template.pod.metadata',
      images: ['spec.image'],
    },
    {
      Kafka: {
        alwaysPods: KAFKA_PARTS,
        images: [...KAFKA_PARTS, 'spec.entityOperator.topicOperator', 'spec.entityOperator.userOperator'].map(
          (part) => `${part}.image`,
        ),
      },
      KafkaNodePool: {},
      KafkaConnect: {},
      KafkaMirrorMaker2: {},
      KafkaBridge: {},
    },
  ),
  ...rows('kubevirt.io', KUBE_VIRT, {
    VirtualMachine: machine('spec.template.spec'),
    VirtualMachineInstance: machine('spec'),
    VirtualMachineInstanceReplicaSet: machine('spec.template.spec'),
  }),
  ...rows('pool.kubevirt.io', KUBE_VIRT, {
    VirtualMachinePool: machine('spec.virtualMachineTemplate.spec.template.spec'),
  }),
  ...rows(
    'monitoring.coreos.com',
    {
      operator: 'prometheus',
      podSpecs: ['spec'],
      metadata: 'podMetadata',
      images: ['spec.image', 'spec.thanos.image'],
    },
    { Prometheus: {}, PrometheusAgent: {}, Alertmanager: {}, ThanosRuler: {} },
  ),
  ...rows(
    'opentelemetry.io',
    { operator: 'openTelemetry', podSpecs: ['spec'], securityContext: 'podSecurityContext' },
    { OpenTelemetryCollector: { containers: ['initContainers[]', '', 'additionalContainers[]'] } },
  ),
  ...rows(
    'grafana.integreatly.org',
    { operator: 'grafana', isPodSpecOptional: true },
    { Grafana: { podSpecs: ['spec.deployment.spec.template.spec'] } },
  ),
  ...rows(
    'rabbitmq.com',
    { operator: 'rabbitMq', isPodSpecOptional: true },
    { RabbitmqCluster: { podSpecs: ['spec.override.statefulSet.spec.template.spec'], images: ['spec.image'] } },
  ),
  ...rows(
    'serving.kserve.io',
    { podSpecs: ['spec', 'spec.workerSpec'], metadata: 'metadata' },
    { ServingRuntime: {}, ClusterServingRuntime: {} },
  ),
];
