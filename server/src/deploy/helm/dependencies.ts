// Puts a chart together as `helm dependency build` would, without writing anything.
import path from 'node:path';
import type { Location } from '../../findings/finding';
import { attempt } from '../../util/attempt';
import { isDefined, uniqueBy } from '../../util/collections';
import { Copy } from '../copy';
import type { FetchedFiles } from '../derived';
import { NotRendered, orReason, unless } from '../not-rendered';
import type { FetchedChart, RemoteChart } from '../remote/remote';
import { Mount, type Sources } from '../sources';
import type { RenderContext } from '../target';
import {
  ADDED_DEPENDENCY,
  byName,
  type ChartFiles,
  dependenciesOf,
  type Dependency,
  isSubchart,
  listChart,
  MAX_UNPACKED_BYTES,
} from './chart';
import { satisfies } from './versions';

/** A chart from a repository, and the line of the project that names it. */
export interface NamedChart {
  readonly remote: RemoteChart;
  readonly namedAt: Location;
}

/** A chart that a repository has as an archive, and the line of the project that names it. */
export interface PackedChart {
  readonly archive: string;
  readonly namedAt: Location;
}

/** A string is the chart's folder. */
export type ChartSource = string | PackedChart | NamedChart;

export interface LoadedChart {
  readonly folder: string;
  readonly files: ChartFiles;
  readonly fetched: readonly FetchedFiles[];
  /** Why each dependency that is left out is. The values may well turn it off. */
  readonly missing: readonly NotRendered[];
}

/** A dependency from a repository, and the start of the names that its files get. */
interface RemoteDependency extends NamedChart {
  readonly inside: string;
}

interface LocalChart {
  readonly files: Map<string, string>;
  readonly remotes: RemoteDependency[];
  readonly missing: NotRendered[];
}

const LOCK_FILES = ['Chart.lock', 'requirements.lock'];
const PACKED_SUBCHART = /^(?:charts\/[^/]+\/)*charts\/[^/_.][^/]*\.tgz$/;
/** An archive may have itself inside. */
const MAX_NAME_LENGTH = 200;

export async function loadChart(chart: ChartSource, context: RenderContext): Promise<LoadedChart> {
  return withSubchartsUnpacked(await gather(chart, context), context.sources);
}

/**
 * Many charts of others only wrap a packed one. Its templates must be seen to tell which value switches a field on.
 * One that cannot be unpacked is left to Helm.
 */
async function withSubchartsUnpacked(chart: LoadedChart, sources: Sources): Promise<LoadedChart> {
  const files = new Map(chart.files);
  const fetched = [...chart.fetched];
  let bytes = 0;
  // This also comes to the archives within those that it unpacks.
  for (const [name, file] of files) {
    if (!PACKED_SUBCHART.test(name) || bytes > MAX_UNPACKED_BYTES || name.length > MAX_NAME_LENGTH) continue;
    const seeing = sources.mounting(...fetched.map(({ mount }) => mount));
    const subchart = seeing.isFetched(file) ? await unless(NotRendered, () => unpacked(file, seeing)) : undefined;
    if (!subchart) continue;
    const namedAt = fetched.find(({ mount }) => mount.files.has(file))?.namedAt;
    fetched.push({ mount: subchart.mount, namedAt: namedAt ?? { file, span: { start: 0, end: 0 } } });
    for (const [itsName, itsFile] of filesOf(subchart)) files.set(`${name}.unpacked/${itsName}`, itsFile);
    for (const { length } of subchart.mount.files.values()) bytes += length;
    files.delete(name);
    // It has been applied, and was never meant for what is in the archive.
    files.delete('.helmignore');
  }
  return { ...chart, files, fetched };
}

async function gather(chart: ChartSource, { sources, fetched }: RenderContext): Promise<LoadedChart> {
  if (typeof chart !== 'string') {
    const { folder, mount } = await ('archive' in chart
      ? unpacked(chart.archive, sources)
      : fetched.chart(chart.remote));
    return { folder, files: filesOf({ folder, mount }), fetched: [{ mount, namedAt: chart.namedAt }], missing: [] };
  }
  const { files, remotes, missing } = listWithDependencies(chart, sources);
  const mounts: FetchedFiles[] = [];
  for (const { remote, namedAt, inside } of remotes) {
    const dependency = await orReason(() => fetched.chart(remote));
    if (dependency instanceof NotRendered) {
      missing.push(dependency.at(namedAt));
      continue;
    }
    mounts.push({ mount: dependency.mount, namedAt });
    for (const [name, file] of filesOf(dependency)) files.set(inside + name, file);
  }
  return { folder: chart, files, fetched: mounts, missing };
}

