// What a snapshot keeps of each object. The file is committed, so that is only what Podmit evaluates.
import { isDeepStrictEqual } from 'node:util';
import { POLICY_KINDS } from '../../kubernetes/policy-kinds';
import { groupOf } from '../../kubernetes/resource';
import { celIn, jmespathIn, type KeysRead, ONLY_KEYS, placesOf } from '../../policy/config-map-keys';
import { REMOTE } from '../../policy/kyverno/cluster-policy/scope';
import { isMasked, mask, MASK } from '../../util/mask';
import { listAt, mapAt, stringAt, withMapAt } from '../../yaml/data';
import { type Data, type DataMap, isDataList, isDataMap } from '../../yaml/node';

/** The others may hold a whole copy of the object, or change with every rollout. */
const KEPT_ANNOTATION = /^(?:openshift\.io\/sa\.scc\.|pod-policies\.kyverno\.io\/)/;

/** Of a policy that Podmit only names, these say whether it concerns pods. */
const MATCHING_FIELDS = [
  'match',
  'applyTo',
  'rules',
  'matchConstraints',
  'namespaceSelector',
  'objectSelector',
  'mode',
];

/** The fields that bear on pods, for the kinds that are no policies. Of a kind with no entry, that is its `spec`. */
const KEPT_FIELDS: Readonly<Record<string, readonly string[]>> = {
  PriorityClass: ['value', 'globalDefault', 'preemptionPolicy'],
  RuntimeClass: ['handler', 'overhead', 'scheduling'],
  ServiceAccount: ['imagePullSecrets', 'automountServiceAccountToken'],
};

