// Reads what a cluster demands of pods.
import pLimit from 'p-limit';
import { stringsOf } from '../../kubernetes/resource';
import { selects } from '../../kubernetes/selector';
import { isPolicyResource } from '../../kubernetes/policy-kinds';
import { joinKeys, keysRead, type KeysRead } from '../../policy/config-map-keys';
import { getOrCompute, groupBy, isDefined, uniqueBy } from '../../util/collections';
import { asValue, stringAt } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';
import { configMapsNamedBy, policiesForPods, webhookForPods, type ConfigMapQuery } from './contents';
import type { Kubectl } from './kubectl';
import { Forbidden } from './kubectl';
import { storedConfigMap, storedPolicy, toStored } from './redact';
import type { SnapshotHead } from './snapshot';

/** Each request starts a kubectl, and perhaps a login plugin. */
const PARALLEL_REQUESTS = 4;

const WEBHOOK_RESOURCES = ['mutating', 'validating'].map(
  (stage) => `${stage}webhookconfigurations.admissionregistration.k8s.io`,
);

export interface ClusterContents {
  readonly facts: SnapshotHead;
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
  const { policies, configMaps } = await storedPolicies(allPolicies, getConfigMaps);

  return {
    facts: {
      serverVersion,
      platform: installed.includes('securitycontextconstraints.security.openshift.io') ? 'openshift' : 'kubernetes',
      unread: [...unread].sort(),
      webhooks: webhooks.map(webhookForPods).filter(isDefined).sort(),
    },
    resources: [namespaces.map(toStored), policies, configMaps].flatMap(sorted),
  };
}

/** What is kept of the policies for pods, and of the ConfigMaps that they name. */
export async function storedPolicies(
  all: readonly DataMap[],
  getConfigMaps: (query: ConfigMapQuery) => Promise<DataMap[]>,
): Promise<{ policies: DataMap[]; configMaps: DataMap[] }> {
  const forPods = policiesForPods(all);
  const exceptions = forPods.filter(({ kind }) => kind === 'PolicyException').map(({ spec = null }) => spec);
  const policies = forPods.map((policy) => storedPolicy(policy, exceptions));

  const answers = new Map<string, Promise<DataMap[]>>();
  const readsOf = async (policy: DataMap, query: ConfigMapQuery): Promise<{ configMap: DataMap; keys: KeysRead }[]> => {
    const found = await getOrCompute(answers, JSON.stringify(query), () => getConfigMaps(query));
    const specs = [policy.spec ?? null, ...exceptions];
    return found.map((configMap) => ({
      configMap,
      keys: keysRead(specs, stringAt(configMap, 'metadata', 'name') ?? ''),
    }));
  };
  const pending = policies.flatMap((policy) =>
    configMapsNamedBy(policy, policies).map((query) => readsOf(policy, query)),
  );
  const reads = groupBy((await Promise.all(pending)).flat(), ({ configMap }) => keyOf(configMap));
  const configMaps = Array.from(reads.values(), (ofOne) =>
    storedConfigMap(ofOne[0]?.configMap ?? {}, joinKeys(ofOne.map(({ keys }) => keys))),
  );
  return { policies, configMaps };
}

function keyOf(object: DataMap): string {
  return [['kind'], ['metadata', 'namespace'], ['metadata', 'name'], ['apiVersion']]
    .map((steps) => stringAt(object, ...steps))
    .join(' ');
}

function sorted(objects: readonly DataMap[]): DataMap[] {
  return uniqueBy(objects, keyOf).sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}
