// The state of a file in a word, for the status bar. It is `clean` only if nothing that could refuse a pod went unchecked.
import type { FileStatus } from '../../../shared/messages';
import type { WorkloadReport } from '../engine/report';
import { describeStandard } from '../engine/standards';
import { joinVerdicts, stateOf, type Unchecked, type Verdict, verdictOfWorkload } from '../engine/verdict';
import { isNote } from '../findings/finding';
import { summarize } from '../service/images';
import type { LiveState } from '../service/live-file';
import type { FileState } from '../service/file-state';
import { isCertainlyRefused } from '../service/overview-entry';
import { verdictOfDryRun, verdictOfImage, verdictOfInputs } from '../service/verdict';
import { groupBy, isDefined } from '../util/collections';
import { counted } from '../util/words';
import { oneLine } from './markup';
import type { Preferences } from './preferences';

/** Of those that bear on the whole project. A tooltip cannot be scrolled. */
const MOST_REASONS = 3;

export function statusOf(state: FileState, { imagesForbidden, settings }: Preferences): FileStatus | undefined {
  const { file, project, report, findings } = state;
  const workloads = report.workloads.length > 0 ? report.workloads : (project.admissions?.workloadsBehind(file) ?? []);
  const images = [...state.images.values(), ...state.imagesElsewhere.values()];
  const [notRendered, ...alsoNotRendered] = project.admissions?.whyNotRendered(file) ?? [];
  // A file such as values.yaml shows nothing by itself, until its chart has been rendered.
  const isAwaited = project.admissions?.placementsOf(file).length && project.admissions.resultsOf(file).length === 0;
  if (workloads.length + images.length + findings.length === 0 && !notRendered && !isAwaited) return undefined;

  const count = findings.filter((finding) => !isNote(finding)).length;
  const verdicts = images.map(({ verdict }) => verdict).filter(isDefined);
  const ofWorkloads = workloads.map(verdictOfWorkload);
  const ofImages = images.map(({ image, verdict, enforced }) => verdictOfImage(image, verdict, enforced));
  const ofInputs = verdictOfInputs(state).unchecked.filter(
    ({ about }) => about !== 'policy' || images.length + workloads.length > 0,
  );
  const verdict = joinVerdicts([
    ...ofWorkloads,
    ...ofImages,
    verdictOfDryRun(findings),
    { refusedBy: [], unchecked: ofInputs },
  ]);
  const lacking = (all: readonly Verdict[], wanted: Unchecked['about']): number =>
    all.filter(({ unchecked }) => unchecked.some(({ about }) => about === wanted)).length;
  const refused = stateOf(verdict) === 'refused';
  const isAssumed = !workloads.some(isCertainlyRefused) && ofImages.every(({ refusedBy }) => refusedBy.length === 0);
  const notLookedUp = images.length - verdicts.length;
  const isElsewhere =
    project.admissions?.hasFindingsBesides(file) === true ||
    [...state.imagesElsewhere.values()].some((image) => image.verdict?.findings.length);

  const wordFor = (): FileStatus['state'] => {
    if (lacking([verdict], 'input') > 0) return 'broken-config';
    if (notRendered || report.notRendered?.length) return 'not-rendered';
    if (count > 0) return 'findings';
    if (state.provisional) return 'checking';
    if (refused && isElsewhere) return 'findings-elsewhere';
    if (refused) return isAssumed ? 'warnings-ignored' : 'findings-ignored';
    if (stateOf(verdict) !== 'admitted' || verdicts.some(({ status }) => status === 'unknown')) return 'partly-checked';
    return notLookedUp > 0 && settings.images.verify !== 'off' ? 'images-unverified' : 'clean';
  };
  const [undecided, enforced] = [lacking(ofWorkloads, 'policy'), lacking(ofImages, 'image')];
  const isReading = project.admissions?.renderer.isBusy === true;
  const details = [
    isReading && 'The project is still being rendered, so this may change.',
    notRendered,
    alsoNotRendered.length > 0 && `${alsoNotRendered.length} more were not rendered either.`,
    ...describeDryRuns(workloads),
    ...new Set(workloads.map(({ standard }) => describeStandard(standard))),
    refused &&
      count === 0 &&
      `A workload ${isAssumed ? 'may be' : 'is'} refused. ${isElsewhere ? 'Its findings are in another file.' : 'A comment silences its findings.'}`,
    workloads.some(({ complete }) => !complete) &&
      !notRendered &&
      'Only explicit values were checked, as a patch or a template may add others.',
    undecided > 0 && `A policy that may refuse ${counted(undecided, 'workload')} could not be checked.`,
    verdicts.length > 0 && `Images: ${summarize(verdicts)}.`,
    notLookedUp > 0 && `Images not verified: ${notLookedUp}${imagesForbidden ? `, because ${imagesForbidden}` : ''}.`,
    enforced > 0 && `A trust rule or policy may refuse ${counted(enforced, 'image')} that Podmit has no answer for.`,
    ...ofInputs.slice(0, MOST_REASONS).map(({ reason }) => reason),
    ofInputs.length > MOST_REASONS && `The Podmit view lists ${ofInputs.length - MOST_REASONS} more.`,
  ];
  return {
    levels: [...new Set(workloads.map(({ standard }) => standard.level))],
    state: wordFor(),
    count,
    isBusy: isReading || images.some(({ lookingUp }) => lookingUp),
    details: details.filter((detail) => typeof detail === 'string').map((detail) => oneLine(detail, state.secrets)),
  };
}

/** A tooltip is not written again as time passes, so it gives the time and not the age. */
function describeDryRuns(workloads: readonly WorkloadReport[]): string[] {
  const runs = groupBy(
    workloads.flatMap(({ dryRun }) => dryRun ?? []),
    ({ askedAt }) => askedAt,
  );
  return Array.from(runs.values(), (same) => {
    const [{ context, askedAt }] = same;
    const time = new Date(askedAt).toLocaleString('en', { dateStyle: 'medium', timeStyle: 'short', hourCycle: 'h23' });
    const tally = Array.from(
      groupBy(same, ({ result }) => result),
      ([result, { length }]) => `${length} ${result}`,
    );
    return `Dry run in the context "${context}" on ${time}: ${tally.join(', ')}.`;
  });
}

/** The worker's status, mended for what the user has typed since and for what is being held back. */
export function statusWhileTyping(
  status: FileStatus | undefined,
  { findings, holdsBack }: LiveState,
): FileStatus | undefined {
  const count = findings.filter((finding) => !isNote(finding)).length;
  if (count === (status?.count ?? 0) && !holdsBack) return status;
  const known: FileStatus = status ?? { levels: [], state: 'checking', count, isBusy: false, details: [] };
  const stays = known.state === 'broken-config' || known.state === 'not-rendered';
  return { ...known, count, state: stays ? known.state : count > 0 ? 'findings' : 'checking' };
}