/** Rego that calls out has the address and the headers in it, and a key that was pasted whole is no public one. */
const HOLDS_SECRET = /\bhttp\.send\s*\(|PRIVATE KEY-----\s+[\w+/]{16}/;

/** A call through Kyverno's `http`, or through a client that a variable holds. */
const CALLS_OUT = /(?<![\w.])http\s*\.|\bvariables\.\w+\s*\.(?:[Gg]et|[Pp]ost)\(/;
const CEL_STRING_OR_COMMENT =
  /"""[^]*?"""|'''[^]*?'''|\b[rR](?:"[^"]*"|'[^']*')|"(?:[^"\\]|\\[^])*"|'(?:[^'\\]|\\[^])*'|\/\/.*/g;
const MASKED_STRING = `'${MASK}'`;

/** Without its status, its times, and all else that changes by itself. `keep` names further annotations, or drops labels. */
export function toStored(object: DataMap, keep: { annotations?: readonly string[]; labels?: boolean } = {}): DataMap {
  const { apiVersion = '', kind = '' } = object;
  const { name = '', namespace, labels, annotations } = mapAt(object.metadata);
  const kept = Object.entries(mapAt(annotations)).filter(
    ([key]) => KEPT_ANNOTATION.test(key) || keep.annotations?.includes(key),
  );
  const metadata = {
    name,
    ...(namespace !== undefined && { namespace }),
    ...(labels !== undefined && keep.labels !== false && { labels }),
    ...(kept.length > 0 && { annotations: withoutSecrets(Object.fromEntries(kept)) }),
  };
  return { apiVersion, kind, metadata };
}

/** For an object that an admission plugin or a policy engine reads. Nothing selects those by their labels. */
export function storedObject(object: DataMap): DataMap {
  const fields = KEPT_FIELDS[stringAt(object, 'kind') ?? ''] ?? ['spec'];
  const kept = Object.fromEntries(Object.entries(object).filter(([key]) => fields.includes(key)));
  return { ...toStored(object, { labels: false }), ...mapAt(withoutSecrets(kept)) };
}

/** The parameters of a Gatekeeper constraint may be a login, if its template calls out or could not be read. */
export function withoutSentParameters(policy: DataMap, template: DataMap | undefined): DataMap {
  const isConstraint = POLICY_KINDS.gatekeeperConstraint.groups.includes(groupOf(policy));
  if (!isConstraint || mapAt(policy.spec).parameters === undefined) return policy;
  const maySend = !template || HOLDS_SECRET.test(JSON.stringify(template.spec));
  return maySend ? withMapAt(policy, ['spec'], { ...mapAt(policy.spec), parameters: MASKED_STRING }) : policy;
}

export function storedConfigMap(configMap: DataMap, keys: KeysRead): DataMap {
  const kept = Object.entries(mapAt(configMap.data)).filter(([key]) => keys === 'all' || keys.includes(key));
  const data = Object.fromEntries(kept.map(([key, text]) => [key, withoutSecrets(text)]));
  return {
    ...toStored(configMap),
    ...(configMap.data !== undefined && { data }),
    ...(keys !== 'all' && { [ONLY_KEYS]: keys }),
  };
}

/** The conditions of `exceptions` may read the policy's variables. */
export function storedPolicy(policy: DataMap, exceptions: Data): DataMap {
  if (policy.spec === undefined) return toStored(policy);
  const spec = withoutSecrets(isOnlyNamed(policy) ? matchingPart(policy) : policy.spec);
  return { ...toStored(policy), spec: withoutUnreadVariables(spec, exceptions) };
}

/** Podmit does not evaluate it, and it changes no pod. Of one that does, the text shows which settings it may supply. */
function isOnlyNamed(policy: DataMap): boolean {
  if (listAt(policy.spec, 'targetMatchConstraints', 'resourceRules').length > 0) return true;
  return POLICY_KINDS.kubewarden.groups.includes(groupOf(policy)) && mapAt(policy.spec).mutating !== true;
}

function matchingPart({ spec }: DataMap): DataMap {
  return Object.fromEntries(Object.entries(mapAt(spec)).filter(([key]) => MATCHING_FIELDS.includes(key)));
}

/** Podmit makes no call for a policy, so all that it needs of one is that it is there. */
function withoutSecrets(data: Data, key?: string): Data {
  if (isDataList(data)) return data.map((item) => withoutSecrets(item, key));
  if (typeof data === 'string' && HOLDS_SECRET.test(data)) return MASKED_STRING;
  if (typeof data === 'string')
    return mask(key === 'expression' || key === 'messageExpression' ? withoutCalls(data) : data);
  if (!isDataMap(data)) return data;
  // In policy-controller's objects, `remote` is where a condition or a trust root is fetched from.
  const isCall = (name: string): boolean =>
    key === 'context' ? Object.hasOwn(REMOTE, name) : name === 'remote' && isAddress(mapAt(data.remote));
  const entries = Object.entries(data);
  return Object.fromEntries(
    entries.map(([name, value]) => [mask(name), isCall(name) ? {} : withoutSecrets(value, name)]),
  );
}

function isAddress({ url, mirror }: DataMap): boolean {
  return (url ?? mirror) !== undefined;
}

/** Any text in an expression that calls out may end up in the address, the headers or the body. */
function withoutCalls(expression: string): string {
  const masked = expression.replace(CEL_STRING_OR_COMMENT, (text) => (text.startsWith('//') ? '' : MASKED_STRING));
  if (!CALLS_OUT.test(masked)) return expression;
  return isMasked(masked) ? masked : MASKED_STRING;
}

/** A variable that nothing reads any more may hold what a call would have sent. It keeps only its name. */
function withoutUnreadVariables(spec: Data, exceptions: Data): Data {
  const cel = celIn([spec, exceptions]).filter((expression) => !expression.includes(MASKED_STRING));
  const paths = jmespathIn([spec, exceptions]);
  const isReadInCel = (name: string): boolean =>
    cel.some((expression) =>
      placesOf('variables', expression).some(({ after }) => /^\W+(\w+)/.exec(after)?.[1] === name),
    );
  const trim = (data: Data, key?: string): Data => {
    if (isDataList(data)) return data.map((item) => trim(item, key));
    if (!isDataMap(data)) return data;
    const name = stringAt(data, 'name') ?? '';
    if (key === 'variables' && 'expression' in data && !isReadInCel(name)) return { expression: MASKED_STRING, name };
    // The name `a.b` sets a field of the variable `a`.
    const isReadInPath = (path: string): boolean => placesOf(name.split('.')[0] ?? '', path).length > 0;
    if (key === 'context' && 'variable' in data && !paths.some(isReadInPath))
      return { name, variable: { value: MASKED_STRING } };
    return Object.fromEntries(Object.entries(data).map(([field, value]) => [field, trim(value, field)]));
  };
  const trimmed = trim(spec);
  // A variable may have been read only by one that has just gone.
  return isDeepStrictEqual(trimmed, spec) ? spec : withoutUnreadVariables(trimmed, exceptions);
}
