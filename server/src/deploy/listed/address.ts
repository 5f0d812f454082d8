import path from 'node:path';
import type { Location } from '../../findings/finding';
import type { NamedChart } from '../helm/dependencies';
import { NotRendered } from '../not-rendered';
import { DOES_NOT_EXIST, type PathLookup } from '../path-guard';
import type { RemoteRepository } from '../remote/repository';

const IN_REGISTRY = /^(oci:\/\/.+)\/([^/:@]+)(?::([^/@]+))?(?:@(sha256:\w+))?$/;
/** As Helmfile and the plugin helm-git write it: the repository, then `@` and the path in it. */
const IN_GIT = /^git(?:::|\+)(\w+:\/\/[^/]+\/[^@?]+)@([^?]*)(?:\?(.*))?$/;
const IN_OWN_REPOSITORY = /^(\w[\w.-]*)\/([\w.-]+)$/;

export interface ChartInGit {
  readonly repository: RemoteRepository;
  readonly path: string;
}

/** Nothing for any other address. `below` is added to its path. */
export function chartInGit(address: string, below = ''): ChartInGit | undefined {
  const [, url, folder = '', query] = IN_GIT.exec(address) ?? [];
  const revision = new URLSearchParams(query).get('ref') ?? undefined;
  return url ? { repository: { type: 'git', url, revision }, path: path.posix.join(folder, below) } : undefined;
}

/** A chart that is no folder of the project, named as on Helm's command line. `asPath` is what its name led to as a path. */
export function chartAtAddress(address: string, version: string, namedAt: Location, asPath: PathLookup): NamedChart {
  const [, repository, name = '', tag, digest] = IN_REGISTRY.exec(address) ?? [];
  if (repository)
    return { remote: { type: 'chart', repository, name, version: digest ?? (version || (tag ?? '')) }, namedAt };
  const [, alias, chart = ''] = IN_OWN_REPOSITORY.exec(address) ?? [];
  if (alias && alias !== 'charts' && asPath.kind === 'refused')
    return { remote: { type: 'chart', repository: `@${alias}`, name: chart, version }, namedAt };

  const isAddress = address.includes('://') || address.includes('::');
  const reason = isAddress
    ? 'is in no chart repository or registry'
    : asPath.kind === 'refused'
      ? asPath.reason
      : 'is packed';
  const cure = reason === DOES_NOT_EXIST ? 'Correct its path.' : 'Unpack it in the project, and name that folder.';
  throw new NotRendered(`its chart ${address} ${reason}`, namedAt, cure);
}
