// The standing of all workloads, for the view and for the count above a policy. It is never given half finished.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { joinVerdicts } from '../engine/verdict';
import { groupBy } from '../util/collections';
import { untilAborted } from '../util/tasks';
import { entryOf, imageKey, type LinesOf, type OverviewEntry, type WorkloadOutcome } from './overview-entry';
import type { Session } from './session';
import { joinStandings, type ProjectStanding, type WorkloadStanding } from './standing';

export interface WorkspaceStanding extends ProjectStanding {
  /** With its images, and all else that is known. */
  readonly outcomeOf: (workload: WorkloadStanding) => WorkloadOutcome;
}

export class Overview {
  private readonly entries = new Map<string, OverviewEntry>();
  private readonly listeners: (() => void)[] = [];
  /** Counts the changes that the revision of the files does not show, such as an image's verdict. */
  private changes = 0;

  constructor(
    private readonly session: Session,
    private readonly linesOf: LinesOf,
  ) {}

  /** The listener is called whenever an earlier standing may be out of date. */
  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** The session has published the file anew, or has hidden it. Without a file, anything may have changed. */
  changed(file?: string): void {
    if (file !== undefined) this.entries.delete(file);
    this.changes++;
    if (!this.session.paused) for (const listener of this.listeners) listener();
  }

  /** Frees what is kept. */
  forget(): void {
    this.entries.clear();
  }

  /** Of these files and all that their targets report on. It starts again if anything changes meanwhile. */
  async get(listFiles: () => Promise<readonly string[]>, signal?: AbortSignal): Promise<WorkspaceStanding> {
    const { workspace } = this.session;
    for (;;) {
      // Nothing is rendered or counted until the typing pauses.
      await this.session.paused;
      const { settings } = workspace;
      const { revision } = workspace.files;
      const isOvertaken = (): boolean => workspace.files.revision !== revision || workspace.settings !== settings;
      const listed = await untilAborted(listFiles(), signal);
      const entries = await workspace.holding(listed, () => this.entriesOf(listed, isOvertaken, signal));
      if (entries) return joinEntries(entries);
    }
  }

  /** Nothing if they would not all be of the same state of the project. */
  private async entriesOf(
    listed: readonly string[],
    isOvertaken: () => boolean,
    signal?: AbortSignal,
  ): Promise<OverviewEntry[] | undefined> {
    const { workspace } = this.session;
    await workspace.render(listed, signal);
    await this.session.published;
    const { changes } = this;
    const entries: OverviewEntry[] = [];
    for (const file of new Set([...listed, ...workspace.relatedTo(listed)])) {
      signal?.throwIfAborted();
      if (isOvertaken()) return undefined;
      if (workspace.files.exists(file)) entries.push(await this.currentEntry(file));
    }
    return isOvertaken() || changes !== this.changes ? undefined : entries;
  }

  private async currentEntry(file: string): Promise<OverviewEntry> {
    const { session, entries } = this;
    const known = entries.get(file);
    if (known && session.workspace.isCurrent(file, known.inputs)) return known;
    // Messages are read between one file and the next.
    await nextTurn();
    const { changes } = this;
    const entry = await entryOf(await session.stateOf(file), this.linesOf);
    if (changes === this.changes) entries.set(file, entry);
    return entry;
  }
}

function joinEntries(entries: readonly OverviewEntry[]): WorkspaceStanding {
  const images = groupBy(
    entries.flatMap((entry) => entry.images),
    ({ key }) => key,
  );
  const userOf = (workload: WorkloadStanding, image: string): string | undefined =>
    images.get(imageKey(workload, image))?.find(({ user }) => user !== undefined)?.user;
  const outcomes = new Map<WorkloadStanding, WorkloadOutcome>();
  for (const { workloads, standing } of entries) {
    const ofInputs = { refusedBy: [], unchecked: standing.unchecked.filter(({ about }) => about !== 'webhooks') };
    for (const [workload, own] of workloads) {
      const all = [own, ...workload.images.flatMap((image) => images.get(imageKey(workload, image)) ?? [])];
      outcomes.set(workload, {
        facts: own.facts,
        users: new Map(workload.imagesAtRisk.map((image) => [image, userOf(workload, image)])),
        verdict: joinVerdicts([...all.map(({ verdict }) => verdict), ofInputs]),
        isCertain: all.some(({ isCertain }) => isCertain),
        place: (all.find(({ verdict }) => verdict.refusedBy.length > 0) ?? own).place,
        policies: all.flatMap(({ policies }) => policies),
      });
    }
  }
  const outcomeOf = (workload: WorkloadStanding): WorkloadOutcome => {
    const outcome = outcomes.get(workload);
    if (!outcome) throw new Error('The workload is of another standing.');
    return outcome;
  };
  return { ...joinStandings(entries.map(({ standing }) => standing)), outcomeOf };
}
