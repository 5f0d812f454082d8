// A chart with one set of values.
import path from 'node:path';
import { isInside, isManifestName, relativePath } from '../../project/files/paths';
import { lazy } from '../../util/memo';
import type { Span } from '../../yaml/span';
import type { Path } from '../../yaml/value';
import { Copy } from '../copy';
import { renderWith } from '../derived';
import { NotRendered, valuesAtAddress } from '../not-rendered';
import { publicPartOf } from '../secrets';
import type { Sources } from '../sources';
import type { Renderable, RenderContext, Rendering, UnrenderedReading } from '../target';
import { skippedBranches } from './branches';
import { apisDefinedBy, apisSeenBy } from './capabilities';
import { type ChartFiles, isChartSource, isTemplate, partsOf } from './chart';
import { type ChartSource, listWithDependencies, loadChart, type LoadedChart } from './dependencies';
import { CHART_FOLDER, jobFor, type ReleaseOptions, type SetFlag, splitOutput, withFlag, withoutNotes } from './job';
import { HelmOutput } from './output';
import { renderChart } from './render';
import { traceChart } from './source-map';
import { ValuesFiles } from './values-files';
import { kubeVersionFor } from './versions';

export interface ReleasePlan extends ReleaseOptions {
  /** A folder or an archive of the project, or a chart from a repository. */
  readonly chart: ChartSource;
  /** Values files, the strongest last. One that is not absolute is within the chart. */
  readonly values: readonly string[];
  /** A values file within the chart is left out if the chart does not have it. */
  readonly mayLackValues?: boolean;
  /** Those of them that stand for a `--set`, each with the one path that it sets. */
  readonly settings?: ReadonlyMap<string, Path>;
  /** Those of them in whose place Helm gets a flag. */
  readonly flags?: ReadonlyMap<string, SetFlag>;
  /** Files that take the place of the chart's `values.yaml`, named in the same way. There may be none. */
  readonly defaults?: readonly string[];
  /** The chart sees the plan's `apiVersions` in place of the cluster's APIs, and not besides them. */
  readonly isBlindToCluster?: boolean;
  /** For a tool that merges some of the values files itself: from their texts to those that it gives to Helm. */
  readonly premerge?: (texts: readonly string[]) => readonly string[];
}

export class Release implements Renderable {
  private listing?: ChartFiles;
  private names?: ReadonlyMap<string, string>;

  constructor(
    private readonly plan: ReleasePlan,
    private readonly sources: Sources,
  ) {}

  get folder(): string | undefined {
    return typeof this.plan.chart === 'string' ? this.plan.chart : undefined;
  }

  includes(file: string): boolean {
    const { chart, values, defaults = [] } = this.plan;
    if (values.includes(file) || defaults.includes(file)) return true;
    if (typeof chart !== 'string') return 'archive' in chart && chart.archive === file;
    return isChartSource(this.nameOf(file) ?? '');
  }

  files(): readonly string[] {
    const { chart, values } = this.plan;
    const own = [...this.listed().values()].filter((file) => this.includes(file) && isManifestName(file));
    const manifest = typeof chart === 'string' ? [path.join(chart, 'Chart.yaml')] : [];
    const present = [...manifest, ...values].filter((file) => this.sources.guard.inspect(file).kind === 'file');
    return [...new Set([...present, ...own])];
  }

  unrendered(file: string, sources: Sources): UnrenderedReading {
    const template = isTemplate(this.nameOf(file) ?? '');
    const skipped = template ? this.skippedIn(file, sources) : undefined;
    return { template, partial: true, skipped, defaultNamespace: this.plan.namespace };
  }

  async render(context: RenderContext): Promise<Rendering> {
    const url = this.plan.values.find((file) => file.includes('://'));
    if (url) throw valuesAtAddress(url);
    const chart = await loadChart(this.plan.chart, context);
    return renderWith(context, { fetched: chart.fetched }, (inner) => renderRelease(chart, this.plan, inner));
  }

  /** Within the chart. A file of its own folder has one even if it is new, or if the folder cannot be listed. */
  private nameOf(file: string): string | undefined {
    const { chart } = this.plan;
    if (typeof chart !== 'string') return undefined;
    this.names ??= new Map(Array.from(this.listed(), ([name, one]) => [one, name]));
    return this.names.get(file) ?? (isInside(chart, file) ? relativePath(chart, file) : undefined);
  }

