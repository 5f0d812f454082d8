// A chart with one set of values as a target.
import path from 'node:path';
import { analyse } from '../../engine/analyse';
import type { Via } from '../../findings/finding';
import type { HelmRelease } from '../../project/config/config';
import type { ConfigStore } from '../../project/config/store';
import { isInside, isManifestName, relativePath } from '../../project/files/paths';
import type { Span } from '../../yaml/span';
import { Copy } from '../copy';
import { NotRendered } from '../not-rendered';
import type { Sources } from '../sources';
import type { RenderContext, Rendering, Target, UnrenderedReading } from '../target';
import { skippedBranches } from './branches';
import { isChartSource, isSubchart, isTemplate, listChart, partsOf } from './chart';
import { CHART_FOLDER, jobFor, splitOutput, withoutNotes } from './job';
import { Output } from './output';
import { renderChart } from './render';
import { traceChart } from './source-map';
import { ValuesFiles } from './values-files';

export class Release implements Target {
  readonly noun = 'chart';
  readonly id: string;
  readonly folder: string;
  readonly manifest: string;
  readonly via: Via;
  readonly deployable: boolean;
  private listing?: readonly string[];

  constructor(
    private readonly release: HelmRelease,
    private readonly sources: Sources,
  ) {
    this.id = JSON.stringify([release.chart, release.values, release.namespace]);
    this.folder = release.chart;
    this.manifest = path.join(release.chart, 'Chart.yaml');
    this.via = { folder: release.chart, valuesFiles: release.values };
    this.deployable = sources.document(this.manifest).root.get('type').string !== 'library';
  }

  includes(file: string): boolean {
    return this.release.values.includes(file) || (file.startsWith(this.folder) && isChartSource(this.folder, file));
  }

  files(): readonly string[] {
    const own = this.listed().filter((file) => this.includes(file) && isManifestName(file));
    const values = this.release.values.filter((file) => this.sources.guard.inspect(file).kind === 'file');
    return [...new Set([this.manifest, ...own, ...values])];
  }

  variant(): string {
    return this.id;
  }

  unrendered(file: string, sources: Sources): UnrenderedReading {
    const template = isTemplate(this.folder, file);
    const skipped = template ? this.skippedIn(file, sources) : undefined;
    return { template, partial: true, skipped, defaultNamespace: this.release.namespace };
  }

  async render({ sources, environment, run }: RenderContext): Promise<Rendering> {
    const { folder, release } = this;
    const found = sources.guard.inspect(folder);
    if (found.kind === 'refused') throw new NotRendered(`its folder ${found.reason}`);
    const url = release.values.find((file) => !path.isAbsolute(file));
    if (url) throw new NotRendered(`its values file ${url} would have to be fetched`);
    const files = listChart(folder, sources);
    const copy = new Copy(sources);
    for (const file of files) {
      const name = `${CHART_FOLDER}/${relativePath(folder, file)}`;
      if (isChartSource(folder, file)) copy.add(name, copy.textOf(file));
      else copy.addBytes(name, file);
    }
    const namespace = release.namespace ?? environment.defaultNamespace;
    const job = jobFor(
      copy.files,
      release.values.map((file) => copy.textOf(file)),
      namespace,
    );

    const parts = partsOf(folder, files, sources);
    const templates = files.filter((file) => isTemplate(folder, file));
    const input = { folder, parts, templates, valuesFiles: release.values, sources, run };
    const rendered = await renderChart({ ...input, job });
    const { text, values } = splitOutput(rendered.printed);
    const output = new Output(text);
    const chart = { ...input, job: withoutNotes(rendered.job), values, output };
    return {
      target: this,
      sources,
      analysis: analyse(text, environment, { defaultNamespace: namespace }),
      resourceId: (resource) => output.identify(resource),
      trace: (fields) => traceChart(chart, fields),
      inputErrors: async () => (await import('./schema')).schemaErrors(copy.files, values),
    };
  }

  private skippedIn(file: string, sources: Sources): Span[] {
    const parts = partsOf(this.folder, this.listed(), sources);
    const values = new ValuesFiles({ parts, valuesFiles: this.release.values, sources });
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
  private listed(): readonly string[] {
    try {
      return (this.listing ??= listChart(this.folder, this.sources));
    } catch (error) {
      if (error instanceof NotRendered) return (this.listing = []);
      throw error;
    }
  }
}

/** A vendored subchart is judged through its parent, unless the config lists a release of it. */
export function releasesOf(manifests: readonly string[], configs: ConfigStore, sources: Sources): Release[] {
  const folders = manifests.map((manifest) => path.dirname(manifest));
  const known = new Set(folders);
  const isVendored = (chart: string): boolean => {
    const parent = path.resolve(chart, '../..');
    return known.has(parent) && isSubchart(parent, path.join(chart, 'Chart.yaml'));
  };
  return folders.flatMap((chart) => {
    const listed = configs.in(chart).helm.filter((release) => release.chart === chart);
    const releases = listed.length > 0 || isVendored(chart) ? listed : [{ chart, values: [] }];
    return releases.map((release) => new Release({ ...release, chart }, sources));
  });
}
