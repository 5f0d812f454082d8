// What there is to tell the author of a ClusterPolicy or Policy.
import { fieldsNamed, JmespathSyntaxError } from '../../../expressions/jmespath';
import { variablesIn } from '../../../expressions/variables';
import { SENDER } from '../../../kubernetes/admission-request';
import type { Resource } from '../../../kubernetes/resource';
import { isUnknown, orUnknown, Unknown } from '../../../kubernetes/tristate';
import { decision, set } from '../../../rules/proposals';
import type { Value } from '../../../yaml/value';
import { fieldsOf } from '../../fields';
import { celFields, checkExpression, readerFor } from '../../lint-cel';
import { type AuditFields, InvalidPolicy, type LintResult, type PolicyReader, Templated } from '../../reader';
import { patternsOf, requirementOf, switchOf } from './entry';
import { allFiltersOf, isForPods, senderFields } from './match';
import { isCompletedLater } from './refusals';
import { unevaluatedCheck } from './run-rule';
import { admissionRules, enforces, entriesOf, imageRules, ownActions } from './rules';
import { configMapOf, remoteSource } from './scope';

const ACTIONS = ['Audit', 'Enforce', 'audit', 'enforce'];
const HAS_VARIABLE = /(?<!\\)\{\{[^{}]*\}\}/;

export function lintClusterPolicy(resource: Resource, reader: PolicyReader): LintResult {
  const spec = resource.value.get('spec');
  const rules = imageRules(resource);
  const others = admissionRules(resource);
  if (rules.length + others.length === 0) return { fragment: true };
  const overrides = spec.get('validationFailureActionOverrides');
  checkSpellings(failurePolicies(spec), reader);
  checkSpellings([spec.get('webhookConfiguration', 'timeoutSeconds'), spec.get('webhookTimeoutSeconds')], reader);
  if (resource.kind === 'Policy' && overrides.items.length > 0) {
    reader.report(new InvalidPolicy('only a ClusterPolicy may have validationFailureActionOverrides', overrides));
  }
  if (rules.length > 0 && spec.get('admission').boolean === false) {
    reader.report(new InvalidPolicy('a policy that verifies images cannot turn admission off', spec.get('admission')));
  }
  for (const condition of spec.get('webhookConfiguration', 'matchConditions').items) {
    reader.attempt(() => checkExpression(condition.get('expression'), spec, reader));
  }
  for (const rule of rules) reviewRule(resource, rule, reader);
  for (const rule of others) reviewAdmissionRule(resource, rule, readerFor(reader, isForPods(rule)));
  return { fragment: [...rules, ...others].some((rule) => rule.get('match').isUnset) };
}

export function auditOfClusterPolicy(resource: Resource, reader: PolicyReader): AuditFields | undefined {
  const spec = resource.value.get('spec');
  const actions = actionsOf(spec);
  if (actions.some((action) => enforces(action) || isUnknown(orUnknown(() => reader.choice(action, ACTIONS)))))
    return undefined;
  const looksUp = imageRules(resource)
    .flatMap(entriesOf)
    .some((entry) => requirementOf(entry, reader));
  if (!looksUp && !admissionRules(resource).some(callsOut)) return undefined;
  const [current, old] = failurePolicies(spec);
  const action = actions.find(({ isSet }) => isSet) ?? spec.get('validationFailureAction');
  return { action, failurePolicy: current.isUnset && !old.isUnset ? old : current };
}

export function lintException({ value }: Resource, reader: PolicyReader): LintResult {
  checkSenders(value.get('spec'), reader);
  return { fragment: true };
}

function failurePolicies(spec: Value): [current: Value, deprecated: Value] {
  return [spec.get('webhookConfiguration', 'failurePolicy'), spec.get('failurePolicy')];
}

function checkSpellings([current, old]: readonly [current: Value, deprecated: Value], reader: PolicyReader): void {
  const why = `${old.step} is deprecated, and may not be set beside webhookConfiguration.${current.step}`;
  if (current.isSet && old.isSet) reader.report(new InvalidPolicy(why, old));
}

function actionsOf(spec: Value): Value[] {
  return spec.get('rules').items.flatMap((rule) => actionsOfRule(spec, rule));
}

/** Every field that may decide what a failure of the rule does. */
function actionsOfRule(spec: Value, rule: Value): Value[] {
  const validate = rule.get('validate');
  if (validate.isUnset && entriesOf(rule).length === 0) return [];
  const own = [...ownActions(rule), validate.get('failureAction')].filter(({ isUnset }) => !isUnset);
  const lists = [
    validate.get('failureActionOverrides'),
    ...(own.length > 0 ? [] : [spec.get('validationFailureActionOverrides')]),
  ];
  const overrides = lists.flatMap(({ items }) => items.map((override) => override.get('action')));
  return [...(own.length > 0 ? own : [spec.get('validationFailureAction')]), ...overrides];
}

function reviewRule(resource: Resource, rule: Value, reader: PolicyReader): void {
  // As Kyverno checks it, an entry with no action of its own has that of the entry before.
  let action = resource.value.get('spec', 'validationFailureAction');
  for (const entry of entriesOf(rule)) {
    if (!entry.get('failureAction').isUnset) action = entry.get('failureAction');
    reader.attempt(() => patternsOf(entry, reader));
    checkAuditMutation(entry.get('mutateDigest'), action, reader);
    requirementOf(entry, reader);
  }
  checkSelection(rule, reader);
  checkExtractors(rule, reader);
  checkExpressions(resource, rule, reader);
}