async function unpacked(archive: string, sources: Sources): Promise<FetchedChart> {
  const bytes = Buffer.from(new Copy(sources).bytesOf(archive));
  const { unpackChart } = await import('./archive');
  const content = attempt(() => unpackChart(bytes))?.value;
  if (!content) throw new NotRendered(`${sources.guard.name(archive)} is no packed chart`);
  const files = Array.from(content, ([name, one]): [string, Buffer] => [path.join(archive, name), one]);
  return { folder: archive, mount: new Mount(new Map(files), true) };
}

/** What `.helmignore` names was left out when the chart was packed. Applied again, it could hide what Podmit adds. */
function filesOf({ folder, mount }: FetchedChart): ChartFiles {
  const files = byName(folder, mount.files.keys());
  files.delete('.helmignore');
  return files;
}

/** A chart of the project with its `file://` dependencies. Those that are in its `charts/` already are taken from there. */
export function listWithDependencies(folder: string, sources: Sources, trail: readonly string[] = []): LocalChart {
  if (trail.includes(folder)) throw new NotRendered(`${sources.guard.name(folder)} depends on itself`);
  const own = listChart(folder, sources);
  const chart: LocalChart = { files: new Map(own), remotes: [], missing: [] };
  const present = subchartNames(own, sources);
  const wanted = dependenciesOf(own, sources).filter(
    ({ name, entry }) => !present.has(name) && entry.get('repository').string,
  );
  // Two aliases of one version share a subchart.
  const distinct = uniqueBy(wanted, ({ name, entry }) => `${name} ${entry.get('version').scalar}`);
  for (const [index, dependency] of distinct.entries()) {
    const { file, entry, name } = dependency;
    const repository = entry.get('repository').string ?? '';
    const namedAt = { file, span: entry.get('name').focus };
    const inside = `charts/${ADDED_DEPENDENCY}${index}/`;
    if (!repository.startsWith('file://')) {
      const remote = { type: 'chart', repository, name, version: lockedVersion(dependency, own, sources) } as const;
      chart.remotes.push({ remote, namedAt, inside });
      continue;
    }
    const found = sources.guard.resolve(folder, repository.slice('file://'.length));
    if (found.kind === 'refused') {
      chart.missing.push(new NotRendered(`its dependency ${repository} ${found.reason}`, namedAt));
      continue;
    }
    const subchart = listWithDependencies(found.path, sources, [...trail, folder]);
    for (const [itsName, itsFile] of subchart.files) chart.files.set(inside + itsName, itsFile);
    chart.remotes.push(...subchart.remotes.map((one) => ({ ...one, inside: inside + one.inside })));
    chart.missing.push(...subchart.missing);
  }
  return chart;
}

/** The names of the charts under `charts/`, packed or not. */
export function subchartNames(files: ChartFiles, sources: Sources): Set<string | undefined> {
  const names = Array.from(files, ([name, file]) =>
    isSubchart(name)
      ? sources.document(file).root.get('name').string
      : /^charts\/([^/]+?)-v?\d+\.[^/]*\.tgz$/.exec(name)?.[1],
  );
  return new Set(names);
}

/** A lock that `Chart.yaml` has outgrown does not count. */
function lockedVersion({ name, entry }: Dependency, files: ChartFiles, sources: Sources): string {
  const range = String(entry.get('version').scalar ?? '');
  const locks = LOCK_FILES.map((lock) => files.get(lock)).filter(isDefined);
  const locked = locks
    .flatMap((file) => sources.document(file).root.get('dependencies').items)
    .filter((one) => one.get('name').string === name)
    .map((one) => String(one.get('version').scalar));
  return locked.find((version) => satisfies(version, range)) ?? range;
}
