// Which service accounts may use which of OpenShift's security context constraints, by the RBAC objects in sight.
import { isDefined } from '../../util/collections';
import type { Value } from '../../yaml/value';
import type { Resource } from '../resource';

export const DEFAULT_CONSTRAINT = 'restricted-v2';

/** OpenShift has a ClusterRole of this name for each constraint. */
const ROLE_PREFIX = 'system:openshift:scc:';
const ANY_CONSTRAINT = 'any';

export const BINDING_KINDS = ['RoleBinding', 'ClusterRoleBinding'];
const GRANTING_KINDS = new Set([...BINDING_KINDS, 'Role', 'ClusterRole', 'SecurityContextConstraints']);

/** Plain data. A name or a namespace that is not set stands for any. */
export interface ConstraintGrants {
  /** The roles that may `use` a constraint, each as `Kind name`. */
  readonly roles: readonly { readonly role: string; readonly constraint: string }[];
  readonly bindings: readonly RoleGrant[];
}

interface Account {
  readonly name?: string;
  readonly namespace?: string;
}

interface RoleGrant extends Account {
  readonly role: string;
}

export const NO_GRANTS: ConstraintGrants = { roles: [], bindings: [] };

/** False for a text that certainly names no constraint. It is not parsed for this. */
export function mentionsConstraints(text: string): boolean {
  return text.includes(ROLE_PREFIX) || text.includes('security.openshift.io');
}

export function mayGrant(kind: string): boolean {
  return GRANTING_KINDS.has(kind) || kind === 'ClusterServiceVersion';
}

export function grantsIn(resources: readonly Resource[]): ConstraintGrants {
  const roles = resources
    .filter(({ kind }) => kind === 'Role' || kind === 'ClusterRole')
    .flatMap(({ kind, name, value }) =>
      usableBy(value.get('rules')).map((constraint) => ({ role: `${kind} ${name}`, constraint })),
    );
  // A copy, because its strings are slices that would keep the whole text in memory.
  return structuredClone({ roles, bindings: resources.flatMap(bindingsOf) });
}

/**
 * The constraints that a service account may use, besides the default one. Projects for any cluster ship roles and
 * constraints in case it is OpenShift. So where it is not known to be, only a binding to OpenShift's own role counts.
 */
export function constraintsOf(account: Account, all: readonly ConstraintGrants[], isOpenShift: boolean): string[] {
  const fits = (own: string | undefined, granted: string | undefined): boolean =>
    own === undefined || granted === undefined || own === granted;
  const roles = all.flatMap((grants) => grants.roles);
  const constraints = all
    .flatMap(({ bindings }) => bindings)
    .filter(({ role }) => isOpenShift || role.startsWith(`ClusterRole ${ROLE_PREFIX}`))
    .filter(({ name, namespace }) => fits(account.name, name) && fits(account.namespace, namespace))
    .flatMap(({ role }) => [
      ...role.split(ROLE_PREFIX).slice(1),
      ...roles.filter((one) => one.role === role).map(({ constraint }) => constraint),
    ]);
  return [...new Set(constraints)].filter((constraint) => constraint !== DEFAULT_CONSTRAINT).sort();
}

function usableBy(rules: Value): string[] {
  const has = (rule: Value, key: string, wanted: string): boolean =>
    textsIn(rule.get(key)).some((text) => text === wanted || text === '*');
  return rules.items
    .filter((rule) => textsIn(rule.get('apiGroups')).includes('security.openshift.io'))
    .filter((rule) => has(rule, 'resources', 'securitycontextconstraints') && has(rule, 'verbs', 'use'))
    .flatMap((rule) => {
      const names = textsIn(rule.get('resourceNames'));
      return names.length > 0 ? names : ANY_CONSTRAINT;
    });
}

function bindingsOf({ kind, name, namespace, value }: Resource): RoleGrant[] {
  const direct = (constraint: string, account: Account): RoleGrant => ({ ...account, role: ROLE_PREFIX + constraint });
  if (kind === 'SecurityContextConstraints') {
    const subjects = [...textsIn(value.get('users')), ...textsIn(value.get('groups'))];
    return subjects.flatMap(accountsCalled).map((account) => direct(name, account));
  }
  if (kind === 'ClusterServiceVersion') {
    const permissions = ['permissions', 'clusterPermissions'].flatMap(
      (key) => value.get('spec', 'install', 'spec', key).items,
    );
    return permissions.flatMap((entry) =>
      usableBy(entry.get('rules')).map((constraint) =>
        direct(constraint, { name: entry.get('serviceAccountName').string }),
      ),
    );
  }
  if (!BINDING_KINDS.includes(kind)) return [];
  const role = `${value.get('roleRef', 'kind').string ?? 'ClusterRole'} ${value.get('roleRef', 'name').string}`;
  return value.get('subjects').items.flatMap((subject) => {
    const called = subject.get('name').string ?? '';
    const isAccount = subject.get('kind').string === 'ServiceAccount';
    const accounts = isAccount
      ? [{ name: called, namespace: subject.get('namespace').string }]
      : accountsCalled(called);
    // A RoleBinding grants nothing outside its own namespace.
    const scope = kind === 'RoleBinding' ? namespace : undefined;
    return accounts.map((account) => ({ ...account, namespace: account.namespace ?? scope, role }));
  });
}

/** The service accounts that the name of a user or a group stands for. */
function accountsCalled(subject: string): Account[] {
  const [system, type, namespace, name] = subject.split(':');
  if (system !== 'system') return [];
  return type === 'authenticated' || type === 'serviceaccounts' || type === 'serviceaccount'
    ? [{ namespace, name }]
    : [];
}

function textsIn(list: Value): string[] {
  return list.items.map(({ string }) => string).filter(isDefined);
}
