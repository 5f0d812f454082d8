// From a field of a rendered chart back to the values key or template line that is responsible for it.
import { isDeepStrictEqual } from 'node:util';
import type { Location } from '../../findings/finding';
import type { ImageUse } from '../../kubernetes/image-use';
import type { Resource } from '../../kubernetes/resource';
import { isDefined } from '../../util/collections';
import { dataAt, listAt } from '../../yaml/data';
import type { Change } from '../../yaml/edit';
import { chainTo, focusOfLack, leavesOf, nearestWritten } from '../../yaml/paths';
import { type Path, startsWith } from '../../yaml/value';
import type { Field, SourceChange, SourceLocation, SourceMap } from '../source-map';
import { ValueCandidates } from './candidate-values';
import { isChartSource, liftedFromLibrary } from './chart';
import { type KeyFinder, probeKeys } from './probe-keys';
import { POST_RENDERERS, probePostRenderers, probeValues, type ValuesFinder } from './probe-values';
import type { RenderedChart } from './render';
import { TemplateOrigins } from './template-origins';
import { ValuesFiles, type WrittenValue } from './values-files';
import { isInText, type ValueOrigin, WrittenValues } from './written-values';

export async function traceChart(chart: RenderedChart, asked: readonly Field[]): Promise<SourceMap> {
  const fields = asked.filter((field) => !isInText(field));
  const written = await WrittenValues.trace(chart, asked.filter(isInText));
  const listsIn = await probePostRenderers(chart, fields);
  const candidates = new ValueCandidates(chart);
  // One scalar is enough to tell where a map or a list came from.
  const leaves = fields.flatMap(({ resource, value }) =>
    leavesOf(value)
      .slice(0, 1)
      .map((leaf) => ({ resource, value: leaf })),
  );
  const scalars = candidates.scalars(leaves.map(({ value }) => value));
  const maps = fields.some(({ value }) => value.path.includes('securityContext')) ? candidates.maps(scalars) : [];
  // An image is often put together from several values. Which of them decided matters once a release sets one.
  const values = new ValuesFiles(chart);
  const images = fields.map(({ value }) => value).filter(({ step }) => step === 'image');
  const wantsTag = fields.some(({ isAboutTag }) => isAboutTag);
  const imageParts = candidates.imageParts(images).filter((part) => wantsTag || values.isSetByRelease(part));
  const valueProbes = probeValues(chart, [...new Set([...scalars, ...imageParts])], maps, fields);
  const mapWith = async (keyProbe: KeyFinder | Promise<KeyFinder>): Promise<ChartSourceMap> => {
    const [keyOf, [marksIn, mapsIn]] = await Promise.all([keyProbe, valueProbes]);
    const scalarsIn: ValuesFinder = (field) => marksIn(field).filter((path) => scalars.includes(path));
    const imagePartsIn: ValuesFinder = (field) => marksIn(field).filter((path) => imageParts.includes(path));
    return new ChartSourceMap(chart, values, new TemplateOrigins(chart, keyOf), written, leaves, {
      scalarsIn,
      mapsIn,
      imagePartsIn,
      listsIn,
    });
  };
  // Nothing is placed in a fetched template, so its lines matter only where the values alone do not explain a field.
  if (chart.templates.every((file) => chart.sources.isFetched(file))) {
    const map = await mapWith(() => undefined);
    if (fields.every((field) => field.value.step === 'image' || (field.value.isUnset && map.sourceOf(field))))
      return map;
  }
  return mapWith(probeKeys(chart, fields));
}

class ChartSourceMap implements SourceMap {
  constructor(
    private readonly chart: RenderedChart,
    private readonly values: ValuesFiles,
    private readonly templates: TemplateOrigins,
    private readonly written: WrittenValues,
    private readonly leaves: readonly Field[],
    private readonly probes: Readonly<Record<'scalarsIn' | 'mapsIn' | 'imagePartsIn' | 'listsIn', ValuesFinder>>,
  ) {}

