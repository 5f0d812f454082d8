// A chart may deploy other pods when it is upgraded than when it is installed. Those are added to the install's.
import { analyse } from '../../engine/analyse';
import { restrictedFindings } from '../../engine/check-workload';
import type { Environment, TextOptions } from '../../engine/environment';
import { identify } from '../../findings/finding';
import { NotRendered, orReason } from '../not-rendered';
import type { Job, RunJob } from '../tools/job';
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

  let reason: NotRendered | undefined;
  for (const asUpgrade of [flaggedAsUpgrade, withManifestsUpgrading]) {
    const upgraded = await orReason(() => run(asUpgrade(withoutNotes(job))));
    if (upgraded instanceof NotRendered) {
      reason ??= upgraded;
      // Without a pod at stake, an upgrade that cannot be rendered hides nothing.
      if (asking.some(([, content]) => typeof content === 'string' && /\bcontainers:/.test(content))) continue;
      return { printed, run };
    }
    const uses = usesOf(new Output(printed), new Output(upgraded), traitsOf);
    if (uses.size === 0) return { printed, run };
    const runBoth: RunJob = async (one) => combine(await run(one), await run(asUpgrade(one)), uses);
    return { printed: combine(printed, upgraded, uses), run: runBoth };
  }
  return { printed, run, gap: new NotRendered(`as an upgrade, ${reason?.message}`) };
}

function flaggedAsUpgrade(job: Job): Job {
  return { ...job, args: [...job.args, '--is-upgrade'] };
}

/**
 * The helpers of many charts refuse an upgrade without the passwords that only a cluster has. Here they see an install,
 * and only the templates of objects see an upgrade.
 */
function withManifestsUpgrading(job: Job): Job {
  const files = Array.from(job.files, ([name, content]): [string, string | Buffer] => {
    const isManifest = typeof content === 'string' && /\/templates\/(?:.*\/)?[^_/][^/]*$/.test(name);
    return [name, isManifest ? content.replace(/[$\w.]*\.Release\.Is(?:Upgrade|Install)\b/g, '(not $&)') : content];
  });
  return { ...job, files: new Map(files) };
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
