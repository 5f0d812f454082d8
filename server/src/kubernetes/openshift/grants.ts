// Which service accounts may use which of OpenShift's security context constraints, by the RBAC objects in sight.
import type { Value } from '../../yaml/value';
import type { Resource } from '../resource';

/** OpenShift has a ClusterRole of this name for each constraint. */
const ROLE_PREFIX = 'system:openshift:scc:';
export const ANY_CONSTRAINT = '*';
/** Kubernetes' own role that may do anything. */
const ADMIN_ROLE = { role: 'ClusterRole cluster-admin', constraint: ANY_CONSTRAINT };
/** The built-in roles that gain the rules of a ClusterRole with such a label. Each passes them on to those after it. */
const AGGREGATE_LABEL = 'rbac.authorization.k8s.io/aggregate-to-';
const AGGREGATING = ['view', 'edit', 'admin'];

/** A list under the key, in either style, that has one of the items. */
const listWith = (key: string, item: string): RegExp =>
  new RegExp(`\\b${key}["']?:\\s*(?:\\[[^\\]]{0,999}?|(?:-[^\\n:]*\\n\\s*){0,99}?-\\s*)["']?(?:${item})`);
const ANY_GROUP = listWith('apiGroups', '\\*');
const MAY_USE = listWith('verbs', '\\*|use\\b');

export const BINDING_KINDS = ['RoleBinding', 'ClusterRoleBinding'];
const GRANTING_KINDS = new Set([...BINDING_KINDS, 'Role', 'ClusterRole', 'SecurityContextConstraints']);

/** Plain data. A name or a namespace that is not set stands for any. */
export interface ConstraintGrants {
  readonly roles: readonly UsingRole[];
  readonly bindings: readonly RoleGrant[];
}

interface Account {
  readonly name?: string;
  readonly namespace?: string;
}

/** A role that may `use` a constraint. */
interface UsingRole {
  /** As `Kind name`. */
  readonly role: string;
  readonly namespace?: string;
  readonly constraint: string;
}

interface RoleGrant extends Account {
  readonly role: string;
}

export const NO_GRANTS: ConstraintGrants = { roles: [], bindings: [] };

/** False for a text that certainly has no right to use a constraint in it. It is not parsed for this. */
export function mentionsConstraints(text: string): boolean {
  const isNamed = [ROLE_PREFIX, 'security.openshift.io', 'cluster-admin'].some((word) => text.includes(word));
  return isNamed || (ANY_GROUP.test(text) && MAY_USE.test(text));
}

export function mayGrant(kind: string): boolean {
  return GRANTING_KINDS.has(kind) || kind === 'ClusterServiceVersion';
}

export function grantsIn(resources: readonly Resource[]): ConstraintGrants {
  const roles = resources.filter(({ kind }) => kind === 'Role' || kind === 'ClusterRole').flatMap(usingRolesOf);
  // A copy, because its strings are slices that would keep the whole text in memory.
  return structuredClone({ roles, bindings: resources.flatMap(bindingsOf) });
}

/**
 * The constraints that a service account may use in its namespace. Projects for any cluster ship roles and
 * constraints in case it is OpenShift. So where it is not known to be, only a binding to OpenShift's own role counts.
 */
export function constraintsOf(account: Account, all: readonly ConstraintGrants[], isOpenShift: boolean): string[] {
  const roles: UsingRole[] = [ADMIN_ROLE, ...all.flatMap((grants) => grants.roles)];
  const constraints = all
    .flatMap(({ bindings }) => bindings)
    .filter(({ role }) => isOpenShift || role.startsWith(`ClusterRole ${ROLE_PREFIX}`))
    .filter(({ name, namespace }) => fits(account.name, name) && fits(account.namespace, namespace))
    .flatMap(({ role }) => [
      ...(role.startsWith('Role ') ? [] : role.split(ROLE_PREFIX).slice(1)),
      ...roles
        .filter((one) => one.role === role && fits(account.namespace, one.namespace))
        .map(({ constraint }) => constraint),
    ]);
  return [...new Set(constraints)].sort();
}

/** A name that is not known may be any. */
function fits(one: string | undefined, other: string | undefined): boolean {
  return one === undefined || other === undefined || one === other;
}

function usingRolesOf({ kind, name, namespace, value }: Resource): UsingRole[] {
  const labels = value.get('metadata', 'labels');
  const first = AGGREGATING.findIndex((role) => labels.get(AGGREGATE_LABEL + role).string === 'true');
  const names = kind === 'ClusterRole' && first >= 0 ? [name, ...AGGREGATING.slice(first)] : [name];
  return usableBy(value.get('rules')).flatMap((constraint) =>
    names.map((one) => ({ role: `${kind} ${one}`, namespace: kind === 'Role' ? namespace : undefined, constraint })),
  );
}

function usableBy(rules: Value): string[] {
  const has = (rule: Value, key: string, wanted: string): boolean =>
    rule.get(key).strings.some((text) => text === wanted || text === '*');
  return rules.items
    .filter((rule) => has(rule, 'apiGroups', 'security.openshift.io'))
    .filter((rule) => has(rule, 'resources', 'securitycontextconstraints') && has(rule, 'verbs', 'use'))
    .flatMap((rule) => {
      const names = rule.get('resourceNames').strings;
      // RBAC has no wildcard for names.
      return names.length > 0 ? names.filter((name) => name !== '*') : ANY_CONSTRAINT;
    });
}

function bindingsOf({ kind, name, namespace, value }: Resource): RoleGrant[] {
  const direct = (constraint: string, account: Account): RoleGrant => ({ ...account, role: ROLE_PREFIX + constraint });
  if (kind === 'SecurityContextConstraints') {
    const subjects = [...value.get('users').strings, ...value.get('groups').strings];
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
      ? [{ name: called, namespace: subject.get('namespace').string || undefined }]
      : accountsCalled(called);
    // A RoleBinding grants nothing outside its own namespace.
    const scope = kind === 'RoleBinding' ? namespace : undefined;
    return accounts
      .filter((account) => fits(account.namespace, scope))
      .map((account) => ({ ...account, namespace: account.namespace ?? scope, role }));
  });
}

/** The service accounts that the name of a user or a group stands for. */
function accountsCalled(subject: string): Account[] {
  const [system, type, namespace, name] = subject.split(':');
  const isAccounts = system === 'system' && (type === 'serviceaccounts' || type === 'serviceaccount');
  return isAccounts || subject === 'system:authenticated' ? [{ namespace, name }] : [];
}
