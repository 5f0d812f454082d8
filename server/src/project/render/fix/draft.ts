// The project as it would be after some edits. Nothing is written.
import type { FileEdit } from '../../../engine/report';
import { applySplices, spliceBetween, type Span } from '../../../yaml/span';
import { toEdits, type Amendment } from '../amendment';
import type { Build } from '../build';
import type { Judged, Traced } from '../judge';
import { NotRendered, unless } from '../not-rendered';
import { isFailure, type Renderer } from '../renderer';
import type { Sources } from '../sources';

interface Workshop {
  readonly renderer: Renderer;
  /** Every build that an edit to the file could affect. */
  buildsOf(file: string): readonly Build[];
  /** Whether an ignore comment in the file silences a rule at a place. */
  isSilenced(file: string, sources: Sources, rule: string, span: Span): boolean;
  readonly signal?: AbortSignal;
}

/** One build before and after an edit. */
export interface Comparison {
  readonly before: Judged;
  readonly after: Judged;
}

export class Draft {
  private readonly judgements = new Map<string, Promise<Judged | undefined>>();
  private readonly traces = new Map<string, Promise<Traced | undefined>>();

  constructor(
    readonly workshop: Workshop,
    readonly sources: Sources,
    private readonly parent?: Draft,
    /** From the parent to this. */
    private readonly step: readonly FileEdit[] = [],
  ) {}

  amended(amendments: readonly Amendment[]): Draft | undefined {
    const edits = amendments.length > 0 ? toEdits(amendments, this.sources) : undefined;
    return edits && this.edited(edits);
  }

  edited(edits: readonly FileEdit[]): Draft {
    const texts = new Map(edits.map(({ file, text, splices }) => [file, applySplices(text, splices)]));
    return new Draft(this.workshop, this.sources.with(texts), this, edits);
  }

  /** Nothing if it does not render. */
  judged(build: Build): Promise<Judged | undefined> {
    if (this.parent && !this.touches(build)) return this.parent.judged(build);
    const { renderer, signal } = this.workshop;
    return remembered(this.judgements, build, () =>
      this.parent ? unless(NotRendered, () => renderer.attempt(build, this.sources, signal)) : this.traced(build),
    );
  }

  traced(build: Build): Promise<Traced | undefined> {
    if (this.parent && !this.touches(build)) return this.parent.traced(build);
    const { renderer, signal } = this.workshop;
    return remembered(this.traces, build, async () => {
      if (this.parent) {
        const judged = await this.judged(build);
        return judged && unless(NotRendered, () => renderer.trace(judged, signal));
      }
      await renderer.update(build, this.sources, signal);
      signal?.throwIfAborted();
      const outcome = renderer.outcome(build);
      return outcome && !isFailure(outcome) ? outcome : undefined;
    });
  }

  /** Renders all that the edits since an earlier draft affect. Nothing if one that rendered then no longer does. */
  async compare(earlier: Draft): Promise<Comparison[] | undefined> {
    const builds = new Map(
      this.editsSince(earlier)
        .flatMap(({ file }) => this.workshop.buildsOf(file))
        .map((build) => [build.id, build]),
    );
    const pairs = await Promise.all(
      [...builds.values()].map(async (build) => {
        const before = await earlier.judged(build);
        return before ? [{ before, after: await this.judged(build) }] : [];
      }),
    );
    const comparisons = pairs.flat();
    return comparisons.every((pair): pair is Comparison => pair.after !== undefined) ? comparisons : undefined;
  }

  /** One for each file. */
  editsSince(earlier: Draft): FileEdit[] {
    if (this === earlier || !this.parent) return [];
    const edits = new Map(this.parent.editsSince(earlier).map((edit) => [edit.file, edit]));
    for (const edit of this.step) {
      const first = edits.get(edit.file);
      edits.set(
        edit.file,
        first ? { ...first, splices: [spliceBetween(first.text, this.sources.text(edit.file) ?? '')] } : edit,
      );
    }
    return [...edits.values()];
  }

  private touches(build: Build): boolean {
    return this.step.some(({ file }) => build.judges(file));
  }
}

function remembered<T>(known: Map<string, T>, { id }: Build, make: () => T): T {
  const value = known.get(id) ?? make();
  known.set(id, value);
  return value;
}
