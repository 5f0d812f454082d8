// The kinds with which a cluster judges or changes pods.
import { distance } from 'fastest-levenshtein';
import { mayHold } from '../yaml/split';
import type { Resource } from './resource';

const KYVERNO = [
  'ClusterPolicy',
  'Policy',
  'PolicyException',
  ...['ImageValidating', 'Validating', 'Mutating'].flatMap((sort) => [`${sort}Policy`, `Namespaced${sort}Policy`]),
];
const KUBERNETES = ['Validating', 'Mutating'].flatMap((sort) => [
  `${sort}AdmissionPolicy`,
  `${sort}AdmissionPolicyBinding`,
]);

const KINDS_BY_GROUP: ReadonlyMap<string | undefined, readonly string[]> = new Map([
  ['kyverno.io', KYVERNO],
  ['policies.kyverno.io', KYVERNO],
  ['admissionregistration.k8s.io', KUBERNETES],
]);

/** The other kinds of those groups are all further than this from a policy's. */
const MOST_TYPOS = 2;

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
  return KYVERNO.includes(kind) || KUBERNETES.includes(kind);
}

/** A policy, a binding or an exception. Other projects have kinds named Policy too. */
export function isPolicy({ group, kind }: Resource): boolean {
  return KINDS_BY_GROUP.get(group)?.includes(kind) ?? OTHER_ENGINES.has(group);
}

/** The kind of policy that this is a misspelling of. */
export function intendedPolicyKind(kind: string): string | undefined {
  if (isPolicyKind(kind)) return undefined;
  return [...KYVERNO, ...KUBERNETES].find((known) => distance(known, kind) <= MOST_TYPOS);
}

/** Whether the text of a document may hold a policy. It is not parsed for this. */
export function mayHoldPolicy(text: string): boolean {
  return OTHER_VERSION.test(text) || (mentionsPolicies(text) && mayHold(text, isPolicyKind));
}

/** Whether the text, or what is rendered from it, may need the policy code. */
export function mentionsPolicies(text: string): boolean {
  return text.includes('kyverno.io') || text.includes('tingAdmissionPolicy') || OTHER_VERSION.test(text);
}
