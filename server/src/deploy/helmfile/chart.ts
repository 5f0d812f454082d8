// The chart that a release of a helmfile names.
import { satisfies } from '../helm/versions';
import { chartAtAddress, chartInGit } from '../listed/address';
import type { ListedRelease } from '../listed/release';
import { placeOf, textOf, type Written } from '../listed/written';
import { NotRendered } from '../not-rendered';
import { below } from '../origin';
import type { FillContext } from './fill';
import type { HelmfileState } from './state';

export function chartOf(
  { name, version, namedBy }: { readonly name: string; readonly version: string; readonly namedBy: Written },
  state: HelmfileState,
  { sources, unknowns }: FillContext,
): ListedRelease['chart'] {
  const namedAt = placeOf(namedBy);
  if (name === '') throw new NotRendered('it names no chart', namedAt, 'Give it a chart.');
  const found = sources.guard.resolve(state.folder, name);
  if (found.kind === 'folder') return found.path;
  const [alias = '', ...rest] = name.split('/');
  const repository = state.top.items('repositories').findLast((one) => textOf(below(one, 'name')) === alias);
  if (!repository) return chartInGit(name) ?? chartAtAddress(name, version, namedAt, found);

  const url = unknowns.known(textOf(below(repository, 'url'))).replace(/\/+$/, '');
  const inGit = chartInGit(url, rest.join('/'));
  if (inGit) return inGit;
  const locked = lockedVersion(rest.join('/'), version, state, sources);
  if (below(repository, 'oci').value.boolean || url.startsWith('oci://'))
    return chartAtAddress(['oci:/', url.replace('oci://', ''), ...rest].join('/'), locked, namedAt, found);
  return { remote: { type: 'chart', repository: url, name: rest.join('/'), version: locked }, namedAt };
}

/** `helmfile deps` fixes versions in a file beside the helmfile. */
function lockedVersion(
  name: string,
  range: string,
  { file, folder, top }: HelmfileState,
  sources: FillContext['sources'],
): string {
  const named = sources.guard.resolve(folder, textOf(top.last('lockFilePath')));
  const lock = named.kind === 'file' ? named.path : file.replace(/(?:\.ya?ml)?(?:\.gotmpl)?$/, '.lock');
  const locked = (sources.isFile(lock) ? sources.document(lock).root.get('dependencies').items : [])
    .filter((entry) => entry.get('name').string === name)
    .map((entry) => String(entry.get('version').scalar));
  return locked.find((version) => range === '' || satisfies(version, range)) ?? range;
}
