// The charts and overlays of a project, and which of them check a file.
import path from 'node:path';
import type { ConfigStore } from '../project/config/store';
import { isChartFile, isInside, isKustomization } from '../project/files/paths';
import { getOrCompute, uniqueBy } from '../util/collections';
import { releasesOf } from './helm/release';
import { Overlay, topOverlays } from './kustomize/overlay';
import type { Sources } from './sources';
import type { Target } from './target';

export class TargetIndex {
  /** Those that nothing else includes. */
  private readonly tops: readonly Target[];
  /** The overlays that the user named, even if another includes them. */
  private readonly named: readonly Target[];
  private readonly byFile = new Map<string, readonly Target[]>();

  constructor(
    targetFiles: readonly string[],
    configs: ConfigStore,
    readonly sources: Sources,
    private readonly namedPaths: readonly string[],
  ) {
    const releases = releasesOf(targetFiles.filter(isChartFile), configs, sources);
    const isInChart = (file: string): boolean => releases.some((release) => release.includes(file));
    const kustomizations = targetFiles.filter((file) => isKustomization(file) && !isInChart(file));
    this.tops = [...releases, ...topOverlays(kustomizations, sources)];

    const names = new Set(namedPaths);
    const isNamed = (file: string): boolean => names.has(file) || names.has(path.dirname(file));
    this.named = kustomizations
      .filter((file) => isNamed(file) && this.topsOf(file).length > 0)
      .map((file) => new Overlay(file, sources))
      .filter(({ deployable }) => deployable);
  }

  /**
   * The targets that a file is checked through. If the user named an overlay that has it, other overlays do not count.
   */
  checking(file: string): readonly Target[] {
    const asked = this.named.filter((overlay) => overlay.includes(file));
    if (asked.length === 0) return this.topsOf(file);
    const isAskedFor = ({ manifest }: Target): boolean => this.namedPaths.some((name) => isInside(name, manifest));
    return uniqueBy([...asked, ...this.topsOf(file).filter(isAskedFor)], ({ id }) => id);
  }

  /** Every target that an edit to the file would reach, whether the user asked about it or not. */
  including(file: string): readonly Target[] {
    return uniqueBy([...this.checking(file), ...this.topsOf(file)], ({ id }) => id);
  }

  private topsOf(file: string): readonly Target[] {
    return getOrCompute(this.byFile, file, () => this.tops.filter((target) => target.includes(file)));
  }
}
