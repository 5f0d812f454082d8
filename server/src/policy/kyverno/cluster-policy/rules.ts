// The rules of a ClusterPolicy or Policy, and what a failure of one does.
import type { Mode } from '../../../findings/finding';
import { inNamespace, type AdmissionRequest } from '../../../kubernetes/admission-request';
import type { ImageUse } from '../../../kubernetes/image-use';
import { isPlaceholder, type Resource } from '../../../kubernetes/resource';
import { selectsNamespace } from '../../../kubernetes/selector';
import { all, type Tristate } from '../../../kubernetes/tristate';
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

export function stringsIn(list: Value): string[] {
  return list.items.flatMap(({ string }) => string ?? []);
}

/** The actions that a rule's entries set. They decide for the whole rule, and Enforce wins. */
export function ownActions(rule: Value): Value[] {
  return entriesOf(rule)
    .map((entry) => entry.get('failureAction'))
    .filter(({ isUnset }) => !isUnset);
}

export function modeOf(spec: Value, rule: Value, request: AdmissionRequest): Mode {
  const own = ownActions(rule);
  if (own.length > 0) return own.some(enforces) ? 'enforce' : 'audit';

  // The first of these that applies decides.
  const validate = rule.get('validate');
  const overridesIn = (list: Value): (readonly [Tristate, Value])[] =>
    list.items.map((override) => [overrides(override, request), override.get('action')]);
  const candidates = [
    ...overridesIn(validate.get('failureActionOverrides')),
    [validate.get('failureAction').isSet, validate.get('failureAction')] as const,
    ...overridesIn(spec.get('validationFailureActionOverrides')),
    [true, spec.get('validationFailureAction')] as const,
  ];
  const reached = candidates.slice(0, candidates.findIndex(([applies]) => applies === true) + 1);
  const possible = reached.filter(([applies]) => applies).map(([, action]) => action);
  if (possible.some(isPlaceholder)) return 'assumed';
  return possible.every(enforces) ? 'enforce' : possible.some(enforces) ? 'assumed' : 'audit';
}

/** Whether an error in a rule refuses the request. */
export function failsClosed(spec: Value): boolean {
  return (spec.get('webhookConfiguration', 'failurePolicy').string ?? spec.get('failurePolicy').string) !== 'Ignore';
}

function overrides(override: Value, request: AdmissionRequest): Tristate {
  const namespaces = override.get('namespaces');
  return all([
    override.get('action').isSet,
    namespaces.isUnset || inNamespace(request, stringsIn(namespaces), namespaces),
    selectsNamespace(override.get('namespaceSelector'), request.namespaceLabels),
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
