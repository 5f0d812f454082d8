// A chart's files, and the subcharts among them.
import path from 'node:path';
import ignore from 'ignore';
import { relativePath } from '../../project/files/paths';
import { isDefined } from '../../util/collections';
import { type Path, startsWith, type Value } from '../../yaml/value';
import { namesIn } from '../listing';
import { NotRendered } from '../not-rendered';
import type { Sources } from '../sources';

/** By their name within the chart. A dependency's file has a name below `charts/`, wherever it really is. */
export type ChartFiles = ReadonlyMap<string, string>;

/** A chart, or one use of a subchart. */
export interface ChartPart {
  readonly folder: string;
  /** Its `values.yaml`, if it has one. */
  readonly valuesFile?: string;
  /** It has no templates of its own, and lends its helpers to its parent. */
  readonly isLibrary: boolean;
  /** Where its values are among those of the top chart. */
  readonly prefix: Path;
  /** As `# Source:` comments name its folder. */
  readonly source: string;
}

const CHART_SOURCE = /^(?:charts\/[^/]+\/)*(?:Chart\.yaml|values\.yaml|templates\/.+)$/;
const TEMPLATE = /^(?:charts\/[^/]+\/)*templates\//;
/** The folders under `charts/` that Podmit puts a chart's missing dependencies in are named so, with a number. */
export const ADDED_DEPENDENCY = 'podmit-dependency-';
const OWN_TEMPLATE = new RegExp(String.raw`^(?:charts/${ADDED_DEPENDENCY}\d+/)*templates/`);
const SUBCHART = /^charts\/[^/]+\/Chart\.yaml$/;
/** The second is for charts of `apiVersion: v1`. */
const DEPENDENCY_LISTS = ['Chart.yaml', 'requirements.yaml'];
export const MAX_UNPACKED_BYTES = 100 * 2 ** 20;
const MAX_ENTRIES = 50_000;

/** The metadata, values and templates. Any other file in the folder is ordinary YAML or none. */
export function isChartSource(name: string): boolean {
  return CHART_SOURCE.test(name);
}

export function isTemplate(name: string): boolean {
  return TEMPLATE.test(name);
}

/** False for a template of a subchart under `charts/`, which is replaced when it is updated. A `file://` one is not. */
export function isOwnTemplate(template: string, files: ChartFiles): boolean {
  return [...files].some(([name, file]) => file === template && OWN_TEMPLATE.test(name));
}

export function isSubchart(name: string): boolean {
  return SUBCHART.test(name);
}

/** The files that Helm would load from a folder. Throws `NotRendered` if one of them is outside the project. */
export function listChart(chart: string, sources: Sources): Map<string, string> {
  const { guard } = sources;
  const found = guard.inspect(chart);
  if (found.kind === 'refused') throw new NotRendered(`its folder ${found.reason}`);
  const ignoreFile = path.join(chart, '.helmignore');
  const ignored = ignore({ ignorecase: false, allowRelativePaths: true }).add('.git');
  if (guard.inspect(ignoreFile).kind === 'file') ignored.add(sources.text(ignoreFile) ?? '');

  const files: string[] = [];
  const pending = [chart];
  let entries = 0;
  for (let folder = pending.pop(); folder; folder = pending.pop()) {
    for (const name of namesIn(folder, sources)) {
      const file = path.join(folder, name);
      if (++entries > MAX_ENTRIES) throw new NotRendered(`its folder has more than ${MAX_ENTRIES} entries`);
      if (ignored.ignores(relativePath(chart, file))) continue;
      const entry = guard.inspect(file);
      if (entry.kind === 'refused') throw new NotRendered(`${guard.name(file)} ${entry.reason}`);
      if (entry.kind === 'file') files.push(file);
      else if (!ignored.ignores(`${relativePath(chart, file)}/`)) pending.push(file);
    }
  }
  return byName(chart, files.sort());
}

export function byName(chart: string, files: Iterable<string>): Map<string, string> {
  return new Map(Array.from(files, (file) => [relativePath(chart, file), file]));
}

/** One entry of a chart's `dependencies`. */
export interface Dependency {
  readonly file: string;
  readonly entry: Value;
  readonly name: string;
}

/** `inside` is empty for the top chart, and otherwise the start of a subchart's names. */
export function dependenciesOf(files: ChartFiles, sources: Sources, inside = ''): Dependency[] {
  const lists = DEPENDENCY_LISTS.map((name) => files.get(inside + name)).filter(isDefined);
  return lists.flatMap((file) =>
    sources
      .document(file)
      .root.get('dependencies')
      .items.map((entry) => ({ file, entry, name: entry.get('name').string ?? '' })),
  );
}

/** The chart first, and each subchart after its parent. One that is used under two aliases is there twice. */
export function partsOf(files: ChartFiles, sources: Sources): ChartPart[] {
  const manifests = [...files.keys()].filter((name) => name.endsWith('Chart.yaml'));
  const chartNameOf = (manifest: string): string =>
    sources.document(files.get(manifest) ?? '').root.get('name').string ?? '';
  const visit = (inside: string, prefix: Path, source: string): ChartPart[] => {
    const folder = path.dirname(files.get(`${inside}Chart.yaml`) ?? '');
    const dependencies = dependenciesOf(files, sources, inside);
    const children = manifests.filter((name) => name.startsWith(inside) && isSubchart(name.slice(inside.length)));
    const subcharts = children.flatMap((manifest) => {
      const name = chartNameOf(manifest);
      const aliases = dependencies
        .filter((one) => one.name === name)
        .map(({ entry }) => entry.get('alias').string ?? name);
      return (aliases.length > 0 ? aliases : [name]).flatMap((key) =>
        visit(`${path.posix.dirname(manifest)}/`, [...prefix, key], `${source}/charts/${key}`),
      );
    });
    const isLibrary = sources.document(path.join(folder, 'Chart.yaml')).root.get('type').string === 'library';
    return [{ folder, isLibrary, valuesFile: files.get(`${inside}values.yaml`), prefix, source }, ...subcharts];
  };
  return files.has('Chart.yaml') ? visit('', [], chartNameOf('Chart.yaml')) : [];
}

/** For a path among a library's values: the same path among those of its parent, which such libraries read first. */
export function liftedFromLibrary(at: Path, parts: readonly ChartPart[]): Path | undefined {
  const library = parts.find(({ isLibrary, prefix }) => isLibrary && prefix.length > 0 && startsWith(at, prefix));
  return library && at.toSpliced(library.prefix.length - 1, 1);
}
