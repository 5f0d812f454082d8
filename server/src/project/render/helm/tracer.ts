// From a field of a rendered chart back to the values key or template line that is responsible for it.
import type { ImageUse } from '../../../kubernetes/image-use';
import type { Resource } from '../../../kubernetes/resource';
import type { Change } from '../../../yaml/edit';
import { startsWith, type Path } from '../../../yaml/value';
import type { Amendment } from '../amendment';
import type { Field, Place, Tracer } from '../build';
import { chainTo, focusOfLack, leavesOf, nearestWritten } from '../paths';
import { dataAt } from './data';
import { probeKeys } from './probe-keys';
import { probeMaps, probeScalars, type ValuesFinder } from './probe-values';
import type { RenderedChart } from './rendered-chart';
import { Suspects } from './suspects';
import { TemplateOrigins } from './template-origins';
import { ValuesFiles } from './values-files';

/** The place in the values that a field comes from. */
interface Source {
  readonly path: Path;
  /** How much of the path the template names. The rest it copies as it finds it. */
  readonly depth: number;
  /** The template spells out the key, and the value only fills in or switches on the line. */
  readonly feeds?: boolean;
}

export async function traceChart(chart: RenderedChart, fields: readonly Field[]): Promise<Tracer> {
  const suspects = new Suspects(chart);
  // One scalar is enough to tell where a map or a list came from.
  const leaves = fields.flatMap(({ resource, value }) =>
    leavesOf(value)
      .slice(0, 1)
      .map((leaf) => ({ resource, value: leaf })),
  );
  const scalars = suspects.scalars(leaves.map(({ value }) => value));
  const maps = fields.some(({ value }) => value.path.includes('securityContext')) ? suspects.maps(scalars) : [];
  const [keyOf, scalarsIn, mapsIn] = await Promise.all([
    probeKeys(chart, fields),
    probeScalars(chart, scalars, fields),
    probeMaps(chart, maps, fields),
  ]);
  return new ChartTracer(chart, new TemplateOrigins(chart, keyOf), leaves, scalarsIn, mapsIn);
}

class ChartTracer implements Tracer {
  private readonly values: ValuesFiles;

  constructor(
    private readonly chart: RenderedChart,
    private readonly templates: TemplateOrigins,
    private readonly leaves: readonly Field[],
    private readonly scalarsIn: ValuesFinder,
    private readonly mapsIn: ValuesFinder,
  ) {
    this.values = new ValuesFiles(chart);
  }

  locate(field: Field): Place {
    const source = this.sourceOf(field) ?? this.switchedOff(field);
    const found = source && this.values.find(source.path, source.depth);
    if (!found) return this.templates.locate(field);
    return { file: found.file, span: field.value.isSet ? found.value.focus : focusOfLack(found.value) };
  }

  home({ resource }: Field): Place {
    return this.templates.home(resource);
  }

  amend(resource: Resource, change: Change): Amendment[] | undefined {
    const field = { resource, value: resource.document.root.get(...change.path) };
    const source = this.sourceOf(field);
    const off = source ? undefined : this.switchedOff(field);
    // A whole security context would bring along what nobody asked for, such as a UID.
    if (off)
      return off.key === 'securityContext'
        ? undefined
        : this.inValues({ op: 'set', path: off.path, value: true }, off.depth);
    if (!source || (source.feeds && change.op === 'rename')) return this.templates.amend(field, change);
    const { path, depth, feeds } = source;
    if (!feeds || change.op !== 'remove') return this.inValues({ ...change, path }, depth);
    // The template would still read the value, so it is turned off and not taken out.
    return this.inValues({ op: 'set', path, value: field.value.boolean ? false : null }, depth);
  }

  pins({ resource, value, text }: ImageUse, digest: string): Amendment[][] {
    const source = this.sourceOf({ resource, value });
    const whole = this.amend(resource, { op: 'set', path: value.path, value: `${text}@${digest}` });
    if (!source || dataAt(this.chart.values, source.path) === text) return whole ? [whole] : [];
    const tag = /:([^:/@]+)$/.exec(text)?.[1];
    const siblings = { digest, sha: digest.replace(/^\w+:/, ''), tag: tag && `${tag}@${digest}` };
    return Object.entries(siblings).flatMap(([key, setting]) => {
      const path = [...source.path.slice(0, -1), key];
      const known = setting !== undefined && dataAt(this.chart.values, path) !== undefined;
      const amendments = known ? this.inValues({ op: 'set', path, value: setting }, path.length) : undefined;
      return amendments ? [amendments] : [];
    });
  }

  private inValues(change: Change, depth: number): Amendment[] | undefined {
    return this.values.amend(change, depth, this.chart.values);
  }

  private sourceOf(field: Field): Source | undefined {
    const feeds = this.templates.keyOf(field) !== undefined;
    const path = this.scalarsIn(field).at(-1) ?? this.switchOf(field);
    if (path) return { path, depth: path.length, feeds };
    // A key that the template spells out may still hold a whole map of the values, but no part of one.
    if (feeds && field.value.kind === 'scalar') return undefined;
    return this.inMarkedMap(field) ?? this.besideMarkedScalar(field);
  }

  private switchOf(field: Field): Path | undefined {
    const path = field.value.boolean ? this.templates.switchOf(field) : undefined;
    return path && dataAt(this.chart.values, path) === true ? path : undefined;
  }

  /** The template has the missing field, or the map for it, under a condition that the values turn off. */
  private switchedOff(field: Field): (Source & { readonly key: string }) | undefined {
    const found = this.templates.switchOfAbsent(field);
    return found && dataAt(this.chart.values, found.path) === false
      ? { ...found, depth: found.path.length }
      : undefined;
  }

  /** Where a chart merges several maps, the longest path is the one meant for just this pod or container. */
  private inMarkedMap({ resource, value }: Field): Source | undefined {
    const candidates = chainTo(value, resource.value).flatMap((link) =>
      this.mapsIn({ resource, value: link }).map((map) => ({
        path: [...map, ...value.path.slice(link.path.length)],
        depth: map.length,
      })),
    );
    const fitting = candidates.filter(({ path }) => value.isUnset || dataAt(this.chart.values, path) !== undefined);
    return fitting.sort((a, b) => b.depth - a.depth)[0];
  }

  /** A scalar that was copied along with its keys shows that the maps around it were too, as with extra containers. */
  private besideMarkedScalar({ resource, value }: Field): Source | undefined {
    for (const leaf of this.leaves.filter((candidate) => candidate.resource === resource)) {
      let [rendered, path] = [leaf.value, this.scalarsIn(leaf).at(-1)];
      while (path && rendered.parent && !startsWith(value.path, rendered.path)) {
        const copied = rendered.step === path.at(-1) && !this.templates.keyOf({ resource, value: rendered });
        [rendered, path] = [rendered.parent, copied ? path.slice(0, -1) : undefined];
      }
      if (!path?.length) continue;
      const below = (target: Field['value']): Path => [...path, ...target.path.slice(rendered.path.length)];
      if (dataAt(this.chart.values, below(nearestWritten(value))) !== undefined)
        return { path: below(value), depth: path.length };
    }
    return undefined;
  }
}
