// An umbrella chart writes the values of other charts as text, mostly into a Secret. This finds which of its own values
// a value in such a text was made from.
import { isDeepStrictEqual } from 'node:util';
import type { Resource } from '../../kubernetes/resource';
import { getOrCompute, isDefined, uniqueBy } from '../../util/collections';
import { dataAt, type DataEntry } from '../../yaml/data';
import { readDocument } from '../../yaml/document';
import { type Data, isDataMap } from '../../yaml/node';
import { chainTo, nearestWritten } from '../../yaml/paths';
import type { Path, Value } from '../../yaml/value';
import { entryText } from '../references';
import type { Field } from '../source-map';
import { ValueCandidates } from './candidate-values';
import { entriesOf } from './data';
import type { HelmOutput } from './output';
import { probeValues, type ValuesFinder } from './probe-values';
import type { RenderedChart } from './render';

/** The place in the values that a field comes from. */
export interface ValueOrigin {
  readonly path: Path;
  /** How much of the path the template names. The rest it copies as it finds it. */
  readonly depth: number;
  /** The template spells out the key, and the value only fills in or switches on the line. */
  readonly feeds?: boolean;
}

const COPIED_WHOLE = /to(?:Yaml|Json) +\$?\.Values((?:\.\w+)+)|\.Values((?:\.\w+)+) *\| *to(?:Yaml|Json)/g;

/** Whether the field's path goes on into a string that may hold values. */
export function isInText({ resource, value }: Field): boolean {
  const { string, step } = nearestWritten(value);
  const holdsValues = resource.kind === 'Secret' || resource.kind === 'ConfigMap' || step === 'values';
  return value.kind === 'absent' && string !== undefined && holdsValues;
}

export class WrittenValues {
  /** Each text as if it were a resource, by the ID of the real one and the path in that. */
  private readonly texts = new Map<string, Resource>();
  private readonly holders = new Map<Resource, Field>();
  private readonly probes: (readonly [scalarsIn: ValuesFinder, mapsIn: ValuesFinder])[] = [];

  private constructor(private readonly chart: RenderedChart) {}

  /** Each of the fields is in a text. */
  static async trace(chart: RenderedChart, fields: readonly Field[]): Promise<WrittenValues> {
    const written = new WrittenValues(chart);
    if (fields.length === 0) return written;
    const inner = fields.map((field) => written.opened(field));
    const entries = entriesOf(chart.values);
    // These marks are the same whatever is asked, so one rendering serves all the packages of a chart.
    const usual = entries.filter(
      ({ path, data }) => /values$/i.test(String(path.at(-1))) && (data === null || isDataMap(data)),
    );
    await written.probe([], pathsOf(usual), inner);

    const open = inner.filter((field) => !written.copyOf(field));
    const leaves = open.map(({ value }) => value).filter(({ kind }) => kind === 'scalar');
    const maps = open.flatMap(({ value }) => written.mapsLike(value, entries));
    const distinct = uniqueBy(maps, (path) => path.join());
    await written.probe(leaves.length > 0 ? new ValueCandidates(chart).scalars(leaves) : [], distinct, open);
    return written;
  }

  /** The value that the field's path leads to within its text. */
  opened({ resource, value }: Field): Field {
    const holder = { resource, value: nearestWritten(value) };
    const text = getOrCompute(this.texts, [this.chart.output.identify(resource), ...holder.value.path].join(), () => {
      const document = readDocument(entryText(holder));
      return { ...resource, document, value: document.root };
    });
    this.holders.set(text, holder);
    return { resource: text, value: text.value.get(...value.path.slice(holder.value.path.length)) };
  }

  /** What somebody else's template adds to a map of the values is overridden in that map. */
  sourceOf(field: Field): ValueOrigin | undefined {
    const inner = this.opened(field);
    const { templates, sources } = this.chart;
    const isFetched = templates.every((file) => sources.isFetched(file));
    return this.copyOf(inner) ?? (isFetched ? this.inMarkedMaps(inner)[0] : undefined);
  }

  private copyOf(field: Field): ValueOrigin | undefined {
    const { value } = field;
    const copied = this.inMarkedMaps(field).find(
      ({ path }) => value.isUnset || dataAt(this.chart.values, path) !== undefined,
    );
    const path = copied ? undefined : this.probes.flatMap(([scalarsIn]) => scalarsIn(field)).at(-1);
    return path ? { path, depth: path.length, feeds: true } : copied;
  }

  /** Of several maps that a chart merges, the one with the longest path is the most specific. It comes first. */
  private inMarkedMaps({ resource, value }: Field): ValueOrigin[] {
    const origins = [resource.value, ...chainTo(value, resource.value)].flatMap((link) =>
      this.probes
        .flatMap(([, mapsIn]) => mapsIn({ resource, value: link }))
        .map((map) => ({ path: [...map, ...value.path.slice(link.path.length)], depth: map.length })),
    );
    return origins.sort((a, b) => b.path.length - a.path.length || a.depth - b.depth);
  }

  /** The maps that have an entry like one on the way to the value. For an empty text, those that a template copies. */
  private mapsLike(value: Value, entries: readonly DataEntry[]): Path[] {
    const written = nearestWritten(value);
    const links: Value[] = written.parent ? [] : written.entries.slice(0, 1).map(([, first]) => first);
    for (let link = written; link.parent; link = link.parent) links.push(link);
    const { templates, sources, values } = this.chart;
    if (links.length > 0) {
      const wanted = new Map<unknown, Data | undefined>(links.map((link) => [link.step, link.toData()]));
      const isLike = ({ path, data }: DataEntry): boolean =>
        typeof path.at(-1) === 'string' && isDeepStrictEqual(wanted.get(path.at(-1)), data);
      return pathsOf(entries.filter(isLike)).map((path) => path.slice(0, -1));
    }
    return templates
      .flatMap((file) => [...(sources.text(file) ?? '').matchAll(COPIED_WHOLE)])
      .map(([, after, before]) => (after ?? before ?? '').split('.').slice(1))
      .filter((path) => isDeepStrictEqual(dataAt(values, path) ?? {}, {}));
  }

  private async probe(scalars: readonly Path[], maps: readonly Path[], fields: readonly Field[]): Promise<void> {
    const compare: HelmOutput['compare'] = (printed) => {
      const counterpartOf = this.chart.output.compare(printed, [...this.holders.values()]);
      const roots = new Map<Resource, Value>();
      return ({ resource, value }) => {
        const holder = this.holders.get(resource);
        const twin = holder && counterpartOf(holder);
        const read = (found: Value): Value => readDocument(entryText({ resource, value: found })).root;
        return isDefined(twin) ? getOrCompute(roots, resource, () => read(twin)).get(...value.path) : undefined;
      };
    };
    this.probes.push(await probeValues({ ...this.chart, output: { compare } }, scalars, maps, fields));
  }
}

function pathsOf(entries: readonly DataEntry[]): Path[] {
  return entries.map(({ path }) => path);
}
