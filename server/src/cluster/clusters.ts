// Which clusters a project names before anything is rendered, and the settings of each.
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { RenderSettings, Site } from '../deploy/target';
import type { Environment } from '../engine/environment';
import { instanceIn, isOwnServer } from '../kubernetes/declaration';
import type { Resource } from '../kubernetes/resource';
import { apisIn, type ClusterSnapshot, parseSnapshot } from '../project/cluster/snapshot';
import { type ClusterEntry, type Config, CONFIG_NAME } from '../project/config/config';
import type { ConfigStore } from '../project/config/store';
import { isInside, relativePath, SNAPSHOT_NAME, upwards } from '../project/files/paths';
import type { TrackedReads } from '../project/files/tracked-reads';
import type { ProjectContents } from '../project/project-index';
import { getOrCompute, groupBy, isDefined, uniqueBy } from '../util/collections';
import { mask } from '../util/mask';
import { weakMemo } from '../util/memo';

/** Argo CD's name for the cluster that it runs in. */
const IN_CLUSTER = 'in-cluster';
const FLUX_NAMESPACE = 'flux-system';

export interface NamedCluster {
  readonly name: string;
  /** Its roots are at or below these. */
  readonly paths: readonly string[];
  readonly entry?: ClusterEntry;
  /** False if only the name of a folder speaks for it. It is then no cluster unless it has a root. */
  readonly isCertain: boolean;
}

/** What the command line or the editor says. */
export type Overrides = Pick<
  Environment,
  'flags' | 'setting' | 'clusterVersion' | 'defaultNamespace' | 'onlyNamespaces'
>;

export class Clusters {
  /** By name. */
  readonly named: readonly NamedCluster[];
  private readonly snapshots = new Map<string, ClusterSnapshot>();
  /** Each cluster has a config of its own. */
  private readonly settings = new WeakMap<Config, RenderSettings>();
  private readonly configsWithEntry = weakMemo<Config, Map<string, Config>>(() => new Map());

  constructor(
    private readonly root: string,
    contents: Pick<ProjectContents, 'configFiles' | 'fluxFiles' | 'syncs'>,
    private readonly configs: ConfigStore,
    private readonly overrides: Overrides,
    private readonly reads: TrackedReads,
  ) {
    const all = new Set([configs.in(root), ...contents.configFiles.map((file) => configs.of(file))]);
    const entries = uniqueBy(
      [...all].flatMap(({ clusters }) => clusters),
      ({ name }) => name,
    );
    this.named = namedClusters(root, entries, contents, reads);
  }

  /** Those whose paths hold the file. Where one path is within another, the inner counts. */
  at(file: string): NamedCluster[] {
    const depthOf = ({ paths }: NamedCluster): number =>
      Math.max(0, ...paths.filter((one) => isInside(one, file)).map(({ length }) => length));
    const deepest = Math.max(1, ...this.named.map(depthOf));
    return this.named.filter((cluster) => depthOf(cluster) === deepest);
  }

  /** Where a root is deployed. One that is in no cluster's paths is rendered once for all that have the same settings. */
  sitesOf(manifest: string): (Site | undefined)[] {
    if (this.named.length === 0) return [undefined];
    const own = this.at(manifest).map(({ name, isCertain }) => ({ cluster: name, isCertain }));
    return own.length > 0
      ? own
      : [...new Set(this.named.map(({ name }) => this.firstLike(name)))].map((like) => ({ like }));
  }

