// Renders every target of a project, from the roots down. A declaration may need a fact that another rendering puts out,
// so finding targets and rendering them repeat until nothing changes.
import { Deployment } from '../cluster/deployment';
import { declarationsIn, declare } from '../deploy/declared';
import { TargetGraph } from '../deploy/graph';
import type { Origin } from '../deploy/origin';
import type { Referent, ResourceReference } from '../deploy/resources';
import { StandaloneTargets } from '../deploy/standalone';
import type { Output, Target } from '../deploy/target';
import { Cache } from '../project/files/cache';
import type { TrackedReads } from '../project/files/tracked-reads';
import { groupBy, isDefined } from '../util/collections';
import { sameItems } from '../util/memo';
import type { ProjectOutline } from './host';
import { Outputs } from './outputs';

/** More than this, and what a declaration refers to comes and goes with its own output. */
const MAX_CHANGES_OF_MIND = 12;

interface Plan {
  /** Absent for a declaration that adds nothing. */
  readonly target?: Target;
  readonly reads: TrackedReads;
  readonly inputs: readonly unknown[];
  /** For each thing that it asked of the deployment: whether another one gives the same answer. */
  readonly answers: readonly ((deployment: Deployment) => boolean)[];
  /** How often it was made again only because one of those had changed. */
  readonly attempt: number;
}

export class Renderer {
  readonly outputs: Outputs;
  private readonly plans: Cache<Plan>;
  private readonly standalone: Cache<StandaloneTargets>;
  private readonly graphs: Cache<TargetGraph>;
  private readonly deployments: Cache<Deployment>;
  /** What each target declares, by its ID. It is replaced when it changes. */
  private children: ReadonlyMap<string, readonly Target[]> = new Map();
  private rounds = 0;
  private hasSettled = false;

  constructor(private readonly project: ProjectOutline) {
    const { files } = project.host;
    this.outputs = new Outputs(project);
    this.plans = new Cache(files);
    this.standalone = new Cache(files);
    this.graphs = new Cache(files);
    this.deployments = new Cache(files);
  }

  /** Any file may yet get another target, and any cluster other facts. */
  get isBusy(): boolean {
    return !this.hasSettled || this.rounds > 0;
  }

  /** As far as it is known. Like the index, it takes in an edit only at the next `settle`. */
  get graph(): TargetGraph {
    const standalone = this.standalone.latest('') ?? this.findRoots();
    const { children } = this;
    return this.graphs.get(
      '',
      [standalone, children],
      () => new TargetGraph(standalone, ({ id }) => children.get(id) ?? []),
    );
  }

  get deployment(): Deployment {
    return this.deploymentFor('');
  }

  /** It keeps the plain files that it has read. With the files' revision, it is made again when any of them changes. */
  private deploymentFor(key: string, revision?: number): Deployment {
    const { graph, outputs } = this;
    const { clusters, contents } = this.project;
    return this.deployments.get(key, [graph, outputs.cache.revision, clusters, contents, revision], () => {
      const byId = new Map(outputs.cache.values.map((output) => [output.target.id, output]));
      return new Deployment(clusters, contents, { graph, outputs: byId, written: (file) => outputs.written(file) });
    });
  }

  findRoots(): StandaloneTargets {
    const { host, clusters, contents } = this.project;
    const { targetFiles, declaringFiles } = contents;
    const { configs, settings } = host;
    const inputs = {
      targetFiles,
      declaringFiles,
      configs,
      namedPaths: settings.named ?? [],
      sitesOf: (file: string) => clusters.sitesOf(file),
    };
    return this.standalone.get(
      '',
      [targetFiles, declaringFiles, configs, settings.named, clusters],
      (reads) => new StandaloneTargets(inputs, this.outputs.sourcesAt(reads)),
    );
  }

  /** Resolves when every output is current. Those of the `urgent` files come first. Calls may overlap, and then share the work. */
  async settle(urgent: readonly string[] = []): Promise<void> {
    const { outputs } = this;
    const { stopped } = outputs;
    while (!stopped.aborted) {
      const { graph } = this;
      const { revision } = outputs.cache;
      await this.findDeclared(graph);
      // Another call may have rendered something meanwhile, whose declarations have not been read.
      if (graph !== this.graph || revision !== outputs.cache.revision) continue;
      outputs.customApis.deployment = this.deploymentFor('APIs', this.project.host.files.revision);
      const isDue = (target: Target): boolean =>
        !outputs.current(target) && (!target.declaration || this.isPlanned(target, target.declaration.parent));
      const byTurn = groupBy(graph.targets.filter(isDue), (target) => this.turnOf(target));
      const due = byTurn.get(Math.min(...byTurn.keys()));
      if (!due) return this.tidy(graph);

      const first = new Set(urgent.flatMap((file) => graph.checking(file)));
      const ordered = due.toSorted((a, b) => Number(first.has(b)) - Number(first.has(a)));
      this.rounds++;
      const updates = ordered.map((target) => outputs.update({ target, reads: this.plans.latest(target.id)?.reads }));
      await Promise.all(updates).finally(() => this.rounds--);
    }
  }

