// The targets of a project that no other includes. They are known without running any tool.
import path from 'node:path';
import type { ConfigStore } from '../project/config/store';
import { isKustomization } from '../project/files/paths';
import { isChartTemplate } from '../project/files/roots';
import type { ProjectContents } from '../project/project-index';
import { type DeployTool, toolOf } from '../project/tool-files';
import { weakMemo } from '../util/memo';
import { localCharts } from './helm/local-charts';
import { listHelmfile } from './helmfile/helmfile';
import { Overlay, topOverlays } from './kustomize/overlay';
import { listingTarget } from './listed/listing';
import { plainFile } from './plain';
import { listSkaffold } from './skaffold/skaffold';
import type { Sources } from './sources';
import { atSite, type Site, type Target } from './target';
import { jsonnetTargets, terraformTargets } from './unrenderable';

const TARGETS_OF_TOOLS: Record<DeployTool, (file: string, sources: Sources) => Target[]> = {
  helmfile: (file) => [listingTarget(file, 'environment', (context) => listHelmfile(file, context))],
  skaffold: (file) => [listingTarget(file, 'profile', (context) => listSkaffold(file, context))],
  terraform: terraformTargets,
  jsonnet: jsonnetTargets,
};

export interface StandaloneInputs extends Pick<ProjectContents, 'targetFiles' | 'declaringFiles'> {
  readonly configs: ConfigStore;
  readonly namedPaths: readonly string[];
  /** Where a root with this manifest is deployed. It is a target for each. */
  readonly sitesOf: (manifest: string) => readonly (Site | undefined)[];
}

export class StandaloneTargets {
  /** The plain files that declare something, the charts, the overlays and other tools' files. Flux or Argo CD may turn out to deploy any. */
  readonly roots: readonly Target[];
  /** The overlays that the user named, even if another includes them. */
  readonly named: readonly Target[];
  readonly namedPaths: readonly string[];

  constructor({ targetFiles, declaringFiles, configs, namedPaths, sitesOf }: StandaloneInputs, sources: Sources) {
    const charts = localCharts(targetFiles, configs, sources);
    const isInChart = (file: string): boolean => charts.some((chart) => chart.includes(file));
    const kustomizations = targetFiles.filter((file) => isKustomization(file) && !isInChart(file));
    const overlays = topOverlays(kustomizations, sources);
    const inOverlays = new Set(overlays.flatMap((overlay) => overlay.files()));
    const plainFiles = declaringFiles
      .filter((file) => !inOverlays.has(file) && !isInChart(file) && !isChartTemplate(sources.reads.files, file))
      .map(plainFile);
    const ofTools = targetFiles
      .filter((file) => !isKustomization(file) && !isInChart(file))
      .flatMap((file) => {
        const tool = toolOf(file, sources.text(file) ?? '');
        return tool ? TARGETS_OF_TOOLS[tool](file, sources) : [];
      });
    const tops = [
      ...plainFiles,
      // A chart with a values file of its own is a target unless that file is used.
      ...charts.filter(({ isListed, via, manifest }) => isListed || !inOverlays.has(via?.valuesFiles[0] ?? manifest)),
      ...overlays,
      ...ofTools,
    ];
    const instancesOf = weakMemo((target: Target) =>
      sitesOf(target.manifest).map((site) => (site ? atSite(target, site) : target)),
    );
    this.roots = tops.flatMap(instancesOf);

    const names = new Set(namedPaths);
    const isNamed = (file: string): boolean => names.has(file) || names.has(path.dirname(file));
    this.namedPaths = namedPaths;
    this.named = kustomizations
      .filter((file) => isNamed(file) && inOverlays.has(file))
      .map((file) => overlays.find(({ manifest }) => manifest === file) ?? new Overlay(file, sources))
      .filter(({ deployable }) => deployable)
      .flatMap(instancesOf);
  }
}
