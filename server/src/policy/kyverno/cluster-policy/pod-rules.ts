// The rules of a ClusterPolicy or Policy that validate or mutate.
import { isDeepStrictEqual } from 'node:util';
import { type AdmissionRequest, podRequestAfter, requestWith } from '../../../kubernetes/admission-request';
import {
  all,
  any,
  ExpressionFailure,
  isUnknown,
  not,
  orUnknown,
  Unknown,
  unknownIn,
} from '../../../kubernetes/tristate';
import { getOrCompute } from '../../../util/collections';
import { mapAt } from '../../../yaml/data';
import type { DataMap } from '../../../yaml/node';
import type { Path, Value } from '../../../yaml/value';
import { activationOf, conditionsHold } from '../../activation';
import { runWithParams } from '../../params';
import { outcomeOfError, type PodRule, type RuleMatch, type RuleOutcome, textOf } from '../../pod-rule';
import { labelOf, lineOf, type PolicySource } from '../../source';
import { exceptionsToRule, type MatchedException } from '../exceptions';
import { reaches } from '../policy';
import { forTemplate } from '../rewrite';
import { generatedName } from './autogen';
import { ruleMatches } from './match';
import { mutatedBy } from './mutate';
import { demandOf } from './pod-security';
import { admissionRules, compileMode, failsClosed } from './rules';
import { scopeOf } from './scope';
import { faultsOf, settledConditions } from './validate';

const JMESPATH_READS = /\brequest\.(?:object|oldObject)\.(?=spec|metadata)/g;
const CEL_READS = /\b(?:object|oldObject)\.(?=spec|metadata)/g;

/** A rule as it stands for one request: itself, or its copy for controllers. */
interface RuleCopy {
  readonly source: PolicySource;
  readonly rule: Value;
  readonly name: string;
  /** Where its patterns and patches start. */
  readonly path: Path;
}

export function compilePodRules(source: PolicySource): PodRule[] {
  const { resource } = source;
  const rules = admissionRules(resource).map((rule) => compileRule(source, rule));
  return resource.value.get('spec', 'applyRules').string === 'One'
    ? rules.map((rule) => unlessPreceded(rule, rules))
    : rules;
}

function compileRule(source: PolicySource, rule: Value): PodRule {
  const { resource } = source;
  const spec = resource.value.get('spec');
  const name = rule.get('name').string ?? '';
  const label = `${labelOf(resource)}, rule "${name}"`;
  const stage = rule.get('validate').isSet ? 'validate' : 'mutate';
  const admits = spec.get('admission').boolean !== false;
  const modeFor = compileMode(spec, rule);
  const copies = new Map<string, RuleCopy>();

  const copyFor = ({ kind, template = [] }: AdmissionRequest): RuleCopy =>
    getOrCompute(copies, `${kind} ${template.join()}`, () => {
      const generated = template.length > 0 && generatedName(resource, rule, kind);
      if (!generated) return { source, rule, name, path: [] };
      const reads = rule.get('validate', 'cel').isSet ? CEL_READS : JMESPATH_READS;
      return { source, rule: forTemplate(rule, template, reads), name: generated, path: template };
    });

  const match = (request: AdmissionRequest): RuleMatch | undefined => {
    const copy = copyFor(request);
    const matched = ruleMatches(rule, copy.path.length > 0 ? podRequestAfter(request) : request);
    const applies = matched && (admits || stage === 'validate') && all([matched, reaches(source, request)]);
    if (!applies) return undefined;
    const mode = stage === 'mutate' ? 'enforce' : admits ? modeFor(request) : 'audit';
    return { unknown: unknownIn(applies), mode, run: () => run(copy, request) };
  };
  return {
    id: { kind: resource.kind, name: resource.name, rule: name },
    stage,
    label,
    source: lineOf(source, rule.get('name'), label),
    text: textOf(rule.get(stage), rule.get('preconditions'), rule.get('celPreconditions'), rule.get('context')),
    match,
  };
}

