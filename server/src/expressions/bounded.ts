// A policy is untrusted input, and can be made to run for hours or to fill the memory. So all that evaluates one counts
// its steps and what it builds. Nothing here reads the clock, and nothing is charged less because a cache has it.
import { isUnknown, orUnknown, Unknown } from '../kubernetes/tristate';
import { matchesWildcard } from '../util/wildcard';
import { noteText, unwatched } from './reads';

/**
 * A step is about one node of a syntax tree. The API server allows a cost of a million for an expression, and of ten
 * million for a policy. It counts literals and logical operators as nothing, so these limits are five times its own.
 */
const EXPRESSION_STEPS = 5_000_000;
const RULE_STEPS = 50_000_000;
/** All that a rule builds counts, whether or not it is kept. */
const RULE_BYTES = 100_000_000;
const MAX_TEXT_LENGTH = 10_000_000;
/** For values in values, and for variables that need other variables. It is well within the stack. */
const MAX_DEPTH = 250;

const CHARACTERS_PER_STEP = 16;
/** A search may compare each character of one text with each of another. */
const COMPARISONS_PER_STEP = 64;
const BYTES_PER_ITEM = 16;

/** A rule has met one of its limits. */
export class OverLimit extends Unknown {}

/** What one run of one rule has used. */
class Budget {
  steps = 0;
  bytes = 0;
  depth = 0;
  isExceeded = false;
  /** Where the expression that is running must stop, or else the rule. */
  lastStep: number;
  paidFor?: Set<string>;

  /** `share` is the part of each limit that the run gets. */
  constructor(readonly share: number) {
    this.lastStep = RULE_STEPS * share;
  }

  exceed(what: 'work' | 'memory'): never {
    this.isExceeded = true;
    throw new OverLimit(`it needs more ${what} than Podmit allows a rule`);
  }
}

/** Evaluation is synchronous, so one variable serves all. */
let budget: Budget | undefined;

export interface BoundedRun<T> {
  readonly result: T | Unknown;
  /** Some part met a limit. The result holds all the same, since it took that part as unknown. */
  readonly isExceeded: boolean;
}

/** Runs a rule with limits of its own, or with a share of them. */
export function runBounded<T>(work: () => T, share = 1): BoundedRun<T> {
  const outer = budget;
  const own = (budget = new Budget(share));
  try {
    return { result: orUnknown(work), isExceeded: own.isExceeded };
  } finally {
    budget = outer;
  }
}

/** The same, for a caller that needs only the result. Throws an `Unknown` when there is none. */
export function boundedRule<T>(work: () => T): T {
  const { result } = runBounded(work);
  if (isUnknown(result)) throw result;
  return result;
}

/** Runs one expression of a rule. As in the API server, a variable that it reads has a limit of its own. */
export function boundedExpression<T>(work: () => T): T {
  const own = budget;
  if (!own) return boundedRule(() => boundedExpression(work));
  if (own.depth >= MAX_DEPTH) own.exceed('memory');
  const left = own.lastStep - own.steps;
  const lastOfRule = RULE_STEPS * own.share;
  own.lastStep = Math.min(lastOfRule, own.steps + EXPRESSION_STEPS * own.share);
  own.depth++;
  try {
    return work();
  } finally {
    own.depth--;
    own.lastStep = Math.min(lastOfRule, own.steps + left);
  }
}

/** Counts work that is about to be done. Work that is refused uses up only what was left for it. */
export function spend(steps: number): void {
  if (!budget || (budget.steps += steps) <= budget.lastStep) return;
  budget.steps = budget.lastStep;
  budget.exceed('work');
}

/** For work that a cache saves from the second time on. Each run pays once, whatever the cache has. */
export function spendOnce(key: string, steps: number): void {
  if (!budget || budget.paidFor?.has(key)) return;
  spend(steps);
  (budget.paidFor ??= new Set()).add(key);
}

export function spendOnSearch(textLength: number, patternLength: number): void {
  spend((textLength * patternLength) / COMPARISONS_PER_STEP);
}

