// The `mutations` in CEL that a MutatingAdmissionPolicy and a MutatingPolicy share.
import { examine } from '../expressions/bounded';
import { type Activation, evaluate } from '../expressions/cel';
import { fromCel, typeOfLiteral } from '../expressions/cel-literals';
import { takeLastRead } from '../expressions/reads';
import { namesWorkloads } from '../kubernetes/match-constraints';
import type { Resource } from '../kubernetes/resource';
import { ExpressionFailure, isUnknown, orUnknown, Unknown } from '../kubernetes/tristate';
import { listAt, mapAt } from '../yaml/data';
import { type DataMap, isDataMap } from '../yaml/node';
import type { Value } from '../yaml/value';
import { conditionsHold } from './activation';
import { applyConfiguration } from './apply-configuration';
import { strictJsonPatch } from './kyverno/cluster-policy/json-patch';
import { celFields, checkExpression, readerFor } from './lint-cel';
import { outcomeOfError, type RuleOutcome } from './pod-rule';
import type { LintResult, PolicyReader } from './reader';
import { failsClosed } from './validations';

/** The field of one item of `mutations` that its `patchType` names. */
export function patchOf(mutation: Value): Value {
  return mutation.get(mutation.get('patchType').string === 'JSONPatch' ? 'jsonPatch' : 'applyConfiguration');
}

/** The object after one item of `mutations`. Throws an `ExpressionFailure` where the cluster would fail. */
export function mutatedBy(mutation: Value, object: DataMap, activation: Activation, replacesAtomic: boolean): DataMap {
  const patch = patchOf(mutation);
  const result = evaluate(patch.get('expression'), activation);
  examine(result);
  // What the expression read has no part in a patch that does not fit.
  takeLastRead();
  if (patch.step === 'jsonPatch') {
    if (!Array.isArray(result) || result.some((item) => typeOfLiteral(item) !== 'JSONPatch')) {
      throw new Unknown('an expression gives no list of JSONPatch');
    }
    for (const item of result as Map<string, unknown>[]) {
      checkTypeNames(item.get('value'), typeOfLiteral(item.get('value')));
    }
    return strictJsonPatch(object, listAt(fromCel(result)).filter(isDataMap));
  }
  if (typeOfLiteral(result) !== 'Object') throw new Unknown('an expression gives no Object');
  checkTypeNames(result, 'Object');
  return applyConfiguration(object, mapAt(fromCel(result)), replacesAtomic);
}

/** A literal must be named for the field that it is in. */
function checkTypeNames(value: unknown, expected: string | undefined): void {
  if (expected === undefined) return;
  if (Array.isArray(value)) for (const item of value) checkTypeNames(item, expected);
  const type = typeOfLiteral(value);
  if (type === undefined) return;
  if (type !== expected) throw new ExpressionFailure(`an apply configuration has ${type} where ${expected} belongs`);
  for (const [key, child] of value as Map<string, unknown>) checkTypeNames(child, `${expected}.${key}`);
}

/** Runs `mutate` if the policy's `matchConditions` hold. An error refuses the request, unless the policy fails open. */
export function whenConditionsHold(spec: Value, activation: Activation, mutate: () => DataMap): RuleOutcome {
  const applies = conditionsHold(spec.get('matchConditions'), activation);
  if (!applies) return {};
  const result = applies === true ? orUnknown(mutate) : applies;
  if (result instanceof ExpressionFailure) return outcomeOfError(result, failsClosed(spec));
  if (isUnknown(result)) throw result;
  return { mutated: result };
}

export function lintMutations({ value }: Resource, reader: PolicyReader): LintResult {
  const spec = value.get('spec');
  const resourceRules = spec.get('matchConstraints', 'resourceRules');
  const patches = spec.get('mutations').items.map((mutation) => patchOf(mutation).get('expression'));
  for (const field of [...celFields(spec.get('matchConditions'), spec.get('variables')), ...patches]) {
    readerFor(reader, namesWorkloads(resourceRules) && changesRequest(spec)).attempt(() =>
      checkExpression(field, spec, reader),
    );
  }
  return { fragment: resourceRules.items.length === 0 };
}

/** A MutatingPolicy may change other objects instead, or only those that exist. */
export function changesRequest(spec: Value): boolean {
  return (
    spec.get('targetMatchConstraints').keys.length === 0 &&
    spec.get('evaluation', 'admission', 'enabled').boolean !== false
  );
}
