// Judges what has been rendered, for the files that someone asks about, and keeps the latest result of each placement.
import pLimit from 'p-limit';
import type { ClusterFacts } from '../cluster/facts';
import { admit } from '../deploy/admit';
import { locate, type Located } from '../deploy/locate';
import { asNotRendered, NotRendered } from '../deploy/not-rendered';
import { isFailed, reasonsOf, type RenderResult, whyNotRendered } from '../deploy/notes';
import type { Sources } from '../deploy/sources';
import type { JudgedRendering, Output, Placement, Target } from '../deploy/target';
import type { RunOptions } from '../deploy/tools/runner';
import type { ClusterNames, ImageReport, WorkloadReport } from '../engine/report';
import { Cache } from '../project/files/cache';
import { getOrCompute, uniqueBy } from '../util/collections';
import { joinSecrets, type Secrets } from '../util/mask';
import { weakMemo } from '../util/memo';
import type { Count } from '../util/tasks';
import type { ClusterGroup, ProjectOutline } from './host';
import { Renderer } from './renderer';

/** Locating a finding runs Helm again, on a copy of the chart in memory. */
const AT_ONCE = 6;

export interface AdmissionHost extends ProjectOutline {
  readonly allFacts: readonly ClusterFacts[];
  /** For as long as these stay the same, so do the answers of `groupsOf` and `selected`. */
  readonly inputsOfFacts: readonly unknown[];
  /** These clusters, by their facts for a file. */
  groupsOf(names: ClusterNames, file: string): ClusterGroup[];
  /** Without those that the user has not asked about. */
  selected(names: ClusterNames): ClusterNames;
}

export interface JudgedPlacement extends Placement {
  readonly facts: ClusterFacts;
}

const idsOf = weakMemo<Target, Map<string, string>>(() => new Map());

/** An ID is long and is looked up for every file of its target, which is far quicker with the very same string. */
function idOf(target: Target, clusters: string): string {
  return getOrCompute(idsOf(target), clusters, () => `${target.id} for ${clusters}`);
}

export class Admissions {
  readonly renderer: Renderer;
  private readonly results: Cache<RenderResult>;
  /** A target has many files, and each of them asks for its placements several times. */
  private readonly placements: Cache<Map<Target, JudgedPlacement[]>>;
  private readonly inTurn = pLimit(AT_ONCE);

  constructor(private readonly project: AdmissionHost) {
    this.renderer = new Renderer(project);
    this.results = new Cache(project.host.files);
    this.placements = new Cache(project.host.files);
  }

  /** Those that the file is checked through, as far as they are known. */
  placementsOf(file: string): JudgedPlacement[] {
    const known = this.placements.get('', this.project.inputsOfFacts, () => new Map());
    const placed = (target: Target): JudgedPlacement[] => getOrCompute(known, target, () => this.place(target, false));
    return this.renderer.graph.checking(file).flatMap(placed);
  }

  /** Every one that an edit to the file would reach. */
  placementsIncluding(file: string): JudgedPlacement[] {
    return this.renderer.graph.including(file).flatMap((target) => this.place(target, true));
  }

  /** The latest, which may be older than the files. */
  resultOf({ id }: Placement): RenderResult | undefined {
    return this.results.latest(id);
  }

  resultsOf(file: string): RenderResult[] {
    return this.placementsOf(file).flatMap((placement) => this.resultOf(placement) ?? []);
  }

  isCurrent(placement: Placement): boolean {
    const output = this.renderer.outputs.current(placement.target);
    return (
      !placement.target.deployable ||
      (output !== undefined && this.results.isCurrent(placement.id, this.inputsOf(placement, output)))
    );
  }

  /** Judges and locates the placement's output, if that is current and its result is not. */
  async update(placement: Placement): Promise<void> {
    const output = this.renderer.outputs.current(placement.target);
    if (!output) return;
    const { sources, rendering, error } = output;
    await this.results.update(placement.id, this.inputsOf(placement, output), async (_, signal) => {
      if (!rendering) return { ...placement, sources, error: error ?? new NotRendered('it has no output') };
      try {
        return await this.inTurn(() => {
          signal.throwIfAborted();
          return locate(admit(placement, rendering, sources), this.project.host.settings.locatesImages);
        });
      } catch (thrown) {
        return { ...placement, sources, error: asNotRendered(thrown) };
      }
    });
  }

