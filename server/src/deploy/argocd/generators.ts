// The generators of an ApplicationSet that need only the repository: `list`, `git`, and a `matrix` of those.
import path from 'node:path';
import { relativePath } from '../../project/files/paths';
import { readDocument } from '../../yaml/document';
import { type DataMap, isDataList, isDataMap } from '../../yaml/node';
import type { Value } from '../../yaml/value';
import { mergedData } from '../helm/data';
import { selects } from '../../kubernetes/selector';
import { entriesMatching } from '../listing';
import { NotRendered } from '../not-rendered';
import { textAt } from '../references';
import { isThisRepositoryByName, type RepositoryContext, rootOfRepository } from '../repositories';
import type { Sources } from '../sources';
import { repositoryAt } from './repository';
import { flattened, type TemplateFiller } from './templates';

export interface GeneratorContext extends RepositoryContext {
  readonly fill: TemplateFiller;
}

const MAX_APPLICATIONS = 2000;

/** The parameters for each application. Throws `NotRendered` for a generator that needs the cluster or a service. */
export async function generate(generator: Value, context: GeneratorContext): Promise<DataMap[]> {
  const [type = 'empty'] = generator.keys.filter((key) => key !== 'selector');
  const settings = generator.get(type);
  let all: DataMap[];
  if (type === 'list') all = fromList(settings);
  else if (type === 'git') all = await fromGit(settings, context);
  else if (type === 'matrix') all = await fromMatrix(settings, context);
  else throw new NotRendered(`its ${type} generator cannot be expanded without the cluster`, undefined, GENERATE_CURE);
  if (all.length > MAX_APPLICATIONS) throw new NotRendered(`it generates more than ${MAX_APPLICATIONS} applications`);
  return all.filter((parameters) => selects(generator.get('selector'), { known: flattened(parameters) }) === true);
}

const GENERATE_CURE = 'Pipe the YAML of "argocd appset generate" to "podmit check -".';

function fromList(settings: Value): DataMap[] {
  const inText = readDocument(textAt(settings, 'elementsYaml') ?? '').root;
  return [...settings.get('elements').items, ...inText.items].map((element) => element.toData()).filter(isDataMap);
}

async function fromGit(settings: Value, context: GeneratorContext): Promise<DataMap[]> {
  const { sources, fill } = context;
  const repository = repositoryAt(textAt(settings, 'repoURL'), textAt(settings, 'revision'));
  const [pattern = '.'] = ['directories', 'files'].flatMap((key) => textAt(settings, key, 0, 'path') ?? []);
  const root = await rootOfRepository(repository, pattern, context);
  const prefix = textAt(settings, 'pathParamPrefix');
  const withPath = (data: DataMap, folder: string, file?: string): DataMap => {
    const described = { path: describePath(relativePath(root, folder), file && path.basename(file)) };
    return { ...data, ...(prefix === undefined ? described : { [prefix]: described }) };
  };
  const ofFile = (file: string): DataMap[] => {
    const data = readDocument(sources.text(file) ?? '').root.toData() ?? {};
    return (isDataList(data) ? data : [data]).filter(isDataMap).map((one) => withPath(one, path.dirname(file), file));
  };
  const all = [
    ...selectedBy(settings.get('directories'), true, sources, root).map((folder) => withPath({}, folder)),
    ...selectedBy(settings.get('files'), false, sources, root).flatMap(ofFile),
  ];
  // In a repository without remotes, this is the only sign that the generator reads another one.
  if (all.length === 0 && root === sources.root && !isThisRepositoryByName(textAt(settings, 'repoURL'), sources)) {
    throw new NotRendered(
      'its git generator matches nothing here',
      undefined,
      'If it reads another repository, check it there.',
    );
  }
  const values = await fill(settings.get('values').toData() ?? {}, all);
  return all.map((parameters, index) => mergedData({ values: values[index] ?? {} }, parameters)).filter(isDataMap);
}

/** Argo CD passes over folders whose name starts with a dot. */
function selectedBy(patterns: Value, wantsFolders: boolean, sources: Sources, root: string): string[] {
  const matching = (excludes: boolean): string[] =>
    patterns.items
      .filter((pattern) => (pattern.get('exclude').boolean === true) === excludes)
      .flatMap((pattern) => entriesMatching(textAt(pattern, 'path') ?? '', sources, root))
      .filter(
        (entry) =>
          entry.isFolder === wantsFolders && !(wantsFolders && /(?:^|\/)\./.test(relativePath(root, entry.path))),
      )
      .map((entry) => entry.path);
  const excluded = new Set(matching(true));
  return [...new Set(matching(false))].filter((entry) => !excluded.has(entry)).sort();
}

function describePath(folder: string, filename: string | undefined): DataMap {
  const normalized = (name: string): string =>
    name
      .toLowerCase()
      .replace(/[^-a-z\d.]/g, '-')
      .replace(/^[-.]+|[-.]+$/g, '');
  const basename = path.posix.basename(folder);
  return {
    path: folder,
    basename,
    basenameNormalized: normalized(basename),
    segments: folder.split('/'),
    ...(filename !== undefined && { filename, filenameNormalized: normalized(filename) }),
  };
}

/** The second generator may use the parameters of the first, which also win where both have one. */
async function fromMatrix(settings: Value, context: GeneratorContext): Promise<DataMap[]> {
  const [first, second, third] = settings.get('generators').items;
  if (!first || !second || third) throw new NotRendered('its matrix does not have exactly two generators');
  const outer = await generate(first, context);
  const inner = await context.fill(second.toData() ?? {}, outer);
  const all: DataMap[] = [];
  for (const [index, parameters] of outer.entries()) {
    const generated = await generate(readDocument(JSON.stringify(inner[index])).root, context);
    all.push(...generated.map((own) => mergedData(own, parameters)).filter(isDataMap));
    if (all.length > MAX_APPLICATIONS) break;
  }
  return all;
}
