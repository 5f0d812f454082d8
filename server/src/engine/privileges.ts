// Tells a pod that asks for a privilege, which a part of the fixes may break, from one that merely lacks settings.
import { type Finding, hasSafeProposal } from '../findings/finding';
import type { Workload } from '../kubernetes/workload';
import { restrictedFindings } from './check-workload';

/** What the pod asks for on purpose, and restricted refuses. */
export function privilegesOf(workload: Workload): Finding[] {
  return restrictedFindings(workload).filter((finding) => !finding.missing && !hasSafeProposal(finding));
}

/**
 * Whether a finding is no reason to hold back the other fixes. A policy may want a memory limit, say. A pod that asks for
 * no privilege needs the other fixes whatever its author decides about that.
 */
export function isSeparateMatter(finding: Finding): boolean {
  const { explanation, workload } = finding;
  const isOfPolicy = explanation?.policy !== undefined;
  return isOfPolicy && !hasSafeProposal(finding) && !!workload && privilegesOf(workload).length === 0;
}
