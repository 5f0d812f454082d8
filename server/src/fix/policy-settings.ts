// Finds out by trial which of restricted's four settings a policy demands, where it does not spell them out.
import { analyse, type Analysis } from '../engine/analyse';
import { restrictedFindings } from '../engine/check-workload';
import { type Finding, hasSafeProposal, toFinding } from '../findings/finding';
import type { Workload } from '../kubernetes/workload';
import { policyViolation } from '../rules/policy-violation';
import { safeProposal, set, SIDE_EFFECTS } from '../rules/proposals';
import { isDefined } from '../util/collections';
import { editDocument } from '../yaml/edit';
import { applySplices } from '../yaml/span';
import { failedPolicies, type WorkloadState } from './workloads';

export interface PolicySetting {
  /** The Pod Security rule that proposes it. */
  readonly rule: string;
  readonly key: keyof typeof SIDE_EFFECTS;
  /** It usually goes on the pod, but a policy may look only at the containers. */
  readonly isRepeated?: boolean;
}

/** Where either of two would do, the earlier is dropped. */
const SETTINGS: readonly PolicySetting[] = [
  { rule: 'run-as-non-root', key: 'runAsNonRoot', isRepeated: true },
  { rule: 'seccomp-profile', key: 'seccompProfile', isRepeated: true },
  { rule: 'run-as-non-root', key: 'runAsNonRoot' },
  { rule: 'seccomp-profile', key: 'seccompProfile' },
  { rule: 'allow-privilege-escalation', key: 'allowPrivilegeEscalation' },
  { rule: 'capabilities', key: 'capabilities' },
];

type Choices = ReadonlyMap<WorkloadState, readonly PolicySetting[]>;

/** For each workload, the fewest settings that pass as many policies as all of them would. No tool is run for this. */
export function demandedSettings(analysis: Analysis, states: readonly WorkloadState[]): Choices {
  const chosen = new Map(states.filter(hasUnspeltDemand).map((state) => [state, SETTINGS]));
  if (chosen.size === 0) return chosen;
  const failed = failuresWith(analysis, chosen);
  for (const setting of SETTINGS) {
    const fewer = new Map(Array.from(chosen, ([state, own]) => [state, own.filter((one) => one !== setting)]));
    const failedWithout = failuresWith(analysis, fewer);
    for (const [state, own] of fewer) {
      if (failedWithout(state).every((rule) => failed(state).includes(rule))) chosen.set(state, own);
    }
  }
  return chosen;
}

function hasUnspeltDemand({ findings, report: { workload, constraints } }: WorkloadState): boolean {
  const isUnspelt = (finding: Finding): boolean => finding.rule === policyViolation.id && !hasSafeProposal(finding);
  return workload.complete && constraints.granted.length === 0 && findings.some(isUnspelt);
}

/** Judges the text again with the settings in it, and gives the rules of policies that each workload then fails. */
function failuresWith(analysis: Analysis, choices: Choices): (state: WorkloadState) => string[] {
  const byWorkload = new Map(Array.from(choices, ([{ report }, settings]) => [report.workload, settings]));
  const splices = analysis.documents.flatMap(({ document, workloads }) => {
    const lacking = workloads.flatMap(({ workload }) => lackingSettings(workload, byWorkload.get(workload) ?? []));
    const changes = lacking.flatMap(({ proposals }) => proposals.flatMap((proposal) => proposal.changes));
    return editDocument(document, changes) ?? [];
  });
  const { environment, options } = analysis.inputs;
  const { workloads } = analyse(applySplices(analysis.text, splices), environment, options, analysis);
  return ({ index, report }) =>
    failedPolicies(workloads[index] ?? report).map(({ kind, name, rule }) => [kind, name, rule].join());
}

/** A finding, with its safe proposal, for each place that lacks one of the settings. */
export function lackingSettings(workload: Workload, settings: readonly PolicySetting[]): Finding[] {
  const all = settings.length > 0 ? restrictedFindings(workload) : [];
  return settings.flatMap(({ rule, key, isRepeated }) => {
    const own = all.filter((finding) => finding.rule === rule);
    const found = isRepeated ? lackingOnContainers(workload, { rule, key }, own) : own.filter(hasSafeProposal);
    return found.map((finding) => ({
      ...finding,
      workload,
      proposals: finding.proposals.map((proposal) => ({ ...proposal, caveats: [SIDE_EFFECTS[key]] })),
    }));
  });
}

/** Each container gets what the pod has, or is to get. `findings` are those of the setting's rule. */
function lackingOnContainers({ pod }: Workload, { rule, key }: PolicySetting, findings: readonly Finding[]): Finding[] {
  if (!pod || !findings.every(hasSafeProposal)) return [];
  const change = findings[0]?.proposals[0]?.changes[0];
  const value = change?.op === 'set' ? change.value : pod.securityContext.get(key).toData();
  const lacking = pod.containers.map(({ securityContext }) => securityContext.get(key)).filter((one) => one.isUnset);
  return lacking
    .map((field) => {
      const message = `Set ${key} on the container`;
      const proposals = value ? [safeProposal(message, set(field, value))] : undefined;
      return proposals && toFinding(rule, { field, message, missing: true, proposals });
    })
    .filter(isDefined);
}