/** With `applyRules: One`, Kyverno stops after the first rule that it applied, which a match alone does not show. */
function unlessPreceded(rule: PodRule, all: readonly PodRule[]): PodRule {
  const earlier = all.slice(0, all.indexOf(rule)).filter(({ stage }) => stage === rule.stage);
  const unknown = new Unknown('applyRules is One, and an earlier rule may apply in its place');
  return {
    ...rule,
    match(request): RuleMatch | undefined {
      const matched = rule.match(request);
      return matched && earlier.some((other) => other.match(request)) ? { ...matched, unknown } : matched;
    },
  };
}

function run(copy: RuleCopy, request: AdmissionRequest): RuleOutcome {
  const spec = copy.source.resource.value.get('spec');
  const outcome = orUnknown(() => runIfApplicable(copy, request));
  if (outcome instanceof ExpressionFailure) return outcomeOfError(outcome, failsClosed(spec));
  if (isUnknown(outcome)) throw outcome;
  return outcome;
}

/** A condition that is unknown matters only if the rule would do something. */
function runIfApplicable(copy: RuleCopy, request: AdmissionRequest): RuleOutcome {
  const { source, rule, name } = copy;
  const webhookConditions = source.resource.value.get('spec', 'webhookConfiguration', 'matchConditions');
  const isSent = webhookConditions.isUnset || conditionsHold(webhookConditions, activationOf(request, source.project));
  if (isSent instanceof ExpressionFailure) throw isSent;
  if (!isSent) return {};

  // Unquoted, a name such as `n` or `on` is a boolean, and the cluster does not take the policy.
  if (rule.get('context').items.some((entry) => entry.get('name').string === undefined)) {
    throw new Unknown('a name in its context is not a string');
  }
  const scope = scopeOf(source, rule, request);
  const exceptions = exceptionsToRule(source, name, request, () => scope);
  const isInPart = ({ spec, applies }: MatchedException): boolean =>
    applies === true && rule.get('validate', 'podSecurity').isSet && spec.get('podSecurity').items.length > 0;
  const isExcepted = any(exceptions.filter((exception) => !isInPart(exception)).map(({ applies }) => applies));
  const applies = all([isSent, settledConditions(rule.get('preconditions'), scope).truth, not(isExcepted)]);
  if (!applies) return {};

  const exclusions = exceptions.filter(isInPart).flatMap(({ spec }) => spec.get('podSecurity').items);
  const outcome = outcomeOf(copy, request, scope, exclusions);
  const changes = outcome.mutated && !isDeepStrictEqual(outcome.mutated, request.object());
  if (isUnknown(applies) && (outcome.faults?.length || changes || outcome.podSecurity)) throw new Unknown(applies.why);
  return outcome;
}

function outcomeOf(
  copy: RuleCopy,
  request: AdmissionRequest,
  scope: DataMap,
  exclusions: readonly Value[],
): RuleOutcome {
  const { source, rule, path } = copy;
  const object = request.object();
  const validate = rule.get('validate');
  const message = validate.get('message').string ?? '';
  if (validate.isUnset) {
    const scopeFor = (current: DataMap): DataMap =>
      current === object ? scope : scopeOf(source, rule, requestWith(request, current));
    return { mutated: mutatedBy(rule.get('mutate'), object, { source, scopeFor, path, depth: 0 }) };
  }

  const cel = validate.get('cel');
  if (cel.isSet) {
    // Here an error is a failure, whatever the failure policy.
    const lists = { conditions: rule.get('celPreconditions'), validations: cel.get('expressions') };
    return runWithParams(
      { spec: cel, ...lists, failsClosed: true, message },
      cel.get('paramRef'),
      request,
      source.project,
    );
  }
  const podSecurity = validate.get('podSecurity');
  if (podSecurity.isSet)
    return { podSecurity: demandOf(podSecurity, [...podSecurity.get('exclude').items, ...exclusions]) };

  const unevaluated = unevaluatedCheck(validate);
  if (unevaluated) throw unevaluated;
  return { faults: faultsOf(validate, { source, scope, message, root: mapAt(object, ...path), path, depth: 0 }) };
}

/** Why a rule's `validate` is of a sort that Podmit does not evaluate, if that is so. */
export function unevaluatedCheck(validate: Value): Unknown | undefined {
  const key = ['manifests', 'assert'].find((name) => validate.get(name).keys.length > 0);
  return key ? new Unknown(`Podmit does not evaluate validate.${key}`, validate.get(key)) : undefined;
}
