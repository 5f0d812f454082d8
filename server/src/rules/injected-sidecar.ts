import type { Label, Namespace } from '../kubernetes/namespace';
import type { Pod } from '../kubernetes/pod';
import type { Value } from '../yaml/value';
import type { Rule, Violation } from './rule';

export const injectedSidecar: Rule = {
  id: 'injected-sidecar',
  group: 'Manifest',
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

export interface Injection {
  readonly message: string;
  readonly label: Label;
  /** Whether a pod has a switch of its own, which then decides. */
  readonly overriddenBy: (pod: Pod) => boolean;
}

export function injectionsOfNamespace({ labels, annotations }: Namespace): Injection[] {
  return INJECTORS.flatMap((injector) => {
    const label = injector.namespaceKeys.map((key) => labels.get(key) ?? annotations.get(key)).find(Boolean);
    if (!label || isOff(label.value)) return [];
    return { message: describe(injector), label, overriddenBy: (pod: Pod) => switchOf(pod, injector) !== undefined };
  });
}

export function checkInjection(pod: Pod): Violation[] {
  return INJECTORS.flatMap((injector) => {
    const field = switchOf(pod, injector);
    return field && !isOff(String(field.scalar)) ? { field, message: describe(injector), mode: 'note', fixes: [] } : [];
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
