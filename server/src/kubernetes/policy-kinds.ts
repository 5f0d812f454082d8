// The kinds with which a cluster judges or changes pods. They are listed here and not in `policy/engines`, so that a
// project with no policy never loads that code.
import { distance } from 'fastest-levenshtein';
import { mayHold } from '../yaml/split';
import { pluralOf } from './kinds';
import type { Resource } from './resource';

/** The kinds that one engine takes. */
export interface PolicyKinds {
  readonly groups: readonly string[];
  /** Absent for any kind of those groups. Gatekeeper's users name their own. */
  readonly names?: readonly string[];
  readonly except?: readonly string[];
}

const KYVERNO = ['kyverno.io', 'policies.kyverno.io'];
const KUBERNETES = ['admissionregistration.k8s.io'];

export const POLICY_KINDS = {
  clusterPolicy: { groups: KYVERNO, names: ['ClusterPolicy', 'Policy'] },
  exception: { groups: KYVERNO, names: ['PolicyException'] },
  imageValidatingPolicy: { groups: KYVERNO, names: ['ImageValidatingPolicy', 'NamespacedImageValidatingPolicy'] },
  validatingPolicy: { groups: KYVERNO, names: ['ValidatingPolicy', 'NamespacedValidatingPolicy'] },
  mutatingPolicy: { groups: KYVERNO, names: ['MutatingPolicy', 'NamespacedMutatingPolicy'] },
  admissionPolicy: { groups: KUBERNETES, names: ['ValidatingAdmissionPolicy'] },
  admissionBinding: { groups: KUBERNETES, names: ['ValidatingAdmissionPolicyBinding'] },
  mutatingAdmissionPolicy: { groups: KUBERNETES, names: ['MutatingAdmissionPolicy'] },
  mutatingAdmissionBinding: { groups: KUBERNETES, names: ['MutatingAdmissionPolicyBinding'] },
  gatekeeperTemplate: { groups: ['templates.gatekeeper.sh'] },
  gatekeeperConstraint: { groups: ['constraints.gatekeeper.sh'] },
  gatekeeperConfig: { groups: ['config.gatekeeper.sh'] },
  gatekeeperExpansion: { groups: ['expansion.gatekeeper.sh'] },
  gatekeeperMutator: { groups: ['mutations.gatekeeper.sh'] },
  policyController: { groups: ['policy.sigstore.dev'], except: ['TrustRoot'] },
  kubewarden: { groups: ['policies.kubewarden.io'], except: ['PolicyServer'] },
} satisfies Record<string, PolicyKinds>;

const ALL: readonly PolicyKinds[] = Object.values(POLICY_KINDS);
const NAMES = ALL.flatMap(({ names }) => names ?? []);
/** Those in which a policy's kind may have any name. */
export const OPEN_GROUPS = ALL.flatMap(({ groups, names }) => (names ? [] : groups));
export const POLICY_GROUPS = [...new Set(ALL.flatMap(({ groups }) => groups))];

const versionIn = (groups: readonly string[]): RegExp =>
  new RegExp(`(?:${groups.join('|').replaceAll('.', '\\.')})/v\\d`);
const OPEN_VERSION = versionIn(OPEN_GROUPS);
/** The `apiVersion` of a policy. The definitions of these kinds mention the groups too, but with no version after them. */
export const POLICY_VERSION = versionIn(POLICY_GROUPS);

/** The other kinds of those groups are all further than this from a policy's. */
const MOST_TYPOS = 2;

export function isPolicyKind(kind: string): boolean {
  return NAMES.includes(kind);
}

function findKinds(group: string, isMeant: (kind: string) => boolean): PolicyKinds | undefined {
  return ALL.find(
    ({ groups, names, except = [] }) => groups.includes(group) && (names?.some(isMeant) ?? !except.some(isMeant)),
  );
}

export function policyKindsOf({ group = '', kind }: Resource): PolicyKinds | undefined {
  return findKinds(group, (name) => name === kind);
}

/** A policy, a binding or an exception. Other projects have kinds named Policy too. */
export function isPolicy(resource: Resource): boolean {
  return policyKindsOf(resource) !== undefined;
}

/** The same for a name as kubectl lists it: `plural.group`. */
export function isPolicyResource(name: string): boolean {
  const [plural, ...group] = name.split('.');
  return findKinds(group.join('.'), (kind) => pluralOf(kind) === plural) !== undefined;
}

/** The kind of policy that this is a misspelling of. */
export function intendedPolicyKind(kind: string): string | undefined {
  return isPolicyKind(kind) ? undefined : NAMES.find((known) => distance(known, kind) <= MOST_TYPOS);
}

/** Whether the text of a document may hold a policy. It is not parsed for this. */
export function mayHoldPolicy(text: string): boolean {
  return OPEN_VERSION.test(text) || (mentionsPolicies(text) && mayHold(text, isPolicyKind));
}

/** Whether the text, or what is rendered from it, may need the policy code. Webhooks share the group of Kubernetes' own. */
export function mentionsPolicies(text: string): boolean {
  return text.includes('kyverno.io') || text.includes('tingAdmissionPolicy') || OPEN_VERSION.test(text);
}
