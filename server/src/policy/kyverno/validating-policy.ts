// ValidatingPolicy and its namespaced twin, of the group policies.kyverno.io.
import { compileCel } from '../../expressions/cel';
import { readsVariable } from '../../expressions/cel-syntax';
import type { AdmissionRequest } from '../../kubernetes/admission-request';
import type { Resource } from '../../kubernetes/resource';
import { ExpressionFailure, isUnknown } from '../../kubernetes/tristate';
import type { Value } from '../../yaml/value';
import { activationOf } from '../activation';
import { expressionsOf } from '../lint-cel';
import { outcomeOfError, type RuleOutcome } from '../pod-rule';
import type { AuditFields } from '../reader';
import type { CompiledPolicy, PolicySource } from '../source';
import { type CelChecks, checksOf, runValidations } from '../validations';
import { auditFieldsOf, isForKubernetes, ruleOf } from './cel-policy';
import { exceptionsTo, type MatchedException } from './exceptions';
import { forTemplate, toPodRule } from './matcher';

/** A template has no namespace, so Kyverno leaves the expressions that read that as they are. */
const TEMPLATE_READS = /\b(?:object|oldObject)\.(?=spec|metadata(?!\.namespace\b))/g;

export function compileValidatingPolicy(source: PolicySource): CompiledPolicy {
  const spec = source.resource.value.get('spec');
  if (!isForKubernetes(spec)) return {};
  const rule = toPodRule(ruleOf(source), 'validate', (template) => {
    const checks = checksOf(forTemplate(spec, template, TEMPLATE_READS));
    return (request) => validate(source, checks, request);
  });
  return { podRules: [rule] };
}

export function auditOfValidatingPolicy({ value }: Resource): AuditFields | undefined {
  const callsOut = ({ string = '' }: Value): boolean => {
    const compiled = compileCel(string);
    return !isUnknown(compiled) && ['http', 'resource'].some((library) => readsVariable(compiled.tree, library));
  };
  const fields = auditFieldsOf(value.get('spec'));
  return fields && expressionsOf(value.get('spec')).some(callsOut) ? fields : undefined;
}

function validate(source: PolicySource, checks: CelChecks, request: AdmissionRequest): RuleOutcome {
  const activation = activationOf(request, source.project);
  const matched = exceptionsTo(source, activation);
  // An exception that lists images or values excuses nothing by itself. The expressions read those lists.
  const listed = (key: string): string[] => matched.flatMap((exception) => exception.spec.get(key).strings);
  const isWhole = (exception: MatchedException): boolean =>
    ['images', 'allowedValues'].every((key) => exception.spec.get(key).items.length === 0);
  if (matched.some((exception) => exception.applies === true && isWhole(exception))) return {};
  const unknown = matched.map(({ applies }) => applies).find(isUnknown);
  if (unknown instanceof ExpressionFailure) return outcomeOfError(unknown, checks.failsClosed);

  const exceptions = { allowedImages: listed('images'), allowedValues: listed('allowedValues') };
  const outcome = runValidations(checks, activation, { exceptions });
  if (unknown && (outcome.violations?.length || !matched.every(isWhole))) throw unknown;
  return outcome;
}
