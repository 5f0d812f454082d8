import { describe, expect, test } from 'vitest';
import { mergeFindings } from '../../../server/src/engine/report';
import { verdictOfFindings, verdictOfWorkload } from '../../../server/src/engine/verdict';
import { operatorFactsIn } from '../../../server/src/kubernetes/operators/facts';
import { analysed, type Context, offers, rules, textOf } from '../../support/engine';
import { CONTAINER_SETTINGS, POD_SETTINGS } from '../../support/manifests';
import { compiled } from '../../support/policy';

const HARDENED = { ...CONTAINER_SETTINGS, ...POD_SETTINGS };
const RESTRICTED: Context = { flags: { level: 'restricted' } };
const BASELINE: Context = { flags: { level: 'baseline' } };

const of =
  (apiVersion: string, kind: string) =>
  (spec: object, name = 'web', metadata: object = {}) => ({
    apiVersion,
    kind,
    metadata: { name, namespace: 'shop', ...metadata },
    spec,
  });
const configMap = (name: string, data: object) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });
const container = (securityContext?: object) => ({ name: 'web', image: 'web:1', securityContext });

const knative = (settings?: object, metadata?: object) =>
  of('serving.knative.dev/v1', 'Service')({ template: { metadata, spec: { containers: [container(settings)] } } });
const task = of('tekton.dev/v1', 'Task');
const taskRun = of('tekton.dev/v1', 'TaskRun');
const workflow = of('argoproj.io/v1alpha1', 'Workflow');
const database = of('postgresql.cnpg.io/v1', 'Cluster');
const provider = of('pkg.crossplane.io/v1', 'Provider')({ package: 'provider:1' });
const runtimeConfig = (settings?: object) =>
  of('pkg.crossplane.io/v1beta1', 'DeploymentRuntimeConfig')(
    {
      deploymentTemplate: {
        spec: { template: { spec: { containers: [{ name: 'package-runtime', securityContext: settings }] } } },
      },
    },
    'default',
  );
const kafka = of('kafka.strimzi.io/v1', 'Kafka');
const machine = (...volumes: object[]) => of('kubevirt.io/v1', 'VirtualMachine')({ template: { spec: { volumes } } });
const prometheus = of('monitoring.coreos.com/v1', 'Prometheus');
const collector = of('opentelemetry.io/v1beta1', 'OpenTelemetryCollector');
const grafana = (...containers: object[]) =>
  of('grafana.integreatly.org/v1beta1', 'Grafana')({ deployment: { spec: { template: { spec: { containers } } } } });
const unknown = of('cache.example.com/v1', 'Cache');

const TEKTON_HARDENS = configMap('feature-flags', { 'set-security-context': 'true' });
const ARGO_HARDENS = configMap('workflow-controller-configmap', { executor: textOf({ securityContext: HARDENED }) });

/** A restricted cluster that has these resources too. */
function beside(...resources: { kind: string }[]): Context {
  const documentsOfKind = (kind: string) => resources.filter((one) => one.kind === kind).map(textOf);
  return { ...RESTRICTED, operatorFacts: operatorFactsIn(documentsOfKind) };
}

const messages = (source: object, context = RESTRICTED) =>
  analysed(source, context).findings.map(({ rule, message }) => `${rule}: ${message}`);
const notes = (...texts: string[]) => texts.map((text) => expect.stringMatching(`^operator-pod: .*${text}`));

