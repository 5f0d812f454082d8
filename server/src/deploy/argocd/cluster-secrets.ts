// The clusters that Argo CD has, as far as their Secrets and the config show them.
import { isOwnServer } from '../../kubernetes/declaration';
import type { Resource } from '../../kubernetes/resource';
import { isDefined, uniqueBy } from '../../util/collections';
import type { Value } from '../../yaml/value';
import { NotRendered, orReason, unless } from '../not-rendered';
import type { Origin } from '../origin';
import { type PlanContext, textAt } from '../references';
import type { RenderSettings } from '../target';

export const SECRET_TYPE = 'argocd.argoproj.io/secret-type';

export type ClusterFact = 'name' | 'server' | 'labels' | 'annotations';

export interface Cluster {
  readonly name: string;
  readonly server: string;
  readonly project?: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  /** What of it is made up, or known only in part. */
  readonly unknown: readonly ClusterFact[];
}

export interface Fleet {
  readonly clusters: readonly Cluster[];
  /** The project lists its clusters. A Secret for Argo CD's own cluster alone is no such list. */
  readonly isComplete: boolean;
  /** There are Secrets for clusters that cannot be read. */
  readonly hasHidden: boolean;
}

/** The kinds from which a controller makes a Secret, and where each has the template for it. */
const SECRET_MAKERS = { SealedSecret: ['spec', 'template'], ExternalSecret: ['spec', 'target', 'template'] };

export async function fleetOf(context: PlanContext): Promise<Fleet> {
  const found = await clustersOfSecrets(context);
  const made = await Promise.all(
    Object.entries(SECRET_MAKERS).map(([kind, steps]) =>
      orReason(() => context.find({ kind, name: SECRET_TYPE, test: ({ value }) => isForCluster(value.get(...steps)) })),
    ),
  );
  const hasHidden = found.includes(undefined) || made.some(isDefined);
  const ofSecrets = uniqueBy(found.filter(isDefined), ({ name }) => name);
  const { clusters: entries = [] } = context.settings;
  return {
    clusters: withEntries(ofSecrets, entries),
    isComplete: entries.length > 0 || (!hasHidden && ofSecrets.some(({ server }) => !isOwnServer(server))),
    hasHidden,
  };
}

/** The name that a cluster Secret gives to the server of an Application's destination. */
export async function nameOfServer(server: string, find: PlanContext['find']): Promise<string | undefined> {
  const test = ({ value }: Resource): boolean => isForCluster(value) && entryOf(value, 'server') === server;
  const secret = await unless(NotRendered, () => find({ kind: 'Secret', name: SECRET_TYPE, test }));
  return secret && clusterOf(secret.value)?.name;
}

function isForCluster(secret: Value): boolean {
  return textAt(secret, 'metadata', 'labels', SECRET_TYPE) === 'cluster';
}

function entryOf(secret: Value, key: string): string | undefined {
  const encoded = textAt(secret, 'data', key) ?? '';
  const text =
    textAt(secret, 'stringData', key) ??
    (encoded.startsWith('ENC[') ? encoded : Buffer.from(encoded, 'base64').toString());
  return text === '' || text.startsWith('ENC[') ? undefined : text;
}

/** Nothing if it is encrypted. */
function clusterOf(secret: Value): Cluster | undefined {
  const [name, server, project] = ['name', 'server', 'project'].map((key) => entryOf(secret, key));
  const pairsAt = (key: string): Record<string, string> =>
    Object.fromEntries(secret.get('metadata', key).entries.map(([one, value]) => [one, textAt(value) ?? '']));
  if (name === undefined || server === undefined) return undefined;
  return { name, server, project, labels: pairsAt('labels'), annotations: pairsAt('annotations'), unknown: [] };
}

/** Nothing stands for one that is encrypted, or that the project has in several versions. */
async function clustersOfSecrets(context: PlanContext): Promise<(Cluster | undefined)[]> {
  const { namespace } = context;
  const find = (name: string): Promise<Origin | undefined> =>
    context.find({ kind: 'Secret', name, namespace, test: (one) => one.name === name && isForCluster(one.value) });
  const found = await Promise.all(context.namesOf('Secret', SECRET_TYPE).map((name) => orReason(() => find(name))));
  return found.filter(isDefined).map((one) => (one instanceof NotRendered ? undefined : clusterOf(one.value)));
}

/** An entry of the config adds its labels to the Secret of the same cluster, or stands for one. */
function withEntries(ofSecrets: readonly Cluster[], entries: NonNullable<RenderSettings['clusters']>): Cluster[] {
  const hasLabels = entries.some(({ labels }) => Object.keys(labels).length > 0);
  const listed = entries.map(({ name, destinations, labels }): Cluster => {
    const spellings = [name, ...destinations];
    const secret = ofSecrets.find((one) => spellings.includes(one.name) || spellings.includes(one.server));
    if (secret) return { ...secret, labels: { ...secret.labels, ...labels } };
    const server = destinations.find((one) => one.includes('://'));
    return {
      name: destinations.find((one) => !one.includes('://')) ?? name,
      // A destination with this for its server is known to be the cluster, too.
      server: server ?? name,
      labels: { [SECRET_TYPE]: 'cluster', ...labels },
      annotations: {},
      unknown: ['annotations', ...(server ? [] : ['server' as const]), ...(hasLabels ? [] : ['labels' as const])],
    };
  });
  return uniqueBy([...listed, ...ofSecrets], ({ name }) => name);
}