  /** A rendering with edits on trial. It is not kept. Rejects with `NotRendered`. */
  async afterEdits(placement: Placement, sources: Sources, options: RunOptions): Promise<JudgedRendering> {
    const { outputs } = this.renderer;
    const output = outputs.current(placement.target);
    if (!output) throw new NotRendered('its files have changed');
    return admit(placement, await outputs.afterEdits(output, sources, options), sources);
  }

  /** Forgets the results that none of these files needs. Without any file, all rendering stops. */
  retain(files: readonly string[]): void {
    const ids = new Set(files.flatMap((file) => this.placementsIncluding(file)).map(({ id }) => id));
    this.results.retain((id) => ids.has(id));
    if (files.length === 0) this.renderer.stop();
  }

  /** Every file that these files' targets report on. A finding may be in one that is no YAML by its name, such as `_helpers.tpl`. */
  relatedTo(files: readonly string[]): string[] {
    return uniqueBy(
      files.flatMap((file) => this.placementsOf(file)),
      ({ id }) => id,
    ).flatMap((placement) => {
      const { target } = placement;
      const result = this.resultOf(placement);
      const located = result && !isFailed(result) ? [...result.findings, ...result.images, ...result.workloads] : [];
      return [target.manifest, ...target.files(), ...located.map(({ file }) => file)];
    });
  }

  /** How many targets of the clusters in question were not rendered, and are neither noted in these files nor named for their policies. */
  unrenderedBesides(files: readonly string[]): number {
    const { deployment } = this.renderer;
    const asked = new Set(files.flatMap((file) => this.resultsOf(file)).map(({ target }) => target.id));
    const outputs = new Set(this.project.selected(deployment.names).flatMap((name) => deployment.outputsIn(name)));
    const named = new Set(this.project.allFacts.flatMap(({ policies }) => policies.broken.map(({ file }) => file)));
    return [...outputs].filter(({ error, target }) => error && !asked.has(target.id) && !named.has(target.manifest))
      .length;
  }

  /** The total grows while renderings declare further targets. */
  progressOf(step: 'rendering' | 'judging'): Count {
    if (step === 'judging') return this.results.progress;
    const { graph, outputs } = this.renderer;
    const targets = graph.targets.filter(({ via }) => via);
    return { done: targets.filter((target) => outputs.current(target)).length, total: targets.length };
  }

  /** Sentences on where the sources of the project's targets were taken to be. */
  get assumptions(): string[] {
    return this.renderer.outputs.cache.values.flatMap(({ assumptions = [] }) => assumptions).sort();
  }

  /** What all renderings have taken from Secrets. */
  get secrets(): Secrets {
    return joinSecrets(this.renderer.outputs.cache.values.map(({ rendering, error }) => (rendering ?? error)?.secrets));
  }

  /** A sentence or two for each of the file's targets that was not rendered whole. */
  whyNotRendered(file: string): string[] {
    const all = this.resultsOf(file).flatMap((result) =>
      reasonsOf(result).map((reason) => whyNotRendered(result, reason)),
    );
    return [...new Set(all)];
  }

  /** The workloads that the file has a say in: its own or, for a file such as `values.yaml`, all those of its targets. */
  workloadsBehind(file: string): WorkloadReport[] {
    const all = this.resultsOf(file).flatMap((result) => (isFailed(result) ? [] : result.workloads));
    const own = all.filter((located) => located.file === file);
    return (own.length > 0 ? own : all).map(({ item }) => item);
  }

  /** Whether the file's targets have a finding that is placed in another file. */
  hasFindingsBesides(file: string): boolean {
    return this.resultsOf(file).some((result) => !isFailed(result) && result.findings.some((one) => one.file !== file));
  }

  /** The images of those workloads, and any others of the file's targets that are in no workload. */
  imagesBehind(file: string): Located<ImageReport>[] {
    const workloads = new Set(this.workloadsBehind(file).map(({ workload }) => workload));
    const all = this.resultsOf(file).flatMap((result) => (isFailed(result) ? [] : result.images));
    return all.filter(({ item: { use } }) => !use.workload || workloads.has(use.workload));
  }

  private place(target: Target, inAllClusters: boolean): JudgedPlacement[] {
    const names = this.renderer.deployment.clustersAt(target.site);
    const asked = this.project.selected(names);
    const others = inAllClusters ? names.filter((name) => !asked.includes(name)) : [];
    return [asked, others]
      .flatMap((some) => this.project.groupsOf(some, target.manifest))
      .map(({ clusters, facts }) => ({
        id: idOf(target, clusters.join()),
        target,
        clusters,
        facts,
        environment: facts.environment,
      }));
  }

  private inputsOf({ environment }: Placement, output: Output): readonly unknown[] {
    return [output, environment.id];
  }
}
