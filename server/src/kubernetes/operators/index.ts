// What each operator adds to the pods that it makes, as its own source has it.
import { asValue } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';
import type { Value } from '../../yaml/value';
import { injectionWithoutSeccomp } from '../injectors';
import type { KindRow, OperatorId } from '../kind-row';
import type { Container, Pod } from '../pod';
import type { Workload } from '../workload';
import { argo } from './argo';
import { agreedIn, type OperatorFact } from './facts';
import type { PodPart } from './made-pod';
import {
  type Description,
  firstSet,
  HARDENED,
  merge,
  NO_PRIVILEGES,
  partOf,
  SECCOMP,
  settingsOf,
  type PodSite,
} from './site';
import { tekton } from './tekton';

const OPERATORS: Readonly<Record<OperatorId, (site: PodSite) => Description>> = {
  argo,
  cloudNativePg,
  crossplane,
  grafana,
  knative,
  kubeVirt,
  openTelemetry,
  pgBouncer: hardening('CloudNativePG', ['pgbouncer', 'bootstrap-controller'], {
    ...SECCOMP,
    runAsNonRoot: true,
    runAsUser: 998,
  }),
  prometheus,
  rabbitMq: hardening('The RabbitMQ operator', ['rabbitmq', 'setup-container'], {
    ...SECCOMP,
    runAsNonRoot: true,
    runAsUser: 999,
  }),
  strimzi,
  tekton,
};

const ALL_BUT_SECCOMP = asValue({ ...NO_PRIVILEGES, runAsNonRoot: true });

/** The workload with the pod that an operator makes of it, if one does. */
export function withMadePod(
  workload: Workload,
  row: KindRow | undefined,
  namespace: string | undefined,
  facts: readonly OperatorFact[] = [],
): Workload {
  const { resource, pod } = workload;
  if (!pod || pod.standard || resource.document.templated || resource.document.problem) return workload;
  const describe = row?.operator ? OPERATORS[row.operator] : unknownOperator;
  const asWritten = {
    parts: pod.containers.map((container) => partOf(container)),
    podContexts: [pod.securityContext],
    metadata: [pod.metadata],
  };
  const made = { ...asWritten, ...describe({ resource, pod, namespace, facts }) };
  const injected = made.parts.length > 0 ? injectedInto(pod) : [];
  return { ...workload, made: { ...made, parts: [...made.parts, ...injected] } };
}

function injectedInto(pod: Pod): PodPart[] {
  const cure = "Set it on the pod, or with the injector's JSON patch annotations.";
  return injectionWithoutSeccomp(pod) ? [{ label: 'The injected containers', cure, fallback: ALL_BUT_SECCOMP }] : [];
}

function unknownOperator({ pod }: PodSite): Description {
  const cure = 'Its manual says which field or setting gives them a securityContext.';
  return pod.containers.length > 0 ? {} : { parts: [{ label: "The operator's containers", cure }] };
}

/** The defaults of an operator that fills in a container's keys one by one, and leaves `capabilities` alone once it is set. */
function filledIn({ securityContext }: Container, more: DataMap): Value {
  const capabilities = securityContext.get('capabilities').isSet ? null : NO_PRIVILEGES.capabilities;
  return asValue({ ...NO_PRIVILEGES, ...more, capabilities });
}

/** Its queue-proxy is hardened, and the other containers are only with `secure-pod-defaults`. */
function knative(site: PodSite): Description {
  const operator = 'Knative';
  const mode = settingsOf(site, 'knative').get('defaults').string?.toLowerCase();
  if (mode !== 'enabled' && mode !== 'allowrootbounded') return { operator };
  const runAsNonRoot = mode === 'enabled' && site.pod.securityContext.get('runAsNonRoot').isUnset ? true : null;
  const parts = site.pod.containers.map((one) => partOf(one, filledIn(one, { ...SECCOMP, runAsNonRoot })));
  return { operator, parts };
}

/** It fills in each key of a Cluster's security contexts that is not set. */
function cloudNativePg({ pod }: PodSite): Description {
  const profile = { seccompProfile: pod.spec.get('seccompProfile').toData() ?? SECCOMP.seccompProfile };
  const parts = pod.containers.map((container) => partOf(container, filledIn(container, profile)));
  return { operator: 'CloudNativePG', parts, podContexts: [asValue({ runAsNonRoot: true, runAsUser: 26 })] };
}

/** For an operator that hardens its own containers, which have these names. `ofPod` are its settings for the pod. */
function hardening(operator: string, names: readonly string[], ofPod: DataMap): (site: PodSite) => Description {
  return ({ pod }) => {
    const own = { label: "The operator's containers", fallback: HARDENED };
    const added = pod.containers.filter(({ name }) => !names.includes(name));
    const parts = [own, ...added.map((container) => partOf(container))];
    return { operator, parts, podContexts: [merge(pod.securityContext, asValue(ofPod))] };
  };
}

/** An external Grafana has no pod. */
function grafana(site: PodSite): Description {
  const operator = 'The Grafana operator';
  const spec = site.resource.value.get('spec');
  if (spec.get('external').isSet) return { operator, parts: [] };
  if (spec.get('disableDefaultSecurityContext').isSet) return unknownOperator(site);
  return hardening(operator, ['grafana'], SECCOMP)(site);
}

