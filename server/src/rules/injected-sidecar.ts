import type { Violation } from '../findings/finding';
import { inheritedBy, injectionsIn, injectionsOf, type Injector } from '../kubernetes/injectors';
import { toNamespace, type Namespace } from '../kubernetes/namespace';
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
which both baseline and restricted refuse. Consul, Dapr, Datadog, OpenTelemetry, CloudWatch and the Vault agent add
containers too. Podmit cannot see how an injector is set up, so this is a note and never fails the command.

Vault's containers have no seccomp profile, so under restricted a pod without one of its own gets \`seccomp-profile\`.`,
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

/** The name of an injector that adds containers to the pod, whatever level it is held to. */
function injectorOf(pod: Pod, definitions: readonly Namespace[]): string | undefined {
  const [first] = [...injectionsOf(pod), ...definitions.flatMap((namespace) => inheritedBy(pod, namespace))];
  return first?.injector.name;
}

function checkNamespace(resource: Resource, { limitsPods }: ResourceContext): Violation[] {
  const namespace = toNamespace(resource);
  if (!namespace || !limitsPods(namespace)) return [];
  return injectionsIn(namespace).map(({ injector, label }) => noteOn(valueAt(resource.value, label.span), injector));
}

/** The note on a Namespace's label is out of sight from another file, so there the workload gets one. */
function checkInherited(pod: Pod, { workload, definitions }: PodContext): Violation[] {
  if (!workload.complete && !workload.made) return [];
  const { resource } = workload;
  for (const namespace of definitions.filter(({ file }) => file !== undefined)) {
    const [found] = inheritedBy(pod, namespace);
    if (!found) continue;
    const field = resource.value.get('metadata', resource.namespace ? 'namespace' : 'name');
    const message = `Injection is on in namespace ${namespace.name}`;
    return [{ ...noteOn(field, found.injector), related: { file: namespace.file, span: found.label.span, message } }];
  }
  return [];
}

function checkSwitches(pod: Pod): Violation[] {
  return injectionsOf(pod).map(({ field, injector }) => noteOn(field, injector));
}

function noteOn(field: Value, { name, caveat }: Injector): Violation {
  const message = `${name} adds containers that this file does not show, and Pod Security judges those too.`;
  return { field, message: caveat ? `${message} ${caveat}` : message, mode: 'note', proposals: [] };
}
