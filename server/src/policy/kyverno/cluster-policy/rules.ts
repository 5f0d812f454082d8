// The rules of a ClusterPolicy or Policy, and what a failure of one does.
import { compareModes, type Mode } from '../../../findings/finding';
import { inNamespace, type AdmissionRequest } from '../../../kubernetes/admission-request';
import type { ImageUse } from '../../../kubernetes/image-use';
import { isPlaceholder, type Resource } from '../../../kubernetes/resource';
import { selectsNamespace } from '../../../kubernetes/selector';
import { all, any, type Tristate } from '../../../kubernetes/tristate';
import { startsWith, type Value } from '../../../yaml/value';

export function imageRules({ value }: Resource): Value[] {
  return value.get('spec', 'rules').items.filter((rule) => entriesOf(rule).length > 0);
}

/** Those that validate or mutate a request. A mutation with `targets` changes other objects, after admission. */
export function admissionRules({ value }: Resource): Value[] {
  const judges = (rule: Value): boolean =>
    rule.get('validate').isSet || (rule.get('mutate').isSet && rule.get('mutate', 'targets').isUnset);
  return value.get('spec', 'rules').items.filter((rule) => judges(rule) && entriesOf(rule).length === 0);
}

export function entriesOf(rule: Value): Value[] {
  return rule.get('verifyImages').items;
}

export function enforces(action: Value): boolean {
  return action.string === 'Enforce' || action.string === 'enforce';
}

/** The actions that a rule's entries set. They decide for the whole rule, and Enforce wins. */
export function ownActions(rule: Value): Value[] {
  return entriesOf(rule)
    .map((entry) => entry.get('failureAction'))
    .filter(({ isUnset }) => !isUnset);
}

/** Only overrides make the mode depend on the request. */
export function compileMode(spec: Value, rule: Value): (request: AdmissionRequest) => Mode {
  const own = ownActions(rule);
  if (own.length > 0) return () => (own.some(enforces) ? 'enforce' : 'audit');

  const ruleAction = rule.get('validate', 'failureAction');
  const ofRule = rule.get('validate', 'failureActionOverrides').items;
  const ofPolicy = spec.get('validationFailureActionOverrides').items;
  const fallback = ruleAction.isSet ? ruleAction : spec.get('validationFailureAction');
  // The first that applies decides: the rule's overrides, its action, the policy's overrides, and its action.
  const ofEngine = firstAction([...ofRule, ...(ruleAction.isSet ? [] : ofPolicy)], fallback, overrides);
  if (rule.get('validate').isUnset || ofRule.length + ofPolicy.length === 0) return ofEngine;

  // Before that, the webhook picks the rules that may refuse. There an override of the policy beats the rule's action.
  const ofWebhook = firstAction(ofRule.length > 0 ? ofRule : ofPolicy, fallback, overridesInWebhook);
  return (request) => {
    const [one, other] = [ofEngine(request), ofWebhook(request)];
    return compareModes(one, other) > 0 ? one : other;
  };
}

function firstAction(
  overridesInOrder: readonly Value[],
  fallback: Value,
  test: (override: Value, request: AdmissionRequest) => Tristate,
): (request: AdmissionRequest) => Mode {
  if (overridesInOrder.length === 0) {
    const mode = modeOfAny([fallback]);
    return () => mode;
  }
  return (request) => {
    const possible: Value[] = [];
    for (const override of overridesInOrder) {
      const applies = test(override, request);
      if (applies) possible.push(override.get('action'));
      if (applies === true) return modeOfAny(possible);
    }
    return modeOfAny([...possible, fallback]);
  };
}

/** The mode when any one of these actions may be the one in force. */
function modeOfAny(actions: readonly Value[]): Mode {
  if (actions.some(isPlaceholder)) return 'assumed';
  return actions.every(enforces) ? 'enforce' : actions.some(enforces) ? 'assumed' : 'audit';
}

function overrides(override: Value, request: AdmissionRequest): Tristate {
  const namespaces = override.get('namespaces');
  return all([
    override.get('action').isSet,
    namespaces.isUnset || inNamespace(request, namespaces.strings, namespaces),
    selectsNamespace(override.get('namespaceSelector'), request.namespaceLabels),
  ]);
}

/** Here the names and the selector are alternatives. */
function overridesInWebhook(override: Value, request: AdmissionRequest): Tristate {
  const [namespaces, selector] = [override.get('namespaces'), override.get('namespaceSelector')];
  if (namespaces.items.length === 0 || selector.isUnset) return overrides(override, request);
  return any([
    inNamespace(request, namespaces.strings, namespaces),
    selectsNamespace(selector, request.namespaceLabels),
  ]);
}

// `imageExtractors`: where a rule finds images in kinds that Kyverno does not know.

/** A rule's extractors for a kind replace Kyverno's own. */
export function extractorsOf(rule: Value, kind: string): Value[] {
  return rule.get('imageExtractors', kind).items;
}

export function extract(extractor: Value, { value: root }: Resource): Value[] {
  const steps = `${extractor.get('path').string ?? ''}/${extractor.get('value').string ?? ''}`.split('/');
  const descend = (values: Value[], step: string): Value[] =>
    values.flatMap((value) =>
      step === '*' ? [...value.items, ...value.entries.map(([, entry]) => entry)] : value.get(step),
    );
  return steps
    .map((step) => step.trim())
    .filter(Boolean)
    .reduce(descend, [root])
    .filter(({ string }) => string);
}

/** The extractor that finds this use. */
export function extractorFor(rule: Value, { resource, value }: ImageUse): Value | undefined {
  return extractorsOf(rule, resource.kind).find((extractor) =>
    extract(extractor, resource).some(({ path }) => startsWith(path, value.path)),
  );
}