  /** Where a declaration deploys to. `serverName` is what a Secret calls the server of its destination. */
  siteOf(resource: Resource, parent: Site | undefined, serverName: string | undefined): Site | undefined {
    const { kind, value } = resource;
    const spec = value.get('spec');
    const remote = this.behindKubeConfig(resource);
    if (remote) return { cluster: remote, isSpoke: true };

    const [name, server] = ['name', 'server'].map((key) => spec.get('destination', key).string || undefined);
    const isOwn = name === IN_CLUSTER || (server !== undefined && isOwnServer(server));
    const spellings = isOwn ? [IN_CLUSTER, server] : [name, server, serverName];
    const destination =
      this.named.find((cluster) => isKnownAs(cluster, spellings))?.name ??
      (isOwn ? undefined : (name ?? serverName ?? hostOf(server)));
    // A variable that nothing sets may stand for any cluster.
    const isKnown = destination !== undefined && !/\$\{|\{\{/.test(destination);
    if (isKnown && kind === 'Application' && !(isOwn && parent?.cluster)) return { cluster: destination };
    if (parent?.cluster !== undefined) return { cluster: parent.cluster };

    const folder = (instanceIn(resource)?.get('sync') ?? spec).get('path').string ?? spec.get('source', 'path').string;
    const [only, another] = folder === undefined ? [] : this.at(path.join(this.root, folder));
    if (only && !another) return { cluster: only.name };
    if (isOwn) return { ...parent, hubOf: 'argocd' };
    return resource.group?.endsWith('.fluxcd.io') ? { hubOf: 'flux', ...parent } : parent;
  }

  /** Flux knows another cluster by the Secret or ConfigMap that leads there, which is in the declaration's namespace. */
  private behindKubeConfig({ value, namespace = FLUX_NAMESPACE }: Resource): string | undefined {
    const kubeConfig = value.get('spec', 'kubeConfig');
    const holder = kubeConfig.get('secretRef', 'name').string ?? kubeConfig.get('configMapRef', 'name').string;
    if (!holder) return undefined;
    // Cluster API has `prod-kubeconfig`. Others give each cluster a namespace, with a `cluster-kubeconfig` in it.
    const name = holder.replace(/(?:^(?:cluster-)?|-)kubeconfig$/, '') || namespace;
    const spellings = [`${namespace}/${holder}`, holder, name];
    const known = spellings.map((spelling) => this.named.find((cluster) => isKnownAs(cluster, [spelling])));
    return known.find(isDefined)?.name ?? ([FLUX_NAMESPACE, name].includes(namespace) ? name : `${namespace}/${name}`);
  }

  /** The first cluster that things are rendered for just as for this one. */
  firstLike(name: string | undefined): string | undefined {
    const file = path.join(this.root, CONFIG_NAME);
    const wanted = this.settingsIn(name, file);
    return (
      this.named.find((cluster) => isDeepStrictEqual(this.settingsIn(cluster.name, file), wanted)) ?? this.named[0]
    )?.name;
  }

  settingsIn(name: string | undefined, file: string): RenderSettings {
    const config = this.configIn(name, file);
    return getOrCompute(this.settings, config, () => this.settingsFrom(config, name));
  }

  private settingsFrom(config: Config, name: string | undefined): RenderSettings {
    const { variables = {}, apiVersions = [] } = this.find(name)?.entry ?? {};
    const clusterVersion =
      this.overrides.clusterVersion ?? config.cluster.version ?? this.snapshotFor(config)?.serverVersion;
    return {
      clusterVersion,
      platform: config.cluster.platform ?? this.snapshotFor(config)?.platform,
      defaultNamespace: this.overrides.defaultNamespace,
      kinds: config.kinds,
      variables,
      apiVersions: [...apiVersions, ...apisIn(this.snapshotFor(config))],
      clusters: this.named.flatMap(({ entry }) =>
        entry ? { name: entry.name, destinations: entry.destinations, labels: entry.labels } : [],
      ),
    };
  }

  /** The config for a file as a cluster gets it. One in the cluster's folder holds for all that the cluster deploys. */
  configIn(name: string | undefined, file: string): Config {
    const nearest = this.configs.of(file);
    if (name === undefined) return nearest;
    const { paths = [], entry } = this.find(name) ?? {};
    const isOwn = (config: Config): boolean =>
      paths.some((one) => isInside(one, config.file ?? '')) && !(entry && config.clusters.includes(entry));
    const base = [nearest, ...paths.map((one) => this.configs.in(one))].find(isOwn) ?? nearest;
    return getOrCompute(this.configsWithEntry(base), name, () => {
      const usual = this.usualSnapshotFile(name);
      const snapshot = entry?.cluster.snapshot ?? (this.reads.exists(usual) ? usual : base.cluster.snapshot);
      const { version = base.cluster.version, platform = base.cluster.platform } = entry?.cluster ?? {};
      const podSecurity = entry?.podSecurity ? withLevels(base.podSecurity, entry.podSecurity) : base.podSecurity;
      return {
        ...base,
        cluster: { version, platform, snapshot },
        podSecurity,
        policies: [...base.policies, ...(entry?.policies ?? [])],
      };
    });
  }

  /** Where a cluster's snapshot is looked for, if the config does not say. */
  usualSnapshotFile(name?: string): string {
    return path.join(this.root, (name?.replace(/[^\w.-]/g, '-') ?? '') + SNAPSHOT_NAME);
  }

  /** Nothing if the config names no snapshot and the project has none. */
  snapshotFor({ cluster: { snapshot } }: Config): ClusterSnapshot | undefined {
    const { reads } = this;
    const file = snapshot ?? this.usualSnapshotFile();
    if (!reads.exists(file) && !snapshot) return undefined;
    return getOrCompute(this.snapshots, file, () =>
      parseSnapshot(
        file,
        reads.observe('content', file, () => reads.files.read(file)),
      ),
    );
  }

  find(name: string | undefined): NamedCluster | undefined {
    return this.named.find((cluster) => cluster.name === name);
  }
}

function isKnownAs({ name, entry }: NamedCluster, spellings: readonly (string | undefined)[]): boolean {
  return [name, ...(entry?.destinations ?? [])].some((one) => spellings.includes(one));
}

function withLevels(common: Config['podSecurity'], own: NonNullable<Config['podSecurity']>): Config['podSecurity'] {
  // The first pattern that matches wins, so the cluster's own come first.
  return { ...common, ...own, namespaces: { ...own.namespaces, ...common?.namespaces, ...own.namespaces } };
}

function hostOf(server: string | undefined): string | undefined {
  return server && URL.canParse(server) ? new URL(server).host : server && mask(server);
}

/** The entries of the config, then the folders that Flux syncs, then those directly below `clusters` with Flux in them. */
function namedClusters(
  root: string,
  entries: readonly ClusterEntry[],
  { fluxFiles, syncs }: Pick<ProjectContents, 'fluxFiles' | 'syncs'>,
  reads: TrackedReads,
): NamedCluster[] {
  const listed = entries.flatMap(({ paths }) => paths);
  const isApart = (folder: string, others: readonly string[]): boolean =>
    !others.some((other) => isInside(other, folder) || isInside(folder, other));
  const synced = [...syncs.values()]
    .flatMap((paths) => paths.map((one) => path.resolve(path.join(root, one))))
    .filter((folder) => folder !== root && isInside(root, folder) && reads.exists(folder) && isApart(folder, listed));
  const belowClusters = (file: string): string | undefined =>
    [...upwards(path.dirname(file))].findLast(
      (folder) => path.basename(path.dirname(folder)) === 'clusters' && isInside(root, path.dirname(folder)),
    );
  const byName = fluxFiles
    .flatMap((file) => belowClusters(file) ?? [])
    .filter((folder) => isApart(folder, [...listed, ...synced]));

  const folders = groupBy(new Set([...synced, ...byName]), (folder) => path.basename(folder));
  const found = [...folders].flatMap(([name, same]) =>
    same.map((folder) => ({
      name: same.length > 1 ? relativePath(root, folder) : name,
      paths: [folder],
      isCertain: synced.includes(folder),
    })),
  );
  const configured = entries.map((entry) => {
    const paths = [...entry.paths, ...found.filter(({ name }) => name === entry.name).flatMap((one) => one.paths)];
    return { name: entry.name, paths, entry, isCertain: true };
  });
  return uniqueBy([...configured, ...found], ({ name }) => name).sort((a, b) => (a.name < b.name ? -1 : 1));
}
