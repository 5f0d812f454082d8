// The charts of a project as targets: as the config lists them, or with their defaults and each values file beside them.
import path from 'node:path';
import type { Via } from '../../findings/finding';
import type { HelmEntry } from '../../project/config/config';
import type { ConfigStore } from '../../project/config/store';
import { chartBeside, isChartFile, isInside, relativePath } from '../../project/files/paths';
import { toolOf } from '../../project/tool-files';
import { attempt } from '../../util/attempt';
import { groupBy } from '../../util/collections';
import { weakMemo } from '../../util/memo';
import { entriesMatching } from '../listing';
import type { Sources } from '../sources';
import type { Rendering, RenderContext, Target } from '../target';
import { isEncrypted, withoutSecrets } from './encrypted-values';
import { Release } from './release';
import { withUpgrade } from './upgrade';

class LocalChartTarget extends Release implements Target {
  readonly noun = 'chart';
  readonly id: string;
  readonly manifest: string;
  readonly via: Via;
  readonly deployable: boolean;
  readonly namespace?: string;

  constructor(
    release: HelmEntry,
    sources: Sources,
    readonly isListed: boolean,
  ) {
    super(release, sources);
    this.id = JSON.stringify([release.chart, release.values, release.namespace]);
    this.manifest = path.join(release.chart, 'Chart.yaml');
    this.via = { folder: release.chart, valuesFiles: release.values };
    this.namespace = release.namespace;
    this.deployable = sources.document(this.manifest).root.get('type').string !== 'library';
  }

  override async render(context: RenderContext): Promise<Rendering> {
    const { sources } = context;
    const { folder: chart, valuesFiles } = this.via;
    const encrypted = valuesFiles.filter((file) => sources.isFile(file) && isEncrypted(sources.text(file) ?? ''));
    if (encrypted.length === 0) return withUpgrade(context, (inner) => super.render(inner));

    const values = valuesFiles.filter((file) => !encrypted.includes(file));
    const release = new Release({ chart, values, namespace: this.namespace }, sources);
    const rendering = await withUpgrade(context, (inner) => release.render(inner));
    return withoutSecrets(rendering, encrypted, sources);
  }
}

/**
 * `targetFiles` has each `Chart.yaml` and the values files beside it. A subchart or a dependency is judged through its
 * parent, unless the config lists a release of it.
 */
export function localCharts(targetFiles: readonly string[], configs: ConfigStore, sources: Sources): Target[] {
  const all = targetFiles.filter(isChartFile).flatMap((manifest) => {
    const chart = path.dirname(manifest);
    const listed = configs.in(chart).helm.filter((release) => release.chart === chart);
    const releases = listed.length > 0 ? listed.flatMap((one) => forEachMatch(one, sources)) : [{ chart, values: [] }];
    return releases.map((release) => new LocalChartTarget(release, sources, listed.length > 0));
  });
  const parentsOf = weakMemo(({ manifest }: Target): Target[] =>
    all.filter((other) => other.manifest !== manifest && other.includes(manifest)),
  );
  // The values files that came with a subchart are its authors' examples.
  const isVendored = (target: Target): boolean =>
    parentsOf(target).some(({ manifest }) => isInside(path.join(path.dirname(manifest), 'charts'), target.manifest));
  const used = new Set(all.flatMap(({ via }) => via.valuesFiles));
  const unused = targetFiles.filter((file) => chartBeside(file) && !used.has(file) && mayBeValues(file, sources));
  const byChart = groupBy(unused, chartBeside);
  const withValuesBeside = all
    .filter((target) => !target.isListed && target.deployable && !isVendored(target))
    .flatMap(({ via: { folder: chart } }) =>
      (byChart.get(chart) ?? []).map((file) => new LocalChartTarget({ chart, values: [file] }, sources, false)),
    );
  return [...all.filter((target) => target.isListed || parentsOf(target).length === 0), ...withValuesBeside];
}

/** A chart's tests may keep resources among their values files, and those are judged as they are written. */
function mayBeValues(file: string, sources: Sources): boolean {
  const text = sources.text(file) ?? '';
  const isResource = /^apiVersion:/m.test(text) && /^kind:/m.test(text);
  return !isResource && !toolOf(file, text);
}

/** One release for each choice of a match for each pattern. A pattern with no match stays, and is reported as missing. */
function forEachMatch(release: HelmEntry, sources: Sources): HelmEntry[] {
  const choices = release.values.map((file) => {
    const pattern = relativePath(sources.root, file);
    const isPattern = !file.includes('://') && /[*?[{]/.test(pattern) && !sources.isFile(file);
    const matches = (isPattern && attempt(() => entriesMatching(pattern, sources))?.value) || [];
    const files = matches.filter(({ isFolder }) => !isFolder).map((entry) => entry.path);
    return files.length > 0 ? files : [file];
  });
  return choices
    .reduce<string[][]>((lists, files) => lists.flatMap((list) => files.map((file) => [...list, file])), [[]])
    .map((values) => ({ ...release, values }));
}
