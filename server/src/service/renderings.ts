// Renders the targets of one project, and keeps the latest result of each.
import { isDeepStrictEqual } from 'node:util';
import { FileView } from '../deploy/file-view';
import { locate, type Located } from '../deploy/locate';
import { NotRendered } from '../deploy/not-rendered';
import { isFailed, reasonsOf, type RenderResult, whyNotRendered } from '../deploy/notes';
import { judge } from '../deploy/render';
import type { Sources } from '../deploy/sources';
import { lineage, type Rendering, type Target } from '../deploy/target';
import type { Analysis } from '../engine/analyse';
import type { Environment } from '../engine/environment';
import type { ImageReport, Report, WorkloadReport } from '../engine/report';
import type { TrackedReads } from '../project/files/tracked-reads';
import type { ProjectContents } from '../project/project-index';
import { isDefined } from '../util/collections';
import { joinSecrets, type Secrets } from '../util/mask';
import { Memo } from '../util/memo';
import { untilAborted } from '../util/tasks';
import { Latest } from './latest';
import { RenderedNamespaces } from './namespaces';
import { RenderedPolicies } from './policies';
import type { ProjectHost } from './project';
import { Targets } from './targets';

/** Each gives the environment of a file. Policies come from builds, so a build must not depend on them. */
export interface Environments {
  readonly forBuilding: (file: string) => Environment;
  readonly forJudging: (file: string) => Environment;
}

export class Renderings {
  readonly targets: Targets;
  readonly namespaces: RenderedNamespaces;
  readonly policies: RenderedPolicies;
  private readonly results: Latest<RenderResult>;

  constructor(
    root: string,
    private readonly host: ProjectHost,
    private readonly environments: Environments,
    contents: ProjectContents,
  ) {
    this.targets = new Targets(root, host, environments.forBuilding, contents);
    this.policies = new RenderedPolicies(this.targets);
    this.namespaces = new RenderedNamespaces(this.targets);
    this.results = new Latest(() => this.sourcesAt());
  }

  sourcesAt(reads?: TrackedReads): Sources {
    return this.targets.builds.sourcesAt(reads);
  }

  /** The targets that the file is checked through, as far as they are known. */
  targetsOf(file: string): readonly Target[] {
    return this.targets.index.checking(file);
  }

  /** Those of them that have the file's own text in them. The others are only declared by it, or take values from it. */
  ownersOf(file: string): readonly Target[] {
    return this.targetsOf(file).filter((target) => target.includes(file));
  }

  /** Every target that an edit to the file would reach. */
  async targetsIncluding(file: string, signal?: AbortSignal): Promise<readonly Target[]> {
    if (this.targets.mayDeclareMore(file))
      await untilAborted(this.targets.discover([file], { scope: 'including', signal }), signal);
    return this.targets.index.including(file);
  }

  /** The latest, which may be older than the files. */
  resultOf(target: Target): RenderResult | undefined {
    return this.results.get(target);
  }

  resultsOf(file: string): RenderResult[] {
    return this.targetsOf(file)
      .map((target) => this.resultOf(target))
      .filter(isDefined);
  }

  /** What the renderings of a file have taken from Secrets. Without a file, what all have. */
  secretsOf(file?: string): Secrets {
    const results = file === undefined ? this.results.all : this.resultsOf(file);
    const own = results.map((result) => (isFailed(result) ? result.error : result).secrets);
    return joinSecrets([...own, ...(file === undefined ? this.policies.known.map(({ secrets }) => secrets) : [])]);
  }

  /** Where some of a file's owners have rendered, its own text stands in for the others only. */
  unrenderedOwnersOf(file: string): readonly Target[] {
    const owners = this.ownersOf(file);
    const failed = owners.filter((target) => {
      const result = this.resultOf(target);
      return result !== undefined && isFailed(result);
    });
    return failed.length > 0 ? failed : owners;
  }

  isCurrent(result: RenderResult): boolean {
    const { target } = result;
    if (this.resultOf(target) !== result || !this.results.isCurrent(target, this.inputsOf(target))) return false;
    if (isFailed(result)) return true;
    const { environment, options } = result.analysis.inputs;
    const namespaces = this.namespaces.lookUp(result.foreignNamespaces ?? [], environment, target);
    return isDeepStrictEqual(namespaces, options.namespaces ?? new Map());
  }

  needsRendering(target: Target): boolean {
    const result = this.resultOf(target);
    return target.deployable && !(result && this.isCurrent(result));
  }

  /** Whether the file's report may change without any change to the files. */
  isPending(file: string): boolean {
    return (
      this.targets.isUnsure(file) ||
      this.policies.isPending ||
      this.targetsOf(file).some((target) => this.needsRendering(target))
    );
  }

