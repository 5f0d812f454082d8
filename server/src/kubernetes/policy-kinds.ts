// The kinds with which a cluster judges or changes pods.
import { mayHold } from '../yaml/split';
import type { Resource } from './resource';

const KYVERNO = /^(?:(?:Cluster)?Policy|(?:Namespaced)?(?:ImageValidating|Validating|Mutating)Policy|PolicyException)$/;
const KUBERNETES = /^(?:Validating|Mutating)AdmissionPolicy(?:Binding)?$/;

/** Engines that Podmit does not have, by the group of their policies. Gatekeeper's users name their own kinds. */
export const OTHER_ENGINES: ReadonlyMap<string | undefined, string> = new Map([
  ['constraints.gatekeeper.sh', 'Gatekeeper'],
  ['mutations.gatekeeper.sh', 'Gatekeeper'],
  ['policy.sigstore.dev', "Sigstore's policy-controller"],
  ['policies.kubewarden.io', 'Kubewarden'],
]);

const OTHER_VERSION =
  /(?:(?:constraints|mutations)\.gatekeeper\.sh|policy\.sigstore\.dev|policies\.kubewarden\.io)\/v\d/;

export function isPolicyKind(kind: string): boolean {
  return KYVERNO.test(kind) || KUBERNETES.test(kind);
}

/** A policy, a binding or an exception. Other projects have kinds named Policy too. */
export function isPolicy({ group, kind }: Resource): boolean {
  if (group === 'kyverno.io' || group === 'policies.kyverno.io') return KYVERNO.test(kind);
  return group === 'admissionregistration.k8s.io' ? KUBERNETES.test(kind) : OTHER_ENGINES.has(group);
}

/** Whether the text of a document may hold a policy. It is not parsed for this. */
export function mayHoldPolicy(text: string): boolean {
  return OTHER_VERSION.test(text) || (mentionsPolicies(text) && mayHold(text, isPolicyKind));
}

/** Whether the text, or what is rendered from it, may need the policy code. */
export function mentionsPolicies(text: string): boolean {
  return text.includes('kyverno.io') || text.includes('tingAdmissionPolicy') || OTHER_VERSION.test(text);
}
