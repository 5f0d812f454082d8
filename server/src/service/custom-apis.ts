// Tells each chart which custom APIs its cluster gets, and has it rendered again when that answer changes.
import type { Deployment } from '../cluster/deployment';
import type { RenderSettings, Target } from '../deploy/target';
import type { Files } from '../project/files/files';
import { TrackedReads } from '../project/files/tracked-reads';
import { getOrCompute } from '../util/collections';
import { sameItems } from '../util/memo';

/** Two charts may each define an API only while the cluster lacks it. After this many answers, none is taken back. */
const MAX_ANSWERS = 3;

export class CustomApis {
  /** Where the answers come from. The renderer sets it before each round. */
  deployment?: Deployment;
  /** The answers that each target has had since a file last changed. */
  private given = { revision: -1, answers: new Map<string, string[][]>() };

  constructor(private readonly files: Files) {}

  for(target: Target): RenderSettings['customApis'] {
    return (isWanted, reads) => {
      const answer = this.answer(target, isWanted);
      const earlier = this.answersOf(target);
      if (!sameItems(earlier.at(-1) ?? [], answer)) earlier.push(answer);
      let checked = this.deployment;
      const holds = (): boolean => {
        if (checked !== this.deployment && !sameItems(answer, this.answer(target, isWanted))) return false;
        checked = this.deployment;
        return true;
      };
      reads.include(new StandingAnswer(this.files, holds));
      return answer;
    };
  }

  private answer(target: Target, isWanted: (group: string) => boolean): string[] {
    const earlier = this.answersOf(target);
    const kept = earlier.length > MAX_ANSWERS ? earlier.flat() : [];
    const apis = new Set([...(this.deployment?.customApisFor(target) ?? []), ...kept]);
    return [...apis].filter((api) => isWanted(api.replace(/\/.*/, ''))).sort();
  }

  private answersOf({ id }: Target): string[][] {
    const { revision } = this.files;
    if (this.given.revision !== revision) this.given = { revision, answers: new Map() };
    return getOrCompute(this.given.answers, id, () => []);
  }
}

/** Outdates what includes it, as a changed file would. */
class StandingAnswer extends TrackedReads {
  private hasFailed = false;

  constructor(
    files: Files,
    private readonly holds: () => boolean,
  ) {
    super(files);
  }

  protected override hasOwnAnswers(): boolean {
    this.hasFailed ||= !this.holds();
    return !this.hasFailed;
  }
}