describe('the note names what to set', () => {
  test.each([
    [knative(), ['spec.template.spec.containers.0..securityContext']],
    [task({ steps: [container()] }), ['feature-flags', 'spec.steps.0..securityContext']],
    [taskRun({ taskRef: { resolver: 'git' } }), ['the Task that it refers to', 'feature-flags']],
    [
      workflow({ templates: [{ container: container(HARDENED) }, { script: container(HARDENED) }] }),
      ['executor.securityContext'],
    ],
    [
      workflow({ templates: [{ steps: [[{ inline: { container: container() } }]] }] }),
      ['executor', 'inline.container'],
    ],
    [
      database({ securityContext: { capabilities: { add: ['NET_BIND_SERVICE'] } } }),
      ['drop: .ALL. in spec.securityContext'],
    ],
    [provider, ['drop: .ALL., seccompProfile.*DeploymentRuntimeConfig default']],
    [kafka({ kafka: {}, entityOperator: { userOperator: {} } }), ['kafkaContainer', 'userOperatorContainer']],
    [machine({ containerDisk: { image: 'disk:1' } }), ['seccompConfiguration']],
    [prometheus({ replicas: 1 }), ['runAsNonRoot: true, seccompProfile.*spec.securityContext']],
    [collector({ podSecurityContext: POD_SETTINGS }), ['false, capabilities.drop: .ALL. in spec.securityContext']],
    [grafana(container()), ['runAsNonRoot: true in spec.deployment.spec.template.spec.containers']],
    [unknown({ pod: { containers: [container()] } }), ['spec.pod.containers.0..securityContext']],
  ])('%#: $kind', (source, wanted) => {
    expect(messages(source)).toEqual(notes(...wanted));
    const { findings, workloads } = analysed(source, RESTRICTED);
    expect(verdictOfFindings(findings)).toMatchObject({
      refusedBy: [],
      unchecked: wanted.map(() => ({ failsCommand: true })),
    });
    expect(workloads.flatMap((one) => verdictOfWorkload(one).unchecked)).not.toEqual([]);
  });
});

test.each<[string, Context]>([
  ['an assumed level', {}],
  ['an audited level', { config: { level: 'restricted', mode: 'audit' } }],
  ['baseline', BASELINE],
  ['OpenShift, which fills the settings in', { ...RESTRICTED, platform: 'openshift' }],
  ['a patch', { ...RESTRICTED, partial: true }],
])('there is no note for %s', (_, context) => {
  expect(rules(knative(), context)).toEqual([]);
});

describe('what the operator supplies gets no note, and counts as checked', () => {
  const strimzi = of(
    'apps/v1',
    'Deployment',
  )({
    template: {
      spec: { containers: [{ env: [{ name: 'STRIMZI_POD_SECURITY_PROVIDER_CLASS', value: 'restricted' }] }] },
    },
  });
  const kubeVirt = of(
    'kubevirt.io/v1',
    'KubeVirt',
  )({
    configuration: {
      seccompConfiguration: { virtualMachineInstanceProfile: { customProfile: { runtimeDefaultProfile: true } } },
    },
  });
  const run = taskRun({ taskRef: { name: 'web' }, podTemplate: { securityContext: POD_SETTINGS } });
  const patch = textOf({
    initContainers: [{ name: 'init', securityContext: HARDENED }],
    containers: [{ name: 'wait', securityContext: HARDENED }],
  });
  test.each([
    [database({ instances: 1 }), []],
    [of('postgresql.cnpg.io/v1', 'Pooler')({ pgbouncer: {} }), []],
    [of('rabbitmq.com/v1beta1', 'RabbitmqCluster')({ replicas: 3 }), []],
    [grafana({ name: 'grafana', image: 'grafana:12' }), []],
    [knative(HARDENED), []],
    [knative(), [configMap('config-features', { 'secure-pod-defaults': 'Enabled' })]],
    [knative({ runAsNonRoot: true }), [configMap('config-features', { 'secure-pod-defaults': 'AllowRootBounded' })]],
    [task({ stepTemplate: { securityContext: HARDENED }, steps: [container()] }), [TEKTON_HARDENS]],
    [task({ steps: [container(CONTAINER_SETTINGS)] }), [TEKTON_HARDENS, run]],
    [run, [task({})]],
    [
      workflow({ securityContext: POD_SETTINGS, templates: [{ container: container(CONTAINER_SETTINGS) }] }),
      [ARGO_HARDENS],
    ],
    [workflow({ templates: [{ resource: { action: 'create' } }] }), []],
    [provider, [runtimeConfig(HARDENED)]],
    [kafka({ kafka: {} }), [strimzi]],
    [machine(), [kubeVirt]],
    [prometheus({ securityContext: POD_SETTINGS, containers: [{ name: 'prometheus' }] }), []],
    [collector({ mode: 'sidecar' }), []],
  ])('%#: $kind', (source, others) => {
    const { findings, workloads } = analysed(source, beside(source, ...others));
    expect(findings).toEqual([]);
    expect(workloads).not.toEqual([]);
    expect(workloads.flatMap((one) => verdictOfWorkload(one).unchecked)).toEqual([]);
  });

  test("a workflow's patch can harden the helpers", () => {
    expect(messages(workflow({ podSpecPatch: patch, templates: [{ container: container(HARDENED) }] }))).toEqual([]);
  });
});

