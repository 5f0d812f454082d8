// Finds the targets of one project. Those that Flux and Argo CD declare show only in the output of others, which are
// built as far as the files in question need.
import path from 'node:path';
import { declaredBy } from '../deploy/declared';
import { NotRendered } from '../deploy/not-rendered';
import { type Remote, remoteKey } from '../deploy/remote/remote';
import { StandaloneTargets } from '../deploy/standalone';
import { lineage, type Target } from '../deploy/target';
import { TargetIndex } from '../deploy/target-index';
import type { Environment } from '../engine/environment';
import { POLICIES_BY_NAME } from '../project/file-summary';
import type { ProjectContents } from '../project/project-index';
import { isDefined, uniqueBy } from '../util/collections';
import { Memo } from '../util/memo';
import { Builds } from './builds';
import { Latest } from './latest';
import type { ProjectHost } from './project';

export class Targets {
  readonly builds: Builds;
  private readonly standaloneMemo = new Memo<StandaloneTargets>();
  private readonly indexMemo = new Memo<TargetIndex>();
  private readonly declared: Latest<readonly Target[]>;
  /** Counts the changes to what targets declare. */
  private revision = 0;
  private standalone: StandaloneTargets;

  constructor(
    root: string,
    private readonly host: ProjectHost,
    readonly environmentOf: (file: string) => Environment,
    public contents: ProjectContents,
  ) {
    const holdersOf = (name: string): Target[] => [
      ...new Set(this.contents.filesByName.get(name)?.flatMap((file) => this.standalone.holding(file))),
    ];
    this.builds = new Builds({
      root,
      project: host,
      environmentOf,
      holdersOf,
      inputsOf: (target) => this.inputsOf(target),
    });
    this.declared = new Latest(
      () => this.builds.sourcesAt(),
      (before, after) => {
        if (before?.length || after?.length) this.revision++;
      },
    );
    this.standalone = this.standaloneIn(contents);
  }

  get index(): TargetIndex {
    const { standalone, contents } = this;
    const inputs = [
      standalone,
      contents.declaringFiles,
      contents.pointingFiles,
      contents.namespaceFiles,
      this.revision,
    ];
    return this.indexMemo.get(
      inputs,
      () => new TargetIndex(standalone, contents, (parent) => this.declared.get(parent)),
    );
  }

  reindex(contents: ProjectContents): void {
    this.contents = contents;
    this.standalone = this.standaloneIn(contents);
  }

  /** What a target's results depend on besides the files that they read. */
  inputsOf(target: Target): readonly unknown[] {
    const { declaringFiles, filesByName } = this.contents;
    return [this.environmentOf(target.manifest).version, declaringFiles.length > 0 && filesByName];
  }

  /** Whether the file may yet turn out to have other targets than those that are known. */
  isUnsure(file: string): boolean {
    const { index } = this;
    const root = index.plainRoot(file);
    return (
      (root !== undefined && !this.declared.isCurrent(root, this.inputsOf(root))) ||
      index.pointing.some((target) => !this.declared.get(target))
    );
  }

  /** Whether a target that includes the file may declare others. */
  mayDeclareMore(file: string): boolean {
    const { declaringFiles } = this.contents;
    return (
      declaringFiles.includes(file) ||
      this.index.including(file).some((target) => declaringFiles.some((one) => target.includes(one)))
    );
  }

  /** The targets that must be built to know those of the files, with those themselves. */
  involvedIn(files: readonly string[], scope: 'checking' | 'including'): Target[] {
    const { index } = this;
    const own = files.flatMap((file) => [index.plainRoot(file), ...index[scope](file)]).filter(isDefined);
    return uniqueBy([...new Set(own)].flatMap(lineage), ({ id }) => id).filter(({ deployable }) => deployable);
  }

  /** Finds the targets of the files, from the top down. `visit` is called for each target once its own have been found. */
  async discover(
    files: readonly string[],
    {
      scope = 'checking',
      visit,
      signal,
    }: { scope?: 'checking' | 'including'; visit?: (target: Target) => Promise<void>; signal?: AbortSignal } = {},
  ): Promise<void> {
    await this.inWaves(
      () => this.index.pointing.flatMap(lineage),
      firstToBuild,
      (target) => this.findDeclared(target),
      signal,
    );
    const step = async (target: Target): Promise<void> => {
      // Nothing but a build shows whether a chart declares something, and the visit will need that build too.
      await Promise.all([this.findDeclared(target), visit?.(target)]);
    };
    await this.inWaves(
      () => this.involvedIn(files, scope),
      (ready) => ready,
      step,
      signal,
    );
  }

  /** What the targets of the files need from elsewhere, as of the last `discover`. */
  remotesOf(files: readonly string[], onlyMissing: boolean): Remote[] {
    const forPolicies = this.involvedIn(this.contents.policySources, 'including').filter(
      ({ declaration }) => !declaration || POLICIES_BY_NAME.test(declaration.name),
    );
    const targets = [...this.index.pointing, ...forPolicies, ...this.involvedIn(files, 'checking')];
    const remotes = targets.flatMap((target) =>
      onlyMissing ? this.builds.missingFor(target) : this.builds.remotesOf(target),
    );
    return uniqueBy(remotes, remoteKey);
  }

  /** Stops and forgets the work on all but these. */
  retain(ids: ReadonlySet<string>): void {
    this.declared.retain(ids);
    this.builds.retain(ids);
  }

  /** Takes each target that `list` gives once, after its parent, until no step brings new ones. */
  private async inWaves(
    list: () => readonly Target[],
    choose: (ready: readonly Target[]) => readonly Target[],
    step: (target: Target) => Promise<void>,
    signal: AbortSignal | undefined,
  ): Promise<void> {
    const taken = new Set<string>();
    const isReady = ({ id, declaration }: Target): boolean =>
      !taken.has(id) && (!declaration || taken.has(declaration.parent.id));
    while (!signal?.aborted) {
      const wave = choose(uniqueBy(list().filter(isReady), ({ id }) => id));
      if (wave.length === 0) return;
      for (const { id } of wave) taken.add(id);
      await Promise.all(wave.map(step));
    }
  }

  private async findDeclared(parent: Target): Promise<void> {
    const inputs = this.inputsOf(parent);
    if (this.declared.isCurrent(parent, inputs)) return;
    // A parent that does not build declares nothing. Its own rendering says why.
    await this.declared.update(parent, inputs, (sources, signal) =>
      declaredBy(parent, this.builds.contextFor(parent, sources, { signal })).catch((error: unknown) => {
        if (!(error instanceof NotRendered) && !signal.aborted) this.host.onFault(error, parent.manifest);
        return [];
      }),
    );
  }

  private standaloneIn({ targetFiles }: ProjectContents): StandaloneTargets {
    const { configs, settings } = this.host;
    return this.standaloneMemo.get(
      [targetFiles, configs, settings.named],
      () => new StandaloneTargets(targetFiles, configs, this.builds.sourcesAt(), settings.named ?? []),
      ({ sources }) => sources.reads.isCurrent(),
    );
  }
}

/** An overlay deep in the tree is most likely deployed by something above it, and then need not be built as it stands. */
function firstToBuild(ready: readonly Target[]): readonly Target[] {
  const rank = ({ via, declaration, manifest }: Target): number =>
    declaration || !via ? 0 : manifest.split(path.sep).length;
  const first = ready.reduce((least, target) => Math.min(least, rank(target)), Infinity);
  return ready.filter((target) => rank(target) === first);
}
