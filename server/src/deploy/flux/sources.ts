// Where a Flux source leads: to a folder of this project, of a fetched repository, or of an artifact that is made of those.
import path from 'node:path';
import type { Value } from '../../yaml/value';
import { namesIn } from '../listing';
import { blaming, NotRendered } from '../not-rendered';
import { below, type Origin } from '../origin';
import type { Exclusion } from '../path-guard';
import { type PlanContext, textAt } from '../references';
import type { RemoteRepository } from '../remote/repository';
import { folderIn, type RepositoryFolder, rootWith } from '../repositories';
import type { ResourceReference } from '../resources';
import { type Renderable, withRender } from '../target';
import { Artifact } from './artifact';
import { generatedArtifact, type SourceFinder, type SourceRoot } from './artifact-generator';
import { exclusionOf } from './source-ignore';

/** `sources` lack the files that the source leaves out. */
export interface SourceFolder extends RepositoryFolder, SourceRoot {
  readonly exclusion?: Exclusion;
}

/** How deep sources may include each other. */
const MAX_DEPTH = 8;

/** The repository that each kind of source names, given its `spec`. */
const REPOSITORIES: Readonly<Record<string, (spec: Value) => RemoteRepository>> = {
  GitRepository(spec) {
    const [commit, name, tag, range, branch = 'master'] = ['commit', 'name', 'tag', 'semver', 'branch'].map((key) =>
      textAt(spec, 'ref', key),
    );
    const revision = commit ?? name ?? (tag && `refs/tags/${tag}`) ?? (range ? undefined : `refs/heads/${branch}`);
    const withoutSubmodules = spec.get('recurseSubmodules').boolean !== true;
    return {
      type: 'git',
      url: textAt(spec, 'url') ?? '',
      revision,
      range: revision ? undefined : range,
      withoutSubmodules,
    };
  },
  OCIRepository(spec) {
    return {
      type: 'artifact',
      url: textAt(spec, 'url') ?? '',
      ...revisionOfArtifact(spec),
      layerType: textAt(spec, 'layerSelector', 'mediaType'),
    };
  },
  Bucket(spec) {
    const name = textAt(spec, 'bucketName');
    return { type: 'bucket', url: name === undefined ? '' : `${textAt(spec, 'endpoint')}/${name}` };
  },
};

/** Which artifact the `spec` of an OCIRepository names. A digest goes before a range, and that before a tag. */
export function revisionOfArtifact(spec: Value): { revision: string } | { range: string; tagFilter?: string } {
  const [digest, range, tagFilter, tag = 'latest'] = ['digest', 'semver', 'semverFilter', 'tag'].map((key) =>
    textAt(spec, 'ref', key),
  );
  return digest === undefined && range ? { range, tagFilter } : { revision: digest ?? tag };
}

/** The folder that `name` is in the source that `reference` names. `written` is where the name is. Rejects with `NotRendered`. */
export async function folderOfSource(
  reference: Origin,
  name: string,
  written: Origin,
  context: PlanContext,
): Promise<SourceFolder> {
  const { repository, ...source } = await blaming(below(reference, 'name'), () =>
    rootOfSource(reference.value, name, context),
  );
  return { ...source, folder: await blaming(written, () => folderIn(source.root, name, source.sources, repository)) };
}

/** An artifact that is a chart has it one folder down, as a packed chart does. */
export async function chartInArtifact(reference: Origin, context: PlanContext): Promise<string> {
  const { root, sources } = await folderOfSource(reference, '.', reference, context);
  const folders = [root, ...namesIn(root, sources).map((name) => path.join(root, name))];
  return folders.find((folder) => sources.isFile(path.join(folder, 'Chart.yaml'))) ?? root;
}

/** The same, rendered without the files that the source leaves out. */
export function builtFrom({ exclusion }: Pick<SourceFolder, 'exclusion'>, contents: Renderable): Renderable {
  return withRender(contents, (context) =>
    contents.render({ ...context, sources: context.sources.without(exclusion) }),
  );
}

async function rootOfSource(
  reference: Value,
  name: string,
  context: PlanContext,
  depth = 0,
): Promise<Omit<SourceFolder, 'folder'> & { readonly repository?: RemoteRepository }> {
  const { sources } = context;
  const wanted = referenceOf(reference, context.namespace);
  if (depth > MAX_DEPTH)
    throw new NotRendered(`its source, ${wanted.kind} ${wanted.name}, includes itself`, undefined, 'Break the circle.');
  const findSource: SourceFinder = (other, folder, namespace) =>
    rootOfSource(other, folder, { ...context, namespace }, depth + 1);
  if (wanted.kind === 'ExternalArtifact')
    return { root: await generatedArtifact(wanted, findSource, context), sources };

  const repositoryOf = Object.hasOwn(REPOSITORIES, wanted.kind) ? REPOSITORIES[wanted.kind] : undefined;
  if (!repositoryOf) {
    const cure = `Name a ${Object.keys(REPOSITORIES).join(', ')} or ExternalArtifact.`;
    throw new NotRendered(`its source, ${wanted.kind} ${wanted.name}, has no files`, undefined, cure);
  }
  // The source that Flux was bootstrapped with is often in no file.
  const spec = (await context.find(wanted))?.value.get('spec') ?? reference.get('spec');
  const repository = repositoryOf(spec);
  const includes = spec.get('include').items;
  const isIncluded = includes.some((one) =>
    path.posix.resolve('/', name, '_').startsWith(path.posix.join('/', destinationOf(one), '/')),
  );
  const own = rootWith(repository, isIncluded ? '.' : name, context);
  const root = includes.length > 0 ? await withIncluded({ root: own, sources }, includes, wanted, findSource) : own;
  const exclusion = exclusionOf(root, textAt(spec, 'ignore'), sources);
  return { root, sources: sources.without(exclusion), exclusion, repository };
}

/** A GitRepository's `include` copies folders of others into it. */
async function withIncluded(
  { root, sources }: SourceRoot,
  includes: readonly Value[],
  { name, namespace }: ResourceReference,
  findSource: SourceFinder,
): Promise<string> {
  const artifact = new Artifact(sources);
  artifact.addFolder('', root, sources);
  for (const include of includes) {
    const from = textAt(include, 'fromPath') ?? '.';
    const other = await findSource(include.get('repository'), from, namespace);
    const found = other.sources.guard.resolve(other.root, from.replace(/^\/+/, '') || '.');
    if (found.kind === 'file') artifact.addFile(destinationOf(include), found.path);
    else artifact.addFolder(destinationOf(include), folderIn(other.root, from, other.sources), other.sources);
  }
  return artifact.mount(name);
}

function destinationOf(include: Value): string {
  return textAt(include, 'toPath') ?? textAt(include, 'repository', 'name') ?? '';
}

export function referenceOf(reference: Value, ownNamespace: string | undefined): ResourceReference {
  // Only a GitRepository can be included, so `include` names no kind.
  const kind = reference.step === 'repository' ? 'GitRepository' : textAt(reference, 'kind');
  const name = textAt(reference, 'name');
  if (!kind || !name)
    throw new NotRendered('it names no source', undefined, `Give its ${reference.step} a kind and a name.`);
  return { kind, name, namespace: textAt(reference, 'namespace') ?? ownNamespace };
}
