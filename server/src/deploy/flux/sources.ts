// Where a Flux source leads: to a folder of this repository, or to a chart that must be fetched.
import path from 'node:path';
import type { Resource } from '../../kubernetes/resource';
import { isDefined } from '../../util/collections';
import type { Value } from '../../yaml/value';
import { folderInGit } from '../git-source';
import type { ReleasePlan } from '../helm/release';
import { NotRendered } from '../not-rendered';
import { type PlanContext, textAt, textsAt } from '../references';
import type { ResourceReference } from '../resources';

export interface SourceFolder {
  readonly folder: string;
  /** The patterns of the files that the source leaves out. */
  readonly ignore?: string;
}

/** The folder that `name` is in the source that `reference` names. */
export async function folderOfSource(reference: Value, name: string, context: PlanContext): Promise<SourceFolder> {
  const wanted = referenceOf(reference, context.namespace);
  if (wanted.kind === 'ExternalArtifact') return folderOfArtifact(wanted, name, context);
  if (wanted.kind !== 'GitRepository') {
    throw new NotRendered(
      `its source, ${wanted.kind} ${wanted.name}, is no git repository`,
      undefined,
      'Check its files where they are published from.',
    );
  }
  // The source that Flux was bootstrapped with is often in no file.
  const spec = (await context.find(wanted))?.value.get('spec');
  const folder = folderInGit(spec && textAt(spec, 'url'), name, context.sources);
  return { folder, ignore: spec && textAt(spec, 'ignore') };
}

/** An ArtifactGenerator puts an artifact together from folders of other sources. */
async function folderOfArtifact(wanted: ResourceReference, name: string, context: PlanContext): Promise<SourceFolder> {
  const artifactOf = ({ value }: Pick<Resource, 'value'>): Value | undefined =>
    value.get('spec', 'artifacts').items.find((artifact) => textAt(artifact, 'name') === wanted.name);
  const generator = await context.find({
    ...wanted,
    kind: 'ArtifactGenerator',
    test: (one) => artifactOf(one) !== undefined,
  });
  const inArtifact = path.posix.join('/', name, '/');
  for (const copy of (generator && artifactOf(generator)?.get('copy').items.toReversed()) ?? []) {
    const [, alias, from = '', contents] = /^@([^/]+)\/([^*]*)(\*\*)?$/.exec(textAt(copy, 'from') ?? '') ?? [];
    const destination = (textAt(copy, 'to') ?? '').replace(/^@artifact/, '');
    const to = path.posix.join('/', destination, contents ? '' : path.posix.basename(from), '/');
    const source = generator?.value.get('spec', 'sources').items.find((one) => textAt(one, 'alias') === alias);
    if (source && textAt(source, 'kind') === 'GitRepository' && inArtifact.startsWith(to)) {
      return folderOfSource(source, path.posix.join(from, inArtifact.slice(to.length)), context);
    }
  }
  throw new NotRendered(`no ArtifactGenerator of the project copies ${name} into ExternalArtifact ${wanted.name}`);
}

/** The chart of a HelmRelease with this `spec`. */
export async function chartOfRelease(
  spec: Value,
  context: PlanContext,
): Promise<Pick<ReleasePlan, 'chart' | 'defaults'>> {
  if (spec.get('chartRef').isUnset) return chartOfTemplate(spec.get('chart', 'spec'), context);
  const reference = referenceOf(spec.get('chartRef'), context.namespace);
  if (reference.kind === 'ExternalArtifact') return { chart: (await folderOfArtifact(reference, '.', context)).folder };
  const source = await required(reference, context);
  if (reference.kind === 'HelmChart') return chartOfTemplate(source, { ...context, namespace: reference.namespace });

  const [, repository = '', name = ''] = /^(.*)\/([^/]+)\/*$/.exec(textAt(source, 'url') ?? '') ?? [];
  const [digest, range, tag = 'latest'] = ['digest', 'semver', 'tag'].map((key) => textAt(source, 'ref', key));
  const version =
    digest === undefined && range
      ? { version: range, tagFilter: textAt(source, 'ref', 'semverFilter') }
      : { version: digest ?? tag, isTag: true };
  return { chart: { remote: { type: 'chart', repository, name, ...version }, namedAt: context.definedAt } };
}

/** `template` is the `chart.spec` of a HelmRelease, or the `spec` of a HelmChart. */
async function chartOfTemplate(
  template: Value,
  context: PlanContext,
): Promise<Pick<ReleasePlan, 'chart' | 'defaults'>> {
  const { sources, definedAt } = context;
  const name = textAt(template, 'chart');
  if (name === undefined) throw new NotRendered('it names no chart', undefined, 'Give it spec.chart or spec.chartRef.');
  const valuesFiles = [...textsAt(template, 'valuesFiles'), textAt(template, 'valuesFile')].filter(isDefined);
  const reference = referenceOf(template.get('sourceRef'), context.namespace);

  if (reference.kind === 'HelmRepository') {
    const repository = textAt(await required(reference, context), 'url') ?? '';
    const remote = { type: 'chart', repository, name, version: textAt(template, 'version') ?? '' } as const;
    return { chart: { remote, namedAt: definedAt }, defaults: valuesFiles.length > 0 ? valuesFiles : undefined };
  }
  // In a git repository, values files are named from its root.
  const { folder } = await folderOfSource(template.get('sourceRef'), name, context);
  const mayLack = template.get('ignoreMissingValuesFiles').boolean === true;
  const files = valuesFiles
    .map((file) => path.join(sources.root, file))
    .filter((file) => !mayLack || sources.isFile(file));
  return { chart: folder, defaults: files.length > 0 ? files.map((file) => path.relative(folder, file)) : undefined };
}

/** The `spec` of a source. */
async function required(reference: ResourceReference, context: PlanContext): Promise<Value> {
  const found = await context.find(reference);
  if (found) return found.value.get('spec');
  throw new NotRendered(
    `its source, ${reference.kind} ${reference.name}, is not in the project`,
    undefined,
    'Add it to the repository.',
  );
}

function referenceOf(reference: Value, ownNamespace: string | undefined): ResourceReference {
  const [kind, name] = [textAt(reference, 'kind'), textAt(reference, 'name')];
  if (!kind || !name)
    throw new NotRendered('it names no source', undefined, `Give its ${reference.step} a kind and a name.`);
  return { kind, name, namespace: textAt(reference, 'namespace') ?? ownNamespace };
}
