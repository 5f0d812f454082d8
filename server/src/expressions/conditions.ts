// Kyverno's `any` and `all` lists of conditions.
import {
  all,
  any,
  ExpressionFailure,
  isUnknown,
  orUnknown,
  type Tristate,
  Unknown,
  withField,
} from '../kubernetes/tristate';
import type { Data } from '../yaml/node';
import type { Path, Value } from '../yaml/value';
import { bounded } from './bounded';
import { substitute } from './jmespath';
import { asText, operatorNamed } from './operators';
import { takeLastRead } from './reads';

export interface Evaluation {
  readonly truth: Tristate;
  /** The conditions that decide it, each with the value found. */
  readonly account: string;
  /** Why Kyverno could not evaluate one of the conditions either. An image rule replaces all its variables first. */
  readonly failure?: string;
  /** The same, for a rule that stops at the first condition which settles a list. */
  readonly reachedFailure?: string;
  /** The messages of the conditions that decide it, with their variables still in them. */
  readonly messages: readonly string[];
  /** The field of the request's object that those read last. */
  readonly read?: Path;
}

const MAX_SHOWN = 200;

/** Takes one block of `any` and `all`, one condition, or a list of either, all of which must hold. */
export function evaluateConditions(conditions: Value, scope: Data): Evaluation {
  if (conditions.isUnset) return { truth: true, account: '', messages: [] };
  const each = (list: Value): Evaluation[] => list.items.map((item) => evaluateConditions(item, scope));
  if (conditions.kind === 'list') return combine(all, each(conditions));
  if (conditions.kind === 'unknown' || conditions.get('operator').isSet) return evaluateCondition(conditions, scope);
  const alternatives = conditions.get('any').isSet ? [combine(any, each(conditions.get('any')))] : [];
  return combine(all, [...alternatives, ...each(conditions.get('all'))]);
}

function combine(logic: (answers: Tristate[]) => Tristate, parts: readonly Evaluation[]): Evaluation {
  const truth = logic(parts.map((part) => part.truth));
  const deciding = parts.filter((part) => part.truth === truth && part.account);
  // Kyverno stops at the first condition that settles the list.
  const last = parts.findIndex((part) => part.truth === (logic === any));
  const reached = last < 0 ? parts : parts.slice(0, last + 1);
  const failed = reached.find((part) => part.reachedFailure);
  const decisive = reached.filter((part) => part.truth === truth);
  return {
    truth,
    account: deciding.map(({ account }) => account).join('; '),
    failure: parts.find((part) => part.failure)?.failure,
    reachedFailure: failed?.reachedFailure,
    messages: decisive.flatMap(({ messages }) => messages),
    read: (failed ?? decisive.findLast(({ read }) => read))?.read,
  };
}

function evaluateCondition(condition: Value, scope: Data): Evaluation {
  takeLastRead();
  const evaluation = orUnknown(() => bounded(() => compare(condition, scope)));
  if (!isUnknown(evaluation)) return evaluation;
  const failure = evaluation instanceof ExpressionFailure ? evaluation.why : undefined;
  const truth = withField<boolean>(evaluation, condition.get('key'));
  return { truth, account: '', failure, reachedFailure: failure, messages: [], read: takeLastRead() };
}

function compare(condition: Value, scope: Data): Evaluation {
  const name = condition.get('operator').string ?? '';
  const operator = operatorNamed(name);
  const writtenKey = operand(condition.get('key'));
  const writtenValue = operand(condition.get('value'));
  if (!operator) throw new Unknown(`there is no operator ${name}`, condition.get('operator'));
  const key = substitute(writtenKey, scope);
  const value = substitute(writtenValue, scope);
  const read = takeLastRead();
  const message = condition.get('message').string;
  const keyText = asText(writtenKey);
  const valueText = asText(writtenValue);
  const found = [
    ...(keyText.includes('{{') ? [`found ${shown(key)}`] : []),
    ...(valueText.includes('{{') ? [`compared with ${shown(value)}`] : []),
    ...(message ? [message] : []),
  ];
  const account = `${keyText} ${name} ${valueText}${found.length > 0 ? ` (${found.join(', ')})` : ''}`;
  return { truth: operator(key, value), account, messages: message ? [message] : [], read };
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