  locate(field: Field): SourceLocation {
    if (isInText(field)) return this.locateInText(field);
    const found = this.decidingValue(field);
    if (!found) return this.templates.locate(field);
    return { file: found.file, span: field.value.isSet ? found.value.focus : focusOfLack(found.value) };
  }

  private locateInText(field: Field): SourceLocation {
    const source = this.written.sourceOf(field);
    const found = source && this.values.find(source.path, source.depth);
    if (!found) return this.templates.definedAt(field.resource);
    const span = found.value.kind === 'scalar' ? found.value.focus : focusOfLack(found.value);
    return { file: found.file, span, isOfInnerValue: true };
  }

  /** Of the values that went into a field, the one in the strongest file. */
  private decidingValue(field: Field): WrittenValue | undefined {
    const source = this.sourceOf(field) ?? this.switchedOff(field);
    const main = source && this.values.find(source.path, source.depth);
    const parts = this.probes.imagePartsIn(field).map((part) => this.values.find(part, part.length));
    const tag = field.isAboutTag
      ? [main, ...parts].find((part) => /tag|version/i.test(String(part?.value.step)))
      : undefined;
    return tag ?? [main, ...parts].filter(isDefined).sort((a, b) => b.strength - a.strength)[0];
  }

  definedAt({ resource }: Field): Location {
    return this.templates.definedAt(resource);
  }

  filesBehind(): string[] {
    const { files, valuesFiles } = this.chart;
    return [
      ...Array.from(files)
        .filter(([name]) => isChartSource(name))
        .map(([, file]) => file),
      ...valuesFiles,
    ];
  }

  toSource(resource: Resource, change: Change): SourceChange[] | undefined {
    const field = { resource, value: resource.document.root.get(...change.path) };
    if (isInText(field)) {
      const origin = this.written.sourceOf(field);
      return origin?.feeds && change.op === 'rename'
        ? undefined
        : origin && this.atOrigin(origin, this.written.opened(field), change);
    }
    const source = field.value.step === 'securityContext' && field.value.isUnset ? undefined : this.sourceOf(field);
    const off = source ? undefined : this.switchedOff(field);
    // A whole security context may bring along a UID, so it is turned on only by a change that asks for just that.
    if (off?.key === 'securityContext' && field.value.step !== 'securityContext') return undefined;
    if (off) return this.inValues({ op: 'set', path: off.path, value: true }, off.depth);

    if (!source || (source.feeds && change.op === 'rename')) return this.templates.toSource(field, change);
    return this.atOrigin(source, field, change);
  }

  private atOrigin({ path, depth, feeds }: ValueOrigin, field: Field, change: Change): SourceChange[] | undefined {
    if (!feeds || change.op !== 'remove') return this.inValues({ ...change, path }, depth);
    // The template would still read the value, so it is turned off and not taken out.
    return this.inValues({ op: 'set', path, value: field.value.boolean ? false : null }, depth);
  }

  pins({ resource, value, text }: ImageUse, digest: string): SourceChange[][] {
    const source = this.sourceOf({ resource, value });
    const whole = this.toSource(resource, { op: 'set', path: value.path, value: `${text}@${digest}` });
    if (!source || dataAt(this.chart.values, source.path) === text) return whole ? [whole] : [];
    const tag = /:([^:/@]+)$/.exec(text)?.[1];
    const siblings = { digest, sha: digest.replace(/^\w+:/, ''), tag: tag && `${tag}@${digest}` };
    // A digest belongs with the tag that it is for, and not among the defaults that other releases share.
    const file = this.decidingValue({ resource, value })?.file;
    return Object.entries(siblings).flatMap(([key, setting]) => {
      const path = [...source.path.slice(0, -1), key];
      if (setting === undefined || dataAt(this.chart.values, path) === undefined) return [];
      const sourceChanges = this.values.toSource(
        { op: 'set', path, value: setting },
        path.length,
        this.chart.values,
        file,
      );
      return sourceChanges ? [sourceChanges] : [];
    });
  }

