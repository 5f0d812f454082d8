// The standing of every file that a session has on show, kept for as long as that file's result is.
import { blocks } from '../findings/finding';
import { getOrCompute, groupBy } from '../util/collections';
import { timeSlicer } from '../util/tasks';
import { listOf } from '../util/words';
import { isEnforced, lacksAnswer } from './images';
import { Session, type FileState } from './session';
import { joinStandings, standingOf, type FileStanding, type ProjectStanding, type WorkloadStanding } from './standing';

/** What the cluster will do with a workload, with its images and all else that is known. */
export interface WorkloadVerdict {
  readonly state: 'admitted' | 'refused' | 'not-checked';
  /** Sentences. */
  readonly reasons: readonly string[];
}

export interface WorkspaceStanding extends ProjectStanding {
  readonly verdictOf: (workload: WorkloadStanding) => WorkloadVerdict;
}

interface OverviewEntry {
  readonly standing: FileStanding;
  /** The images that a rule refuses, or may refuse for all that is known. They may be those of another file's workloads. */
  readonly images: readonly { readonly key: string; readonly isRefused: boolean }[];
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
    const yieldIfDue = timeSlicer();
    const entries = new Map<string, OverviewEntry>();
    for (const file of await this.session.everyFile(signal)) {
      entries.set(file, await getOrCompute(this.entries, file, () => this.entryOf(file)));
      await yieldIfDue();
      signal.throwIfAborted();
    }
    const images = groupBy(
      [...entries.values()].flatMap((entry) => entry.images),
      ({ key }) => key,
    );
    const verdictOf = (workload: WorkloadStanding): WorkloadVerdict => {
      const statesOf = (image: string): boolean[] =>
        images.get(imageKey(workload.namespace, image))?.map(({ isRefused }) => isRefused) ?? [];
      const refusals = [
        ...workload.refusedBy,
        ...workload.images.filter((image) => statesOf(image).includes(true)).map((image) => `the image ${image}`),
      ];
      const verb = workload.standard.mode === 'assumed' ? 'may be' : 'is';
      if (refusals.length > 0) return { state: 'refused', reasons: [`It ${verb} refused for ${listOf(refusals)}.`] };
      const unverified = workload.images.filter((image) => statesOf(image).length > 0);
      const reasons = [
        ...(workload.whyUnchecked ? [`It was not checked in full, as ${workload.whyUnchecked}.`] : []),
        ...(unverified.length > 0 ? [`Not verified, although a rule covers them: ${listOf(unverified)}.`] : []),
        ...(entries.get(workload.file)?.standing.doubts ?? []),
      ];
      return { state: reasons.length > 0 ? 'not-checked' : 'admitted', reasons };
    };
    return { ...joinStandings(Array.from(entries.values(), ({ standing }) => standing)), verdictOf };
  }

  private async entryOf(file: string): Promise<OverviewEntry> {
    const state = await this.session.stateOf(file);
    const images = [];
    for (const [image, { verdict }] of state.images) {
      const isRefused = verdict?.findings.some((finding) => blocks(finding, false)) === true;
      const isOpen = lacksAnswer(verdict) && (await isEnforced({ checked: state, image }));
      if (isRefused || isOpen) images.push({ key: imageKey(image.use.namespace, image.use.text), isRefused });
    }
    return { standing: standingOf(state, this.linesIn(state)), images };
  }
}

function imageKey(namespace: string | undefined, image: string): string {
  return JSON.stringify([namespace, image]);
}
