// Reads what a cluster demands of pods.
import pLimit from 'p-limit';
import { stringsOf } from '../../kubernetes/resource';
import { selects } from '../../kubernetes/selector';
import { isDefined, uniqueBy } from '../../util/collections';
import { asValue, stringAt } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';
import {
  configMapsNamedBy,
  isPolicyResource,
  policiesForPods,
  toStored,
  webhookForPods,
  type ConfigMapQuery,
} from './contents';
import { Forbidden, Kubectl } from './kubectl';
import type { ClusterFacts } from './snapshot';

/** Each request starts a kubectl, and perhaps a login plugin. */
const PARALLEL_REQUESTS = 4;

const WEBHOOK_RESOURCES = ['mutating', 'validating'].map(
  (stage) => `${stage}webhookconfigurations.admissionregistration.k8s.io`,
);

export interface ClusterContents {
  readonly facts: ClusterFacts;
  /** Sorted, so that an unchanged cluster gives an unchanged snapshot. */
  readonly resources: readonly DataMap[];
}

/** What RBAC refuses is listed as unread. Any other failure rejects with a `ClusterError`. */
export async function readCluster(kubectl: Kubectl): Promise<ClusterContents> {
  const serverVersion = await kubectl.serverVersion();
  const installed = await kubectl.resourceNames();

  const limit = pLimit(PARALLEL_REQUESTS);
  const unread = new Set<string>();
  const get = async (resource: string, query: ConfigMapQuery = {}): Promise<DataMap[]> => {
    try {
      return await limit(() => kubectl.get(resource, query));
    } catch (error) {
      if (!(error instanceof Forbidden)) throw error;
      const which = [query.namespace, query.name].filter(isDefined).join('/');
      unread.add(`${resource} ${which}`.trim());
      return [];
    }
  };
  const getAll = async (resources: readonly string[]): Promise<DataMap[]> =>
    (await Promise.all(resources.map((resource) => get(resource)))).flat();
  const getConfigMaps = async (query: ConfigMapQuery): Promise<DataMap[]> => {
    const isSelected = (configMap: DataMap): boolean =>
      selects(asValue(query.selector ?? {}), { known: stringsOf(asValue(configMap).get('metadata', 'labels')) }) ===
      true;
    return (await get('configmaps', query)).filter(isSelected);
  };

  const [listed, allPolicies, webhooks] = await Promise.all([
    get('namespaces'),
    getAll(installed.filter(isPolicyResource)),
    getAll(WEBHOOK_RESOURCES),
  ]);
  // Someone who may not list the Namespaces can often still read their own.
  const ownOnly = unread.has('namespaces') && kubectl.namespace !== undefined;
  const namespaces = ownOnly ? await get('namespaces', { name: kubectl.namespace }) : listed;
  const policies = policiesForPods(allPolicies);
  const configMaps = (await Promise.all(configMapsNamedBy(policies).map(getConfigMaps))).flat();

  return {
    facts: {
      serverVersion,
      platform: installed.includes('securitycontextconstraints.security.openshift.io') ? 'openshift' : 'kubernetes',
      unread: [...unread].sort(),
      webhooks: webhooks.map(webhookForPods).filter(isDefined).sort(),
    },
    resources: [namespaces, policies, configMaps].flatMap((objects) => sorted(objects.map(toStored))),
  };
}

function sorted(objects: readonly DataMap[]): DataMap[] {
  const keyOf = (object: DataMap): string =>
    [['kind'], ['metadata', 'namespace'], ['metadata', 'name'], ['apiVersion']]
      .map((steps) => stringAt(object, ...steps))
      .join(' ');
  return uniqueBy(objects, keyOf).sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}
