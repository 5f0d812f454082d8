// A rule's `pattern`, `anyPattern`, `deny` and `foreach`.
import { evaluateConditions, type Evaluation } from '../../../expressions/conditions';
import { MissingKey, substitute } from '../../../expressions/jmespath';
import { asText } from '../../../expressions/operators';
import { noteRead, pathOfWatched, takeLastRead } from '../../../expressions/reads';
import { containerOf } from '../../../kubernetes/pod';
import { ExpressionFailure, isUnknown, orUnknown, Unknown } from '../../../kubernetes/tristate';
import { groupBy } from '../../../util/collections';
import { weakMemo } from '../../../util/memo';
import { type Data, type DataMap, isDataMap } from '../../../yaml/node';
import { type Path, startsWith, type Value } from '../../../yaml/value';
import { type Fault, type Mismatch, textOf } from '../../pod-rule';
import { settingsFor } from '../../proposals';
import type { PolicySource } from '../../source';
import { matchPattern } from './pattern';
import { elementScope, elementsOf } from './scope';

/** Where a check looks. */
export interface CheckPlace {
  readonly source: PolicySource;
  readonly scope: DataMap;
  /** The rule's message, with its variables still in it. */
  readonly message: string;
  /** What a pattern starts at, and its path in the request's object if it is a part of that. */
  readonly root: Data;
  readonly path?: Path;
  /** How many loops are around the check. */
  readonly depth: number;
}

/** `check` is a rule's `validate`, or one item of a `foreach`. Throws an `Unknown` when there is no answer. */
export function faultsOf(check: Value, place: CheckPlace): Fault[] {
  if (!check.get('deny').isUnset) return denial(check.get('deny', 'conditions'), place);
  if (check.get('pattern').isSet) return patternFaults([check.get('pattern')], place);
  if (check.get('anyPattern').isSet) return patternFaults(check.get('anyPattern').items, place);
  return check.get('foreach').items.flatMap((loop) => loopFaults(loop, place));
}

/** A field of a policy, with its variables replaced. */
export function expanded(field: Value, scope: DataMap, path?: Path): Data {
  const data = field.toData();
  if (data === undefined) throw new Unknown('a template writes part of the policy', field);
  const { hasReferences, hasVariables } = traitsOf(field);
  if (hasReferences) throw new Unknown('Podmit does not follow references such as $(./../name)', field);
  return hasVariables ? substitute(data, scope, path) : data;
}

const traitsOf = weakMemo((field: Value) => {
  const text = textOf(field);
  return {
    hasReferences: /"\W*\$\([./]/.test(text),
    hasVariables: text.includes('{{'),
    hasPlaceholders: /\$\{\w/.test(text),
  };
});

/** Throws the error that Kyverno would meet. */
export function settledConditions(conditions: Value, scope: DataMap): Evaluation {
  const evaluation = evaluateConditions(conditions, scope);
  if (evaluation.reachedFailure === undefined) return evaluation;
  if (evaluation.read) noteRead(evaluation.read);
  throw new ExpressionFailure(evaluation.reachedFailure);
}

function denial(conditions: Value, place: CheckPlace): Fault[] {
  const { truth, messages, read } = settledConditions(conditions, place.scope);
  if (isUnknown(truth)) throw truth;
  if (!truth) return [];
  const message = messageOf([place.message, ...messages].filter(Boolean).join('; '), place.scope);
  const element = place.depth > 0 ? place.path : undefined;
  if (!element) return [{ message, path: read, isGuess: true }];
  return [{ message, path: read && startsWith(read, element) ? read : element }];
}

/** One pattern must fit. If none does, the one that is the fewest edits away is shown. */
function patternFaults(patterns: readonly Value[], { root, path, scope, message }: CheckPlace): Fault[] {
  const unfinished = patterns.find((pattern) => traitsOf(pattern).hasPlaceholders);
  if (unfinished) throw new Unknown('a variable that nothing in the project sets is part of the pattern', unfinished);
  const matches = patterns.map((pattern) => matchPattern(root, expanded(pattern, scope, path), path));
  const [closest] = matches.filter((match) => match !== 'skip').sort((a, b) => distance(a) - distance(b));
  if (!closest?.length) return [];
  const text = messageOf(message, scope);
  if (!path) return [{ message: text, isGuess: true }];
  const byContainer = groupBy(closest, (mismatch) => containerOf(mismatch.path)?.join());
  return Array.from(byContainer.values(), (mismatches) => ({ message: text, path: mismatches[0].path, mismatches }));
}

/** A mismatch that the pattern has no value for counts as much as many that it has one for. */
function distance(mismatches: readonly Mismatch[]): number {
  return mismatches.reduce((sum, mismatch) => sum + (settingsFor(mismatch) ? 1 : 100), 0);
}

function loopFaults(loop: Value, place: CheckPlace): Fault[] {
  const { source, scope, depth } = place;
  const elements = orUnknown(() => elementsOf(loop, scope));
  if (elements instanceof MissingKey) return [];
  if (isUnknown(elements)) throw elements;
  // A text has no path of its own, so its fault is put down to the list.
  const listPath = takeLastRead();

  return elements.flatMap(({ element, index }) => {
    const inner = elementScope(source, loop, scope, { element, index, depth });
    // Kyverno passes over an element whose preconditions give an error.
    const { truth, reachedFailure } = evaluateConditions(loop.get('preconditions'), inner);
    if (reachedFailure !== undefined || !truth) return [];
    const isRoot = loop.get('deny').isSet || (loop.get('elementScope').boolean ?? isDataMap(element));
    const start = isRoot ? { root: element, path: pathOfWatched(element) } : {};
    const faults = faultsOf(loop, { ...place, ...start, scope: inner, depth: depth + 1 });
    if (faults.length > 0 && isUnknown(truth)) throw truth;
    return faults.map((fault) => ({ ...fault, path: fault.path ?? listPath }));
  });
}

/** A message whose variables cannot be replaced is shown as it is written. */
function messageOf(written: string, scope: DataMap): string {
  const text = orUnknown(() => substitute(written, scope));
  return isUnknown(text) ? written : asText(text);
}
