// What an ArtifactGenerator copies into an ExternalArtifact.
import path from 'node:path';
import picomatch from 'picomatch';
import type { Resource } from '../../kubernetes/resource';
import { relativePath } from '../../project/files/paths';
import { describeError } from '../../project/files/text';
import type { Value } from '../../yaml/value';
import { Copy } from '../copy';
import { entriesMatching } from '../listing';
import { NotRendered } from '../not-rendered';
import type { Origin } from '../origin';
import { type PlanContext, textAt, textsAt } from '../references';
import type { ResourceReference } from '../resources';
import type { Sources } from '../sources';
import { Artifact } from './artifact';

/** A source's top folder, and the files without those that it leaves out. */
export interface SourceRoot {
  readonly root: string;
  readonly sources: Sources;
}

/** Finds a source of the generator, which should have this folder. */
export type SourceFinder = (reference: Value, folder: string, namespace: string | undefined) => Promise<SourceRoot>;

/** One entry of `artifacts`, with what the generator's `pathPattern` has captured for it. */
interface ArtifactRequest {
  readonly entry: Value;
  readonly fill: (template: string | undefined) => string;
}

const CAPTURE = /\{(\w+)\}/g;
const GLOB = /[*?[\]]/;
const MAX_EXTRACTED_BYTES = 100 * 2 ** 20;

/** The artifact's top folder. Rejects with `NotRendered`. */
export async function generatedArtifact(
  wanted: ResourceReference,
  findSource: SourceFinder,
  context: PlanContext,
): Promise<string> {
  const generator = await generatorOf(wanted, context);
  const spec = generator.value.get('spec');
  const fault = (reason: string): NotRendered =>
    new NotRendered(`ArtifactGenerator ${generator.resource.name} ${reason}`, undefined, 'Correct it.');
  const open = async (text: string): Promise<SourceRoot & { pattern: string }> => {
    const [alias, pattern] = splitAlias(text);
    const reference = spec.get('sources').items.find((one) => textAt(one, 'alias') === alias);
    if (!reference) throw fault(`has no source with the alias ${alias}`);
    const folder = path.posix.dirname(`${pattern.replace(/[*?[{].*/, '')}_`);
    return { ...(await findSource(reference, folder, generator.resource.namespace ?? wanted.namespace)), pattern };
  };

  const pathPattern = textAt(spec, 'pathPattern');
  const request = requestFor(wanted.name, spec, pathPattern === undefined ? undefined : await open(pathPattern));
  if (!request) throw fault(`finds no folder for ${wanted.name}`);
  const artifact = new Artifact(context.sources);
  for (const operation of request.entry.get('copy').items) {
    const [from = '', to = ''] = ['from', 'to'].map((key) => request.fill(textAt(operation, key)));
    const source = await open(from);
    const copied = await copy(source, to.replace(/^@artifact/, ''), operation, artifact);
    if (!copied) throw fault(`copies ${from}, which matches nothing`);
  }
  return artifact.mount(wanted.name);
}

async function generatorOf(wanted: ResourceReference, context: PlanContext): Promise<Origin> {
  const find = (name: string, test: (spec: Value) => boolean): Promise<Origin | undefined> =>
    context.find({
      ...wanted,
      kind: 'ArtifactGenerator',
      name,
      test: ({ value }: Resource) => test(value.get('spec')),
    });
  const hasFolderHere = (spec: Value): boolean => {
    const [, pattern] = splitAlias(textAt(spec, 'pathPattern') ?? '');
    const { sources } = context;
    return pattern !== '' && requestFor(wanted.name, spec, { root: sources.root, sources, pattern }) !== undefined;
  };
  // A name that is made from a pattern is written nowhere.
  const found =
    (await find(wanted.name, (spec) => requestFor(wanted.name, spec) !== undefined)) ??
    (await find('', hasFolderHere)) ??
    (await find('', (spec) => spec.get('pathPattern').isSet));
  if (found) return found;
  const reason = `nothing in the project makes its source, ExternalArtifact ${wanted.name}`;
  throw new NotRendered(reason, undefined, 'Correct the name, or add its ArtifactGenerator to the project.');
}

