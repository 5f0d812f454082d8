// MutatingPolicy and its namespaced twin, of the group policies.kyverno.io.
import { type Activation, toCel } from '../../expressions/cel';
import { extend } from '../../expressions/scope';
import type { AdmissionRequest } from '../../kubernetes/admission-request';
import { isUnknown } from '../../kubernetes/tristate';
import { weakMemo } from '../../util/memo';
import { asValue, mapAt } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';
import type { Path, Value } from '../../yaml/value';
import { activationOf, withVariables } from '../activation';
import { changesRequest, mutatedBy, patchOf, whenConditionsHold } from '../mutations';
import type { RuleOutcome } from '../pod-rule';
import type { CompiledPolicy, PolicySource } from '../source';
import { writesOfExpressions } from '../writes';
import { isForKubernetes, ruleOf } from './cel-policy';
import { allowancesOf, exceptionsTo, excusesAmong, isWhole } from './exceptions';
import { toPodRule } from './matcher';

const ABOUT_COPY = 'Kyverno runs a copy of it on controllers, unless autogen.podControllers.controllers is empty';

export function compileMutatingPolicy(source: PolicySource): CompiledPolicy {
  const spec = source.resource.value.get('spec');
  if (!isForKubernetes(spec) || !changesRequest(spec)) return {};
  const line = patchOf(spec.get('mutations', 0)).get('expression');
  const rule = toPodRule({ ...ruleOf(source), line }, 'mutate', (template) => {
    if (template.length === 0) return (request) => mutate(source, spec, request);
    const copy = copyFor(spec, template);
    return (request) => {
      const outcome = mutate(source, copy, request);
      const violations = outcome.violations?.map((one) => ({ ...one, message: `${one.message}. ${ABOUT_COPY}` }));
      return { ...outcome, violations };
    };
  });
  return { podRules: [{ ...rule, writes: writesOfExpressions(spec) }] };
}

function mutate(source: PolicySource, spec: Value, request: AdmissionRequest): RuleOutcome {
  const base = activationOf(request, source.project);
  const matched = exceptionsTo(source, base);
  const excusedBy = excusesAmong(matched);
  if (matched.some((exception) => exception.applies === true && isWhole(exception))) return { excusedBy };

  // Each mutation sees what the one before it left. A variable keeps the value that it had when it was first read.
  let changed: DataMap | undefined;
  const variables = extend(base.variables, [['object', () => (changed ? converted(changed) : base.variables.object)]]);
  const exceptions = allowancesOf(matched);
  const activation: Activation = withVariables(spec, { ...base, variables }, { exceptions });
  const replacesAtomic = spec.get('evaluation', 'useServerSideApply').boolean === true;
  return whenConditionsHold(spec, activation, () => {
    const unknown = matched.map(({ applies }) => applies).find(isUnknown);
    if (unknown) throw unknown;
    for (const mutation of spec.get('mutations').items) {
      changed = mutatedBy(mutation, changed ?? request.object(), activation, replacesAtomic);
    }
    return changed ?? request.object();
  });
}

const converted = weakMemo((object: DataMap) => toCel(object, []) as object);

const TEMPLATE_READS = /\b[oO]bject\.(?=spec\b|metadata\.(?:labels|annotations)\b)/g;
const WHOLE_OBJECT = /^\s*Object\s*\{([^]*)\}\s*$/;

/**
 * Kyverno's copy of the policy for a controller. It rewrites the text of conditions and apply configurations. Variables
 * and JSON patches stay as they are, and so meet the controller itself.
 */
function copyFor(spec: Value, template: Path): Value {
  const moved = ({ string = '' }: Value): string => string.replace(TEMPLATE_READS, `$&${template.join('.')}.`);
  const opening = template.map((step, index) => `${step}: Object.${template.slice(0, index + 1).join('.')}{`).join('');
  const wrapped = (expression: Value): string =>
    moved(expression).replace(WHOLE_OBJECT, `Object{${opening}$1${'}'.repeat(template.length)}}`);
  return asValue({
    ...mapAt(spec.toData()),
    matchConditions: spec.get('matchConditions').items.map((item) => ({ expression: moved(item.get('expression')) })),
    mutations: spec.get('mutations').items.map((item) => ({
      ...mapAt(item.toData()),
      applyConfiguration: { expression: wrapped(item.get('applyConfiguration', 'expression')) },
    })),
  }).remembering();
}
