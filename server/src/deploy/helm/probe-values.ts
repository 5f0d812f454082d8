// Which values a field was made from: render once more with marks in the likely ones, and see where they come out.
import { dataAt } from '../../yaml/data';
import type { Change } from '../../yaml/edit';
import { patched, toPatch } from '../../yaml/edit/change';
import { isDataList, type Scalar } from '../../yaml/node';
import { chainTo } from '../../yaml/paths';
import type { Path } from '../../yaml/value';
import { ToolError, unless } from '../not-rendered';
import type { Field } from '../source-map';
import { entriesOf, withItsList } from './data';
import { withoutFlagsFor, withValues } from './job';
import type { Counterparts, HelmOutput } from './output';
import type { RenderedChart } from './render';

type ProbedChart = Pick<RenderedChart, 'values' | 'job' | 'run'> & { readonly output: Pick<HelmOutput, 'compare'> };

/** The paths in the values whose marks showed up in a field. */
export type ValuesFinder = (field: Field) => Path[];

/** Marks that break the rendering are narrowed down by halving, this many times at most. */
const MAX_HALVINGS = 3;
/** Helm prints larger numbers with an exponent. */
const FIRST_NUMBER = 910_000;

export const POST_RENDERERS = 'postRenderers';

/** The finders for some scalars and for some maps. One rendering serves both, unless their marks break it. */
export async function probeValues(
  chart: ProbedChart,
  scalars: readonly Path[],
  maps: readonly Path[],
  fields: readonly Field[],
): Promise<[ValuesFinder, ValuesFinder]> {
  const marks = [scalarMarks(chart, scalars), mapMarks(maps)];
  const both = marks.every(({ length }) => length > 0) ? await renderWith(chart, marks.flat(), fields, 0) : [];
  const [ofScalars = [], ofMaps = []] = await Promise.all(
    marks.map(async (own) => (both.length > 0 ? both : renderWith(chart, own, fields, MAX_HALVINGS))),
  );
  return [scalarFinder(scalars, ofScalars), await mapFinder(chart, maps, fields, ofMaps)];
}

/** For the lists of post-renderers that an umbrella chart may pass on to its releases. Each gets one more item. */
export async function probePostRenderers(chart: ProbedChart, fields: readonly Field[]): Promise<ValuesFinder> {
  const lists = fields.filter(({ value }) => value.step === POST_RENDERERS);
  const entries = lists.length > 0 ? entriesOf(chart.values) : [];
  const paths = entries
    .filter(({ path, data }) => path.at(-1) === POST_RENDERERS && (data === null || isDataList(data)))
    .map(({ path }) => path);
  const marks = paths.map((path, index): Change => ({ op: 'append', path, value: { podmit: index } }));
  const renderings = await renderWith(chart, marks, lists, MAX_HALVINGS);
  return (field) => {
    const items = renderings.flatMap((counterpartOf) => counterpartOf(field)?.items ?? []);
    return pick(
      paths,
      items.map((item) => item.get('podmit').number ?? -1),
    );
  };
}

/** Swaps scalars for recognisable ones. Each stays true in a condition, and a text keeps its beginning. */
function scalarMarks(chart: ProbedChart, paths: readonly Path[]): Change[] {
  return paths.map((path, index) => {
    const data = dataAt(chart.values, path);
    const value =
      typeof data === 'number' ? FIRST_NUMBER + index : `${typeof data === 'string' ? data : ''}podmit${index}x`;
    return { op: 'set', path, value };
  });
}

function scalarFinder(paths: readonly Path[], renderings: readonly Counterparts[]): ValuesFinder {
  const numbersIn = (scalar: Scalar | undefined): number[] =>
    Array.from(String(scalar).matchAll(/podmit(\d+)x|\b91\d{4}\b/g), ([mark, index]) =>
      index === undefined ? Number(mark) - FIRST_NUMBER : Number(index),
    );
  return (field) =>
    pick(
      paths,
      renderings.flatMap((counterpartOf) => numbersIn(counterpartOf(field)?.scalar)),
    );
}

/** Adds a key to maps. That switches on a `with` around an empty one, just as a fix in that map would. */
function mapMarks(paths: readonly Path[]): Change[] {
  return paths.map((path, index) => ({ op: 'set', path: [...path, `podmit${index}k`], value: true }));
}

async function mapFinder(
  chart: ProbedChart,
  paths: readonly Path[],
  fields: readonly Field[],
  renderings: readonly Counterparts[],
): Promise<ValuesFinder> {
  const numbersIn = (keys: readonly string[] = []): number[] =>
    keys.map((key) => Number(/^podmit(\d+)k$/.exec(key)?.[1]));
  const marksIn: ValuesFinder = (field) =>
    pick(
      paths,
      renderings.flatMap((counterpartOf) => numbersIn(counterpartOf(field)?.keys)),
    );

  // In `.Values.a | default .Values.b`, a mark in an empty `a` hides `b`, which is where the field really comes from.
  const lostItsKeys = (field: Field): boolean =>
    renderings.some((counterpartOf) => {
      const keys = counterpartOf(field)?.keys ?? [];
      return pick(paths, numbersIn(keys)).length > 0 && field.value.keys.some((key) => !keys.includes(key));
    });
  const maps = fields.flatMap(({ resource, value }) =>
    chainTo(value, resource.value).map((link) => ({ resource, value: link })),
  );
  const hiding = new Set(maps.filter(lostItsKeys).flatMap(marksIn));
  if (hiding.size === 0) return marksIn;
  const others = paths.filter((candidate) => !hiding.has(candidate));
  const [, fallbacksIn] = await probeValues(chart, [], others, fields);
  return (field) => (lostItsKeys(field) ? fallbacksIn(field) : marksIn(field));
}

function pick(paths: readonly Path[], numbers: readonly number[]): Path[] {
  return numbers.map((number) => paths[number]).filter((path) => path !== undefined);
}

async function renderWith(
  chart: ProbedChart,
  marks: readonly Change[],
  fields: readonly Field[],
  halvings: number,
): Promise<Counterparts[]> {
  if (marks.length === 0) return [];
  const values = patched({}, toPatch(marks.flatMap((mark) => withItsList(mark, chart.values))));
  const marked = marks.map(({ path }) => path);
  const job = withoutFlagsFor(withValues(chart.job, JSON.stringify(values)), marked);
  const printed = await unless(ToolError, () => chart.run(job));
  if (printed !== undefined) return [chart.output.compare(printed, fields)];
  if (marks.length === 1 || halvings === 0) return [];
  const halves = [marks.slice(0, marks.length >> 1), marks.slice(marks.length >> 1)];
  return (await Promise.all(halves.map((half) => renderWith(chart, half, fields, halvings - 1)))).flat();
}