  /** All that a file's report takes from here, for use as a cache key. */
  stateOf(file: string, environment: Environment): unknown[] {
    const ofTargets = this.targetsOf(file).flatMap((target) => [
      target,
      this.resultOf(target),
      this.needsRendering(target),
    ]);
    return [this.namespaces.known(environment), this.targets.isUnsure(file), this.policies.isPending, ...ofTargets];
  }

  /** Every file that the target reports on. A finding may be in one that is no YAML by its name, such as `_helpers.tpl`. */
  filesOf(target: Target): string[] {
    const result = this.resultOf(target);
    const located = result && !isFailed(result) ? [...result.findings, ...result.images, ...result.workloads] : [];
    return [target.manifest, ...target.files(), ...located.map(({ file }) => file)];
  }

  /** Finds and renders the targets of these files. `prepare` is awaited before each. */
  async renderFor(
    files: readonly string[],
    prepare: (target: Target) => Promise<void>,
    signal?: AbortSignal,
  ): Promise<void> {
    const { targets, host } = this;
    await targets.discover([], { signal });
    await this.policies.refresh(signal);
    const plainTexts = (): string[] =>
      files.filter((file) => this.ownersOf(file).length === 0).map((file) => host.files.read(file).text ?? '');
    await this.namespaces.refresh(plainTexts, host.settings.defaultNamespace);

    const memo = new Memo<ReadonlySet<string>>();
    const checkingIds = (): Set<string> => new Set(files.flatMap((file) => this.targetsOf(file)).map(({ id }) => id));
    const visit = async (target: Target): Promise<void> => {
      // The others are built only for what they declare.
      if (!memo.get([targets.index], checkingIds).has(target.id)) return;
      await prepare(target);
      await this.update(target);
    };
    await targets.discover(files, { visit, signal });
  }

  /** Renders the target unless its result is current. A rendering of older files that is still under way is stopped. */
  async update(target: Target): Promise<void> {
    if (!this.needsRendering(target)) return;
    await this.results.update(target, this.inputsOf(target), async (sources, signal) => {
      try {
        return await locate(await this.render(target, sources, { signal }));
      } catch (thrown) {
        const error =
          thrown instanceof NotRendered ? thrown : new NotRendered(`of an unexpected error: ${String(thrown)}`);
        return { target, sources, error };
      }
    });
  }

  /** A rendering that is not kept. Rejects with `NotRendered`. */
  async render(
    target: Target,
    sources: Sources,
    options: { signal?: AbortSignal; afresh?: boolean; environment?: Environment },
  ): Promise<Rendering> {
    const { builds } = this.targets;
    const context = builds.contextFor(target, sources, options);
    const build = await (options.afresh ? builds.build(target, context) : context.build(target));
    const environment = options.environment ?? this.environments.forJudging(target.manifest);
    return judge(target, build, { sources, environment }, async (names) => {
      await untilAborted(this.namespaces.resolve(names), options.signal);
      return this.namespaces.lookUp(names, environment, target);
    });
  }

  /** Stops and forgets the renderings that none of these files needs. */
  retain(files: readonly string[]): void {
    const { targets, namespaces, policies } = this;
    const forPolicies = targets.involvedIn(targets.contents.policySources, 'including');
    const shared =
      files.length > 0 ? [...targets.index.pointing, ...namespaces.providers, ...forPolicies].flatMap(lineage) : [];
    const needed = new Set([...targets.involvedIn(files, 'including'), ...shared].map(({ id }) => id));
    for (const holder of [this.results, namespaces, policies, targets]) holder.retain(needed);
  }

  /** The file's report, from what its own text shows and from the latest renderings. */
  report(file: string, text: string, own: Analysis): Report {
    const view = new FileView(file, text, this.resultsOf(file), this.ownersOf(file));
    return view.report(own, (result) => this.isCurrent(result));
  }

  /** A sentence or two for each of the file's targets that was not rendered whole. */
  whyNotRendered(file: string): string[] {
    return this.resultsOf(file).flatMap((result) => reasonsOf(result).map((reason) => whyNotRendered(result, reason)));
  }

  /** The workloads that the file has a say in: its own or, for a file such as `values.yaml`, all those of its targets. */
  workloadsAround(file: string): WorkloadReport[] {
    const all = this.resultsOf(file).flatMap((result) => (isFailed(result) ? [] : result.workloads));
    const own = all.filter((located) => located.file === file);
    return (own.length > 0 ? own : all).map(({ item }) => item);
  }

  /** The images of those workloads, and any others of the file's targets that are in no workload. */
  imagesAround(file: string): Located<ImageReport>[] {
    const workloads = new Set(this.workloadsAround(file).map(({ workload }) => workload));
    const all = this.resultsOf(file).flatMap((result) => (isFailed(result) ? [] : result.images));
    return all.filter(({ item: { use } }) => !use.workload || workloads.has(use.workload));
  }

  private inputsOf(target: Target): readonly unknown[] {
    return [...this.targets.inputsOf(target), this.environments.forJudging(target.manifest).version];
  }
}
