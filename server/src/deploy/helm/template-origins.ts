// The template lines behind a rendered field.
import path from 'node:path';
import type { Location } from '../../findings/finding';
import type { Resource } from '../../kubernetes/resource';
import { getOrCompute } from '../../util/collections';
import type { Document } from '../../yaml/document';
import type { Change } from '../../yaml/edit';
import { chainTo, firstKeyOf, focusOf, nearestWritten, valueAt } from '../../yaml/paths';
import type { Path, Value } from '../../yaml/value';
import type { Field, SourceChange } from '../source-map';
import { type ChartPart, isOwnTemplate } from './chart';
import { Template } from './literal';
import type { KeyFinder } from './probe-keys';
import type { RenderedChart } from './render';

/** Keys that a pod spec and a container have whatever the values are. */
const FIXTURES = ['containers', 'image'];

export class TemplateOrigins {
  private readonly templates = new Map<string, Template>();

  constructor(
    private readonly chart: RenderedChart,
    readonly keyOf: KeyFinder,
  ) {}

  locate(field: Field): Location {
    const { resource, span } = field;
    // For an absent value, another is underlined in its place, such as the name of a container.
    const standIn = span && field.value.kind === 'absent' ? valueAt(resource.value, span) : undefined;
    const value = standIn?.isSet ? standIn : field.value;
    const literal = this.literal({ resource, value });
    if (literal) return { file: literal.file, span: focusOf(literal.value) };
    for (const link of chainTo(value, resource.value).reverse()) {
      const own = this.keyOf({ resource, value: link });
      if (own) return link.kind === 'scalar' ? { ...own, span: this.template(own.file).valueAfter(own.span) } : own;
      const inItem = typeof link.step === 'number' ? this.keysIn({ resource, value: link })[0] : undefined;
      if (inItem) return inItem;
    }
    return this.definedAt(resource);
  }

  /** Where the template that printed the resource begins it. For a packed subchart, the entry in `Chart.yaml`. */
  definedAt(resource: Resource): Location {
    const { templates, sources, output, folder } = this.chart;
    const { source = '', ordinal = 0 } = output.sectionOf(resource) ?? {};
    const part = this.partOf(resource);
    const name = source.slice((part?.source.length ?? 0) + 1);
    const file = path.join(part?.folder ?? folder, name);
    if (templates.includes(file)) {
      const text = sources.text(file) ?? '';
      const heads = [...text.matchAll(/^(?:apiVersion:.*\r?\n)?kind: *["']?(\w*)/gm)].filter((head) =>
        [resource.kind, ''].includes(head[1] ?? ''),
      );
      const start = (heads[ordinal] ?? heads.at(-1))?.index ?? Math.max(0, text.search(/\S/));
      return { file, span: { start, end: start + text.slice(start).search(/:|\r?\n|$/) } };
    }
    const manifest = path.join(part?.folder ?? folder, 'Chart.yaml');
    const { root } = sources.document(manifest);
    const names = root.get('dependencies').items.flatMap((entry) => [entry.get('alias'), entry.get('name')]);
    return {
      file: manifest,
      span: names.find(({ string }) => name.startsWith(`charts/${string}/`))?.focus ?? firstKeyOf(root),
    };
  }

  /** The boolean among the values that decides whether the template writes this field at all. */
  switchOf(field: Field): Path | undefined {
    const key = this.keyOf(field);
    return key && this.switchAt(key, field.resource);
  }

  /** The same for the first key that is missing on the way to a field. */
  switchOfAbsent({ resource, value }: Field): { readonly key: string; readonly path: Path } | undefined {
    const map = nearestWritten(value);
    if (map === value) return undefined;
    const key = String(value.path[map.path.length]);
    const parent = this.keyOf({ resource, value: map });
    const anchor = parent ?? this.keysIn({ resource, value: map }, FIXTURES)[0];
    const span = anchor && this.template(anchor.file).keyNear(anchor.span.start, parent ? 'below' : 'beside', key);
    const steps = span && this.switchAt({ file: anchor.file, span }, resource);
    return steps && { key, path: steps };
  }

  toSource(field: Field, change: Change): SourceChange[] | undefined {
    const literal = this.literal(field);
    const sourceChange = literal
      ? { file: literal.file, document: literal.document, change: { ...change, path: literal.value.path } }
      : this.insertion(field, change);
    return sourceChange && isOwnTemplate(sourceChange.file, this.chart.files) ? [sourceChange] : undefined;
  }

  /** The field within the outermost block of plain YAML around it. */
  private literal({ resource, value }: Field): { file: string; document: Document; value: Value } | undefined {
    for (const link of chainTo(value, resource.value)) {
      const key = this.keyOf({ resource, value: link });
      const document = key && this.template(key.file).block(key.span.start);
      const twin = document?.root.get(...value.path.slice(link.path.length - 1));
      if (key && document && twin?.kind === value.kind && twin.scalar === value.scalar)
        return { file: key.file, document, value: twin };
    }
    return undefined;
  }

  /** A new key in a map that has actions in it. It goes above a literal sibling, where no action can take it in. */
  private insertion({ resource, value }: Field, change: Change): SourceChange | undefined {
    const map = nearestWritten(value);
    const rest = value.path.slice(map.path.length);
    if (map.kind !== 'map' || rest.length === 0) return undefined;
    for (const { file, span } of this.keysIn({ resource, value: map }, FIXTURES)) {
      const document = this.template(file).above(span.start, String(rest[0]));
      if (document) return { file, document, change: { ...change, path: rest } };
    }
    return undefined;
  }

  private switchAt({ file, span }: Location, resource: Resource): Path | undefined {
    const steps = this.template(file).switchOf(span);
    const part = this.partOf(resource);
    return steps && part && [...part.prefix, ...steps];
  }

  private keysIn({ resource, value }: Field, first: readonly string[] = []): Location[] {
    return [...first, ...value.keys].flatMap((key) => this.keyOf({ resource, value: value.get(key) }) ?? []);
  }

  private partOf(resource: Resource): ChartPart | undefined {
    const source = this.chart.output.sectionOf(resource)?.source ?? '';
    return this.chart.parts.findLast((part) => source.startsWith(`${part.source}/`));
  }

  private template(file: string): Template {
    return getOrCompute(this.templates, file, () => new Template(this.chart.sources.text(file) ?? ''));
  }
}
