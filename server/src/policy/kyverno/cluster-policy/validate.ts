// A rule's `pattern`, `anyPattern`, `deny` and `foreach`.
import { allocateItems } from '../../../expressions/bounded';
import { compileConditions, type Evaluation } from '../../../expressions/conditions';
import { hasVariables, MissingKey, substitute } from '../../../expressions/jmespath';
import { asText } from '../../../expressions/operators';
import { noteRead, pathOfWatched, takeLastRead } from '../../../expressions/reads';
import { containerOf } from '../../../kubernetes/pod';
import { ExpressionFailure, isUnknown, orUnknown, Unknown } from '../../../kubernetes/tristate';
import { groupBy } from '../../../util/collections';
import { weakMemo } from '../../../util/memo';
import { type Data, type DataMap, isDataMap } from '../../../yaml/node';
import { type Path, startsWith, type Value } from '../../../yaml/value';
import { type PolicyViolation, type PatternViolation, textOf } from '../../pod-rule';
import type { PolicySource } from '../../source';
import { Pattern, type PatternMatch } from './pattern';
import { elementScope, elementsOf } from './scope';

/** A violation takes about as much memory as so many items of a list, by the time that it is a finding. */
const ITEMS_PER_VIOLATION = 64;

/** Where a check looks. */
export interface CheckPlace {
  readonly scope: DataMap;
  /** What a pattern starts at, and its path in the request's object if it is a part of that. */
  readonly root: Data;
  readonly path?: Path;
}

/** Throws an `Unknown` when there is no answer. */
export type RuleCheck = (place: CheckPlace) => PolicyViolation[];

/** What a check is a part of. */
export interface CheckContext {
  readonly source: PolicySource;
  /** The rule's message, with its variables still in it. */
  readonly message: string;
  /** How many loops are around the check. */
  readonly depth: number;
}

/** `check` is a rule's `validate`, or one item of a `foreach`. */
export function compileCheck(check: Value, context: CheckContext): RuleCheck {
  if (!check.get('deny').isUnset) return compileDenial(check.get('deny', 'conditions'), context);
  if (check.get('pattern').isSet) return compilePatterns([check.get('pattern')], context);
  if (check.get('anyPattern').isSet) return compilePatterns(check.get('anyPattern').items, context);
  const loops = check.get('foreach').items.map((loop) => compileLoop(loop, context));
  return (place) => loops.flatMap((loop) => loop(place));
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
  if (/"\W*\$\([./]/.test(textOf(field)))
    throw new Unknown('Podmit does not follow references such as $(./../name)', field);
  return { data, isFixed: !hasVariables(data) };
});

/** Throws the error that Kyverno would meet. */
export function unlessFailed(evaluation: Evaluation): Evaluation {
  if (evaluation.reachedFailure === undefined) return evaluation;
  if (evaluation.read) noteRead(evaluation.read);
  throw new ExpressionFailure(evaluation.reachedFailure);
}

function compileDenial(field: Value, context: CheckContext): RuleCheck {
  const conditions = compileConditions(field);
  return ({ scope, path }) => {
    const { truth, messages, read } = unlessFailed(conditions(scope));
    if (isUnknown(truth)) throw truth;
    if (!truth) return [];
    const message = messageOf([context.message, ...messages].filter(Boolean).join('; '), scope);
    const element = context.depth > 0 ? path : undefined;
    if (!element) return [{ message, path: read, isGuess: true }];
    return [{ message, path: read && startsWith(read, element) ? read : element }];
  };
}

/** One pattern must fit. If none does, the one that is the fewest edits away is shown. */
function compilePatterns(fields: readonly Value[], { message }: CheckContext): RuleCheck {
  const unfinished = fields.find((field) => /\$\{\w/.test(textOf(field)));
  const patterns = fields.map(compilePattern);
  return (place) => {
    if (unfinished) throw new Unknown('a variable that nothing in the project sets is part of the pattern', unfinished);
    const closest = patterns.reduce<PatternMatch>((best, pattern) => closerOf(best, pattern(place)), 'skip');
    if (closest === 'skip' || closest.length === 0) return [];
    const text = messageOf(message, place.scope);
    if (!place.path) return [{ message: text, isGuess: true }];
    const byContainer = groupBy(closest, (violation) => containerOf(violation.path)?.join());
    return [...byContainer.values()].map((unmet) => ({ message: text, path: unmet[0].path, unmet }));
  };
}

/** A rule and its copies share the result. Only a pattern with variables is another each time. */
const compilePattern = weakMemo((field: Value): ((place: CheckPlace) => PatternMatch) => {
  const content = orUnknown(() => contentOf(field));
  const fixed = !isUnknown(content) && content.isFixed ? new Pattern(content.data) : undefined;
  return ({ root, path, scope }) => (fixed ?? new Pattern(expanded(field, scope, path))).match(root, path);
});

function closerOf(a: PatternMatch, b: PatternMatch): PatternMatch {
  return a === 'skip' || (b !== 'skip' && distance(b) < distance(a)) ? b : a;
}

/** A violation that the pattern has no value for counts as much as many that it has one for. */
function distance(unmet: readonly PatternViolation[]): number {
  return unmet.reduce((sum, { settings }) => sum + (settings ? 1 : 100), 0);
}

function compileLoop(loop: Value, context: CheckContext): RuleCheck {
  const { source, depth } = context;
  const preconditions = compileConditions(loop.get('preconditions'));
  const check = compileCheck(loop, { ...context, depth: depth + 1 });
  const startsAtElement = loop.get('deny').isSet || loop.get('elementScope').boolean;

  return ({ scope: outer, root, path }) => {
    const elements = orUnknown(() => elementsOf(loop, outer));
    if (elements instanceof MissingKey) return [];
    if (isUnknown(elements)) throw elements;
    // A text has no path of its own, so its violation is put down to the list.
    const listPath = takeLastRead();

    return elements.flatMap(({ element, index }) => {
      const scope = elementScope(source, loop, outer, { element, index, depth });
      // Kyverno passes over an element whose preconditions give an error.
      const { truth, reachedFailure } = preconditions(scope);
      if (reachedFailure !== undefined || !truth) return [];
      const isRoot = startsAtElement ?? isDataMap(element);
      const violations = check(isRoot ? { scope, root: element, path: pathOfWatched(element) } : { scope, root, path });
      if (violations.length > 0 && isUnknown(truth)) throw truth;
      allocateItems(violations.length * ITEMS_PER_VIOLATION);
      return violations.map((violation) => (violation.path ? violation : { ...violation, path: listPath }));
    });
  };
}

/** A message whose variables cannot be replaced is shown as it is written. */
function messageOf(written: string, scope: DataMap): string {
  const text = orUnknown(() => substitute(written, scope));
  return isUnknown(text) ? written : asText(text);
}
