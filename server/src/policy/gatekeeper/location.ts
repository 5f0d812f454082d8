// A mutator's `location`, such as `spec.containers[name: *].image`, and how the field there is changed.
import { spend } from '../../expressions/bounded';
import { ExpressionFailure } from '../../kubernetes/tristate';
import { dataAt } from '../../yaml/data';
import { type Data, isDataList, isDataMap } from '../../yaml/node';
import type { Value } from '../../yaml/value';
import { InvalidPolicy } from '../reader';

export interface LocationStep {
  /** The name of a field, or that of the key by which items are chosen. */
  readonly name: string;
  /** Set for a step into a list. With no `id`, it is for every item. */
  readonly item?: { readonly id?: string | number };
}

/** Gives the new value of the field. Nothing leaves it as it is. */
export type Setter = (old: Data | undefined) => Data | undefined;

export interface LocatedChange {
  readonly steps: readonly LocationStep[];
  /** By the index of a step: whether what it leads to must exist, or must not. */
  readonly tests: ReadonlyMap<number, boolean>;
  readonly set: Setter;
}

const WORD = String.raw`[\w-]+|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`;
const SEGMENT = new RegExp(
  String.raw`\s*(${WORD})\s*(?:\[\s*(${WORD})\s*:\s*(\*|${WORD})\s*\]\s*)?(?:\.(?!\s*$)|$)`,
  'gy',
);

/** Throws an `InvalidPolicy` for a text that is no location. */
export function stepsOf(field: Value): LocationStep[] {
  const text = field.string ?? '';
  const segments = [...text.matchAll(SEGMENT)];
  if (!text || segments.map(([whole]) => whole).join('') !== text) {
    throw new InvalidPolicy(`${field.step} must be a path such as spec.containers[name: *].image`, field);
  }
  return segments.flatMap(([, name = '', key, id = '*']): LocationStep[] => {
    const item = id === '*' ? {} : { id: /^\d+$/.test(id) ? Number(id) : unquoted(id) };
    return [{ name: unquoted(name) }, ...(key ? [{ name: unquoted(key), item }] : [])];
  });
}

function unquoted(word: string): string {
  return /^["']/.test(word) ? word.slice(1, -1).replace(/\\(.)/g, '$1') : word;
}

/**
 * A copy with the change made. Nothing if it has no effect, and then no missing parent is made either. Throws an
 * `ExpressionFailure` where Gatekeeper fails.
 */
export function changed(data: Data | undefined, change: LocatedChange, depth = 0): Data | undefined {
  spend(1);
  const step = change.steps[depth];
  if (!step) return change.set(data);
  const { name, item } = step;
  const below = (child: Data | undefined, start = child): Data | undefined =>
    change.tests.get(depth) === (child === undefined) ? undefined : changed(start, change, depth + 1);

  if (!item) {
    if (data !== undefined && !isDataMap(data)) throw new ExpressionFailure(`its location expects a map above ${name}`);
    const next = below(dataAt(data, [name]));
    return next === undefined ? undefined : { ...data, [name]: next };
  }
  if (data !== undefined && !isDataList(data))
    throw new ExpressionFailure(`its location expects a list of items with a ${name}`);
  const items = data ?? [];
  const isChosen = (one: Data): boolean => item.id === undefined || dataAt(one, [name]) === item.id;
  if (item.id !== undefined && !items.some(isChosen)) {
    const added = below(undefined, { [name]: item.id });
    return added === undefined ? undefined : [...items, added];
  }
  const next = items.map((one) => (isChosen(one) ? below(one) : undefined));
  return next.some((one) => one !== undefined) ? items.map((one, index) => next[index] ?? one) : undefined;
}
