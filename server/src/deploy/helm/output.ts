// Reads what `helm template` prints.
import { type Resource, resourcesOf } from '../../kubernetes/resource';
import { readDocuments } from '../../yaml/document';
import type { Span } from '../../yaml/span';
import type { Value } from '../../yaml/value';
import type { Field } from '../source-map';

interface OutputSection extends Span {
  /** The template, as Helm names it: `shop/charts/db/templates/pod.yaml`. */
  readonly source: string;
  /** Among the objects of its kind from that template. */
  readonly ordinal: number;
  readonly id: string;
}

export type Counterparts = (field: Field) => Value | undefined;

/** Charts make up random names, so an object is identified by its template, its kind and its position among those. */
export class HelmOutput {
  readonly sections: OutputSection[] = [];

  constructor(readonly text: string) {
    const counts = new Map<string, number>();
    const heads = [...text.matchAll(/^---\r?\n# Source: (.*)/gm)];
    for (const [index, { index: start, 1: name = '' }] of heads.entries()) {
      const source = name.replaceAll('\\', '/');
      const end = heads[index + 1]?.index ?? text.length;
      const kind = /^kind: *["']?(\w*)/m.exec(text.slice(start, end))?.[1];
      const ordinal = counts.get(`${source} ${kind}`) ?? 0;
      counts.set(`${source} ${kind}`, ordinal + 1);
      this.sections.push({ start, end, source, ordinal, id: `${source} ${kind} ${ordinal}` });
    }
  }

  sectionOf({ document }: Resource): OutputSection | undefined {
    return this.sectionAt(document.start);
  }

  identify(resource: Resource): string {
    return [this.sectionOf(resource)?.id, ...resource.value.path].join(' ');
  }

  /** Reads another rendering of the chart, for the values that it has in the places of these fields. */
  compare(text: string, fields: readonly Field[]): Counterparts {
    const other = new HelmOutput(text);
    const ids = new Set(fields.map(({ resource }) => this.sectionOf(resource)?.id));
    const documents = readDocuments(text, { select: (_, start) => ids.has(other.sectionAt(start)?.id) });
    const resources = new Map(documents.flatMap(resourcesOf).map((found) => [other.identify(found), found]));
    return ({ resource, value }) => resources.get(this.identify(resource))?.document.root.get(...value.path);
  }

  private sectionAt(offset: number): OutputSection | undefined {
    return this.sections.findLast(({ start }) => start <= offset);
  }
}
