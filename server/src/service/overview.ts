// The standing of every file that a session has on show, kept for as long as that file's result is.
import { joinVerdicts, type Verdict } from '../engine/verdict';
import { getOrCompute, groupBy } from '../util/collections';
import { isEnforced } from './images';
import type { Session } from './session';
import type { FileState } from './session';
import { type FileStanding, joinStandings, type ProjectStanding, standingOf, type WorkloadStanding } from './standing';
import { verdictOfImage } from './verdict';

export interface WorkspaceStanding extends ProjectStanding {
  /** With its images, and all else that is known. */
  readonly verdictOf: (workload: WorkloadStanding) => Verdict;
}

interface OverviewEntry {
  readonly standing: FileStanding;
  /** They may be those of another file's workloads. */
  readonly images: readonly { readonly key: string; readonly verdict: Verdict }[];
}

export class Overview {
  private readonly entries = new Map<string, Promise<OverviewEntry>>();

  constructor(
    private readonly session: Session,
    /** Gives the line of each offset in a file. */
    private readonly linesIn: (state: FileState) => (offset: number) => number,
  ) {}

  /** The session has published the file anew, or has hidden it. */
  changed(file: string): void {
    this.entries.delete(file);
  }

  /** The first call has the whole workspace checked, and kept current from then on. */
  async get(signal: AbortSignal): Promise<WorkspaceStanding> {
    const entries = new Map<string, OverviewEntry>();
    for (const file of await this.session.everyFile(signal)) {
      entries.set(file, await getOrCompute(this.entries, file, () => this.entryOf(file)));
      signal.throwIfAborted();
    }
    const images = groupBy(
      [...entries.values()].flatMap((entry) => entry.images),
      ({ key }) => key,
    );
    const verdictOf = (workload: WorkloadStanding): Verdict => {
      const ofImages = workload.images.flatMap((image) => images.get(imageKey(workload, image)) ?? []);
      const ofInputs = entries.get(workload.file)?.standing.unchecked.filter(({ about }) => about !== 'webhooks') ?? [];
      return joinVerdicts([
        workload.verdict,
        ...ofImages.map(({ verdict }) => verdict),
        { refusedBy: [], unchecked: ofInputs },
      ]);
    };
    return { ...joinStandings(Array.from(entries.values(), ({ standing }) => standing)), verdictOf };
  }

  private async entryOf(file: string): Promise<OverviewEntry> {
    const state = await this.session.stateOf(file);
    const images = [];
    for (const [image, found] of state.images) {
      const { use, clusters = [] } = image;
      const verdict = verdictOfImage(use.text, found.verdict, await isEnforced({ checked: state, image }));
      for (const cluster of [undefined, ...clusters])
        images.push({ key: imageKey({ ...use, cluster }, use.text), verdict });
    }
    return { standing: standingOf(state, this.linesIn(state)), images };
  }
}

function imageKey({ cluster, namespace }: Pick<WorkloadStanding, 'cluster' | 'namespace'>, image: string): string {
  return JSON.stringify([cluster, namespace, image]);
}
