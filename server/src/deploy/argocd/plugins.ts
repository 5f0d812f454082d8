// Podmit runs no plugin. But many only run Kustomize with Helm, and then their definition in the project says so.
import { Cache } from '../../project/files/cache';
import type { Files } from '../../project/files/files';
import { isManifestName } from '../../project/files/paths';
import { weakMemo } from '../../util/memo';
import { listAt, mapAt, stringAt } from '../../yaml/data';
import { readDocuments } from '../../yaml/document';
import { type Data, type DataMap, isDataList, isDataMap } from '../../yaml/node';
import { entriesBelow } from '../listing';
import { NotRendered, PIPE_CURE } from '../not-rendered';
import type { Origin } from '../origin';
import { textAt } from '../references';
import { Sources } from '../sources';

const SHELL = /^(?:\S*\/)?(?:ba)?sh -\w*c /;
const PLAIN_BUILD = /^kustomize build(?: (?:\.\/?|--enable-helm|--load-restrictor[ =]LoadRestrictions\w+))*$/;

/** Throws `NotRendered` unless the source's `plugin` does nothing but `kustomize build`. */
export function requirePlainKustomize(plugin: Origin, sources: Sources): void {
  const name = textAt(plugin.value, 'name');
  const refusal = (reason: string): NotRendered => new NotRendered(reason, undefined, PIPE_CURE).about(plugin);
  if (name === undefined) throw refusal('it needs a plugin');
  const definitions = filesThatMayDefine(name, sources).flatMap((file) =>
    definitionsIn(sources.text(file) ?? '', name),
  );
  if (definitions.length === 0) throw refusal(`it needs the plugin ${name}, which the project does not define`);
  if (!definitions.every(isPlainBuild)) throw refusal(`its plugin ${name} does more than "kustomize build"`);
}

function isPlainBuild(definition: DataMap): boolean {
  const commandOf = (step: string): string =>
    ['command', 'args']
      .flatMap((key) => listAt(definition, step, key).map((word) => stringAt(word)?.trim()))
      .join(' ')
      .replace(SHELL, '');
  return commandOf('init') === '' && PLAIN_BUILD.test(commandOf('generate'));
}

const searchesIn = weakMemo((files: Files) => new Cache<readonly string[]>(files));

/**
 * It looks at files and not at renderings, since Argo CD is often deployed with the very plugin that its values define.
 * One search serves all Applications.
 */
function filesThatMayDefine(name: string, { root, reads }: Sources): readonly string[] {
  const search = (): readonly string[] =>
    searchesIn(reads.files).get(`${root} ${name}`, [], (own) => {
      const sources = new Sources(root, own);
      const mayDefine = (text = ''): boolean => /\bgenerate\W{0,2}:/.test(text) && text.includes(withoutVersion(name));
      return entriesBelow(root, sources, () => true)
        .map((entry) => entry.path)
        .filter(
          (file) => isManifestName(file) && own.observe('plugin', file, () => mayDefine(own.files.read(file).text)),
        );
    });
  return reads.observe(`plugin ${name}`, root, search);
}

/** An Application names a plugin that has a version as `name-version`. */
function withoutVersion(name: string): string {
  return name.replace(/-[^-]*$/, '');
}

/** In a ConfigManagementPlugin, in the values of Argo CD's chart, in `argocd-cm`, or in any of these within a string. */
function definitionsIn(text: string, name: string): DataMap[] {
  const search = (data: Data | undefined, outerName?: string): DataMap[] => {
    if (typeof data === 'string') return data.includes('generate:') && data !== text ? definitionsIn(data, name) : [];
    if (isDataList(data)) return data.flatMap((item) => search(item));
    if (!isDataMap(data)) return [];
    if (!isDataMap(data['generate'])) {
      const nameOf = (key: string): string | undefined => (key === 'spec' ? stringAt(data, 'metadata', 'name') : key);
      return Object.entries(data).flatMap(([key, child]) => search(child, nameOf(key)));
    }
    const own = stringAt(data, 'name') ?? outerName;
    return [own, `${own}-${stringAt(data, 'version')}`].includes(name) ? [mapAt(data)] : [];
  };
  return readDocuments(text).flatMap(({ root }) => search(root.toData()));
}
