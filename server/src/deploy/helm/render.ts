// Gets a chart through Helm, or says which line stopped it.
import type { Location } from '../../findings/finding';
import { relativePath } from '../../project/files/paths';
import type { DataMap } from '../../yaml/node';
import type { Span } from '../../yaml/span';
import type { Path, Value } from '../../yaml/value';
import { type NotRendered, ToolError, unless } from '../not-rendered';
import type { Sources } from '../sources';
import type { Job, RunJob } from '../tools/job';
import { type ChartFiles, type ChartPart, dependenciesOf } from './chart';
import { subchartNames } from './dependencies';
import { CHART_FOLDER } from './job';
import type { HelmOutput } from './output';

/** A rendering, with all that it takes to make variations on it. */
export interface RenderedChart {
  readonly folder: string;
  readonly files: ChartFiles;
  readonly parts: readonly ChartPart[];
  readonly templates: readonly string[];
  /** The release's own, the strongest last. */
  readonly valuesFiles: readonly string[];
  /** Those of them that stand for a `--set`, each with the one path that it sets. */
  readonly settings?: ReadonlyMap<string, Path>;
  /** As the templates saw them. */
  readonly values: DataMap;
  readonly sources: Sources;
  /** What the variations start from. */
  readonly job: Job;
  readonly run: RunJob;
  readonly output: HelmOutput;
}

type Chart = Omit<RenderedChart, 'values' | 'output'>;

const MISSING_SUBCHARTS = 'missing in charts/';

/** Resolves to the job that succeeded, and what it printed. `missing` says why dependencies were left out. */
export async function renderChart(
  chart: Chart,
  missing: readonly NotRendered[],
): Promise<{ job: Job; printed: string }> {
  const { job, run, files, sources } = chart;
  // Helm looks only for the top chart's own dependencies, and would pass over one that a subchart lacks.
  const unnoticed = missing.find(
    ({ place }) => !dependenciesOf(files, sources).some(({ file }) => file === place?.file),
  );
  if (unnoticed) throw unnoticed;
  try {
    return { job, printed: await run(job) };
  } catch (error) {
    if (!(error instanceof ToolError)) throw error;
    const isIncomplete = error.message.includes(MISSING_SUBCHARTS);
    const completed = isIncomplete ? withFailingSubcharts(chart) : undefined;
    const printed = completed && (await unless(ToolError, () => run(completed)));
    if (completed && printed !== undefined) return { job: completed, printed };
    throw (isIncomplete && missing[0]) || new ToolError(error.message, lineNamedIn(error.message, chart));
  }
}

/**
 * Helm insists on every subchart, even one that the values turn off. Each that is missing and can be turned off gets a
 * stand-in that fails if it is rendered, so success proves that the real one would have added nothing.
 */
function withFailingSubcharts({ files, sources, job }: Chart): Job | undefined {
  const present = subchartNames(files, sources);
  const absent = dependenciesOf(files, sources)
    .filter(({ name }) => !present.has(name))
    .map(({ entry }) => entry);
  if (!absent.every((entry) => entry.get('condition').isSet || entry.get('tags').isSet)) return undefined;
  return { ...job, files: new Map([...job.files, ...absent.flatMap(standIn)]) };
}

function standIn(dependency: Value, index: number): [string, string][] {
  // Helm applies an alias only to a version in the range, and the lowest is the one that the range spells out.
  const [, major = 0, minor = 0, patch = 0] =
    /(\d+)(?:\.(\d+))?(?:\.(\d+(?:-[\w.]+)?))?/.exec(String(dependency.get('version').scalar)) ?? [];
  const metadata = { apiVersion: 'v2', name: dependency.get('name').string, version: `${major}.${minor}.${patch}` };
  const folder = `${CHART_FOLDER}/charts/podmit-stand-in-${index}`;
  return [
    [`${folder}/Chart.yaml`, JSON.stringify(metadata)],
    [`${folder}/templates/needed.yaml`, '{{ fail "this subchart is needed" }}'],
  ];
}

/** Helm names a line as `shop/templates/pod.yaml:12`. Of a chain of includes, the last is the one at fault. */
function lineNamedIn(message: string, { parts, templates, sources }: Chart): Location | undefined {
  const places = [...message.matchAll(/([^\s(":]+):(\d+)/g)].flatMap(({ 1: name, 2: line }) => {
    const file = templates.find((template) =>
      parts.some(({ folder, source }) => name === `${source}/${relativePath(folder, template)}`),
    );
    return file ? { file, span: spanOfLine(sources.text(file) ?? '', Number(line)) } : [];
  });
  return places.at(-1);
}

/** Without its indentation. An action that is never closed is reported on the line after the last. */
function spanOfLine(text: string, number: number): Span {
  const lines = text.trimEnd().split('\n').slice(0, number);
  const end = lines.join('\n').trimEnd().length;
  return { start: end - (lines.at(-1)?.trim().length ?? 0), end };
}
