// ValidatingPolicy and its namespaced twin, of the group policies.kyverno.io.
import { type AdmissionRequest, podRequestAfter } from '../../kubernetes/admission-request';
import { constraintsMatch } from '../../kubernetes/match-constraints';
import { all, ExpressionFailure, isUnknown, unknownIn } from '../../kubernetes/tristate';
import { getOrCompute } from '../../util/collections';
import type { Value } from '../../yaml/value';
import { activationOf } from '../activation';
import { outcomeOfError, type PodRule, type RuleMatch, type RuleOutcome } from '../pod-rule';
import { labelOf, lineOf, type PolicySource } from '../source';
import { modeOfActions, runValidations } from '../validations';
import { stringsIn } from './cluster-policy/rules';
import { exceptionsTo, type MatchedException } from './exceptions';
import { reaches } from './policy';
import { forTemplate } from './rewrite';
import { admits, isForKubernetes, isGeneratedFor } from './switches';

/** A template has no namespace, so Kyverno leaves the expressions that read that as they are. */
const TEMPLATE_READS = /\b(?:object|oldObject)\.(?=spec|metadata(?!\.namespace\b))/g;

export function compileValidatingPolicy(source: PolicySource): PodRule[] {
  const { resource } = source;
  const spec = resource.value.get('spec');
  if (!isForKubernetes(spec)) return [];
  const label = labelOf(resource);
  const copies = new Map<string, Value>();

  const match = (request: AdmissionRequest): RuleMatch | undefined => {
    const { kind, template } = request;
    const isCopy = template !== undefined && isGeneratedFor(spec, kind);
    const matched = constraintsMatch(spec.get('matchConstraints'), isCopy ? podRequestAfter(request) : request);
    const applies = matched && all([matched, reaches(source, request)]);
    if (!applies) return undefined;
    const own = isCopy
      ? getOrCompute(copies, template.join(), () => forTemplate(spec, template, TEMPLATE_READS))
      : spec;
    return {
      unknown: unknownIn(applies),
      mode: admits(spec) ? modeOfActions(spec.get('validationActions')) : 'audit',
      run: (given) => validate(source, own, given),
    };
  };
  return [
    {
      id: { kind: resource.kind, name: resource.name },
      stage: 'validate',
      label,
      source: lineOf(source, spec.get('validations', 0, 'expression'), label),
      match,
    },
  ];
}

function validate(source: PolicySource, spec: Value, request: AdmissionRequest): RuleOutcome {
  const activation = activationOf(request, source.project);
  const failsClosed = spec.get('failurePolicy').string !== 'Ignore';
  const matched = exceptionsTo(source, activation);
  // An exception that lists images or values excuses nothing by itself. The expressions read those lists.
  const listed = (key: string): string[] => matched.flatMap((exception) => stringsIn(exception.spec.get(key)));
  const isWhole = (exception: MatchedException): boolean =>
    ['images', 'allowedValues'].every((key) => exception.spec.get(key).items.length === 0);
  if (matched.some((exception) => exception.applies === true && isWhole(exception))) return {};
  const doubt = matched.map(({ applies }) => applies).find(isUnknown);
  if (doubt instanceof ExpressionFailure) return outcomeOfError(doubt, failsClosed);

  const exceptions = { allowedImages: listed('images'), allowedValues: listed('allowedValues') };
  const checks = { spec, conditions: spec.get('matchConditions'), validations: spec.get('validations'), failsClosed };
  const outcome = runValidations(checks, activation, { exceptions });
  if (doubt && (outcome.faults?.length || !matched.every(isWhole))) throw doubt;
  return outcome;
}