function allocate(bytes: number): void {
  if (!budget) return;
  if (budget.bytes + bytes > RULE_BYTES * budget.share) budget.exceed('memory');
  budget.bytes += bytes;
}

/** Counts a text, or a piece of one. What can be far larger than its inputs is counted before it is built. */
export function allocateText(length: number): void {
  if (length > MAX_TEXT_LENGTH) budget?.exceed('memory');
  allocate(length);
}

/** The same, for the items of a list or a map. */
export function allocateItems(count: number): void {
  allocate(count * BYTES_PER_ITEM);
  spend(count / CHARACTERS_PER_STEP);
}

/** Counts a value that has just been built. What it holds has been counted before. */
export function built<T>(value: T): T {
  if (typeof value === 'string' || value instanceof Uint8Array) allocateText(value.length);
  else if (typeof value === 'object' && value !== null) allocateItems(1 + countOf(value));
  return value;
}

/** How many items a list or a map has. Anything else has none. */
export function countOf(value: unknown): number {
  if (Array.isArray(value)) return value.length;
  if (value instanceof Map) return value.size;
  return typeof value === 'object' && value !== null ? Object.keys(value).length : 0;
}

/**
 * Counts the work of going through a whole value, before it is compared or printed, and gives about its length as JSON.
 * A value that holds the same list many times can be small in memory and still vast to go through.
 */
export function examine(value: unknown, depth = 0): number {
  if (typeof value === 'string') noteText(value);
  if (typeof value === 'string' || value instanceof Uint8Array) {
    spend(value.length / CHARACTERS_PER_STEP);
    return value.length + 2;
  }
  if (typeof value !== 'object' || value === null) return 4;
  const parts = partsOf(unwatched(value));
  spend(1 + parts.length);
  let length = 2;
  for (const part of parts) {
    length += 1 + examine(part, depth + 1);
    if (length > MAX_TEXT_LENGTH || depth > MAX_DEPTH) budget?.exceed('memory');
  }
  return length;
}

function partsOf(value: object): readonly unknown[] {
  if (Array.isArray(value)) return value;
  if (value instanceof Map) return [...value.keys(), ...value.values()];
  // CEL's optional values keep what they hold private.
  const { orValue } = value as { orValue?: unknown };
  return typeof orValue === 'function' ? [orValue.call(value, null)] : Object.entries(value).flat();
}

/** For a function that looks at a text, but not into a list or a map. */
export function examineText(value: unknown): void {
  if (typeof value === 'string') examine(value);
}

/** Two values are gone through only if both have parts. */
export function examinePair(a: unknown, b: unknown): void {
  const haveParts = typeof a === 'object' && typeof b === 'object' && a !== null && b !== null;
  const look = haveParts && !(Array.isArray(a) && a.length !== countOf(b)) ? examine : examineText;
  look(a);
  look(b);
}

/** Counts the text that `join` is about to put between the items. */
export function allocateSeparators(items: unknown, separator: unknown): void {
  if (typeof separator === 'string') allocateText(countOf(items) * separator.length);
}

/** `replaceAll`, counted. A negative number of times means all. */
export function boundedReplace(text: string, old: string, next: string, times = -1): string {
  spendOnSearch(text.length, old.length);
  let left = times;
  return text.replaceAll(old, (found) => {
    spend(1);
    allocateText(next.length);
    return times < 0 || left-- > 0 ? next : found;
  });
}

/** `split`, counted. */
export function boundedSplit(text: string, separator: string): string[] {
  spendOnSearch(text.length, separator.length);
  // With this many parts the result is over the limit, so the rest need not be made.
  const parts = text.split(separator, EXPRESSION_STEPS + 1);
  spend(parts.length);
  return parts;
}

/** `matchesWildcard`, counted. Only what follows a star is ever tried again. */
export function boundedWildcard(pattern: string, text: string): boolean {
  const star = pattern.indexOf('*');
  spend(1 + pattern.length / CHARACTERS_PER_STEP);
  spendOnSearch(text.length, star < 0 ? 1 : pattern.length - star);
  return matchesWildcard(pattern, text);
}
