// The `helmCharts` of a kustomization. Podmit renders them itself, since Kustomize would download them.
import path from 'node:path';
import { isWanted } from '../../engine/check-document';
import { mayHaveShape } from '../../kubernetes/shapes';
import { isDefined } from '../../util/collections';
import { mergePatched } from '../../yaml/data';
import { readDocument, readDocuments } from '../../yaml/document';
import { type Change, editDocument } from '../../yaml/edit';
import type { Data } from '../../yaml/node';
import { applySplices } from '../../yaml/span';
import { mayHold } from '../../yaml/split';
import type { Value } from '../../yaml/value';
import { fileOfOutput } from '../derived';
import type { DerivedFile } from '../derived-map';
import type { ReleasePlan } from '../helm/release';
import { ReleaseValues, releaseWith } from '../helm/settings';
import { NotRendered, orReason } from '../not-rendered';
import { originOfFile } from '../origin';
import type { Sources } from '../sources';
import type { Renderable, RenderContext } from '../target';
import { chartField, field, listed } from './fields';
import type { ChartEntry, Kustomization } from './model';

/** Kustomize marks what its own Helm generator makes in this way, and some versions then leave its namespace alone. */
const FROM_HELM = 'internal.config.kubernetes.io/helm-generated';

export function releaseOf(entry: ChartEntry, { additions }: Kustomization, sources: Sources): Renderable {
  const { file, document, value, folder } = entry;
  const textAt = (key: string): string | undefined => chartField(value, key).scalar?.toString();
  const inline = { ...originOfFile(file, sources, document), value: chartField(value, 'valuesInline') };
  const values = new ReleaseValues(sources, `podmit-values-${path.basename(entry.output, '.yaml')}`);
  const [main, ...additional] = chartField(value, 'valuesFile').isSet
    ? entry.valuesFiles
    : [undefined, ...entry.valuesFiles];
  const merge = inline.value.keys.length > 0 ? (textAt('valuesMerge') ?? 'override') : undefined;
  if (merge === 'merge') values.addData(inline);
  if (merge === 'merge' || (main && merge !== 'replace')) values.addFile(main ?? 'values.yaml');
  if (merge !== 'merge') values.addData(inline);
  const merged = values.values.length;
  for (const one of additional.filter(isDefined)) values.addFile(one);

  const remote = {
    type: 'chart',
    repository: textAt('repo') ?? '',
    name: textAt('name') ?? '',
    version: textAt('version') ?? '',
  } as const;
  const plan = {
    chart: folder ?? { remote, namedAt: { file, span: chartField(value, 'name').focus } },
    name: textAt('releaseName') ?? 'release-name',
    namespace:
      textAt('namespace') ?? additions?.root.get('namespace').string ?? field(document.root, 'namespace').string,
    kubeVersion: textAt('kubeVersion'),
    apiVersions: listed(value, 'apiVersions')
      .map(({ string }) => string)
      .filter(isDefined),
    isBlindToCluster: !additions,
    skipTests: field(value, 'skipTests').boolean,
    premerge: merge === undefined || merge === 'replace' ? undefined : premerger(merged),
  };
  return releaseWith(plan, values, sources);
}

/**
 * Kustomize merges `valuesInline` with the main values file before Helm sees either. That loses the nulls of the
 * stronger of the two, and so Helm puts the chart's defaults back. `count` is 1 if there is no main file.
 */
function premerger(count: number): ReleasePlan['premerge'] {
  return (texts) => {
    const [over, under] = texts
      .slice(0, count)
      .map((text) => withoutBlanks(readDocument(text).root))
      .reverse();
    return [JSON.stringify(mergePatched(under, over ?? {})), ...texts.slice(count)];
  };
}

/** A key with nothing after it is lost from either side. A null that is spelt out is not. */
function withoutBlanks(value: Value): Data {
  if (value.kind !== 'map') return value.toData() ?? null;
  const written = value.entries.filter(([, { kind, span }]) => kind !== 'null' || span.start < span.end);
  return Object.fromEntries(written.map(([key, child]) => [key, withoutBlanks(child)]));
}

/** The output of one of them, as a file of resources. */
export async function outputOf(
  entry: ChartEntry,
  kustomization: Kustomization,
  context: RenderContext,
): Promise<DerivedFile> {
  const rendering = await orReason(() => releaseOf(entry, kustomization, context.sources).render(context));
  if (rendering instanceof NotRendered)
    throw rendering.at(rendering.place ?? { file: entry.file, span: chartField(entry.value, 'name').focus });
  // Only the kinds that Podmit looks at need the annotation, and parsing the others would take long.
  const select = (text: string): boolean =>
    mayHold(text, (kind) => isWanted(kind, context.settings) || mayHaveShape(kind, text));
  const annotation: Change = { op: 'set', path: ['metadata', 'annotations', FROM_HELM], value: 'true' };
  const splices = readDocuments(rendering.text, { select }).flatMap(
    (document) => editDocument(document, [annotation]) ?? [],
  );
  return fileOfOutput(entry.output, rendering, applySplices(rendering.text, splices));
}
