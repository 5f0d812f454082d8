// Reads what a cluster demands of pods.
import pLimit from 'p-limit';
import { pluralOf } from '../../kubernetes/kinds';
import { isPolicyResource } from '../../kubernetes/policy-kinds';
import type { ObjectQuery } from '../../kubernetes/recorded';
import { stringsOf } from '../../kubernetes/resource';
import { selects } from '../../kubernetes/selector';
import { joinKeys, keysRead, type KeysRead } from '../../policy/config-map-keys';
import { getOrCompute, groupBy, isDefined } from '../../util/collections';
import { asValue, stringAt } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';
import { annotationsNamedBy, objectsNamedBy, type NamedObjects, policiesForPods, webhookForPods } from './contents';
import {
  kindDefinedBy,
  kyvernoAmong,
  namespaceBehind,
  policyControllerSettings,
  SETTINGS_RESOURCES,
  type SettingsQuery,
  storedSettings,
} from './engine-settings';
import type { Kubectl } from './kubectl';
import { ClusterError, Forbidden, isPathSegment, NO_ANSWER } from './kubectl';
import { storedConfigMap, storedObject, storedPolicy, toStored, withoutSentParameters } from './redact';
import { servedApis } from './served-apis';
import type { SnapshotHead } from './snapshot';

/** Each request starts a kubectl, and perhaps a login plugin. */
const PARALLEL_REQUESTS = 4;

const WEBHOOK_RESOURCES = ['mutating', 'validating'].map(
  (stage) => `${stage}webhookconfigurations.admissionregistration.k8s.io`,
);

/** What the API server's own admission plugins read. Those of the core group are in namespaces. */
const PLUGIN_KINDS = [
  { kind: 'LimitRange', group: '' },
  { kind: 'ResourceQuota', group: '' },
  { kind: 'ServiceAccount', group: '' },
  { kind: 'PriorityClass', group: 'scheduling.k8s.io' },
  { kind: 'RuntimeClass', group: 'node.k8s.io' },
];

export interface ClusterContents {
  readonly facts: SnapshotHead;
  /** Sorted, so that an unchanged cluster gives an unchanged snapshot. */
  readonly resources: readonly DataMap[];
}

/** What RBAC refuses is listed as unread. Any other failure rejects with a `ClusterError`. */
export async function readCluster(kubectl: Kubectl): Promise<ClusterContents> {
  const serverVersion = await kubectl.serverVersion();
  const reader = new ClusterReader(kubectl, await kubectl.resourceNames());
  const { installed } = reader;

  const [namespaces, allPolicies, allSettings, webhooks, ofPlugins, apis] = await Promise.all([
    reader.namespaces(),
    reader.listAll(installed.filter((name) => isPolicyResource(name) && !SETTINGS_RESOURCES.includes(name))),
    reader.listAll(SETTINGS_RESOURCES.filter((resource) => installed.includes(resource))),
    reader.listAll(WEBHOOK_RESOURCES),
    Promise.all(PLUGIN_KINDS.map(({ kind, group }) => reader.record(kind, group))),
    servedApis((segments) => reader.discover(segments), serverVersion),
  ]);
  const engines = await enginesIn(reader, webhooks, allPolicies);
  const { policies, configMaps } = await storedPolicies(allPolicies, (query) => reader.lookFor(query), {
    objects: allSettings,
    configMaps: engines.configMaps,
  });
  const annotations = annotationsNamedBy(policies);

  return {
    facts: {
      serverVersion,
      platform: installed.includes('securitycontextconstraints.security.openshift.io') ? 'openshift' : 'kubernetes',
      unread: [...reader.unread].sort(),
      webhooks: webhooks.map(webhookForPods).filter(isDefined).sort(),
      recorded: sortedBy(reader.recorded, (query) => JSON.stringify(query)),
      namespaceAnnotations: annotations,
      apis,
    },
    resources: [
      namespaces.map((namespace) => toStored(namespace, { annotations })),
      policies,
      engines.deployments,
      configMaps,
      ofPlugins.flat().map(storedObject),
    ].flatMap((objects) => sortedBy(objects, keyOf)),
  };
}

/** Asks a cluster, and notes what it was refused and what it was told in full. */
class ClusterReader {
  readonly unread = new Set<string>();
  readonly recorded: ObjectQuery[] = [];
  private readonly limit = pLimit(PARALLEL_REQUESTS);

  constructor(
    private readonly kubectl: Kubectl,
    /** Each as `plural.group`. */
    readonly installed: readonly string[],
  ) {}

  /** Nothing if RBAC refuses. */
  async list(resource: string, query: { name?: string; namespace?: string } = {}): Promise<DataMap[] | undefined> {
    try {
      return await this.limit(() => this.kubectl.get(resource, query));
    } catch (error) {
      if (!(error instanceof Forbidden)) throw error;
      const which = [query.namespace, query.name].filter(isDefined).join('/');
      this.unread.add(`${resource} ${which}`.trim());
      return undefined;
    }
  }

  async discover(segments: readonly string[]): Promise<DataMap | undefined> {
    if (!segments.every(isPathSegment)) return undefined;
    const reply = await this.limit(() => this.kubectl.send({ method: 'GET', segments }));
    if (reply.object) return reply.object;
    if (reply.reason === NO_ANSWER) throw new ClusterError(reply.message);
    if (reply.reason === 'Forbidden') this.unread.add(`/${segments.join('/')}`);
    return undefined;
  }

