// The values of a tool's own files, each with a way back to its line.
import type { Location } from '../../findings/finding';
import type { Document } from '../../yaml/document';
import type { Data } from '../../yaml/node';
import { focusOf } from '../../yaml/paths';
import type { Span } from '../../yaml/span';
import type { Value } from '../../yaml/value';
import { NotRendered } from '../not-rendered';
import type { Origin } from '../origin';
import { IdentityMap } from '../plain';
import type { SourceMap } from '../source-map';
import type { Sources } from '../sources';
import type { Rendering } from '../target';

const OLD_BOOLEAN = /^(?:y|n|yes|no|on|off)$/i;

/** An origin whose place is known without running anything. */
export interface Written extends Origin {
  readonly map: SourceMap;
}

/** The top of each document of a file. Throws `NotRendered` if one does not parse. */
export function writtenIn(file: string, sources: Sources): Written[] {
  return topsOf(sources.documents(file), sources.text(file) ?? '', new IdentityMap(file), sources);
}

/** The same for any text that `map` leads back from. */
export function topsOf(documents: readonly Document[], text: string, map: SourceMap, sources: Sources): Written[] {
  const rendering: Rendering = {
    text,
    resourceId: ({ document }) => String(document.start),
    trace: () => Promise.resolve(map),
  };
  return documents.flatMap((document) => {
    const { root: value, problem, templated } = document;
    const resource = { value, document, kind: '', name: '' };
    if (!problem && !templated) return value.isUnset ? [] : { rendering, resource, value, map };
    const place = map.locate({ resource, value, span: problem ?? focusOf(value) });
    const cure = problem ? 'Correct it.' : 'If it is a template, end its name with .gotmpl.';
    throw new NotRendered(`${sources.guard.name(place.file)} is not valid YAML`, place, cure);
  });
}

export function placeOf(written: Written): Location {
  return written.map.locate(written);
}

/** A scalar as a field of type string takes it, so that the version `1.10` keeps its zero. */
export function textOf(written: Written | undefined): string {
  if (!written) return '';
  const { scalar = '', span } = written.value;
  return typeof scalar === 'string' ? scalar : written.rendering.text.slice(span.start, span.end);
}

/** As YAML 1.2 has it, in which `no` and `on` are words. Helmfile reads its own files so, unlike Helm and Kubernetes. */
export function dataOf(written: Written): Data {
  const { text } = written.rendering;
  const wordAt = (span?: Span): string | undefined => OLD_BOOLEAN.exec(text.slice(span?.start, span?.end ?? 0))?.[0];
  const convert = (value: Value): Data => {
    if (value.kind === 'list') return value.items.map(convert);
    if (value.kind !== 'map') return (value.boolean !== undefined && wordAt(value.span)) || (value.scalar ?? null);
    return Object.fromEntries(value.entries.map(([key, child]) => [wordAt(child.keySpan) ?? key, convert(child)]));
  };
  return written.value.toData() === undefined ? {} : convert(written.value);
}
