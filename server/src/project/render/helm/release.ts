// A chart with one set of values as a build.
import path from 'node:path';
import type { Context } from '../../../engine/context';
import { relativeName } from '../boundary';
import type { Build, Reading, Recipe } from '../build';
import type { HelmRelease, RenderHost } from '../contract';
import { Copy } from '../copy';
import { NotRendered } from '../not-rendered';
import type { Sources } from '../sources';
import { isJudged, isSubchart, isTemplate, listChart, partsOf } from './chart';
import { CHART_FOLDER, jobFor, splitOutput } from './job';
import { Output } from './output';
import { traceChart } from './tracer';

export class Release implements Build {
  readonly noun = 'chart';
  readonly id: string;
  readonly folder: string;
  readonly manifest: string;
  readonly deployable: boolean;

  constructor(
    private readonly release: HelmRelease,
    private readonly sources: Sources,
  ) {
    this.id = JSON.stringify([release.chart, release.values, release.namespace]);
    this.folder = release.chart;
    this.manifest = path.join(release.chart, 'Chart.yaml');
    this.deployable = sources.document(this.manifest).root.get('type').string !== 'library';
  }

  judges(file: string): boolean {
    return this.release.values.includes(file) || (file.startsWith(this.folder) && isJudged(this.folder, file));
  }

  files(): readonly string[] {
    try {
      const own = listChart(this.folder, this.sources).filter(
        (file) => this.judges(file) && /\.(?:ya?ml|json)$/i.test(file),
      );
      return [...own, ...this.release.values.filter((file) => this.sources.boundary.inspect(file).kind === 'file')];
    } catch (error) {
      if (error instanceof NotRendered) return [this.manifest];
      throw error;
    }
  }

  unrendered(file: string): Reading {
    return { template: isTemplate(this.folder, file), partial: true, namespace: this.release.namespace };
  }

  prepare(sources: Sources, { defaultNamespace }: Context): Recipe {
    const { folder, release } = this;
    const found = sources.boundary.inspect(folder);
    if (found.kind === 'refused') throw new NotRendered(`its folder ${found.reason}`);
    const files = listChart(folder, sources);
    const copy = new Copy(sources);
    for (const file of files) {
      const name = `${CHART_FOLDER}/${relativeName(folder, file)}`;
      if (isJudged(folder, file)) copy.add(name, copy.textOf(file));
      else copy.addBytes(name, file);
    }
    const namespace = release.namespace ?? defaultNamespace;
    const job = jobFor(
      copy.files,
      release.values.map((file) => copy.textOf(file)),
      namespace,
    );
    return {
      job,
      namespace,
      render: async (run) => {
        const { text, values } = splitOutput(await run(job));
        const output = new Output(text);
        const parts = partsOf(folder, files, sources);
        const templates = files.filter((file) => isTemplate(folder, file));
        const chart = { folder, parts, templates, valuesFiles: release.values, values, sources, job, output };
        return {
          text,
          identify: (resource) => output.identify(resource),
          trace: (fields, probe) => traceChart({ ...chart, run: probe }, fields),
        };
      },
    };
  }
}

/** A vendored subchart is judged through its parent, unless the config lists a release of it. */
export function releasesOf(host: RenderHost, sources: Sources): Release[] {
  const folders = host.charts().map((manifest) => path.dirname(manifest));
  const known = new Set(folders);
  const isVendored = (chart: string): boolean => {
    const parent = path.resolve(chart, '../..');
    return known.has(parent) && isSubchart(parent, path.join(chart, 'Chart.yaml'));
  };
  return folders.flatMap((chart) => {
    const listed = host.releases(chart);
    const releases = listed.length > 0 || isVendored(chart) ? listed : [{ chart, values: [] }];
    return releases.map((release) => new Release({ ...release, chart }, sources));
  });
}
