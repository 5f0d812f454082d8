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
import { lazy, weakMemo } from '../util/memo';
import { mask } from '../util/mask';
import type { Data } from '../yaml/node';
import type { Path, Value } from '../yaml/value';
import { boundedExpression, examine, spend } from './bounded';
import { compileVariables, hasVariables } from './jmespath';
import { unmasked } from './masked';
import { asText, operatorNamed } from './operators';
import { takeLastRead } from './reads';

export interface Evaluation {
  readonly truth: Tristate;
  /** The conditions that decide it. */
  readonly deciding: readonly Comparison[];
  /** Why Kyverno could not evaluate one of the conditions either. An image rule replaces all its variables first. */
  readonly failure?: string;
  /** The same, for a rule that stops at the first condition which settles a list. */
  readonly reachedFailure?: string;
  /** The messages of the conditions that decide it, with their variables still in them. */
  readonly messages: readonly string[];
  /** The field of the request's object that those read last. */
  readonly read?: Path;
}

/** One condition, with its operands once their variables are replaced. */
interface Comparison {
  readonly condition: Condition;
  readonly key: Data;
  readonly value: Data;
}

/** One condition, as it is written. */
interface Condition {
  readonly key: Data;
  readonly name: string;
  readonly value: Data;
  readonly messages: readonly string[];
}

const MAX_SHOWN = 200;
const STEPS_PER_CONDITION = 20;

type Conditions = (scope: Data) => Evaluation;

const NO_CONDITIONS: Evaluation = { truth: true, deciding: [], messages: [] };

/** Takes one block of `any` and `all`, one condition, or a list of either, all of which must hold. */
export function evaluateConditions(conditions: Value, scope: Data): Evaluation {
  return conditions.isUnset ? NO_CONDITIONS : compileConditions(conditions)(scope);
}

const compileConditions = weakMemo((field: Value): Conditions => {
  const joined = (logic: typeof all, list: Value, more: Conditions[] = []): Conditions => {
    const parts = [...more, ...list.items.map(compileConditions)];
    return parts.length === 1 && parts[0]
      ? parts[0]
      : (scope) =>
          combine(
            logic,
            parts.map((part) => part(scope)),
          );
  };
  if (field.kind === 'list') return joined(all, field);
  if (field.kind === 'unknown' || field.get('operator').isSet) return compileCondition(field);
  return joined(all, field.get('all'), field.get('any').isSet ? [joined(any, field.get('any'))] : []);
});

function combine(logic: (answers: Tristate[]) => Tristate, parts: readonly Evaluation[]): Evaluation {
  const truth = logic(parts.map((part) => part.truth));
  // Kyverno stops at the first condition that settles the list.
  const last = parts.findIndex((part) => part.truth === (logic === any));
  const reached = last < 0 ? parts : parts.slice(0, last + 1);
  const failed = reached.find((part) => part.reachedFailure);
  const decisive = reached.filter((part) => part.truth === truth);
  return {
    truth,
    deciding: parts.flatMap((part) => (part.truth === truth ? part.deciding : [])),
    failure: parts.find((part) => part.failure)?.failure,
    reachedFailure: failed?.reachedFailure,
    messages: decisive.flatMap(({ messages }) => messages),
    read: (failed ?? decisive.findLast(({ read }) => read))?.read,
  };
}

function compileCondition(field: Value): Conditions {
  const compare = lazy(() => compileComparison(field));
  return (scope) => {
    takeLastRead();
    const evaluation = orUnknown(() => boundedExpression(() => compare()(scope)));
    if (!isUnknown(evaluation)) return evaluation;
    const failure = evaluation instanceof ExpressionFailure ? evaluation.why : undefined;
    const truth = withField<boolean>(evaluation, field.get('key'));
    return { truth, deciding: [], failure, reachedFailure: failure, messages: [], read: takeLastRead() };
  };
}

/** Both this and its result throw an `Unknown` when there is no answer. */
function compileComparison(field: Value): Conditions {
  const name = field.get('operator').string ?? '';
  const message = field.get('message').string;
  const messages = message ? [message] : [];
  const condition = { key: operand(field.get('key')), name, value: operand(field.get('value')), messages };
  const operator = operatorNamed(name);
  if (!operator) throw new Unknown(`there is no operator ${name}`, field.get('operator'));

  const keyIn = compileVariables(condition.key);
  const valueIn = compileVariables(condition.value);
  return (scope) => {
    const key = keyIn(scope);
    const value = valueIn(scope);
    const read = takeLastRead();
    spend(STEPS_PER_CONDITION);
    examine(key);
    examine(value);
    return { truth: operator(key, value), deciding: [{ condition, key, value }], messages, read };
  };
}

/** The conditions in words, each with the values that were found. */
export function accountOf(comparisons: readonly Comparison[]): string {
  const accounts = comparisons.map(({ condition, key, value }) => {
    const found = [
      ...(hasVariables(condition.key) ? [`found ${shown(key)}`] : []),
      ...(hasVariables(condition.value) ? [`compared with ${shown(value)}`] : []),
      ...condition.messages,
    ];
    return `${asText(condition.key)} ${condition.name} ${asText(condition.value)}${found.length > 0 ? ` (${found.join(', ')})` : ''}`;
  });
  return accounts.join('; ');
}

function operand(field: Value): Data {
  const data = field.isUnset ? null : unmasked(field).toData();
  if (data === undefined) throw new Unknown('a template writes part of the policy', field);
  return data;
}

function shown(data: Data): string {
  const text = mask(JSON.stringify(data));
  return text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}…` : text;
}
