// The charts of a project as targets, with their defaults or as the config lists them.
import path from 'node:path';
import type { Via } from '../../findings/finding';
import type { HelmEntry } from '../../project/config/config';
import type { ConfigStore } from '../../project/config/store';
import type { Sources } from '../sources';
import type { Rendering, RenderContext, Target } from '../target';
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

  override render(context: RenderContext): Promise<Rendering> {
    return withUpgrade(context, (inner) => super.render(inner));
  }
}

/** A subchart or a dependency is judged through its parent, unless the config lists a release of it. */
export function localCharts(manifests: readonly string[], configs: ConfigStore, sources: Sources): Target[] {
  const all = manifests.flatMap((manifest) => {
    const chart = path.dirname(manifest);
    const listed = configs.in(chart).helm.filter((release) => release.chart === chart);
    const releases = listed.length > 0 ? listed : [{ chart, values: [] }];
    return releases.map((release) => new LocalChartTarget(release, sources, listed.length > 0));
  });
  const isUsed = ({ manifest }: Target): boolean =>
    all.some((other) => other.manifest !== manifest && other.includes(manifest));
  return all.filter((target) => target.isListed || !isUsed(target));
}
