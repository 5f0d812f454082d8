// The APIs that a cluster serves, which charts ask about.
import { builtInApis } from '../../kubernetes/apis';
import { minorOf, versionInCluster } from '../../kubernetes/standard';
import { listAt, stringAt } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';

/** For each version of a group, such as `cert-manager.io/v1`, its kinds with spaces between them. */
export type ServedApis = Record<string, string>;

/** Gives what the server has at a path. Nothing if it refuses, or if the add-on behind the path is down. */
type Discover = (segments: readonly string[]) => Promise<DataMap | undefined>;

/** Sorted. Each takes a request, so those that every cluster of that version has are left out. */
export async function servedApis(discover: Discover, serverVersion: string): Promise<ServedApis> {
  const builtIn = new Set(builtInApis(minorOf(versionInCluster('latest', serverVersion))));
  const apis = listAt(await discover(['apis']), 'groups')
    .flatMap((group) => listAt(group, 'versions'))
    .flatMap((version) => stringAt(version, 'groupVersion') ?? [])
    .filter((api) => !builtIn.has(api));
  const entryOf = async (api: string): Promise<[string, string]> => {
    const resources = listAt(await discover(['apis', ...api.split('/')]), 'resources');
    const kinds = new Set(resources.flatMap((resource) => stringAt(resource, 'kind') ?? []));
    return [api, [...kinds].sort().join(' ')];
  };
  return Object.fromEntries(await Promise.all(apis.sort().map(entryOf)));
}