  private skippedIn(file: string, sources: Sources): Span[] {
    // Values that are part of a resource are not at hand here, and could switch anything on.
    if (this.plan.values.some((one) => this.sources.mountOf(one))) return [];
    const parts = partsOf(this.listed(), sources);
    const values = new ValuesFiles({ parts, valuesFiles: this.plan.values, sources });
    const uses = parts.filter(({ folder }) => isInside(path.join(folder, 'templates'), file));
    return skippedBranches(sources.text(file) ?? '', (steps) => {
      // A parent's `global` overrides that of its subcharts.
      const terms = new Set(
        uses.map(({ prefix }) => values.termAt(steps[0] === 'global' ? steps : [...prefix, ...steps])),
      );
      return terms.size === 1 ? [...terms][0] : undefined;
    });
  }

  /** Empty if the folder cannot be listed. `render` says why. */
  private listed(): ChartFiles {
    const { chart } = this.plan;
    try {
      this.listing ??= typeof chart === 'string' ? listWithDependencies(chart, this.sources).files : new Map();
    } catch (error) {
      if (!(error instanceof NotRendered)) throw error;
      this.listing = new Map();
    }
    return this.listing;
  }
}

async function renderRelease(loaded: LoadedChart, plan: ReleasePlan, context: RenderContext): Promise<Rendering> {
  const { sources, settings } = context;
  const { folder } = loaded;
  const files = new Map(loaded.files);
  if (plan.defaults) files.delete('values.yaml');
  const named = [...(plan.defaults ?? []), ...plan.values].map((name) => path.resolve(folder, name));
  const valuesFiles = named.filter((file) => !plan.mayLackValues || sources.isFile(file));

  const copy = new Copy(sources);
  for (const [name, file] of files)
    copy.add(`${CHART_FOLDER}/${name}`, isChartSource(name) ? copy.textOf(file) : copy.bytesOf(file));
  const defaultNamespace = plan.namespace ?? settings.defaultNamespace;
  const allowed = sources.document(path.join(folder, 'Chart.yaml')).root.get('kubeVersion').string;
  const kubeVersion = kubeVersionFor(allowed, plan.kubeVersion ?? settings.clusterVersion);
  const written = valuesFiles.filter((file) => !plan.flags?.has(file)).map((file) => copy.textOf(file));
  const valuesTexts = plan.premerge?.(written) ?? written;
  const given = [...valuesTexts, ...Array.from(plan.flags?.values() ?? [], ({ text }) => text)];
  const ofCluster = plan.isBlindToCluster ? [] : apisSeenBy(copy.files, given, kubeVersion, context);
  const apiVersions = [...ofCluster, ...(plan.apiVersions ?? [])];
  const job = [...(plan.flags?.values() ?? [])].reduce(
    (sofar, flag) => withFlag(sofar, flag, (name) => copy.textOf(path.resolve(folder, name))),
    jobFor(copy.files, valuesTexts, { ...plan, namespace: defaultNamespace, kubeVersion, apiVersions }),
  );

  const templates = [...files].filter(([name]) => isTemplate(name)).map(([, file]) => file);
  const input = {
    folder,
    files,
    parts: partsOf(files, sources),
    templates,
    valuesFiles,
    settings: plan.settings,
    sources,
  };
  const install = await renderChart({ ...input, job, run: context.run }, loaded.missing);
  const { text, values } = splitOutput(install.printed);
  const output = new HelmOutput(text);
  const chart = { ...input, job: withoutNotes(install.job), run: context.run, values, output };
  return {
    text,
    defaultNamespace,
    resourceId: (resource) => output.identify(resource),
    publicTexts: () =>
      [...files]
        .filter(([name]) => isChartSource(name))
        .map(([, file]) => (sources.isFetched(file) ? (sources.text(file) ?? '') : publicPartOf(sources.text(file)))),
    trace: (fields) => traceChart(chart, fields),
    unprintedApis: lazy(() => apisDefinedBy(input, values)),
    inputErrors: async () => (await import('./schema')).schemaErrors(copy.files, values),
  };
}
