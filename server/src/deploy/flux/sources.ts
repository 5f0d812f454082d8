// Where a Flux source leads: to a folder of this repository, or to a chart that must be fetched.
import path from 'node:path';
import type { Resource } from '../../kubernetes/resource';
import type { Value } from '../../yaml/value';
import { NotRendered } from '../not-rendered';
import { type PlanContext, textAt } from '../references';
import { folderInRepository, type RepositoryFolder } from '../repositories';
import type { ResourceReference } from '../resources';

export interface SourceFolder extends RepositoryFolder {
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
  const found = await folderInRepository({ type: 'git', url: (spec && textAt(spec, 'url')) ?? '' }, name, context);
  return { ...found, ignore: spec && textAt(spec, 'ignore') };
}

/** An ArtifactGenerator puts an artifact together from folders of other sources. */
export async function folderOfArtifact(
  wanted: ResourceReference,
  name: string,
  context: PlanContext,
): Promise<SourceFolder> {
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

/** The `spec` of a source. */
export async function required(reference: ResourceReference, context: PlanContext): Promise<Value> {
  const found = await context.find(reference);
  if (found) return found.value.get('spec');
  throw new NotRendered(
    `its source, ${reference.kind} ${reference.name}, is not in the project`,
    undefined,
    'Add it to the repository.',
  );
}

export function referenceOf(reference: Value, ownNamespace: string | undefined): ResourceReference {
  const [kind, name] = [textAt(reference, 'kind'), textAt(reference, 'name')];
  if (!kind || !name)
    throw new NotRendered('it names no source', undefined, `Give its ${reference.step} a kind and a name.`);
  return { kind, name, namespace: textAt(reference, 'namespace') ?? ownNamespace };
}
