// What Flux's kustomize-controller deploys for a Kustomization.
import path from 'node:path';
import { looksLikeSnapshot } from '../../project/cluster/snapshot';
import { CONFIG_NAME } from '../../project/config/config';
import { readDocument } from '../../yaml/document';
import { mayHold } from '../../yaml/split';
import { below, itemsBelow, type Origin } from '../derived';
import { componentsOf, kustomizationIn, overlayWith } from '../kustomize/controller';
import { entriesBelow } from '../listing';
import { type PlanContext, textAt } from '../references';
import type { Sources } from '../sources';
import { withRender, type Renderable } from '../target';
import { builtFrom, folderOfSource } from './sources';
import { substituted, variablesOf } from './substitution';

export async function planKustomization(declaration: Origin, context: PlanContext): Promise<Renderable> {
  const { definedAt } = context;
  const spec = below(declaration, 'spec');
  const source = await folderOfSource(spec.value.get('sourceRef'), textAt(spec.value, 'path') ?? '.', context);
  const { folder, sources } = source;
  const mayLack = spec.value.get('ignoreMissingComponents').boolean === true;
  const fields = {
    origin: spec,
    definedAt,
    settings: {
      namespace: textAt(spec.value, 'targetNamespace'),
      namePrefix: textAt(spec.value, 'namePrefix'),
      nameSuffix: textAt(spec.value, 'nameSuffix'),
      labels: [{ pairs: spec.value.get('commonMetadata', 'labels').toData() ?? {} }],
      components: componentsOf(spec.value, folder, mayLack, sources),
    },
    patches: itemsBelow(spec, 'patches'),
    images: itemsBelow(spec, 'images'),
  };
  const scanned = kustomizationIn(folder, sources) ? undefined : scan(folder, sources);
  const overlay = withMisplaced(
    builtFrom(source, overlayWith(folder, fields, sources, scanned)),
    scanned?.misplacedFiles ?? [],
  );
  const variables = await variablesOf(below(spec, 'postBuild'), context);
  if (!variables) return overlay;
  return withRender(overlay, async (inner) => substituted(await overlay.render(inner), variables, inner));
}

/** Flux fails on those files. Podmit says so on each, and goes on without them. */
function withMisplaced(overlay: Renderable, misplacedFiles: readonly string[]): Renderable {
  return {
    ...overlay,
    misplacedFiles,
    includes: (file) => overlay.includes(file) || misplacedFiles.includes(file),
    files: () => [...overlay.files(), ...misplacedFiles],
  };
}

interface ScannedFolder {
  /** Each manifest, and each folder that has a kustomization. */
  readonly resources: readonly string[];
  readonly misplacedFiles: readonly string[];
}

/** What Flux lists in a kustomization of its own making. */
function scan(folder: string, sources: Sources): ScannedFolder {
  const isBase = (entry: string): boolean => kustomizationIn(entry, sources) !== undefined;
  const isChart = (entry: string): boolean => sources.isFile(path.join(entry, 'Chart.yaml'));

  const entries = entriesBelow(folder, sources, (entry) => !isBase(entry) && !isChart(entry));
  const listed = entries
    .filter(({ path: entry, isFolder }) => (isFolder ? isBase(entry) : /\.ya?ml$/.test(entry)))
    .map((entry) => ({ ...entry, text: entry.isFolder ? '' : (sources.text(entry.path) ?? '') }));
  const misplaced = listed.filter(({ path: entry, text }) => isOwnFile(entry, text));
  const resources = listed.filter(
    (entry) => entry.isFolder || (!misplaced.includes(entry) && mayHold(entry.text, () => true)),
  );
  return { resources: resources.map((entry) => entry.path), misplacedFiles: misplaced.map((entry) => entry.path) };
}

/** A config with any setting in it, or a cluster snapshot under any name. */
function isOwnFile(file: string, text: string): boolean {
  return looksLikeSnapshot(text) || (path.basename(file) === CONFIG_NAME && readDocument(text).root.isSet);
}