function splitAlias(text: string): [alias: string, pattern: string] {
  const [, alias = text, pattern = ''] = /^@([^/]+)\/(.*)$/.exec(text) ?? [];
  return [alias, pattern];
}

/** With a `pathPattern`, each entry makes an artifact for every folder that matches. */
function requestFor(
  name: string,
  spec: Value,
  folders?: SourceRoot & { pattern: string },
): ArtifactRequest | undefined {
  const captures = folders ? capturesOf(folders) : [{}];
  const requests = captures.flatMap((captured: Record<string, string>) =>
    spec.get('artifacts').items.map((entry): ArtifactRequest => ({
      entry,
      fill: (template = '') => template.replace(CAPTURE, (whole, key: string) => captured[key] ?? whole),
    })),
  );
  return requests.find(({ entry, fill }) => fill(textAt(entry, 'name')).toLowerCase() === name);
}

function capturesOf({ root, sources, pattern }: SourceRoot & { pattern: string }): Record<string, string>[] {
  const keys = Array.from(pattern.matchAll(CAPTURE), ([, key = '']) => key);
  const glob = pattern.replace(CAPTURE, '*');
  const matcher = picomatch.makeRe(glob, { capture: true, dot: true, fastpaths: false });
  return entriesMatching(glob, sources, root)
    .filter(({ isFolder }) => isFolder)
    .map((entry) => matcher.exec(relativePath(root, entry.path)) ?? [])
    .map((match) => Object.fromEntries(keys.map((key, index) => [key, match[index + 1] ?? ''])));
}

/** Much as `cp -r` does it. Resolves to whether anything matched. */
async function copy(
  { root, sources, pattern }: SourceRoot & { pattern: string },
  to: string,
  operation: Value,
  artifact: Artifact,
): Promise<boolean> {
  const isGlob = GLOB.test(pattern);
  const base = path.join(root, picomatch.scan(pattern).base);
  const excludes = textsAt(operation, 'exclude').map((one) =>
    picomatch(one, { dot: true, basename: !one.includes('/') }),
  );
  const keeps = (entry: string): boolean =>
    !excludes.some((matches) => matches(relativePath(root, entry)) || matches(relativePath(base, entry)));
  const strategy = textAt(operation, 'strategy');
  const matches = entriesMatching(pattern || '.', sources, root);

  for (const { path: entry, isFolder } of matches.filter((one) => keeps(one.path))) {
    const inFolder = isFolder || to.endsWith('/') || artifact.hasFolder(to);
    // Only a pattern that names a folder and ends in `/**` leaves that folder's own path behind.
    const inGlob = relativePath(/^[^*?[]*\/\*\*$/.test(pattern) ? base : root, entry);
    const name = isGlob ? `${to}/${inGlob}` : inFolder ? `${to}/${path.posix.basename(relativePath(root, entry))}` : to;
    if (strategy === 'Extract') await extract(entry, to, sources, artifact);
    else if (isFolder && !pattern.endsWith('**')) artifact.addFolder(name, entry, sources, keeps);
    else if (!isFolder) artifact.addFile(name, entry, strategy === 'Merge');
  }
  return matches.length > 0;
}

async function extract(file: string, to: string, sources: Sources, artifact: Artifact): Promise<void> {
  if (!/\.(?:tgz|tar\.gz)$/.test(file)) return;
  const { unpack } = await import('../remote/archive');
  const bytes = Buffer.from(new Copy(sources).bytesOf(file));
  try {
    const files = unpack(bytes, MAX_EXTRACTED_BYTES);
    for (const [name, content] of files) artifact.addContent(`${to}/${name}`, content);
  } catch (error) {
    throw new NotRendered(
      `${sources.guard.name(file)} cannot be extracted: ${describeError(error)}`,
      undefined,
      'Pack it again.',
    );
  }
}
