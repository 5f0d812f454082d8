// Which template line wrote a key: render once more with a number on each key that matters, and see where they land.
import type { Location } from '../../findings/finding';
import { nearestWritten } from '../../yaml/paths';
import type { Span } from '../../yaml/span';
import { maskActions } from '../../yaml/template';
import { ToolError, unless } from '../not-rendered';
import type { Field } from '../source-map';
import { CHART_FOLDER } from './job';
import type { RenderedChart } from './render';

/** Where a template spells out the key of a field. Nothing if it came from the values, or could not be told. */
export type KeyFinder = (field: Field) => Location | undefined;

/** Helm reads these itself. */
const UNTOUCHABLE = new Set(['apiVersion', 'kind', 'metadata', 'annotations', 'labels', 'items']);
const KEY = /^([ \t]*(?:- +)*)([\w./-]+)(?=:(?:\s|$))/gm;
const MARK = /_podmit(\d+)_/g;

export async function probeKeys(chart: RenderedChart, fields: readonly Field[]): Promise<KeyFinder> {
  if (fields.length === 0) return () => undefined;
  // A missing setting is written beside one that is there.
  const siblings = fields
    .map(({ value }) => nearestWritten(value))
    .filter(({ path }) => path.includes('securityContext'));
  const keys = new Set([
    ...fields.flatMap(({ value }) => value.path),
    ...siblings.flatMap((map) => map.keys),
    'containers',
    'image',
    'name',
  ]);
  // A chart that parses the output of its own named templates may choke on marks in them.
  const plain = chart.templates.filter((file) => !/\{\{-?\s*define\s/.test(chart.sources.text(file) ?? ''));
  const all = await probe(chart, chart.templates, keys, fields);
  return all ?? (await probe(chart, plain, keys, fields)) ?? (() => undefined);
}

async function probe(
  { files: names, sources, job, run, output }: RenderedChart,
  templates: readonly string[],
  keys: ReadonlySet<string | number>,
  fields: readonly Field[],
): Promise<KeyFinder | undefined> {
  const places: Location[] = [];
  const files = new Map(job.files);
  for (const [name, file] of [...names].filter(([, one]) => templates.includes(one))) {
    const text = sources.text(file) ?? '';
    let marked = '';
    let copied = 0;
    for (const span of keysIn(text, keys)) {
      marked += `${text.slice(copied, span.end)}_podmit${places.length}_`;
      places.push({ file, span });
      copied = span.end;
    }
    files.set(`${CHART_FOLDER}/${name}`, marked + text.slice(copied));
  }
  const printed = await unless(ToolError, () => run({ ...job, files }));
  if (printed === undefined) return undefined;

  const byKeyEnd = new Map<number | undefined, Location | undefined>();
  let removed = 0;
  const unmarked = printed.replace(MARK, (mark, number: string, offset: number) => {
    byKeyEnd.set(offset - removed, places[Number(number)]);
    removed += mark.length;
    return '';
  });
  const counterpartOf = output.compare(unmarked, fields);
  return (field) => {
    const twin = counterpartOf(field);
    // Marks can change what a chart renders. They are trusted only where they did not.
    const same = twin?.kind === field.value.kind && twin.scalar === field.value.scalar;
    return same ? byKeyEnd.get(twin.keySpan?.end) : undefined;
  };
}

/** Outside actions. A `name` counts only at the head of a list item, since everything has one. */
function keysIn(template: string, keys: ReadonlySet<string | number>): Span[] {
  return [...maskActions(template).matchAll(KEY)].flatMap(({ index, 1: indent = '', 2: key = '' }) => {
    const wanted = keys.has(key) && !UNTOUCHABLE.has(key) && (key !== 'name' || indent.includes('-'));
    return wanted ? { start: index + indent.length, end: index + indent.length + key.length } : [];
  });
}
