// The kinds with which a cluster judges or changes pods. They are listed here and not in `policy/engines`, so that a
// project loads only the code of the engines that it has.
import { distance } from 'fastest-levenshtein';
import { mayHold, mentionedKinds } from '../yaml/split';
import { pluralOf } from './kinds';
import type { Resource } from './resource';

export type EngineName =
  'clusterPolicy' | 'kyvernoCel' | 'apiServer' | 'gatekeeper' | 'policyController' | 'kubewarden';

/** Kinds that are read alike. */
export interface PolicyKinds {
  readonly engine: EngineName;
  readonly groups: readonly string[];
  /** Absent for any kind of those groups. Gatekeeper's users name their own. */
  readonly names?: readonly string[];
  readonly except?: readonly string[];
}

const KYVERNO = ['kyverno.io', 'policies.kyverno.io'];
const KUBERNETES = ['admissionregistration.k8s.io'];

export const POLICY_KINDS = {
  clusterPolicy: { engine: 'clusterPolicy', groups: KYVERNO, names: ['ClusterPolicy', 'Policy'] },
  exception: { engine: 'clusterPolicy', groups: ['kyverno.io'], names: ['PolicyException'] },
  celException: { engine: 'kyvernoCel', groups: ['policies.kyverno.io'], names: ['PolicyException'] },
  imageValidatingPolicy: {
    engine: 'kyvernoCel',
    groups: KYVERNO,
    names: ['ImageValidatingPolicy', 'NamespacedImageValidatingPolicy'],
  },
  validatingPolicy: {
    engine: 'kyvernoCel',
    groups: KYVERNO,
    names: ['ValidatingPolicy', 'NamespacedValidatingPolicy'],
  },
  mutatingPolicy: { engine: 'kyvernoCel', groups: KYVERNO, names: ['MutatingPolicy', 'NamespacedMutatingPolicy'] },
  admissionPolicy: { engine: 'apiServer', groups: KUBERNETES, names: ['ValidatingAdmissionPolicy'] },
  admissionBinding: { engine: 'apiServer', groups: KUBERNETES, names: ['ValidatingAdmissionPolicyBinding'] },
  mutatingAdmissionPolicy: { engine: 'apiServer', groups: KUBERNETES, names: ['MutatingAdmissionPolicy'] },
  mutatingAdmissionBinding: { engine: 'apiServer', groups: KUBERNETES, names: ['MutatingAdmissionPolicyBinding'] },
  gatekeeperTemplate: { engine: 'gatekeeper', groups: ['templates.gatekeeper.sh'] },
  gatekeeperConstraint: { engine: 'gatekeeper', groups: ['constraints.gatekeeper.sh'] },
  gatekeeperConfig: { engine: 'gatekeeper', groups: ['config.gatekeeper.sh'] },
  gatekeeperExpansion: { engine: 'gatekeeper', groups: ['expansion.gatekeeper.sh'] },
  gatekeeperMutator: { engine: 'gatekeeper', groups: ['mutations.gatekeeper.sh'] },
  policyController: { engine: 'policyController', groups: ['policy.sigstore.dev'], except: ['TrustRoot'] },
  kubewarden: { engine: 'kubewarden', groups: ['policies.kubewarden.io'], except: ['PolicyServer'] },
} satisfies Record<string, PolicyKinds>;

const ALL: readonly PolicyKinds[] = Object.values(POLICY_KINDS);
const NAMES = ALL.flatMap(({ names }) => names ?? []);
/** Those in which a policy's kind may have any name. */
const OPEN_GROUPS = ALL.flatMap(({ groups, names }) => (names ? [] : groups));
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

/** The engines that take these resources. */
export function enginesOf(resources: readonly Resource[]): EngineName[] {
  return [...new Set(resources.flatMap((resource) => policyKindsOf(resource)?.engine ?? []))];
}

/** The same for what a text seems to hold. It is not parsed for this, so it may be a template or be half written. */
export function enginesNamedIn(text: string): EngineName[] {
  if (!mentionsPolicies(text)) return [];
  const groups = Array.from(text.matchAll(/(?<![\w.])([\w.]+)\/v\d/g), ([, group]) => group);
  const kinds = mentionedKinds(text);
  const isNamed = (one: PolicyKinds): boolean =>
    one.groups.some((group) => groups.includes(group)) && (one.names?.some((name) => kinds.includes(name)) ?? true);
  return [...new Set(ALL.filter(isNamed).map(({ engine }) => engine))];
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

/** Whether a policy of Kyverno holds only in its own namespace. */
export function isNamespacedPolicy(kind: string): boolean {
  return kind === 'Policy' || kind.startsWith('Namespaced');
}
