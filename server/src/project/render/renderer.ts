// Renders builds on request, and keeps the latest outcome of each.
import type { Build, Recipe } from './build';
import type { RenderHost } from './contract';
import { judge, trace, type Judged, type Traced } from './judge';
import { NotRendered, Overrun } from './not-rendered';
import type { Sources } from './sources';
import { fingerprint, type Run, type Runner } from './tools/runner';

export interface Failure {
  readonly build: Build;
  readonly sources: Sources;
  readonly error: NotRendered;
}

export type Outcome = Traced | Failure;

export function isFailure(outcome: Outcome): outcome is Failure {
  return 'error' in outcome;
}

export class Renderer {
  private readonly outcomes = new Map<string, Outcome>();
  /** The input of each outcome that still holds for that input. */
  private fingerprints = new Map<string, string>();
  private readonly turns = new Map<string, Promise<void>>();

  constructor(
    private readonly host: RenderHost,
    private readonly runner: Runner,
  ) {}

  outcome({ id }: Build): Outcome | undefined {
    return this.outcomes.get(id);
  }

  /** The same input may now get another verdict. The outcomes stay on show until they are replaced. */
  expire(): void {
    this.fingerprints = new Map();
  }

  /** Forgets the builds that are gone. */
  retain(exists: (build: Build) => boolean): void {
    for (const [id, { build }] of this.outcomes) if (!exists(build)) this.outcomes.delete(id);
  }

  /** Calls for one build take turns, so that the later one wins and the work is done once. Cancelled, it keeps the old. */
  update(build: Build, sources: Sources, signal?: AbortSignal): Promise<void> {
    const turn = (this.turns.get(build.id) ?? Promise.resolve()).then(() => this.refresh(build, sources, signal));
    this.turns.set(build.id, turn);
    return turn;
  }

  /** A rendering that is not kept. Rejects with `NotRendered`. */
  async attempt(build: Build, sources: Sources, signal?: AbortSignal): Promise<Judged> {
    return this.judge(build, this.prepare(build, sources), sources, signal);
  }

  trace(judged: Judged, signal?: AbortSignal): Promise<Traced> {
    return trace(judged, this.runWith(signal));
  }

  private async refresh(build: Build, sources: Sources, signal?: AbortSignal): Promise<void> {
    if (signal?.aborted || !build.deployable) return;
    const { fingerprints } = this;
    let input: string | undefined;
    try {
      const recipe = this.prepare(build, sources);
      input = fingerprint(recipe.job);
      if (fingerprints.get(build.id) === input && this.isCurrent(build, sources)) return;
      this.outcomes.set(build.id, await this.trace(await this.judge(build, recipe, sources, signal), signal));
      fingerprints.set(build.id, input);
    } catch (thrown) {
      if (signal?.aborted) return;
      const error =
        thrown instanceof NotRendered ? thrown : new NotRendered(`of an unexpected error: ${String(thrown)}`);
      this.outcomes.set(build.id, { build, sources, error });
      if (error instanceof Overrun && input) fingerprints.set(build.id, input);
      else fingerprints.delete(build.id);
    }
  }

  /** A new comment in a kustomization moves its lines, and policies may be loaded late. Neither reaches the job. */
  private isCurrent(build: Build, sources: Sources): boolean {
    const outcome = this.outcome(build);
    if (!outcome || build.files().some((file) => outcome.sources.text(file) !== sources.text(file))) return false;
    return isFailure(outcome) || outcome.analysis.context.policies === this.host.contextOf(build.manifest).policies;
  }

  private prepare(build: Build, sources: Sources): Recipe {
    const reason = this.host.forbidden();
    if (reason !== undefined) throw new NotRendered(reason);
    return build.prepare(sources, this.host.contextOf(build.manifest));
  }

  private judge(build: Build, recipe: Recipe, sources: Sources, signal?: AbortSignal): Promise<Judged> {
    return judge(build, recipe, sources, this.host.contextOf(build.manifest), this.runWith(signal));
  }

  private runWith(signal?: AbortSignal): Run {
    return (job) => this.runner.run(job, signal);
  }
}
