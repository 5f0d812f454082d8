// A rule's `pattern`, `anyPattern`, `deny` and `foreach`.
import { allocateItems } from '../../../expressions/bounded';
import { evaluateConditions, type Evaluation } from '../../../expressions/conditions';
import { hasVariables, MissingKey, substitute } from '../../../expressions/jmespath';
import { asText } from '../../../expressions/operators';
import { isOneOfSeveral, noteRead, pathOfWatched, takeLastRead } from '../../../expressions/reads';
import { containerOf } from '../../../kubernetes/pod';
import { ExpressionFailure, isUnknown, orUnknown, Unknown } from '../../../kubernetes/tristate';
import { groupBy } from '../../../util/collections';
import { weakMemo } from '../../../util/memo';
import { type Data, type DataMap, isDataMap } from '../../../yaml/node';
import { type Path, startsWith, type Value } from '../../../yaml/value';
import type { PatternViolation, PolicyViolation } from '../../pod-rule';
import { Pattern, type PatternMatch } from './pattern';
import { elementScope, elementsOf, type LoopPlace } from './scope';

/** A violation takes about as much memory as so many items of a list, by the time that it is a finding. */
const ITEMS_PER_VIOLATION = 64;

/** Where a check looks. */
interface CheckPlace extends LoopPlace {
  readonly scope: DataMap;
  /** What a pattern starts at, and its path in the request's object if it is a part of that. */
  readonly root: Data;
  readonly path?: Path;
  /** The rule's message, with its variables still in it. */
  readonly message: string;
}

/** `check` is a rule's `validate`, or one item of a `foreach`. Throws an `Unknown` when there is no answer. */
export function violationsOf(check: Value, place: CheckPlace): PolicyViolation[] {
  if (!check.get('deny').isUnset) return violationsOfDenial(check.get('deny', 'conditions'), place);
  if (check.get('pattern').isSet) return violationsOfPatterns([check.get('pattern')], place);
  if (check.get('anyPattern').isSet) return violationsOfPatterns(check.get('anyPattern').items, place);
  return check.get('foreach').items.flatMap((loop) => violationsInLoop(loop, place));
}

/** A field of a policy, with its variables replaced. */
export function expanded(field: Value, scope: DataMap, path?: Path): Data {
  const { data, isFixed } = contentOf(field);
  return isFixed ? data : substitute(data, scope, path);
}

/** Throws an `Unknown` if the field cannot be used. A fixed one has no variables. */
const contentOf = weakMemo((field: Value) => {
  const data = field.toData();
  if (data === undefined) throw new Unknown('a template writes part of the policy', field);
  const text = JSON.stringify(data);
  if (/"\W*\$\([./]/.test(text)) throw new Unknown('Podmit does not follow references such as $(./../name)', field);
  return { data, isFixed: !hasVariables(data), isUnfinished: /\$\{\w/.test(text), pattern: new Pattern(data) };
});

/** Throws the error that Kyverno would meet. */
export function unlessFailed(evaluation: Evaluation): Evaluation {
  if (evaluation.reachedFailure === undefined) return evaluation;
  if (evaluation.read) noteRead(evaluation.read);
  throw new ExpressionFailure(evaluation.reachedFailure);
}

function violationsOfDenial(conditions: Value, { scope, path, depth, message: own }: CheckPlace): PolicyViolation[] {
  const { truth, messages, read } = unlessFailed(evaluateConditions(conditions, scope));
  if (isUnknown(truth)) throw truth;
  if (!truth) return [];
  const message = messageOf([own, ...messages].filter(Boolean).join('; '), scope);
  const denial = { message, isOneOfSeveral: isOneOfSeveral(read) };
  const element = depth > 0 ? path : undefined;
  if (!element) return [{ ...denial, path: read, isGuess: true }];
  return [{ ...denial, path: read && startsWith(read, element) ? read : element }];
}

/** One pattern must fit. If none does, the one that is the fewest edits away is shown. */
function violationsOfPatterns(fields: readonly Value[], place: CheckPlace): PolicyViolation[] {
  const closest = fields.map((field) => matchPattern(field, place)).reduce(closerOf, 'skip');
  if (closest === 'skip' || closest.length === 0) return [];
  const message = messageOf(place.message, place.scope);
  if (!place.path) return [{ message, isGuess: true }];
  const byContainer = groupBy(closest, ({ path }) => containerOf(path)?.join());
  return Array.from(byContainer.values(), (unmet) => ({ message, path: unmet[0].path, unmet }));
}

function matchPattern(field: Value, { root, path, scope }: CheckPlace): PatternMatch {
  const { isFixed, isUnfinished, pattern } = contentOf(field);
  if (isUnfinished) throw new Unknown('a variable that nothing in the project sets is part of the pattern', field);
  return (isFixed ? pattern : new Pattern(expanded(field, scope, path))).match(root, path);
}

function closerOf(a: PatternMatch, b: PatternMatch): PatternMatch {
  return a === 'skip' || (b !== 'skip' && distance(b) < distance(a)) ? b : a;
}

/** A violation that the pattern has no value for counts as much as many that it has one for. */
function distance(unmet: readonly PatternViolation[]): number {
  return unmet.reduce((sum, { settings }) => sum + (settings ? 1 : 100), 0);
}

function violationsInLoop(loop: Value, place: CheckPlace): PolicyViolation[] {
  const { source, depth, message } = place;
  const elements = orUnknown(() => elementsOf(loop, place.scope));
  if (elements instanceof MissingKey) return [];
  if (isUnknown(elements)) throw elements;
  // A text has no path of its own, so its violation is put down to the list.
  const listPath = takeLastRead();
  const startsAtElement = loop.get('deny').isSet || loop.get('elementScope').boolean;

  return elements.flatMap(({ element, index }) => {
    const scope = elementScope(loop, place, place.scope, element, index);
    // Kyverno passes over an element whose preconditions give an error.
    const { truth, reachedFailure } = evaluateConditions(loop.get('preconditions'), scope);
    if (reachedFailure !== undefined || !truth) return [];
    const { root, path } =
      (startsAtElement ?? isDataMap(element)) ? { root: element, path: pathOfWatched(element) } : place;
    const violations = violationsOf(loop, { source, depth: depth + 1, scope, root, path, message });
    if (violations.length > 0 && isUnknown(truth)) throw truth;
    allocateItems(violations.length * ITEMS_PER_VIOLATION);
    return violations.map((violation) => (violation.path ? violation : { ...violation, path: listPath }));
  });
}

/** A message whose variables cannot be replaced is shown as it is written. */
function messageOf(written: string, scope: DataMap): string {
  const text = orUnknown(() => substitute(written, scope));
  return isUnknown(text) ? written : asText(text);
}
