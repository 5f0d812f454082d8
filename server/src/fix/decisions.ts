// Why the bulk fix leaves a workload to the user. Each reason is a clause.
import { restrictedFindings } from '../engine/check-workload';
import { isSeparateMatter } from '../engine/privileges';
import { type Finding, hasSafeProposal, identify } from '../findings/finding';
import { ignoreName } from '../findings/ignore-comments';
import { isMalformed } from '../rules';
import { policyViolation } from '../rules/policy-violation';
import { listOf } from '../util/words';
import type { Effect } from './assess';
import { type Candidate, openFindings } from './safe-changes';
import { failsInSilence, type WorkloadState } from './workloads';

export function findingsLeft(state: WorkloadState, candidate: Candidate | undefined): readonly Finding[] {
  return candidate ? openFindings(state, candidate) : state.findings;
}

export function whyNotWorthTrying(candidate: Candidate): string | undefined {
  const open = openFindings(candidate.state, candidate);
  const undecided = open.filter((finding) => !hasSafeProposal(finding));
  if (undecided.length === open.length && !candidate.lacksUid) return needsDecision(undecided);
  // Once a misplaced field has been moved, other findings may be gone.
  if (open.filter(isMalformed).some(hasSafeProposal)) return undefined;
  // Only a try shows what a policy still wants after the other fixes.
  const certain = undecided.filter(({ rule }) => rule !== policyViolation.id);
  return certain.length > 0 ? needsDecision(certain) : undefined;
}

/** Why a workload must not be left with what the edit leaves undone. */
export function whyHalfHardened(
  { before, after }: Effect,
  candidate: Candidate | undefined,
  isChosen: boolean,
): string | undefined {
  const open = findingsLeft(after, candidate);
  const left = open.filter((finding) => !isSeparateMatter(finding));
  if (left.length > 0 && left.every(hasSafeProposal))
    return isChosen
      ? 'something overrides the settings that it lacks'
      : 'that would be half hardened, unless they are fixed together';
  if (left.length > 0) return needsDecision(left.filter((finding) => !hasSafeProposal(finding)));
  if (failsInSilence(after, open)) return 'it would still be refused, for a finding that a comment ignores';
  // A workload in a lenient namespace is admitted whatever it asks for, but may need what it asks for.
  const later = isChosen ? [] : restrictedFindings(after.report.workload);
  const isInPart = later.length > 0 && later.length < restrictedFindings(before.report.workload).length;
  return isInPart ? needsDecision(later) : undefined;
}

export function whyLoosened({ before, after }: Effect): string | undefined {
  const known = new Set(restrictedFindings(before.report.workload).map(identify));
  const later = restrictedFindings(after.report.workload);
  const loosened = later.filter((finding) => !finding.missing && !known.has(identify(finding)));
  return loosened.length > 0 ? needsDecision(loosened) : undefined;
}

export function whyGranted({ report: { constraints } }: WorkloadState): string | undefined {
  const { granted } = constraints;
  return granted.length > 0
    ? `it may rely on OpenShift's constraint ${listOf(granted)}, which takes a decision`
    : undefined;
}

function needsDecision(findings: readonly Finding[]): string {
  return `it needs a decision on ${[...new Set(findings.map(ignoreName))].join(', ')}`;
}
