// A chart's folder: its files, and the subcharts unpacked in it.
import fs from 'node:fs';
import path from 'node:path';
import ignore from 'ignore';
import { relativePath } from '../../project/files/paths';
import type { Path } from '../../yaml/value';
import { NotRendered } from '../not-rendered';
import type { Sources } from '../sources';

/** A chart, or one use of a subchart. */
export interface ChartPart {
  readonly folder: string;
  /** Where its values are among those of the top chart. */
  readonly prefix: Path;
  /** As `# Source:` comments name its folder. */
  readonly source: string;
}

const CHART_SOURCE = /^(?:charts\/[^/]+\/)*(?:Chart\.yaml|values\.yaml|templates\/.+)$/;
const TEMPLATE = /^(?:charts\/[^/]+\/)*templates\//;
const SUBCHART = /^(?:charts\/[^/]+\/)+Chart\.yaml$/;
/** The second is for charts of `apiVersion: v1`. */
const DEPENDENCY_LISTS = ['Chart.yaml', 'requirements.yaml'];
const MAX_ENTRIES = 50_000;

/** The metadata, values and templates. Any other file in the folder is ordinary YAML or none. */
export function isChartSource(chart: string, file: string): boolean {
  return CHART_SOURCE.test(relativePath(chart, file));
}

export function isTemplate(chart: string, file: string): boolean {
  return TEMPLATE.test(relativePath(chart, file));
}

export function isSubchart(chart: string, manifest: string): boolean {
  return SUBCHART.test(relativePath(chart, manifest));
}

/** The files that Helm would load. Throws `NotRendered` if one of them is outside the project. */
export function listChart(chart: string, sources: Sources): string[] {
  const { guard } = sources;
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
      const found = guard.inspect(file);
      if (found.kind === 'refused') throw new NotRendered(`${guard.name(file)} ${found.reason}`);
      if (found.kind === 'file') files.push(file);
      else if (!ignored.ignores(`${relativePath(chart, file)}/`)) pending.push(file);
    }
  }
  return files.sort();
}

function namesIn(folder: string, { guard, snapshot }: Sources): string[] {
  const names = snapshot.observe('names', folder, () => {
    try {
      return fs.readdirSync(folder);
    } catch {
      return undefined;
    }
  });
  if (!names) throw new NotRendered(`${guard.name(folder)} cannot be read`);
  return names;
}

/** The chart first, and each subchart after its parent. One that is used under two aliases is there twice. */
export function partsOf(chart: string, files: readonly string[], sources: Sources): ChartPart[] {
  const nameOf = (manifest: string): string => sources.document(manifest).root.get('name').string ?? '';
  const manifests = files.filter((file) => isSubchart(chart, file));
  const below = (part: ChartPart): ChartPart[] => {
    const dependencies = DEPENDENCY_LISTS.map((name) => path.join(part.folder, name))
      .filter((file) => files.includes(file))
      .flatMap((file) => sources.document(file).root.get('dependencies').items);
    const children = manifests.filter((manifest) => path.resolve(manifest, '../../..') === part.folder);
    const uses = children.flatMap((manifest) => {
      const name = nameOf(manifest);
      const aliases = dependencies
        .filter((entry) => entry.get('name').string === name)
        .map((entry) => entry.get('alias').string ?? name);
      return (aliases.length > 0 ? aliases : [name]).map((key) => ({
        folder: path.dirname(manifest),
        prefix: [...part.prefix, key],
        source: `${part.source}/charts/${key}`,
      }));
    });
    return [part, ...uses.flatMap(below)];
  };
  return below({ folder: chart, prefix: [], source: nameOf(path.join(chart, 'Chart.yaml')) });
}
