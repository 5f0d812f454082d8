// Which values a field was made from: render once more with marks in the likely ones, and see where they come out.
import type { Change } from '../../../yaml/edit';
import { patched, toPatch } from '../../../yaml/edit/change';
import type { Scalar } from '../../../yaml/node';
import type { Path } from '../../../yaml/value';
import type { Field } from '../build';
import { ToolError, unless } from '../not-rendered';
import { dataAt, withItsList } from './data';
import { withValues } from './job';
import type { Counterparts } from './output';
import type { RenderedChart } from './rendered-chart';

/** The paths in the values whose marks showed up in a field. */
export type ValuesFinder = (field: Field) => Path[];

/** Marks that break the rendering are narrowed down by halving, this many times at most. */
const MAX_HALVINGS = 3;
/** Helm prints larger numbers with an exponent. */
const FIRST_NUMBER = 910_000;

/** Swaps scalars for recognisable ones. Each stays true in a condition, and a text keeps its beginning. */
export async function probeScalars(
  chart: RenderedChart,
  paths: readonly Path[],
  fields: readonly Field[],
): Promise<ValuesFinder> {
  const marks = paths.map((path, index): Change => {
    const data = dataAt(chart.values, path);
    const value =
      typeof data === 'number' ? FIRST_NUMBER + index : `${typeof data === 'string' ? data : ''}podmit${index}x`;
    return { op: 'set', path, value };
  });
  const numbersIn = (scalar: Scalar | undefined): number[] =>
    /^\d+$/.test(String(scalar))
      ? [Number(scalar) - FIRST_NUMBER]
      : Array.from(String(scalar).matchAll(/podmit(\d+)x/g), (match) => Number(match[1]));
  const renderings = await renderWith(chart, marks, fields, MAX_HALVINGS);
  return (field) =>
    pick(
      paths,
      renderings.flatMap((counterpartOf) => numbersIn(counterpartOf(field)?.scalar)),
    );
}

/** Adds a key to maps. That switches on a `with` around an empty one, just as a fix in that map would. */
export async function probeMaps(
  chart: RenderedChart,
  paths: readonly Path[],
  fields: readonly Field[],
): Promise<ValuesFinder> {
  const marks = paths.map((path, index): Change => ({ op: 'set', path: [...path, `podmit${index}x`], value: true }));
  const numbersIn = (keys: readonly string[] = []): number[] =>
    keys.map((key) => Number(/^podmit(\d+)x$/.exec(key)?.[1]));
  const renderings = await renderWith(chart, marks, fields, MAX_HALVINGS);
  return (field) =>
    pick(
      paths,
      renderings.flatMap((counterpartOf) => numbersIn(counterpartOf(field)?.keys)),
    );
}

function pick(paths: readonly Path[], numbers: readonly number[]): Path[] {
  return numbers.map((number) => paths[number]).filter((path) => path !== undefined);
}

async function renderWith(
  chart: RenderedChart,
  marks: readonly Change[],
  fields: readonly Field[],
  halvings: number,
): Promise<Counterparts[]> {
  if (marks.length === 0) return [];
  const values = patched({}, toPatch(marks.flatMap((mark) => withItsList(mark, chart.values))));
  const printed = await unless(ToolError, () => chart.run(withValues(chart.job, JSON.stringify(values))));
  if (printed !== undefined) return [chart.output.compare(printed, fields)];
  if (marks.length === 1 || halvings === 0) return [];
  const halves = [marks.slice(0, marks.length >> 1), marks.slice(marks.length >> 1)];
  return (await Promise.all(halves.map((half) => renderWith(chart, half, fields, halvings - 1)))).flat();
}
