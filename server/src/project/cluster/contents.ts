// Which of a cluster's objects belong in a snapshot.
import { KINDS, pluralOf } from '../../kubernetes/kinds';
import type { ObjectQuery } from '../../kubernetes/recorded';
import { groupOf } from '../../kubernetes/resource';
import { CEL_CONFIG_MAP, celIn } from '../../policy/config-map-keys';
import { listAt, mapAt, stringAt, valuesUnder } from '../../yaml/data';
import { type Data, type DataMap, isDataList } from '../../yaml/node';

const OBJECT_NAME = /^[a-z\d][a-z\d.-]*$/;

/**
 * Those that may concern pods, and the bindings of those. What an engine has generated from one of them, or from one of
 * the `templates`, is left out.
 */
export function policiesForPods(all: readonly DataMap[], templates: readonly DataMap[]): DataMap[] {
  const uids = new Set([...all, ...templates].map((policy) => stringAt(policy, 'metadata', 'uid')));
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

/** Objects that a policy names. Without a namespace, it reads the one in the namespace of the pod. */
export interface NamedObjects extends ObjectQuery {
  readonly group: string;
  readonly selector?: DataMap;
}

/** Its parameters and ConfigMaps. `policies` are searched for the bindings that give this one its parameters. */
export function objectsNamedBy(policy: DataMap, policies: readonly DataMap[]): NamedObjects[] {
  const { spec = {} } = policy;
  const isBinding = (other: DataMap): boolean =>
    other.kind === `${stringAt(policy, 'kind')}Binding` &&
    stringAt(other, 'spec', 'policyName') === stringAt(policy, 'metadata', 'name');
  const holders = [
    ...policies.filter(isBinding).map((binding) => ({ ...mapAt(spec), ...mapAt(binding.spec) })),
    ...valuesUnder(spec, 'cel'),
  ];
  const inContexts = valuesUnder(spec, 'context').flatMap((context) => listAt(context));
  const inExpressions = celIn(spec).flatMap((expression) => [...expression.matchAll(CEL_CONFIG_MAP)]);
  const references: DataMap[] = [
    ...holders.map((holder) => ({ ...mapAt(holder, 'paramRef'), ...mapAt(holder, 'paramKind') })),
    ...inContexts.map((entry) => ({ namespace: 'default', ...mapAt(entry, 'configMap'), kind: 'ConfigMap' })),
    ...inExpressions.map(([, namespace = '', name = '']) => ({ namespace, name, kind: 'ConfigMap' })),
  ];
  return references.flatMap((reference) => {
    const literal = (key: string): string | undefined => stringAt(reference, key)?.match(OBJECT_NAME)?.[0];
    const [kind, namespace, name] = [stringAt(reference, 'kind'), literal('namespace'), literal('name')];
    const selector = Object.keys(mapAt(reference.selector)).length > 0 ? mapAt(reference.selector) : undefined;
    const group = groupOf(reference);
    // A name that a variable gives, or an empty selector, would bring in every object of the kind.
    return kind && (name ?? selector) ? { group, kind, namespace, name, selector } : [];
  });
}

/** `annotations.key`, `['key']` or `'key' in`, perhaps with the `?` of an optional. The map may be in a variable. */
const KEY_IN_CEL = /\bannotations\.\??(\w+)\b(?!\s*\()|\[\s*\??\s*["']([\w./-]+)["']\s*\]|["']([\w./-]+)["']\s+in\b/g;
/** It holds a copy of the whole object. */
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** The keys that policies may read among a Namespace's annotations, sorted. One that is missed here is unknown later. */
export function annotationsNamedBy(policies: readonly DataMap[]): string[] {
  const keys = policies
    .map(({ spec = null }) => celIn(spec).join('\n'))
    .filter((cel) => cel.includes('namespaceObject') && cel.includes('annotations'))
    .flatMap((cel) => Array.from(cel.matchAll(KEY_IN_CEL), ([, ...forms]) => forms.join('')));
  return [...new Set(keys)].filter((key) => key !== LAST_APPLIED).sort();
}
