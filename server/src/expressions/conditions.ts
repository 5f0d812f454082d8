// Kyverno's `any` and `all` lists of conditions.
import { all, any, isUnknown, orUnknown, Unknown, withField, type Tristate } from '../kubernetes/tristate';
import type { Data } from '../yaml/node';
import type { Value } from '../yaml/value';
import { bounded } from './bounded';
import { ExpressionFailure, substitute } from './jmespath';
import { asText, operatorNamed } from './operators';

export interface Evaluation {
  readonly truth: Tristate;
  /** The conditions that decide it, each with the value found. */
  readonly account: string;
  /** Why Kyverno could not evaluate one of the conditions either. */
  readonly failure?: string;
}

const MAX_SHOWN = 200;

/** Takes one block of `any` and `all`, one condition, or a list of either, all of which must hold. */
export function evaluateConditions(conditions: Value, scope: Data): Evaluation {
  const each = (list: Value): Evaluation[] => list.items.map((item) => evaluateConditions(item, scope));
  if (conditions.kind === 'list') return combine(all, each(conditions));
  if (conditions.kind === 'unknown' || conditions.get('operator').isSet) return evaluateCondition(conditions, scope);
  const alternatives = conditions.get('any').isSet ? [combine(any, each(conditions.get('any')))] : [];
  return combine(all, [...alternatives, ...each(conditions.get('all'))]);
}

function combine(logic: (answers: Tristate[]) => Tristate, parts: readonly Evaluation[]): Evaluation {
  const truth = logic(parts.map((part) => part.truth));
  const deciding = parts.filter((part) => part.truth === truth && part.account);
  const failure = parts.find((part) => part.failure)?.failure;
  return { truth, account: deciding.map(({ account }) => account).join('; '), failure };
}

function evaluateCondition(condition: Value, scope: Data): Evaluation {
  const evaluation = orUnknown(() => bounded(() => compare(condition, scope)));
  if (!isUnknown(evaluation)) return evaluation;
  const failure = evaluation instanceof ExpressionFailure ? evaluation.why : undefined;
  return { truth: withField<boolean>(evaluation, condition.get('key')), account: '', failure };
}

function compare(condition: Value, scope: Data): Evaluation {
  const name = condition.get('operator').string ?? '';
  const operator = operatorNamed(name);
  const writtenKey = operand(condition.get('key'));
  const writtenValue = operand(condition.get('value'));
  if (!operator) throw new Unknown(`there is no operator ${name}`, condition.get('operator'));
  const key = substitute(writtenKey, scope);
  const value = substitute(writtenValue, scope);
  const keyText = asText(writtenKey);
  const valueText = asText(writtenValue);
  const found = [
    ...(keyText.includes('{{') ? [`found ${shown(key)}`] : []),
    ...(valueText.includes('{{') ? [`compared with ${shown(value)}`] : []),
    ...(condition.get('message').string ? [condition.get('message').string] : []),
  ];
  const account = `${keyText} ${name} ${valueText}${found.length > 0 ? ` (${found.join(', ')})` : ''}`;
  return { truth: operator(key, value), account };
}

function operand(field: Value): Data {
  const data = field.isUnset ? null : field.toData();
  if (data === undefined) throw new Unknown('a template writes part of the policy', field);
  return data;
}

function shown(data: Data): string {
  const text = JSON.stringify(data);
  return text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}…` : text;
}
