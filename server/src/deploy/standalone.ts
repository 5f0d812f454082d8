// The charts and overlays of a project that no other includes. They are known without running any tool.
import path from 'node:path';
import type { ConfigStore } from '../project/config/store';
import { isChartFile, isKustomization } from '../project/files/paths';
import { getOrCompute } from '../util/collections';
import { localCharts } from './helm/local-charts';
import { Overlay, topOverlays } from './kustomize/overlay';
import { PlainFile } from './plain';
import type { Sources } from './sources';
import type { Target } from './target';

export class StandaloneTargets {
  readonly tops: readonly Target[];
  /** The overlays that the user named, even if another includes them. */
  readonly named: readonly Target[];
  private readonly byFile = new Map<string, readonly Target[]>();
  private readonly plainFiles = new Map<string, Target>();

  constructor(
    targetFiles: readonly string[],
    configs: ConfigStore,
    readonly sources: Sources,
    readonly namedPaths: readonly string[],
  ) {
    const charts = localCharts(targetFiles.filter(isChartFile), configs, sources);
    const isInChart = (file: string): boolean => charts.some((chart) => chart.includes(file));
    const kustomizations = targetFiles.filter((file) => isKustomization(file) && !isInChart(file));
    const overlays = topOverlays(kustomizations, sources);
    const isInflated = ({ manifest }: Target): boolean => overlays.some((overlay) => overlay.includes(manifest));
    this.tops = [...charts.filter((chart) => chart.isListed || !isInflated(chart)), ...overlays];

    const names = new Set(namedPaths);
    const isNamed = (file: string): boolean => names.has(file) || names.has(path.dirname(file));
    this.named = kustomizations
      .filter((file) => isNamed(file) && this.including(file).length > 0)
      .map((file) => overlays.find(({ manifest }) => manifest === file) ?? new Overlay(file, sources))
      .filter(({ deployable }) => deployable);
  }

  including(file: string): readonly Target[] {
    return getOrCompute(this.byFile, file, () => this.tops.filter((target) => target.includes(file)));
  }

  /** Those that include the file or, failing any, the file as it is written. */
  holding(file: string): readonly Target[] {
    const targets = this.including(file).filter(({ deployable }) => deployable);
    return targets.length > 0 ? targets : [this.plainFile(file)];
  }

  plainFile(file: string): Target {
    return getOrCompute(this.plainFiles, file, () => new PlainFile(file, []));
  }
}