test('notes on one field stay apart when the findings of renderings are merged', () => {
  const source = machine();
  source.spec = { template: { metadata: { annotations: { 'vault.hashicorp.com/agent-inject': 'true' } }, spec: {} } };
  const merged = mergeFindings(analysed(source, RESTRICTED).findings);
  expect(merged.map(({ rule }) => rule).sort()).toEqual(['injected-sidecar', 'operator-pod', 'operator-pod']);
});

test('a variable in a security context leaves the pod unchecked', () => {
  const [report] = analysed(knative({ ...HARDENED, runAsUser: '${UID}' }), RESTRICTED).workloads;
  expect(verdictOfWorkload(report!).unchecked).toMatchObject([{ reason: expect.stringMatching('variable') }]);
});

test('settings that disagree, or a run without what the others have, supply nothing', () => {
  const modes = ['enabled', 'disabled'].map((mode) => configMap('config-features', { 'secure-pod-defaults': mode }));
  expect(rules(knative(), beside(...modes))).toEqual(['operator-pod']);
  const runs = [POD_SETTINGS, {}].map((securityContext) =>
    taskRun({ taskRef: { name: 'web' }, podTemplate: { securityContext } }),
  );
  expect(rules(task({ steps: [container(CONTAINER_SETTINGS)] }), beside(TEKTON_HARDENS, ...runs))).toEqual([
    'operator-pod',
  ]);
});

test("a template's security context replaces the workflow's", () => {
  const templates = [{ securityContext: { fsGroup: 1 }, container: container(CONTAINER_SETTINGS) }];
  const source = workflow({ securityContext: POD_SETTINGS, templates });
  expect(messages(source, beside(source, ARGO_HARDENS))).toEqual(notes('Set runAsNonRoot'));
});

test('baseline refuses a host disk, and what a patch in a string asks for', () => {
  expect(messages(machine({ hostDisk: { path: '/disk' } }), BASELINE)).toEqual(notes('hostPath'));
  const patched = (podSpecPatch: string) => workflow({ podSpecPatch, templates: [{ container: container() }] });
  expect(messages(patched('hostPID: true'), BASELINE)).toEqual(notes('hostPID'));
  expect(messages(patched('{{inputs.parameters.patch}}'), BASELINE)).toEqual(notes('parameter'));
  expect(messages(patched('{"containers": [{"name": "main", "workingDir": "{{inputs.dir}}"}]}'), BASELINE)).toEqual([]);
});

describe('the fix', () => {
  test.each([knative(), runtimeConfig(), kafka({ kafka: { rack: {} } }), collector({ mode: 'deployment' })])(
    'hardens the containers of a $kind, and not its pod',
    async (source) => {
      const [fix, ...others] = await offers(source, RESTRICTED);
      expect(others).toEqual([]);
      expect(rules(fix!.text, RESTRICTED)).toEqual([]);
      expect(analysed(fix!.text).workloads.map(({ workload }) => workload.pod?.securityContext.isSet)).toEqual([false]);
    },
  );

  test("says what is known of the image's user", async () => {
    const [fix] = await offers(knative(), { ...RESTRICTED, user: 'root' });
    expect(fix?.title).toMatch(/will not start/);
  });

  test.each([
    ['root', knative({ runAsUser: 0 })],
    ['privileges', task({ stepTemplate: { securityContext: { privileged: true } }, steps: [container()] })],
    ['an unknown kind', unknown({ containers: [container()] })],
    ['an image with a named user', prometheus({ replicas: 1 })],
  ])('is not offered for %s', async (_, source) => {
    expect((await offers(source, RESTRICTED)).filter(({ rule }) => rule === 'operator-pod')).toEqual([]);
  });
});

