// Which of a cluster's objects belong in a snapshot.
import { KINDS, pluralOf } from '../../kubernetes/kinds';
import { CEL_CONFIG_MAP, celIn } from '../../policy/config-map-keys';
import { listAt, mapAt, stringAt, valuesUnder } from '../../yaml/data';
import { isDataList, type Data, type DataMap } from '../../yaml/node';

const OBJECT_NAME = /^[a-z\d][a-z\d.-]*$/;

/** Those that may concern pods, and the bindings of those. What an engine has generated from one of them is left out. */
export function policiesForPods(all: readonly DataMap[]): DataMap[] {
  const uids = new Set(all.map((policy) => stringAt(policy, 'metadata', 'uid')));
  const isGenerated = (policy: DataMap): boolean =>
    listAt(policy, 'metadata', 'ownerReferences').some((owner) => uids.has(stringAt(owner, 'uid')));
  const written = all.filter((policy) => !isGenerated(policy)).map(withoutRulesForOthers);
  const dropped = new Set(written.filter((policy) => !mayConcernPods(policy)));
  const keyOf = (kind: string | undefined, name: string | undefined): string => `${kind} ${name}`;
  const droppedKeys = new Set(
    Array.from(dropped, (policy) => keyOf(`${stringAt(policy, 'kind')}Binding`, stringAt(policy, 'metadata', 'name'))),
  );
  return written.filter(
    (one) => !dropped.has(one) && !droppedKeys.has(keyOf(stringAt(one, 'kind'), stringAt(one, 'spec', 'policyName'))),
  );
}

/** A rule that generates an object, or changes its `targets`, judges no pod and may spell out a Secret. */
function withoutRulesForOthers(policy: DataMap): DataMap {
  const rules = listAt(policy, 'spec', 'rules');
  const others = rules.filter(
    (rule) => Object.keys(mapAt(rule, 'generate')).length + listAt(rule, 'mutate', 'targets').length === 0,
  );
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

/** `policies` are searched for the bindings that give this one its parameters. */
export function configMapsNamedBy(policy: DataMap, policies: readonly DataMap[]): ConfigMapQuery[] {
  const { spec = {} } = policy;
  const takesConfigMap = (holder: Data | undefined): boolean => stringAt(holder, 'paramKind', 'kind') === 'ConfigMap';
  const isBinding = (other: DataMap): boolean =>
    other.kind === `${stringAt(policy, 'kind')}Binding` &&
    stringAt(other, 'spec', 'policyName') === stringAt(policy, 'metadata', 'name');
  const holders = [
    ...(takesConfigMap(spec) ? policies.filter(isBinding).map((binding) => binding.spec) : []),
    ...valuesUnder(spec, 'cel').filter(takesConfigMap),
  ];
  const inContexts = valuesUnder(spec, 'context').flatMap((context) => listAt(context));
  const inExpressions = celIn(spec).flatMap((expression) => [...expression.matchAll(CEL_CONFIG_MAP)]);
  const queries: DataMap[] = [
    ...holders.map((holder) => mapAt(holder, 'paramRef')),
    ...inContexts.map((entry) => ({ namespace: 'default', ...mapAt(entry, 'configMap') })),
    ...inExpressions.map(([, namespace = '', name = '']) => ({ namespace, name })),
  ];
  const literal = (query: DataMap, key: string): string | undefined => stringAt(query, key)?.match(OBJECT_NAME)?.[0];
  const literals = queries.map((query) => ({
    name: literal(query, 'name'),
    namespace: literal(query, 'namespace'),
    selector: mapAt(query.selector),
  }));
  // A name that a variable gives, or an empty selector, would bring in every ConfigMap.
  return literals.filter(({ name, selector }) => name !== undefined || Object.keys(selector).length > 0);
}