  async listAll(resources: readonly string[]): Promise<DataMap[]> {
    return (await Promise.all(resources.map((resource) => this.list(resource)))).flatMap((found) => found ?? []);
  }

  /** Someone who may not list the Namespaces can often still read their own. */
  async namespaces(): Promise<DataMap[]> {
    const { namespace: name } = this.kubectl;
    const all = await this.list('namespaces');
    return all ?? (name === undefined ? undefined : await this.list('namespaces', { name })) ?? [];
  }

  /** All the objects of a kind, or else those in the namespace of the context. */
  async record(kind: string, group: string): Promise<DataMap[]> {
    const own = group === '' ? this.kubectl.namespace : undefined;
    for (const namespace of new Set([undefined, own])) {
      const found = await this.list(resourceOf(kind, group), { namespace });
      if (!found) continue;
      this.recorded.push({ kind, namespace });
      return found;
    }
    return [];
  }

  /** Gives only ConfigMaps. Nobody knows what is secret in another kind, so all that is noted of one is its absence. */
  async lookFor({ group, ...query }: NamedObjects): Promise<DataMap[]> {
    const resource = resourceOf(query.kind, group);
    if (resource === 'secrets' || !this.installed.includes(resource)) return [];
    const isSelected = (object: DataMap): boolean =>
      selects(asValue(query.selector ?? {}), { known: stringsOf(asValue(object).get('metadata', 'labels')) }) === true;
    const found = (await this.list(resource, query))?.filter(isSelected);
    if (!found || (found.length > 0 && resource !== 'configmaps')) return [];
    this.recorded.push(query);
    return found;
  }
}

/** Kyverno's own Deployment, and the ConfigMaps that it and policy-controller take their settings from. */
async function enginesIn(
  reader: ClusterReader,
  webhooks: readonly DataMap[],
  policies: readonly DataMap[],
): Promise<{ deployments: DataMap[]; configMaps: SettingsQuery[] }> {
  const has = (group: string): boolean => reader.installed.some((resource) => resource.endsWith(`.${group}`));
  const ofKyverno = namespaceBehind(webhooks, 'kyverno-policy-validating-webhook-cfg') ?? 'kyverno';
  const ofSigstore = namespaceBehind(webhooks, 'policy.sigstore.dev') ?? 'cosign-system';
  const deployments = has('kyverno.io') ? await reader.list('deployments.apps', { namespace: ofKyverno }) : [];
  const kyverno = kyvernoAmong(deployments ?? []);
  return {
    deployments: kyverno.map(({ deployment }) => deployment),
    configMaps: [
      ...kyverno.map(({ config }) => config),
      ...(has('policy.sigstore.dev') ? policyControllerSettings(ofSigstore, policies) : []),
    ],
  };
}

/** What is kept of the policies for pods with their engines' settings, and of the ConfigMaps that those name. */
export async function storedPolicies(
  all: readonly DataMap[],
  lookFor: (query: NamedObjects) => Promise<DataMap[]>,
  settings: { objects: readonly DataMap[]; configMaps: readonly SettingsQuery[] } = { objects: [], configMaps: [] },
): Promise<{ policies: DataMap[]; configMaps: DataMap[] }> {
  const forPods = policiesForPods(all, settings.objects);
  const exceptions = forPods.filter(({ kind }) => kind === 'PolicyException').map(({ spec = null }) => spec);
  const templates = new Map(settings.objects.map((object) => [kindDefinedBy(object), object]));
  const policies = forPods
    .map((policy) => withoutSentParameters(policy, templates.get(stringAt(policy, 'kind'))))
    .map((policy) => storedPolicy(policy, exceptions));

  const answers = new Map<string, Promise<DataMap[]>>();
  const readsOf = async (
    query: NamedObjects,
    keysOf: (name: string) => KeysRead,
  ): Promise<{ configMap: DataMap; keys: KeysRead }[]> => {
    const found = await getOrCompute(answers, JSON.stringify(query), () => lookFor(query));
    return found.map((configMap) => ({ configMap, keys: keysOf(stringAt(configMap, 'metadata', 'name') ?? '') }));
  };
  const pending = [
    ...policies.flatMap((policy) =>
      objectsNamedBy(policy, policies).map((query) =>
        readsOf(query, (name) => keysRead([policy.spec ?? null, ...exceptions], name)),
      ),
    ),
    ...settings.configMaps.map(({ keys, ...where }) => readsOf({ group: '', kind: 'ConfigMap', ...where }, () => keys)),
  ];
  const reads = groupBy((await Promise.all(pending)).flat(), ({ configMap }) => keyOf(configMap));
  const configMaps = Array.from(reads.values(), (ofOne) =>
    storedConfigMap(ofOne[0]?.configMap ?? {}, joinKeys(ofOne.map(({ keys }) => keys))),
  );
  return { policies: [...policies, ...storedSettings(settings.objects, policies)], configMaps };
}

/** As kubectl names it. */
function resourceOf(kind: string, group: string): string {
  return group ? `${pluralOf(kind)}.${group}` : pluralOf(kind);
}

function keyOf(object: DataMap): string {
  return [['kind'], ['metadata', 'namespace'], ['metadata', 'name'], ['apiVersion']]
    .map((steps) => stringAt(object, ...steps))
    .join(' ');
}

/** Each key once. */
function sortedBy<T>(items: readonly T[], keyFor: (item: T) => string): T[] {
  const byKey = new Map(items.map((item) => [keyFor(item), item]));
  return [...byKey].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, item]) => item);
}
