// The copy of an overlay that Kustomize is given.
import { groupBy } from '../../util/collections';
import { readDocuments, type Document } from '../../yaml/document';
import { editDocument, type Change } from '../../yaml/edit';
import { patched, toPatch } from '../../yaml/edit/change';
import { isDataList } from '../../yaml/node';
import { applySplices } from '../../yaml/span';
import { Copy } from '../copy';
import type { Sources } from '../sources';
import type { Job } from '../tools/runner';
import { isInline, listed } from './fields';
import { layersOfFile, layersOfString, type Layer } from './layer';
import type { OverlayTree } from './tree';

/** With `marked`, every resource and patch leaves its mark on what it goes into. */
export function copyOf(tree: OverlayTree, sources: Sources, marked: boolean): Job['files'] {
  const copy = new Copy(sources);
  const { guard } = sources;
  for (const file of tree.kustomizations.flatMap(({ data }) => data)) copy.addBytes(guard.name(file), file);
  for (const { file } of [...tree.members, ...tree.patches.filter(({ inline }) => !inline)]) {
    const text = copy.textOf(file);
    copy.add(guard.name(file), marked ? markFile(file, text, sources) : text);
  }
  for (const file of tree.kustomizations.flatMap(({ instructions }) => instructions)) {
    const inlines = marked ? tree.patches.flatMap((patch) => (patch.file === file && patch.inline) || []) : [];
    const printed = sources.documents(file).map((document) => {
      const marks = inlines
        .filter((inline) => inline.document.start === document.start)
        .map(({ value }): Change => {
          const text = mark(value.string ?? '', layersOfString(file, value, sources));
          return { op: 'set', path: value.path, value: text };
        });
      return reprint(document, marks);
    });
    copy.add(guard.name(file), printed.join('\n---\n'));
  }
  return copy.files;
}

/**
 * Instructions are printed again, as JSON. Kustomize then sees just what was vetted, however its parser and ours may
 * differ on duplicate keys, merges or tags.
 */
function reprint({ root }: Document, changes: readonly Change[] = []): string {
  const inlinePlugins = ['generators', 'transformers', 'validators']
    .flatMap((name) => listed(root, name))
    .filter(isInline);
  const plugins = inlinePlugins.map(({ path, string = '' }): Change => {
    const documents = readDocuments(string).filter((document) => !document.root.isUnset);
    return { op: 'set', path, value: documents.map((document) => `${reprint(document)}\n`).join('---\n') };
  });
  return JSON.stringify(patched(root.toData(), toPatch([...changes, ...plugins])));
}

const markedTexts = new WeakMap<readonly Document[], string>();

/** Overlays share their bases, so each is marked once. */
function markFile(file: string, text: string, sources: Sources): string {
  const documents = sources.documents(file);
  const marked = markedTexts.get(documents) ?? mark(text, layersOfFile(file, sources));
  markedTexts.set(documents, marked);
  return marked;
}

function mark(text: string, layers: readonly Layer[]): string {
  // Kustomize takes operations that start with a bracket for JSON and nothing else, so all are written as that.
  const [first] = layers;
  const operations = first && layers.length === 1 && !first.document.problem ? first.value.toData() : undefined;
  if (first && isDataList(operations))
    return JSON.stringify([...operations, { op: 'add', path: `/${first.mark}`, value: true }]);
  const byDocument = [
    ...groupBy(
      layers.filter(({ value }) => value.kind === 'map'),
      ({ document }) => document,
    ),
  ];
  return applySplices(
    text,
    byDocument.flatMap(([document, inDocument]) => editDocument(document, inDocument.map(marking)) ?? []),
  );
}

function marking({ value, mark: key }: Layer): Change {
  return { op: 'set', path: [...value.path, key], value: true };
}
