// A value of a resource, with the way back to where it is written.
import type { Path } from '../yaml/value';
import { asWritten } from './plain';
import type { Field } from './source-map';
import type { Sources } from './sources';
import type { Rendering } from './target';

/** A value of a resource, and the rendering that the resource is in. */
export interface Origin extends Field {
  readonly rendering: Rendering;
}

export function below<T extends Pick<Origin, 'value'>>(origin: T, ...steps: Path): T {
  return { ...origin, value: origin.value.get(...steps) };
}

export function itemsBelow<T extends Pick<Origin, 'value'>>(origin: T, ...steps: Path): T[] {
  return origin.value.get(...steps).items.map((value) => ({ ...origin, value }));
}

/** The top of a document that is no resource, by default the file's first. */
export function originOfFile(file: string, sources: Sources, document = sources.document(file)): Origin {
  const resource = { value: document.root, document, kind: '', name: '' };
  return { rendering: asWritten(file, sources), resource, value: document.root };
}
