// ValidatingPolicy and its namespaced twin, of the group policies.kyverno.io.
import { compileCel } from '../../expressions/cel';
import { readsVariable } from '../../expressions/cel-syntax';
import type { AdmissionRequest } from '../../kubernetes/admission-request';
import type { Resource } from '../../kubernetes/resource';
import { ExpressionFailure, isUnknown } from '../../kubernetes/tristate';
import type { Value } from '../../yaml/value';
import { activationOf, conditionsHold } from '../activation';
import { expressionsOf } from '../lint-cel';
import { outcomeOfError, type PodRule, type RuleOutcome, type RuleRun } from '../pod-rule';
import type { AuditFields } from '../reader';
import type { CompiledPolicy, PolicySource } from '../source';
import { type CelChecks, checksOf, failsClosed, runValidations } from '../validations';
import { auditFieldsOf, isForKubernetes, ruleOf } from './cel-policy';
import { allowancesOf, exceptionsTo, excusesAmong, isWhole } from './exceptions';
import { forTemplate, type KyvernoRule, toPodRule } from './matcher';

/** A template has no namespace, so Kyverno leaves the expressions that read that as they are. */
const TEMPLATE_READS = /\b(?:object|oldObject)\.(?=spec|metadata(?!\.namespace\b))/g;

export function compileValidatingPolicy(source: PolicySource): CompiledPolicy {
  const spec = source.resource.value.get('spec');
  if (!isForKubernetes(spec)) return {};
  const rule = toPodRule(ruleOf(source), 'validate', (template) => {
    // The webhook refuses on an error in a validation, whatever the failure policy.
    const checks = { ...checksOf(forTemplate(spec, template, TEMPLATE_READS)), errorsRefuse: true };
    return (request) => validate(source, checks, request);
  });
  return { podRules: [rule, ...ruleOfApiServer(source)] };
}

/** What only Kyverno can evaluate. */
const OWN_VARIABLES = ['variables', 'namespaceObject', 'resource', 'http', 'globalContext', 'image', 'exceptions'];

/**
 * Kyverno puts the match conditions into its webhook configuration, for the API server to evaluate. That knows nothing of
 * actions, so an error there refuses the request even if the policy only audits.
 */
function ruleOfApiServer(source: PolicySource): PodRule[] {
  const spec = source.resource.value.get('spec');
  const conditions = spec.get('matchConditions');
  if (conditions.items.length === 0 || !auditFieldsOf(spec) || !failsClosed(spec)) return [];
  if (conditions.items.some((condition) => readsAny(condition.get('expression'), OWN_VARIABLES))) return [];
  const run: RuleRun = (request) => {
    const holds = conditionsHold(conditions, activationOf(request, source.project));
    return holds instanceof ExpressionFailure ? outcomeOfError(holds, true) : {};
  };
  const line = conditions.get(0, 'expression');
  const rule: KyvernoRule = { ...ruleOf(source), line, modeFor: () => 'enforce', copyFor: () => undefined };
  return [toPodRule(rule, 'validate', () => run)];
}

function readsAny({ string = '' }: Value, variables: readonly string[]): boolean {
  const compiled = compileCel(string);
  return !isUnknown(compiled) && variables.some((name) => readsVariable(compiled.tree, name));
}

export function auditOfValidatingPolicy({ value }: Resource): AuditFields | undefined {
  const callsOut = (expression: Value): boolean => readsAny(expression, ['http', 'resource']);
  const fields = auditFieldsOf(value.get('spec'));
  return fields && expressionsOf(value.get('spec')).some(callsOut) ? fields : undefined;
}

function validate(source: PolicySource, checks: CelChecks, request: AdmissionRequest): RuleOutcome {
  const activation = activationOf(request, source.project);
  const matched = exceptionsTo(source, activation);
  const excusedBy = excusesAmong(matched);
  if (matched.some((exception) => exception.applies === true && isWhole(exception))) return { excusedBy };
  const unknown = matched.map(({ applies }) => applies).find(isUnknown);
  if (unknown instanceof ExpressionFailure) return outcomeOfError(unknown, true);

  const exceptions = allowancesOf(matched);
  const outcome = runValidations(checks, activation, { exceptions });
  if (unknown && (outcome.violations?.length || !matched.every(isWhole))) throw unknown;
  return { ...outcome, excusedBy };
}
