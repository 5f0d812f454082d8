// The copy of an overlay that Kustomize is given.
import path from 'node:path';
import { relativePath } from '../../project/files/paths';
import { groupBy } from '../../util/collections';
import { dataAt } from '../../yaml/data';
import { type Document, readDocuments } from '../../yaml/document';
import { type Change, editDocument } from '../../yaml/edit';
import { patched, toPatch } from '../../yaml/edit/change';
import { type Data, type DataMap, isDataList, isDataMap } from '../../yaml/node';
import { applySplices } from '../../yaml/span';
import { Copy } from '../copy';
import type { Sources } from '../sources';
import type { Job } from '../tools/job';
import { folded, isChartGenerator, isInline, listed } from './fields';
import type { Kustomization } from './model';
import { type Layer, layersOfFile, layersOfString } from './layer';
import type { OverlayTree } from './tree';

/** With `marked`, every resource and patch leaves its mark on what it goes into. */
export function copyOf(tree: OverlayTree, sources: Sources, marked: boolean): Job['files'] {
  const copy = new Copy(sources);
  const { guard } = sources;
  for (const file of tree.kustomizations.flatMap(({ data }) => data)) copy.add(guard.name(file), copy.bytesOf(file));
  for (const { file } of [...tree.members, ...tree.patches.filter(({ inline }) => !inline)]) {
    const text = copy.textOf(file);
    copy.add(guard.name(file), marked ? markFile(file, text, sources) : text);
  }
  for (const file of tree.kustomizations.flatMap(({ instructions }) => instructions)) {
    const inlines = marked ? tree.patches.flatMap((patch) => (patch.file === file && patch.inline) || []) : [];
    const kustomization = tree.kustomizations.find((one) => one.file === file);
    // The output of a chart takes the place of its generator.
    const documents = sources
      .documents(file)
      .filter(({ root }) => kustomization !== undefined || !isChartGenerator(root));
    const printed = documents.map((document) => {
      const marks = inlines
        .filter((inline) => inline.document.start === document.start)
        .map(({ value }): Change => {
          const text = mark(value.string ?? '', layersOfString(file, value, sources));
          return { op: 'set', path: value.path, value: text };
        });
      const data = vetted(document, [...marks, ...(kustomization ? localNames(kustomization) : [])]);
      return JSON.stringify(kustomization && isDataMap(data) ? completed(data, kustomization) : data);
    });
    copy.add(guard.name(file), printed.join('\n---\n'));
  }
  return copy.files;
}

/** No address reaches Kustomize. Each is replaced by the name of its content in the copy. */
function localNames({ file, remotes, remoteBases }: Kustomization): Change[] {
  return [...remotes, ...remoteBases].map(({ value, url, local }) => ({
    op: 'set',
    path: value.path,
    value: (value.string ?? '').slice(0, -url.length) + `./${relativePath(path.dirname(file), local)}`,
  }));
}

/** With the output of its charts in place of their entries, and with what Flux or Argo CD add. */
function completed(own: DataMap, { charts, additions }: Kustomization): DataMap {
  const data = new Map(
    Object.entries(own).filter(([key]) => !/^helm(?:charts|globals|chartinflationgenerator)$/.test(folded(key))),
  );
  const outputs = charts.length > 0 ? [['resources', charts.map(({ output }) => path.basename(output))] as const] : [];
  const added = additions?.root.entries.map(([key, value]) => [key, value.toData() ?? null] as const) ?? [];
  for (const [name, value] of [...outputs, ...added]) {
    const key = [...data.keys()].findLast((one) => folded(one) === folded(name)) ?? name;
    const present = data.get(key);
    // An image entry takes the place of one for the same name.
    const isReplaced = (item: Data): boolean =>
      name === 'images' && isDataList(value) && value.some((one) => dataAt(one, ['name']) === dataAt(item, ['name']));
    data.set(
      key,
      isDataList(present) && isDataList(value) ? [...present.filter((item) => !isReplaced(item)), ...value] : value,
    );
  }
  return Object.fromEntries(data);
}

/**
 * Instructions are printed again, as JSON. Kustomize then sees just what was vetted, however its parser and ours may
 * differ on duplicate keys, merges or tags.
 */
function vetted({ root }: Document, changes: readonly Change[] = []): Data {
  const inlinePlugins = ['generators', 'transformers', 'validators']
    .flatMap((name) => listed(root, name))
    .filter(isInline);
  const plugins = inlinePlugins.map(({ path: at, string = '' }): Change => {
    const documents = readDocuments(string).filter((document) => !document.root.isUnset);
    return {
      op: 'set',
      path: at,
      value: documents.map((document) => `${JSON.stringify(vetted(document))}\n`).join('---\n'),
    };
  });
  return patched(root.toData(), toPatch([...changes, ...plugins]));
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
