// The texts that make up a rendered resource: its base and its patches.
import { resourcesOf } from '../../kubernetes/resource';
import { sha256 } from '../../util/digest';
import { type Document, documentsInPlace, readDocuments } from '../../yaml/document';
import { stepsOfPointer } from '../../yaml/paths';
import type { Span } from '../../yaml/span';
import type { Value } from '../../yaml/value';
import type { Sources } from '../sources';
import { MARK_PREFIX } from '../target';
import type { PatchStep } from './model';

/** A resource, a strategic-merge patch, or the list of operations of a JSON 6902 patch. */
export interface Layer {
  readonly file: string;
  readonly document: Document;
  readonly value: Value;
  /** A top-level key. In the copy this layer sets it, so the rendered resources that have it are those it went into. */
  readonly mark: string;
  /** Set for an inline patch written with escapes or folded lines: the whole string, since spans into it mean nothing. */
  readonly enclosure?: Span;
}

export function layersOfFile(file: string, sources: Sources): Layer[] {
  return layersIn(sources.documents(file), file, sources.guard.name(file));
}

/** An inline patch as Kustomize reads it, with spans into its string. */
export function layersOfString(file: string, string: Value, sources: Sources): Layer[] {
  const documents = readDocuments(string.string ?? '').filter(({ root }) => !root.isUnset);
  return layersIn(documents, file, `${sources.guard.name(file)}@${string.span.start}`);
}

/** With spans into the file. */
export function layersOfPatch({ file, inline }: PatchStep, sources: Sources): Layer[] {
  if (!inline) return layersOfFile(file, sources);
  const layers = layersOfString(file, inline.value, sources);
  const inPlace = layersIn(documentsInPlace(inline.value.span, sources.text(file) ?? ''), file, '');
  return layers.map((layer, index) => {
    const twin = inPlace[index];
    const same = twin && JSON.stringify(twin.value.toData()) === JSON.stringify(layer.value.toData());
    return same && !twin.document.problem ? { ...twin, mark: layer.mark } : { ...layer, enclosure: inline.value.span };
  });
}

function layersIn(documents: readonly Document[], file: string, name: string): Layer[] {
  return documents.flatMap((document) => {
    // A patch with a target needs neither kind nor version.
    const resources = resourcesOf(document).map(({ value }) => value);
    return (resources.length > 0 ? resources : [document.root]).map((value) => {
      const id = sha256(`${name}:${value.span.start}`).slice(0, 12);
      return { file, document, value, mark: MARK_PREFIX + id };
    });
  });
}

export function isOperations({ value }: Layer): boolean {
  return value.kind === 'list';
}

/** The steps of an operation's JSON pointer. */
export function pointerOf(operation: Value): string[] {
  return stepsOfPointer(operation.get('path').string);
}
