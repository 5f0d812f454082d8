// What Flux's kustomize-controller deploys for a Kustomization.
import path from 'node:path';
import ignore from 'ignore';
import { mayHold } from '../../yaml/split';
import { below, itemsBelow, type Origin } from '../derived';
import { componentsOf, kustomizationIn, overlayWith } from '../kustomize/controller';
import { entriesBelow } from '../listing';
import { type PlanContext, textAt } from '../references';
import type { Sources } from '../sources';
import { around, type Renderable } from '../target';
import { folderOfSource, type SourceFolder } from './sources';
import { substituted, variablesOf } from './substitution';

/** Those of Flux's default exclusions that can be YAML. */
const IGNORED_BY_DEFAULT =
  '.github/\n.circleci/\n.travis.yml\n.gitlab-ci.yml\n.sops.yaml\n.flux.yaml\n.goreleaser.yml\n';

export async function planKustomization(declaration: Origin, context: PlanContext): Promise<Renderable> {
  const { sources, home } = context;
  const spec = below(declaration, 'spec');
  const source = await folderOfSource(spec.value.get('sourceRef'), textAt(spec.value, 'path') ?? '.', context);
  const { folder } = source;
  const mayLack = spec.value.get('ignoreMissingComponents').boolean === true;
  const fields = {
    origin: spec,
    home,
    namespace: textAt(spec.value, 'targetNamespace'),
    namePrefix: textAt(spec.value, 'namePrefix'),
    nameSuffix: textAt(spec.value, 'nameSuffix'),
    labels: spec.value.get('commonMetadata', 'labels').toData(),
    components: componentsOf(spec.value, folder, mayLack, sources),
    patches: itemsBelow(spec, 'patches'),
    images: itemsBelow(spec, 'images'),
  };
  const generated = kustomizationIn(folder, sources) ? undefined : { resources: resourcesBelow(source, sources) };
  const overlay = overlayWith(folder, fields, sources, generated);
  const variables = await variablesOf(below(spec, 'postBuild'), context);
  if (!variables) return overlay;
  return around(overlay, async (inner) => substituted(await overlay.build(inner), variables, inner));
}

/** What Flux lists in a kustomization of its own making: each manifest, and each folder that has a kustomization. */
function resourcesBelow({ folder, ignore: patterns = '' }: SourceFolder, sources: Sources): string[] {
  const ownList = sources.text(path.join(sources.root, '.sourceignore')) ?? '';
  const ignored = ignore({ ignorecase: false }).add([IGNORED_BY_DEFAULT, ownList, patterns].join('\n'));
  const isIgnored = (entry: string, end = ''): boolean => ignored.ignores(sources.guard.name(entry) + end);
  const isBase = (entry: string): boolean => kustomizationIn(entry, sources) !== undefined;
  const isChart = (entry: string): boolean => sources.isFile(path.join(entry, 'Chart.yaml'));

  const entries = entriesBelow(folder, sources, (entry) => !isIgnored(entry, '/') && !isBase(entry) && !isChart(entry));
  const wanted = entries.filter((entry) => {
    if (entry.isFolder) return !isIgnored(entry.path, '/') && isBase(entry.path);
    return /\.ya?ml$/.test(entry.path) && !isIgnored(entry.path) && mayHold(sources.text(entry.path) ?? '', () => true);
  });
  return wanted.map((entry) => entry.path);
}