  /** Ends all that is under way, and forgets all that was rendered. */
  stop(): void {
    this.outputs.retain(new Set());
    this.plans.retain(() => false);
    if (this.children.size > 0) this.children = new Map();
    this.hasSettled = false;
  }

  /**
   * Each target is rendered in the end. This is only the order: what may deploy other folders goes before those folders,
   * which then need not be rendered as they stand too.
   */
  private turnOf(target: Target): number {
    const { syncs, declaringFiles } = this.project.contents;
    if (target.declaration) return target.noun === 'release' ? 3 : 0;
    if (target.files().some((file) => syncs.has(file))) return 0;
    if (!target.via) return 1;
    return declaringFiles.some((file) => target.includes(file)) ? 2 : 3;
  }

  private isPlanned({ id }: Target, parent: Target): boolean {
    const above = this.outputs.current(parent);
    const plan = this.plans.latest(id);
    return above !== undefined && plan?.inputs[0] === above && plan.reads.isCurrent();
  }

  /** Reads the declarations in every output that is current. What an older one declared stays until then. */
  private async findDeclared(graph: TargetGraph): Promise<void> {
    const { deployment } = this;
    const parents = graph.targets.flatMap((target) => this.outputs.current(target) ?? []);
    const found = await Promise.all(
      parents.map(async (parent) => {
        const declarations = [...(parent.rendering ? declarationsIn(parent.rendering) : [])];
        const targets = await Promise.all(declarations.map((one) => this.plan(parent, one, deployment)));
        return [parent.target.id, targets.filter(isDefined)] as const;
      }),
    );
    const changed = found.filter(([id, targets]) => !sameItems(targets, this.children.get(id) ?? []));
    if (changed.length > 0) this.children = new Map([...this.children, ...changed]);
  }

  private async plan(
    parent: Output,
    declaration: readonly [string, Origin],
    deployment: Deployment,
  ): Promise<Target | undefined> {
    const { clusters, host } = this.project;
    const id = `${parent.target.id} > ${declaration[0]}`;
    const known = this.plans.latest(id);
    const isSame = known?.inputs[0] === parent && known.inputs[1] === clusters && known.reads.isCurrent();
    const attempt = isSame
      ? known.attempt +
        Number(known.attempt < MAX_CHANGES_OF_MIND && !known.answers.every((holds) => holds(deployment)))
      : 0;
    const inputs = [parent, clusters, attempt];

    await this.plans.update(id, inputs, async (reads) => {
      reads.include(parent.sources.reads);
      const answers: Plan['answers'][number][] = [];
      const ask = <T>(question: (one: Deployment) => T, show: (answer: T) => string): T => {
        const answer = question(deployment);
        const shown = show(answer);
        answers.push((other) => show(question(other)) === shown);
        return answer;
      };
      const find = (reference: ResourceReference): Referent => {
        const referent = ask((one) => one.find(reference, parent.target), describe);
        if (typeof referent === 'object') reads.include(referent.holder.sources.reads);
        return attempt < MAX_CHANGES_OF_MIND ? referent : 'ambiguous';
      };
      const target = await declare(parent, declaration, {
        sources: this.outputs.sourcesAt(reads),
        settings: this.outputs.settingsOf(parent.target),
        siteOf: (resource, serverName) => clusters.siteOf(resource, parent.target.site, serverName),
        find,
        namesOf: (kind, word) => ask((one) => one.namesOf(kind, word), String),
      }).catch((error: unknown) => host.onFault(error, parent.target.manifest));
      return { target: target ?? undefined, reads, inputs, answers, attempt };
    });
    return this.plans.latest(id)?.target;
  }

  /** Forgets the roots that have turned out to be deployed by others, and whatever is no longer declared. */
  private tidy({ targets }: TargetGraph): void {
    const ids = new Set(targets.map(({ id }) => id));
    const kept = [...this.children].filter(([id]) => ids.has(id));
    if (kept.length < this.children.size) this.children = new Map(kept);
    this.plans.retain((id) => ids.has(id.slice(0, id.lastIndexOf(' > '))));
    if (ids.size > 0) this.outputs.retain(ids);
    this.hasSettled = true;
  }
}

/** Equal for referents that are the same resource from the same target. */
function describe(referent: Referent): string {
  return typeof referent === 'object'
    ? `${referent.holder.target.id} ${referent.resource.document.text}`
    : String(referent);
}