describe('a policy for pods', () => {
  const kyverno = (validate: object, failureAction = 'Enforce') =>
    of(
      'kyverno.io/v1',
      'ClusterPolicy',
    )({
      rules: [
        { name: 'r', match: { any: [{ resources: { kinds: ['Pod'] } }] }, validate: { failureAction, ...validate } },
      ],
    });
  const cel = (expression: string) =>
    of(
      'policies.kyverno.io/v1',
      'ValidatingPolicy',
    )({
      validationActions: ['Deny'],
      matchConstraints: {
        resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
      },
      validations: [{ expression }],
    });
  const under = (policy: object): Context => ({ policies: compiled(policy) });
  const team = { labels: { team: 'orders' } };
  const TEAM = { pattern: { metadata: { labels: { team: '?*' } } } };

  test.each([kyverno(TEAM), cel('has(object.metadata.labels.team)')])(
    '$kind sees only the labels that reach the pod',
    (policy) => {
      expect(messages(database({}, 'web', team), under(policy))).toEqual(
        notes('Set spec.inheritedMetadata.labels.team'),
      );
      expect(messages(database({ inheritedMetadata: team }), under(policy))).toEqual([]);
      expect(messages(knative({}, team), under(policy))).toEqual([]);
      expect(messages(task({ steps: [container()] }, 'web', team), under(policy))).toEqual([]);
    },
  );

  test.each([
    kyverno({ pattern: { spec: { containers: [{ image: 'registry/*' }] } } }),
    kyverno({ pattern: { '=(spec)': { 'X(hostPID)': 'null' } } }),
    kyverno({
      deny: {
        conditions: {
          all: [{ key: "{{ contains(to_string(request.object), 'x') }}", operator: 'Equals', value: true }],
        },
      },
    }),
    kyverno({ foreach: [{ list: 'request.object.spec.containers', deny: {} }] }),
    cel('!has(object.spec.volumes)'),
    cel('!has(object.spec) || false'),
    cel('object.?spec.?volumes.orValue([]).size() == 0'),
  ])('%#: one that reads the spec never passes', (policy) => {
    expect(messages(database({}), under(policy))).toEqual(notes('reads parts of the pod'));
  });

  test('a standard is held against the settings', () => {
    const policy = kyverno({ podSecurity: { level: 'restricted', version: 'latest' } });
    expect(messages(database({}), under(policy))).toEqual([]);
    expect(messages(knative(), under(policy))).toEqual(notes('Set allowPrivilegeEscalation'));
  });

  test('one that only audits gets no note', () => {
    expect(messages(database({}), under(kyverno(TEAM, 'Audit')))).toEqual([]);
  });
});

test.each([
  [provider, 'provider:1'],
  [database({ imageName: 'postgres:17' }), 'postgres:17'],
  [kafka({ kafka: { image: 'kafka:4' } }), 'kafka:4'],
  [machine({ containerDisk: { image: 'disk:1' } }), 'disk:1'],
  [collector({ image: 'collector:1' }), 'collector:1'],
  [of('tekton.dev/v1beta1', 'StepAction')({ image: 'step:1' }), 'step:1'],
])('%#: the image %s is listed', (source, image) => {
  expect(analysed(source).images.map(({ use }) => use.text)).toEqual([image]);
});

test("a step's image is tested for its user where a run of its pipeline sets runAsNonRoot", () => {
  const source = task({ steps: [container()] });
  const pipeline = of('tekton.dev/v1', 'Pipeline')({ tasks: [{ taskRef: { name: 'web' } }] }, 'all');
  const tested = (securityContext: object) => {
    const run = of(
      'tekton.dev/v1',
      'PipelineRun',
    )({ pipelineRef: { name: 'all' }, taskRunTemplate: { podTemplate: { securityContext } } });
    return analysed(source, beside(pipeline, run)).images[0]?.use.userTested;
  };
  expect(tested({ runAsNonRoot: true })).toBe('already');
  expect(tested({ runAsNonRoot: true, runAsUser: 1000 })).toBeUndefined();
});