const CROSSPLANE_POD = { runAsNonRoot: true, runAsUser: 2000 };

/** Its defaults drop no capabilities and have no seccomp profile. A security context that is set replaces them whole. */
function crossplane({ resource, pod, facts }: PodSite): Description {
  const operator = 'Crossplane';
  const fallback = asValue({ ...CROSSPLANE_POD, allowPrivilegeEscalation: false });
  if (resource.kind === 'DeploymentRuntimeConfig') {
    const parts = pod.containers.map((container) => ({
      ...partOf(container),
      fallback: container.name === 'package-runtime' ? fallback : undefined,
    }));
    return { operator, parts, podContexts: [firstSet(pod.securityContext, asValue(CROSSPLANE_POD))] };
  }
  const name = pod.spec.get('runtimeConfigRef', 'name').string ?? 'default';
  const config = agreedIn(facts.filter((fact) => fact.about === 'runtimeConfig' && fact.name === name));
  const place = `the DeploymentRuntimeConfig ${name}`;
  const runtime = {
    label: "The package's containers",
    cure: `In ${place}, give the container package-runtime a securityContext with all that restricted asks for.`,
    fallback: firstSet(config.get('container'), fallback),
  };
  return {
    operator,
    parts: [runtime],
    podContexts: [firstSet(config.get('pod'), asValue(CROSSPLANE_POD))],
    metadata: [config.get('metadata')],
    metadataElsewhere: `the pod template of ${place}`,
  };
}

/** The main container of each of Strimzi's pods, by its kind or its key in a Kafka. */
const STRIMZI_CONTAINERS: Readonly<Record<string, string>> = {
  kafka: 'kafkaContainer',
  zookeeper: 'zookeeperContainer',
  cruiseControl: 'cruiseControlContainer',
  kafkaExporter: 'container',
  KafkaConnect: 'connectContainer',
  KafkaMirrorMaker2: 'connectContainer',
  KafkaBridge: 'bridgeContainer',
};

/** Only its restricted provider hardens containers, and only those that have no security context. */
function strimzi(site: PodSite): Description {
  const { spec, containers } = site.pod;
  const { kind } = site.resource;
  const provider = settingsOf(site, 'strimzi').get('provider').string ?? '';
  const fallback = /^restricted$|\.RestrictedPodSecurityProvider$/i.test(provider) ? HARDENED : undefined;
  const hasNodePort = spec.get('listeners').items.some((listener) => listener.get('type').string === 'nodeport');
  const keys = [
    STRIMZI_CONTAINERS[kind === 'Kafka' ? String(spec.step) : kind],
    (spec.get('rack').isSet || hasNodePort) && 'initContainer',
    ...['topicOperator', 'userOperator'].map((key) => spec.get(key).isSet && `${key}Container`),
    // A pool has the Kafka's template for each container that it has none for.
    ...(kind === 'KafkaNodePool' ? containers.map(({ value }) => value.isSet && value.step) : []),
  ];
  const parts = keys
    .filter((key) => typeof key === 'string')
    .map((key) => ({ field: spec.get('template', key, 'securityContext'), fallback }));
  const builder: PodPart = {
    label: 'The containers that build its image',
    cure: 'Build the image elsewhere, and name it in spec.image.',
    merged: [spec.get('template', 'buildContainer', 'securityContext')],
  };
  return { operator: 'Strimzi', parts: spec.get('build').isSet ? [...parts, builder] : parts };
}

/** virt-launcher is hardened, but has a seccomp profile only if the KubeVirt resource names one. */
function kubeVirt(site: PodSite): Description {
  const profile = settingsOf(site, 'kubeVirt').get('profile');
  const hasProfile = profile.get('runtimeDefaultProfile').boolean === true || profile.get('localhostProfile').isSet;
  const launcher: PodPart = {
    label: 'The containers of virt-launcher',
    cure: 'Set spec.configuration.seccompConfiguration.virtualMachineInstanceProfile in the KubeVirt resource.',
    fallback: hasProfile ? HARDENED : ALL_BUT_SECCOMP,
  };
  const disks = site.pod.spec.get('volumes').items.map((volume) => volume.get('hostDisk'));
  return { operator: 'KubeVirt', parts: [launcher], hostPaths: disks.filter(({ isSet }) => isSet) };
}

/** An entry of `containers` with one of these names patches the operator's own container. */
const PROMETHEUS_CONTAINERS = /^(?:prometheus|alertmanager|thanos-(?:sidecar|ruler)|(?:init-)?config-reloader)$/;

function prometheus({ pod }: PodSite): Description {
  const supplied = asValue(NO_PRIVILEGES);
  const own: PodPart = {
    label: "The operator's containers",
    cure: 'Set that in spec.securityContext, with a runAsUser.',
    fallback: supplied,
  };
  const added = pod.containers.filter(({ name }) => !PROMETHEUS_CONTAINERS.test(name));
  return { operator: 'The Prometheus operator', parts: [own, ...added.map((container) => partOf(container))] };
}

/** It adds nothing. In the mode `sidecar` it makes no pod, and the pods that ask for the collector get a note. */
function openTelemetry({ pod }: PodSite): Description {
  const operator = 'The OpenTelemetry operator';
  return pod.spec.get('mode').string === 'sidecar' ? { operator, parts: [] } : { operator };
}
