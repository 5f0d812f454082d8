import type { Violation } from '../findings/finding';
import { toNamespace, type Label, type Namespace } from '../kubernetes/namespace';
import type { Pod } from '../kubernetes/pod';
import type { Resource } from '../kubernetes/resource';
import { valueAt } from '../yaml/paths';
import type { Value } from '../yaml/value';
import type { PodContext, ResourceContext, Rule } from './rule';

export const injectedSidecar: Rule = {
  id: 'injected-sidecar',
  injectorOf,
  group: 'Manifest',
  risk: 'low',
  summary: 'A webhook adds containers that the manifest does not show, and Pod Security judges those too.',
  details: `Without their CNI plugins, Istio and Linkerd add an init container that needs \`NET_ADMIN\` and \`NET_RAW\`,
which both baseline and restricted refuse. Consul, Dapr and the Vault agent add containers too. Podmit cannot see how an
injector is set up, so this is a note and never fails the command.`,
  fix: `None. Use the mesh's CNI plugin or its sidecar-less mode, and try one pod with
\`kubectl apply --dry-run=server\`.`,
  bad: `apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    pod-security.kubernetes.io/enforce: restricted
    istio-injection: enabled`,
  good: `apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    pod-security.kubernetes.io/enforce: restricted
    istio.io/dataplane-mode: ambient`,
  whyNoFix: 'the containers are added in the cluster',
  checkResource: checkNamespace,
  checkPod: (pod, context) =>
    context.level === 'privileged' ? [] : [...checkSwitches(pod), ...checkInherited(pod, context)],
};

interface Injector {
  readonly name: string;
  /** Labels or annotations that switch it on for a namespace, and the one that switches it for a pod. */
  readonly namespaceKeys: readonly string[];
  readonly podKey: string;
  readonly needsCni?: boolean;
}

const INJECTORS: readonly Injector[] = [
  {
    name: 'Istio',
    namespaceKeys: ['istio-injection', 'istio.io/rev'],
    podKey: 'sidecar.istio.io/inject',
    needsCni: true,
  },
  { name: 'Linkerd', namespaceKeys: ['linkerd.io/inject'], podKey: 'linkerd.io/inject', needsCni: true },
  { name: 'Consul', namespaceKeys: [], podKey: 'consul.hashicorp.com/connect-inject', needsCni: true },
  { name: 'Dapr', namespaceKeys: [], podKey: 'dapr.io/enabled' },
  { name: 'The Vault agent injector', namespaceKeys: [], podKey: 'vault.hashicorp.com/agent-inject' },
];

/** The injectors that are on for a namespace, each with the label or annotation that says so. */
function injectorsOf({ labels, annotations }: Namespace): { injector: Injector; label: Label }[] {
  return INJECTORS.flatMap((injector) => {
    const label = injector.namespaceKeys.map((key) => labels.get(key) ?? annotations.get(key)).find(Boolean);
    return label && !isOff(label.value) ? [{ injector, label }] : [];
  });
}

/** The name of an injector that adds containers to the pod, whatever level it is held to. */
function injectorOf(pod: Pod, definitions: readonly Namespace[]): string | undefined {
  const inherited = definitions.flatMap(injectorsOf).map(({ injector }) => injector);
  const isOn = (injector: Injector): boolean => {
    const own = switchOf(pod, injector);
    return own ? !isOff(String(own.scalar)) : inherited.includes(injector);
  };
  return INJECTORS.find(isOn)?.name;
}

function checkNamespace(resource: Resource, { limitsPods }: ResourceContext): Violation[] {
  const namespace = toNamespace(resource);
  if (!namespace || !limitsPods(namespace)) return [];
  return injectorsOf(namespace).map(({ injector, label }) => ({
    field: valueAt(resource.value, label.span),
    message: describe(injector),
    mode: 'note',
    proposals: [],
  }));
}

/** The note on a Namespace's label is out of sight from another file, so there the workload gets one. */
function checkInherited(pod: Pod, { workload, definitions }: PodContext): Violation[] {
  if (!workload.complete) return [];
  const { resource } = workload;
  for (const namespace of definitions.filter(({ file }) => file !== undefined)) {
    // A pod's own switch decides, where it has one.
    const found = injectorsOf(namespace).find(({ injector }) => !switchOf(pod, injector));
    if (!found) continue;
    const field = resource.value.get('metadata', resource.namespace ? 'namespace' : 'name');
    const message = `Injection is on in namespace ${namespace.name}`;
    const related = { file: namespace.file, span: found.label.span, message };
    return [{ field, message: describe(found.injector), mode: 'note', related, proposals: [] }];
  }
  return [];
}

function checkSwitches(pod: Pod): Violation[] {
  return INJECTORS.flatMap((injector) => {
    const field = switchOf(pod, injector);
    return field && !isOff(String(field.scalar))
      ? { field, message: describe(injector), mode: 'note', proposals: [] }
      : [];
  });
}

function switchOf({ metadata }: Pod, { podKey }: Injector): Value | undefined {
  return [metadata.get('labels', podKey), metadata.get('annotations', podKey)].find((value) => value.isSet);
}

function isOff(value: string): boolean {
  return value === 'disabled' || value === 'false' || value === '';
}

function describe({ name, needsCni }: Injector): string {
  const cni = needsCni ? ' Without its CNI plugin, its init container needs capabilities that are refused.' : '';
  return `${name} adds containers that this file does not show, and Pod Security judges those too.${cni}`;
}
