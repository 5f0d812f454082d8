// The state of a file in a word, for the status bar. It is `clean` only if nothing that could refuse a pod went unchecked.
import type { FileStatus } from '../../../shared/messages';
import { isRefused } from '../engine/report';
import { describeStandard } from '../engine/standards';
import { blocks, isNote } from '../findings/finding';
import { relativePath } from '../project/files/paths';
import {
  brokenInputOf,
  brokenPoliciesOf,
  describeBroken,
  describeUnevaluated,
  lacksAnswer,
  summarize,
} from '../service/images';
import { caveatsOf } from '../service/project';
import type { FileState } from '../service/session';
import { isDefined } from '../util/collections';
import { counted } from '../util/words';
import { oneLine } from './markup';

/** `imagesForbidden` says why no image may be verified, if that is so. */
export function statusOf(state: FileState, imagesForbidden: string | undefined): FileStatus | undefined {
  const { file, project, report, findings } = state;
  const workloads = report.workloads.length > 0 ? report.workloads : (project.renderings?.workloadsAround(file) ?? []);
  const images = [...state.images.values(), ...state.imagesElsewhere];
  const [notRendered, ...alsoNotRendered] = project.renderings?.whyNotRendered(file) ?? [];
  if (workloads.length + images.length + findings.length === 0 && !notRendered) return undefined;

  const count = findings.filter((finding) => !isNote(finding)).length;
  const verdicts = images.map(({ verdict }) => verdict).filter(isDefined);
  const refusesImage = verdicts.some((verdict) => verdict.findings.some((finding) => blocks(finding, false)));
  const refused = workloads.some(isRefused) || refusesImage;
  const incomplete = workloads.some(({ complete }) => !complete);
  const unverified = images.filter(({ verdict }) => lacksAnswer(verdict));
  const enforced = unverified.filter((image) => image.enforced).length;
  const brokenInput = brokenInputOf(state);
  const undecided = workloads.filter(({ policies }) =>
    policies.some(({ result, mode }) => result === 'unknown' && mode !== 'audit'),
  );
  const unevaluated = workloads.length > 0 ? describeUnevaluated(state) : undefined;
  const brokenPolicies =
    images.length + workloads.length > 0 ? brokenPoliciesOf(state).filter(({ isListed }) => !isListed) : [];
  const caveats = caveatsOf(project, state.config);
  const hasGaps =
    incomplete ||
    unevaluated !== undefined ||
    enforced + brokenPolicies.length + undecided.length > 0 ||
    verdicts.some(({ status }) => status === 'unknown');

  const stateOf = (): FileStatus['state'] => {
    if (brokenInput) return 'broken-config';
    if (notRendered || report.notRendered?.length) return 'not-rendered';
    if (count > 0 || refused) return 'findings';
    if (state.provisional || state.holdsBack) return 'checking';
    return hasGaps || caveats.length > 0 ? 'partly-checked' : 'clean';
  };
  const nameOf = (other: string): string => relativePath(project.root, other);
  const notLookedUp = images.length - verdicts.length;
  const details = [
    brokenInput && `${nameOf(brokenInput)} has errors, so it does not apply and no image is verified.`,
    notRendered,
    alsoNotRendered.length > 0 && `${alsoNotRendered.length} more were not rendered either.`,
    ...new Set(workloads.map(({ standard }) => describeStandard(standard))),
    refused && count === 0 && 'A workload is refused. Its findings are ignored, or are in another file.',
    incomplete && !notRendered && 'Only explicit values were checked, as a patch or a template may add others.',
    ...brokenPolicies.map((policy) => describeBroken(policy, nameOf)),
    undecided.length > 0 && `A policy that may refuse ${counted(undecided.length, 'workload')} could not be checked.`,
    unevaluated,
    verdicts.length > 0 && `Images: ${summarize(verdicts)}.`,
    notLookedUp > 0 && `Images not verified: ${notLookedUp}${imagesForbidden ? `, because ${imagesForbidden}` : ''}.`,
    enforced > 0 && `A trust rule or policy may refuse ${counted(enforced, 'image')} that Podmit has no answer for.`,
    ...caveats,
  ];
  return {
    levels: [...new Set(workloads.map(({ standard }) => standard.level))],
    state: stateOf(),
    count,
    verifying: images.some(({ lookingUp }) => lookingUp),
    details: details.filter((detail) => typeof detail === 'string').map((detail) => oneLine(detail, state.secrets)),
  };
}