function reviewAdmissionRule(resource: Resource, rule: Value, reader: PolicyReader): void {
  const cel = rule.get('validate', 'cel');
  for (const field of celFields(rule.get('celPreconditions'), cel.get('variables'), cel.get('expressions'))) {
    reader.attempt(() => checkExpression(field, cel, reader));
  }
  const unevaluated = unevaluatedCheck(rule.get('validate'));
  if (unevaluated) reader.report(unevaluated);
  checkSenders(rule, reader);
  if (cel.isUnset) checkExpressions(resource, rule, reader);
}

function contextsOf(rule: Value): Value[] {
  return (fieldsOf(rule) ?? []).filter(({ step }) => step === 'context').flatMap(({ items }) => items);
}

function callsOut(rule: Value): boolean {
  const isCall = (entry: Value): boolean => entry.get('apiCall').isSet || entry.get('imageRegistry').isSet;
  return rule.get('validate').isSet && contextsOf(rule).some(isCall);
}

function checkSenders(rule: Value, reader: PolicyReader): void {
  for (const field of allFiltersOf(rule).flatMap(senderFields)) reader.report(new Unknown(SENDER, field));
}

function checkSelection(rule: Value, reader: PolicyReader): void {
  checkSenders(rule, reader);
  for (const kind of allFiltersOf(rule).flatMap((filter) => filter.get('resources', 'kinds').items)) {
    if (kind.string === '*') reader.report(new InvalidPolicy('a rule that verifies images must name its kinds', kind));
  }
  const patterns = entriesOf(rule).flatMap((entry) => [...entry.get('imageReferences').items, entry.get('image')]);
  for (const pattern of patterns.filter(({ string = '' }) => HAS_VARIABLE.test(string))) {
    // In a chart, the braces are Helm's and are gone before Kyverno sees them.
    reader.report(new InvalidPolicy('an image pattern may not have variables', pattern, { missing: true }));
  }
}

function checkExtractors(rule: Value, reader: PolicyReader): void {
  if (!entriesOf(rule).some((entry) => switchOf(entry, 'mutateDigest', reader))) return;
  for (const extractor of rule.get('imageExtractors').entries.flatMap(([, { items }]) => items)) {
    const field = extractor.get('jmesPath');
    const why = 'an extractor with jmesPath needs mutateDigest: false';
    if (field.string) reader.report(new InvalidPolicy(why, field, { missing: true }));
  }
}

function checkExpressions(resource: Resource, rule: Value, reader: PolicyReader): void {
  const fields = (fieldsOf(rule) ?? []).filter(({ kind }) => kind === 'scalar');
  const expressions = fields.filter(({ string, step }) => string?.includes('{{') || isBareExpression(step));
  for (const field of expressions.filter(({ step }) => step !== 'message')) reader.attempt(() => checkVariables(field));
  // Kyverno loads an entry of the context only when a variable needs it.
  const variables = expressions.flatMap(({ string = '', step }) =>
    isBareExpression(step) ? [string] : variablesIn(string),
  );
  const words = new Set(variables.flatMap((variable) => variable.match(/[\w-]+/g) ?? []));
  for (const entry of contextsOf(rule)) {
    if (words.has(entry.get('name').string ?? '')) reader.attempt(() => checkContext(entry, resource, reader));
  }
}

function checkAuditMutation(mutateDigest: Value, action: Value, reader: PolicyReader): void {
  const audits = action.isUnset || action.string?.toLowerCase() === 'audit';
  if (!audits || !(mutateDigest.isUnset || mutateDigest.boolean)) return;
  const defaults = [
    ...(action.isUnset ? ['the action is Audit'] : []),
    ...(mutateDigest.isUnset ? ['mutateDigest is true'] : []),
  ];
  const why = `mutateDigest must be false when the failure action is Audit${defaults.length > 0 ? `. By default, ${defaults.join(' and ')}` : ''}`;
  const fix = decision('Set mutateDigest: false (Kyverno stops adding digests)', set(mutateDigest, false));
  reader.report(new InvalidPolicy(why, mutateDigest, { missing: defaults.length > 0, proposals: [fix] }));
}

/** These fields hold JMESPath without braces. */
function isBareExpression(step: Value['step']): boolean {
  return step === 'jmesPath' || step === 'list';
}

function checkVariables(field: Value): void {
  const text = field.string ?? '';
  const isWhole = isBareExpression(field.step) && !text.includes('{{');
  const expressions = isWhole ? [text] : variablesIn(text);
  for (const expression of expressions) {
    const names = orUnknown(() => fieldsNamed(expression));
    if (names instanceof JmespathSyntaxError && isCompletedLater(text)) continue;
    // In a chart the braces may be Helm's.
    if (names instanceof JmespathSyntaxError) throw new InvalidPolicy(names.why, field, { missing: true });
    if (isUnknown(names)) throw new Unknown(names.why, field);
    if (namesSender(names)) throw new Unknown(SENDER, field);
  }
}

function namesSender(names: readonly string[]): boolean {
  const followsRequest = (index: number): boolean => names[index - 1] === 'request';
  return (
    names[0]?.startsWith('serviceAccountName') === true ||
    names.some((name, index) => followsRequest(index) && ['userInfo', 'roles', 'clusterRoles'].includes(name))
  );
}

function checkContext(entry: Value, policy: Resource, reader: PolicyReader): void {
  const remote = remoteSource(entry);
  if (remote) throw remote;
  const data = entry.get('configMap').isSet && orUnknown(() => configMapOf(entry, policy, reader));
  if (isUnknown(data) && !(data instanceof Templated)) throw new Unknown(data.why, entry.get('configMap'));
}