  private inValues(change: Change, depth: number): SourceChange[] | undefined {
    return this.values.toSource(change, depth, this.chart.values);
  }

  sourceOf(field: Field): ValueOrigin | undefined {
    const feeds = this.templates.keyOf(field) !== undefined;
    const path = this.probes.scalarsIn(field).at(-1) ?? this.switchOf(field);
    if (path) return { path, depth: path.length, feeds };
    // A key that the template spells out may still hold a whole map of the values, but no part of one.
    if (feeds && field.value.kind === 'scalar') return undefined;
    return this.inMarkedList(field) ?? this.inMarkedMap(field) ?? this.besideMarkedScalar(field);
  }

  private switchOf(field: Field): Path | undefined {
    const path = field.value.boolean ? this.templates.switchOf(field) : undefined;
    return path && dataAt(this.chart.values, path) === true ? path : undefined;
  }

  /** The template has the missing field, or the map for it, under a condition that the values turn off. */
  private switchedOff(field: Field): (ValueOrigin & { readonly key: string }) | undefined {
    const found = this.templates.switchOfAbsent(field);
    return found && dataAt(this.chart.values, found.path) === false
      ? { ...found, depth: found.path.length }
      : undefined;
  }

  /** A chart may put post-renderers of its own before those of the values, so an item is found by its content. */
  private inMarkedList({ resource, value }: Field): ValueOrigin | undefined {
    const chain = chainTo(value, resource.value);
    const [list, item] = chain.slice(chain.findIndex(({ step }) => step === POST_RENDERERS));
    const path = list?.step === POST_RENDERERS ? this.probes.listsIn({ resource, value: list }).at(-1) : undefined;
    if (!path || !item) return path && { path, depth: path.length };
    const index = listAt(this.chart.values, ...path).findIndex((data) => isDeepStrictEqual(data, item.toData()));
    return index < 0
      ? undefined
      : { path: [...path, index, ...value.path.slice(item.path.length)], depth: path.length };
  }

  /** Where a chart merges several maps, the longest path is the one meant for just this pod or container. */
  private inMarkedMap({ resource, value }: Field): ValueOrigin | undefined {
    const candidates = chainTo(value, resource.value).flatMap((link) =>
      this.probes.mapsIn({ resource, value: link }).map((map) => ({
        path: [...map, ...value.path.slice(link.path.length)],
        depth: map.length,
      })),
    );
    const fitting = candidates.filter(({ path }) => value.isUnset || dataAt(this.chart.values, path) !== undefined);
    const own = fitting.filter(({ path }) => !liftedFromLibrary(path, this.chart.parts));
    return (own.length > 0 ? own : fitting).sort((a, b) => b.depth - a.depth)[0];
  }

  /** A scalar that was copied along with its keys shows that the maps around it were too, as with extra containers. */
  private besideMarkedScalar({ resource, value }: Field): ValueOrigin | undefined {
    for (const leaf of this.leaves.filter((candidate) => candidate.resource === resource)) {
      let rendered = leaf.value;
      let path = this.probes.scalarsIn(leaf).at(-1);
      // Climbs in the rendering and in the values together, for as long as their keys agree.
      while (path && rendered.parent && !startsWith(value.path, rendered.path)) {
        const copied = rendered.step === path.at(-1) && !this.templates.keyOf({ resource, value: rendered });
        rendered = rendered.parent;
        path = copied ? path.slice(0, -1) : undefined;
      }
      if (!path?.length) continue;
      const below = (target: Field['value']): Path => [...path, ...target.path.slice(rendered.path.length)];
      if (dataAt(this.chart.values, below(nearestWritten(value))) !== undefined)
        return { path: below(value), depth: path.length };
    }
    return undefined;
  }
}
