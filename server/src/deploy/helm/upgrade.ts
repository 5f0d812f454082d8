// A chart may deploy other pods when it is upgraded than when it is installed. Those are added to the install's.
import { analyse } from '../../engine/analyse';
import { restrictedFindings } from '../../engine/check-workload';
import type { Environment, TextOptions } from '../../engine/environment';
import { identify } from '../../findings/finding';
import { NotRendered, orReason } from '../not-rendered';
import type { Job, RunJob } from '../tools/runner';
import { withoutNotes } from './job';
import { Output } from './output';

const ASKS_FOR_UPGRADE = /\.(?:IsUpgrade|IsInstall)\b|\.Release\.Revision\b/;

/** What to do with an object of the upgrade: put it in place of the install's, or list it as well. */
type UpgradeUse = 'replace' | 'add';

export interface InstallAndUpgrade {
  readonly printed: string;
  /** Renders a variation of the job in the same way. */
  readonly run: RunJob;
  readonly gap?: NotRendered;
}

/** `printed` is what the job gave as an install. `traitsOf` lists all that admission could object to in a text. */
export async function withUpgrade(
  job: Job,
  printed: string,
  run: RunJob,
  traitsOf: (text: string) => readonly string[],
): Promise<InstallAndUpgrade> {
  const mayDiffer = ([name, content]: readonly [string, string | Buffer]): boolean =>
    name.endsWith('.tgz') || (typeof content === 'string' && ASKS_FOR_UPGRADE.test(content));
  const asking = [...job.files].filter(mayDiffer);
  if (asking.length === 0) return { printed, run };

  const asUpgrade = (one: Job): Job => ({ ...one, args: [...one.args, '--is-upgrade'] });
  const upgraded = await orReason(() => run(asUpgrade(withoutNotes(job))));
  if (upgraded instanceof NotRendered) {
    // Many charts refuse an upgrade without the passwords that only a cluster has. That matters only if a pod is at stake.
    const hasPods = asking.some(([, content]) => typeof content === 'string' && /\bcontainers:/.test(content));
    return { printed, run, gap: hasPods ? new NotRendered(`as an upgrade, ${upgraded.message}`) : undefined };
  }
  const uses = usesOf(new Output(printed), new Output(upgraded), traitsOf);
  if (uses.size === 0) return { printed, run };
  const runBoth: RunJob = async (one) => combine(await run(one), await run(asUpgrade(one)), uses);
  return { printed: combine(printed, upgraded, uses), run: runBoth };
}

/** A workload is listed twice only if the install and the upgrade each have a fault that the other lacks. */
function usesOf(
  install: Output,
  upgrade: Output,
  traitsOf: (text: string) => readonly string[],
): Map<string, UpgradeUse> {
  const installed = textsById(install);
  const uses = new Map<string, UpgradeUse>();
  for (const [id, text] of textsById(upgrade)) {
    const before = installed.get(id);
    const later = before === text ? [] : traitsOf(text);
    const earlier = later.length > 0 && before ? traitsOf(before) : [];
    if (later.every((trait) => earlier.includes(trait))) continue;
    uses.set(id, before && earlier.every((trait) => later.includes(trait)) ? 'replace' : 'add');
  }
  return uses;
}

function combine(install: string, upgrade: string, uses: ReadonlyMap<string, UpgradeUse>): string {
  const texts = textsById(new Output(install));
  for (const [id, text] of textsById(new Output(upgrade))) {
    if (uses.has(id)) texts.set(uses.get(id) === 'replace' ? id : `${id} upgrade`, text);
  }
  return [...texts.values()].join('');
}

function textsById({ text, sections }: Output): Map<string, string> {
  return new Map(sections.map(({ id, start, end }) => [id, `${text.slice(start, end).trimEnd()}\n`]));
}

/** What tells the pods of a text apart, as far as admission can: their findings at any level, and their images. */
export function admissionTraits(text: string, environment: Environment, options: TextOptions): string[] {
  const { workloads, findings, images } = analyse(text, environment, options);
  const faults = [...findings, ...workloads.flatMap(({ workload }) => restrictedFindings(workload))];
  return [...workloads.map(() => 'workload'), ...faults.map(identify), ...images.map(({ use }) => use.text)];
}
