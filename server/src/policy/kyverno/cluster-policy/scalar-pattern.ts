// Whether one value fits one scalar of a pattern, such as `">=1Gi"`, `"!*:latest"` or `"a | b"`.
import { boundedWildcard, examineText, spend } from '../../../expressions/bounded';
import { ordersAs, parseDuration, parseNumber } from '../../../expressions/measures';
import { parseQuantity } from '../../../kubernetes/quantity';
import type { Data, Scalar } from '../../../yaml/node';

const STEPS_PER_TERM = 10;
const BOUND = String.raw`([-+]?\d+(?:\.\d+)?[A-Za-z]*)`;
const RANGE = new RegExp(`^${BOUND}(!?)-${BOUND}$`);
const OPERATOR = /^(?:[<>]=?|!)(?=.)/;

export function fitsScalar(value: Data, pattern: Scalar | null): boolean {
  spend(1);
  examineText(value);
  if (pattern === null) return !value;
  if (typeof pattern === 'boolean') return value === pattern;
  if (typeof pattern === 'number') return (typeof value === 'string' ? parseNumber(value) : value) === pattern;
  const fitsAll = (terms: string): boolean => terms.split('&').every((term) => fitsTerm(value, term.trim()));
  return value === pattern || pattern.split('|').some(fitsAll);
}

/** The text, if it is the one value that fits the pattern. Of several alternatives, the first that is. */
export function spelledValue(pattern: string): string | undefined {
  const alternatives = pattern.split('|').map((term) => term.trim());
  return alternatives.find(
    (term) => term !== '' && !/[*?&]|\{\{/.test(term) && !OPERATOR.test(term) && !RANGE.test(term),
  );
}

function fitsTerm(value: Data, term: string): boolean {
  spend(STEPS_PER_TERM + term.length);
  examineText(value);
  const [, low, negated, high] = RANGE.exec(term) ?? [];
  if (low !== undefined && negated) return fitsTerm(value, `<${low}`) || fitsTerm(value, `>${high}`);
  if (low !== undefined) return fitsTerm(value, `>=${low}`) && fitsTerm(value, `<=${high}`);

  const [operator = ''] = OPERATOR.exec(term) ?? [];
  const operand = term.slice(operator.length).trim();
  const difference = measuredDifference(value, operand);
  if (difference !== undefined) return ordersAs(operator, difference);
  if (typeof value === 'object' || (operator !== '' && operator !== '!')) return false;
  return boundedWildcard(operand, String(value)) === (operator === '');
}

/** Nothing unless both are durations, or both quantities. A value that is not there counts as 0. */
function measuredDifference(value: Data, operand: string): number | undefined {
  const text = value === null ? '0' : typeof value === 'string' || typeof value === 'number' ? String(value) : '';
  for (const parse of [parseDuration, parseQuantity]) {
    const wanted = parse(operand);
    const found = wanted === undefined ? undefined : parse(text);
    if (wanted !== undefined && found !== undefined) return found - wanted;
  }
  return undefined;
}
