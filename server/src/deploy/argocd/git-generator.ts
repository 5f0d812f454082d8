// The `git` generator, which makes parameters of a repository's folders or files.
import path from 'node:path';
import { relativePath } from '../../project/files/paths';
import { listAt, mapAt, stringAt } from '../../yaml/data';
import { type DataMap, isDataMap } from '../../yaml/node';
import { entriesBelow } from '../listing';
import { blaming, NotRendered } from '../not-rendered';
import { below, originOfFile } from '../origin';
import { isThisRepositoryByName, rootOfRepository } from '../repositories';
import type { Sources } from '../sources';
import { UNKNOWN } from './clusters-generator';
import {
  flattened,
  type Generator,
  type GeneratorContext,
  normalized,
  originsOf,
  type Parameters,
  withValues,
} from './parameters';
import { generatorFilePattern, generatorFolderPattern } from './patterns';
import { repositoryAt } from './repository';

export async function fromGit(generator: Generator, context: GeneratorContext): Promise<Parameters[]> {
  const { settings, origin } = generator;
  const { sources, isGo } = context;
  const key = listAt(settings, 'directories').length > 0 ? 'directories' : 'files';
  const patternsFor = (excludes: boolean): string[] =>
    listAt(settings, key)
      .filter((one) => (mapAt(one)['exclude'] === true) === excludes)
      .map((one) => stringAt(one, 'path') ?? '');
  const url = stringAt(settings, 'repoURL');
  // A note already says that a cluster is not known.
  if ([url, ...patternsFor(false)].some((text) => text?.includes(UNKNOWN))) return [];
  const repository = repositoryAt(url, stringAt(settings, 'revision') || undefined);
  const root = await blaming(below(origin, 'repoURL'), () =>
    rootOfRepository(repository, patternsFor(false)[0] ?? '.', context),
  );

  const matching = (excludes: boolean): string[] =>
    patternsFor(excludes).flatMap((pattern) =>
      (key === 'files' ? filesMatching : foldersMatching)(pattern, root, sources),
    );
  const excluded = new Set(matching(true));
  const names = [...new Set(matching(false))].filter((name) => !excluded.has(name)).sort();
  // In a repository without remotes, this is the only sign that the generator reads another one.
  if (names.length === 0 && root === sources.root && !isThisRepositoryByName(url, sources)) {
    const cure = 'If it reads another repository, check it there.';
    throw new NotRendered('its git generator matches nothing here', undefined, cure).about(below(origin, key));
  }

  const prefix = stringAt(settings, 'pathParamPrefix');
  const all = names.flatMap((name): Parameters[] => {
    const described = pathParameters(
      key === 'files' ? path.posix.dirname(name) : name,
      key === 'files' ? path.posix.basename(name) : undefined,
      isGo,
    );
    const placed = prefix ? { [prefix]: described } : described;
    const own: Parameters[] =
      key === 'files' ? parametersIn(path.join(root, name), sources) : [{ data: {}, origins: new Map() }];
    return own.map(({ data, origins }) => ({
      data: isGo ? { ...data, ...placed } : { ...flattened(data), ...flattened(placed) },
      origins: new Map([...origins].filter(([one]) => !Object.hasOwn(flattened(placed), one))),
    }));
  });
  return withValues(all, generator, context);
}

/** Argo CD passes over folders whose name starts with a dot. */
function foldersMatching(pattern: string, root: string, sources: Sources): string[] {
  const depth = pattern.split('/').length;
  const enters = (folder: string): boolean => relativePath(root, folder).split('/').length < depth;
  return namesBelow(pattern, root, sources, enters, true)
    .filter(generatorFolderPattern(pattern))
    .filter((name) => !/(?:^|\/)\./.test(name));
}

function filesMatching(written: string, root: string, sources: Sources): string[] {
  const pattern = path.posix.normalize(written);
  return namesBelow(pattern, root, sources, () => true, false).filter(generatorFilePattern(pattern));
}

/** The folders or the files that a pattern could match, going by how it starts. Each is named from `root`. */
function namesBelow(
  pattern: string,
  root: string,
  sources: Sources,
  enters: (folder: string) => boolean,
  wantsFolders: boolean,
): string[] {
  const start = /^[^*?[\\]*(?:\/|$)/.exec(pattern)?.[0] || '.';
  const top = sources.guard.resolve(root, start);
  if (top.kind === 'refused') return [];
  const entries = [
    { path: top.path, isFolder: top.kind === 'folder' },
    ...(top.kind === 'folder' ? entriesBelow(top.path, sources, enters) : []),
  ];
  return entries
    .filter(({ isFolder }) => isFolder === wantsFolders)
    .map((entry) => relativePath(root, entry.path))
    .filter((name) => name !== '');
}

/** A file has one set of parameters, or a list of them. */
function parametersIn(file: string, sources: Sources): Parameters[] {
  const top = originOfFile(file, sources);
  const { problem, root } = top.resource.document;
  const items = root.kind === 'list' ? root.items : [root];
  return items.map((value) => {
    const data = value.isUnset ? {} : value.toData();
    if (isDataMap(data) && !(problem && !problem.isValidYaml))
      return { data, origins: originsOf(data, { ...top, value }) };
    const reason = `${sources.guard.name(file)} holds no parameters that its git generator can read`;
    throw new NotRendered(reason, { file, span: problem ?? value.focus }, 'Correct the file, or exclude it.');
  });
}

/** In the older syntax `path` is the folder itself, and `path[1]` a segment of it. */
function pathParameters(folder: string, filename: string | undefined, isGo: boolean): DataMap {
  const basename = path.posix.basename(folder);
  const segments = folder.split('/');
  const names = {
    basename,
    basenameNormalized: normalized(basename),
    ...(filename !== undefined && { filename, filenameNormalized: normalized(filename) }),
  };
  if (isGo) return { path: { path: folder, segments, ...names } };
  return {
    path: folder,
    ...flattened({ path: names }),
    ...Object.fromEntries(segments.map((one, index) => [`path[${index}]`, one])),
  };
}
