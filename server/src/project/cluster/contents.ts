// Which of a cluster's objects belong in a snapshot, and what is kept of each.
import { KINDS, pluralOf } from '../../kubernetes/kinds';
import { OTHER_ENGINES } from '../../kubernetes/policy-kinds';
import { uniqueBy } from '../../util/collections';
import { listAt, mapAt, stringAt } from '../../yaml/data';
import { isDataList, isDataMap, type Data, type DataMap } from '../../yaml/node';

/** As kubectl names them. Gatekeeper's users name their own kinds, so those go by their group. */
const POLICY_RESOURCE = new RegExp(
  [
    String.raw`^(?:(?:cluster)?policies|policyexceptions)\.kyverno\.io$`,
    String.raw`^(?:(?:namespaced)?(?:imagevalidating|validating|mutating)policies|policyexceptions)\.policies\.kyverno\.io$`,
    String.raw`^(?:validating|mutating)admissionpolic(?:ies|ybindings)\.admissionregistration\.k8s\.io$`,
  ].join('|'),
);

/** The others may hold a whole copy of the object, or change with every rollout. */
const KEPT_ANNOTATION = /^(?:openshift\.io\/sa\.scc\.|pod-policies\.kyverno\.io\/)/;

/** `resource.Get("v1", "configmaps", NAMESPACE, NAME)` in the CEL of a Kyverno policy. */
const CEL_CONFIG_MAP =
  /\.[Gg]et\(\s*["']v1["'],\s*["']configmaps["'],\s*(?:["']([\w.-]+)["']|[^,]+),\s*["']([\w.-]+)["']/g;

const OBJECT_NAME = /^[a-z\d][a-z\d.-]*$/;

export function isPolicyResource(name: string): boolean {
  const group = name.slice(name.indexOf('.') + 1);
  return POLICY_RESOURCE.test(name) || (OTHER_ENGINES.has(group) && !/^(?:trustroots|policyservers)\./.test(name));
}

/** Those that may concern pods, and the bindings of those. What an engine has generated from one of them is left out. */
export function policiesForPods(all: readonly DataMap[]): DataMap[] {
  const uids = new Set(all.map((policy) => stringAt(policy, 'metadata', 'uid')));
  const isGenerated = (policy: DataMap): boolean =>
    listAt(policy, 'metadata', 'ownerReferences').some((owner) => uids.has(stringAt(owner, 'uid')));
  const written = all.filter((policy) => !isGenerated(policy)).map(withoutGenerateRules);
  const dropped = new Set(written.filter((policy) => !mayConcernPods(policy)));
  const keyOf = (kind: string | undefined, name: string | undefined): string => `${kind} ${name}`;
  const droppedKeys = new Set(
    Array.from(dropped, (policy) => keyOf(`${stringAt(policy, 'kind')}Binding`, stringAt(policy, 'metadata', 'name'))),
  );
  return written.filter(
    (one) => !dropped.has(one) && !droppedKeys.has(keyOf(stringAt(one, 'kind'), stringAt(one, 'spec', 'policyName'))),
  );
}

/** Such a rule judges no pod, and may spell out a Secret. */
function withoutGenerateRules(policy: DataMap): DataMap {
  const rules = listAt(policy, 'spec', 'rules');
  const others = rules.filter((rule) => Object.keys(mapAt(rule, 'generate')).length === 0);
  return others.length < rules.length ? { ...policy, spec: { ...mapAt(policy.spec), rules: others } } : policy;
}

/** False only for a policy that has no rule, or that names the kinds which it matches and no workload among them. */
function mayConcernPods(policy: DataMap): boolean {
  const spec = mapAt(policy.spec);
  if (isDataList(spec.rules) && stringAt(policy, 'apiVersion')?.startsWith('kyverno.io/'))
    return spec.rules.some((rule) => 'verifyImages' in mapAt(rule) || mayMatchPods(mapAt(rule, 'match')));
  if (stringAt(policy, 'kind')?.includes('ImageValidating')) return true;
  return mayMatchPods(spec.match ?? spec.applyTo ?? spec.rules ?? listAt(spec, 'matchConstraints', 'resourceRules'));
}

const WORKLOAD_NAMES = new Set(KINDS.flatMap(({ kind }) => [kind, pluralOf(kind)]));
/** Another project has a workload of this name, but nearly every policy that names it means Kubernetes' own kind. */
const CORE_SERVICE = /^(?:v1\/)?(?:Service|services)$/;

function mayMatchPods(match: Data): boolean {
  const names = [...valuesUnder(match, 'kinds'), ...valuesUnder(match, 'resources')]
    .filter(isDataList)
    .flat()
    .filter((name) => typeof name === 'string');
  const mayBeWorkload = (name: string): boolean =>
    /[*?]/.test(name) || (!CORE_SERVICE.test(name) && name.split('/').some((part) => WORKLOAD_NAMES.has(part)));
  return names.length === 0 || names.some(mayBeWorkload);
}

/** As `Kind name`, if one of its webhooks is called when a pod or a workload is created. */
export function webhookForPods(configuration: DataMap): string | undefined {
  const rules = listAt(configuration, 'webhooks').flatMap((webhook) => listAt(webhook, 'rules'));
  const matches = (rule: Data): boolean =>
    listAt(rule, 'operations').some((operation) => operation === 'CREATE' || operation === '*') &&
    KINDS.some(
      ({ groups, kind }) =>
        listAt(rule, 'apiGroups').some((group) => group === '*' || groups.some((own) => own === group)) &&
        listAt(rule, 'resources').some((name) => name === '*' || name === '*/*' || name === pluralOf(kind)),
    );
  return rules.some(matches)
    ? `${stringAt(configuration, 'kind')} ${stringAt(configuration, 'metadata', 'name')}`
    : undefined;
}

/** ConfigMaps that a policy names. Without a namespace, it reads the one in the namespace of the pod. */
export interface ConfigMapQuery {
  readonly name?: string;
  readonly namespace?: string;
  readonly selector?: DataMap;
}

export function configMapsNamedBy(policies: readonly DataMap[]): ConfigMapQuery[] {
  const takesConfigMap = (holder: Data | undefined): boolean => stringAt(holder, 'paramKind', 'kind') === 'ConfigMap';
  const withParams = new Set(
    policies.filter(({ spec }) => takesConfigMap(spec)).map((policy) => stringAt(policy, 'metadata', 'name')),
  );
  const queries = policies.flatMap(({ spec = {} }): DataMap[] => {
    const holders = [
      ...(withParams.has(stringAt(spec, 'policyName') ?? '') ? [spec] : []),
      ...valuesUnder(spec, 'cel').filter(takesConfigMap),
    ];
    const inContexts = valuesUnder(spec, 'context').flatMap((context) => listAt(context));
    const inExpressions = valuesUnder(spec, 'expression').flatMap((expression) => [
      ...(stringAt(expression) ?? '').matchAll(CEL_CONFIG_MAP),
    ]);
    return [
      ...holders.map((holder) => mapAt(holder, 'paramRef')),
      ...inContexts.map((entry) => ({ namespace: 'default', ...mapAt(entry, 'configMap') })),
      ...inExpressions.map(([, namespace = '', name = '']) => ({ namespace, name })),
    ];
  });
  const literal = (query: DataMap, key: string): string | undefined => stringAt(query, key)?.match(OBJECT_NAME)?.[0];
  const literals = queries.map((query) => ({
    name: literal(query, 'name'),
    namespace: literal(query, 'namespace'),
    selector: mapAt(query.selector),
  }));
  // A name that a variable gives, or an empty selector, would bring in every ConfigMap.
  const narrow = literals.filter(({ name, selector }) => name !== undefined || Object.keys(selector).length > 0);
  return uniqueBy(narrow, (query) => JSON.stringify(query));
}

/** Without its status, its times, and all else that changes by itself or may be secret. */
export function toStored(object: DataMap): DataMap {
  const { apiVersion = '', kind = '', spec, data } = object;
  const { name = '', namespace, labels, annotations } = mapAt(object.metadata);
  const kept = Object.entries(mapAt(annotations)).filter(([key]) => KEPT_ANNOTATION.test(key));
  const metadata = {
    name,
    ...(namespace !== undefined && { namespace }),
    ...(labels !== undefined && { labels }),
    ...(kept.length > 0 && { annotations: Object.fromEntries(kept) }),
  };
  return {
    apiVersion,
    kind,
    metadata,
    ...(spec !== undefined && kind !== 'Namespace' && { spec: withoutHeaders(spec) }),
    ...(data !== undefined && { data }),
  };
}

/** The headers of a policy's call to a service may hold a login. Podmit makes no such call. */
function withoutHeaders(data: Data, key?: string): Data {
  if (isDataList(data)) return data.map((item) => withoutHeaders(item));
  if (!isDataMap(data)) return data;
  const entries = Object.entries(data).filter(([name]) => !(key === 'service' && name === 'headers'));
  return Object.fromEntries(entries.map(([name, value]) => [name, withoutHeaders(value, name)]));
}

/** The values of a key at any depth. */
function valuesUnder(data: Data, key: string): Data[] {
  if (isDataList(data)) return data.flatMap((item) => valuesUnder(item, key));
  return Object.entries(mapAt(data)).flatMap(([name, value]) => [
    ...(name === key ? [value] : []),
    ...valuesUnder(value, key),
  ]);
}
