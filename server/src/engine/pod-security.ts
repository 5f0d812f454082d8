// Runs the Pod Security checks on a pod, as it is once the cluster's policies have mutated it.
import { compareModes, type Finding, OUTCOMES, toFinding, type Violation } from '../findings/finding';
import { injectionWithoutSeccomp } from '../kubernetes/injectors';
import { type Constraints, isFilledIn } from '../kubernetes/openshift/constraint';
import { type Pod, toContainer } from '../kubernetes/pod';
import { LEVELS, minorOf, type Standard } from '../kubernetes/standard';
import type { Workload } from '../kubernetes/workload';
import type { PolicyReport } from '../policy/report';
import { RULES } from '../rules';
import { activeChecks, type CheckId, CHECKS } from '../rules/pod-security/checks';
import { uniqueBy } from '../util/collections';
import { asValue } from '../yaml/data';
import { focusOf, namedPath, nearestWritten, samePlaceIn } from '../yaml/paths';
import type { Admission, FailedCheck } from './admission';
import { type AppliedStandard, describeStandard } from './standards';

const POD_SECURITY_CHECKS = RULES.flatMap((rule) =>
  Object.entries(rule.checks ?? {}).map(([id, check]) => ({ id: id as CheckId, rule, check })),
);

/** Those of the namespace's standards, and of the policies' rules that hold the pod to a standard. */
export function podSecurityFindings(admission: Admission): Finding[] {
  const { applied, enforced, audited } = admission;
  const who = applied.namespace ? `Namespace ${applied.namespace}` : 'The cluster';
  const findings = admission.refusals().map((found) => explained(found, enforced, who));
  const further = [
    ...(audited ? failedChecks(admission, audited).map((found) => explained(found, audited, who)) : []),
    ...policyStandardFindings(admission),
  ];
  if (!audited && !admission.policies?.report().standards.length) return findings;
  // What several standards find in one field is said once, in the strictest mode.
  const strictestFirst = [...findings, ...further].sort((a, b) => compareModes(a.mode, b.mode));
  return uniqueBy(strictestFirst, ({ rule, field }) => `${rule} ${field?.path.join()}`);
}

/** What Pod Security finds in the pod that the steps before it leave. */
export function failedChecks(
  { workload, constraints, policies, isCertain }: Admission,
  standard: Standard,
): FailedCheck[] {
  const failed = violationsUnder(constraints, violationsAfter(policies?.report(), standard, workload));
  return failed.filter(({ violation }) => isCertain(violation));
}

export function violationsAt(standard: Standard, { pod, resource, guessed }: Workload): FailedCheck[] {
  if (!pod) {
    return RULES.flatMap((rule) =>
      (rule.checkPodless?.(resource, standard) ?? []).map((violation) => ({ rule, violation })),
    );
  }
  const active = activeChecks(standard, pod);
  const minor = minorOf(standard.version);
  const assumption = guessed ? ({ mode: 'assumed' } as const) : undefined;
  const found: FailedCheck[] = [];
  for (const { id, rule, check } of POD_SECURITY_CHECKS) {
    if (!active.includes(id)) continue;
    const violations = check(pod, minor);
    if (id === 'seccompProfile_restricted' && !violations.some(({ missing }) => missing))
      violations.push(...forInjected(pod, (withMore) => check(withMore, minor)));
    for (const violation of violations)
      found.push({ rule, violation: { checks: [id], ...violation, ...assumption }, pod });
  }
  return found;
}

/** What is missing once an injector has added containers that have no seccomp profile of their own. */
function forInjected(pod: Pod, check: (pod: Pod) => Violation[]): Violation[] {
  const injection = injectionWithoutSeccomp(pod);
  if (!injection) return [];
  const message = `Set securityContext.seccompProfile.type to RuntimeDefault on the pod. ${injection.injector.name} adds containers that have no profile of their own`;
  const span = pod.securityContext.keySpan ?? injection.field.focus;
  return check({ ...pod, containers: [toContainer(asValue({}), 'Container')] })
    .filter(({ missing }) => missing)
    .map((violation) => ({ ...violation, message, span }));
}

/**
 * The same after the mutations. A violation that they leave is told of the written pod, where it can be fixed. One that
 * they cause is placed as near as can be, and names the policy.
 */
function violationsAfter(report: PolicyReport | undefined, standard: Standard, workload: Workload): FailedCheck[] {
  const written = violationsAt(standard, workload);
  const mutated = report?.mutatedPod;
  const from = mutated?.spec.parent;
  const to = workload.pod?.spec.parent;
  const mayBeSupplied = (found: FailedCheck): FailedCheck =>
    found.violation.missing && report?.maySupply(found.violation.field)
      ? { ...found, violation: { ...found.violation, mode: 'assumed' } }
      : found;
  if (!report || !from || !to) return written.map(mayBeSupplied);

  const left = violationsAt(standard, { ...workload, pod: mutated }).flatMap((found): FailedCheck[] => {
    const { rule, violation } = found;
    const ofRule = written.filter((other) => other.rule === rule);
    const same = ofRule.filter((other) => namedPath(other.violation.field, to) === namedPath(violation.field, from));
    if (same.length > 0) return same;
    const field = samePlaceIn(to, violation.field, from);
    // A container that a mutation adds lacks a setting without that setting having been changed.
    const mutator = report.mutatorOf(violation.missing ? nearestWritten(violation.field) : violation.field, from);
    if (!mutator && ofRule.length > 0) return ofRule;
    const message = mutator ? `${violation.message}. ${mutator.label} makes it so` : violation.message;
    const placed = { field, span: focusOf(field), message, missing: false, related: mutator?.source, proposals: [] };
    return [{ rule, violation: { ...violation, ...placed } }];
  });
  return [...new Set(left)].map(mayBeSupplied);
}

/** What is left once OpenShift has filled in the pod. Where another constraint may admit it, nothing is certain. */
function violationsUnder({ byDefault, granted }: Constraints, all: readonly FailedCheck[]): FailedCheck[] {
  if (byDefault === 'yes') return all.filter(({ violation }) => !isFilledIn(violation.field));
  const isOpen = ({ field }: Violation): boolean =>
    byDefault === 'perhaps' && (granted.length > 0 || isFilledIn(field));
  return all.map((found) =>
    isOpen(found.violation) ? { ...found, violation: { ...found.violation, mode: 'assumed' } } : found,
  );
}

/** The findings of the rules that hold the pod to a standard. Each rule that has any is recorded in the report. */
function policyStandardFindings({ workload, policies, isCertain }: Admission): Finding[] {
  if (!policies) return [];
  const report = policies.report();
  return report.standards.flatMap((required) => {
    const { standard, excuses, rule, mode, unknown } = required;
    // Kyverno also runs the baseline checks that restricted replaces, and each needs its own exclusion.
    const levels = LEVELS.slice(1, LEVELS.indexOf(standard.level) + 1).reverse();
    const open = levels
      .flatMap((level) => violationsAfter(report, { ...standard, level }, workload))
      .filter(({ violation, pod }) => isCertain(violation) && !(pod && excuses(violation, pod)));
    if (open.length > 0) report.record(required);
    if (unknown) return [];
    const applied = { ...standard, mode, source: 'set by that rule', related: rule.source };
    return open.map((found) => {
      const finding = explained(found, applied, rule.label);
      const proposals = finding.proposals.map((one) => ({ ...one, safe: one.safe && mode !== 'audit' }));
      return { ...finding, proposals, fromPolicy: true };
    });
  });
}

/** `who` starts a sentence, and is what holds the pod to the standard. */
function explained({ rule, violation }: FailedCheck, standard: AppliedStandard, who: string): Finding {
  const mode = standard.mode === 'audit' ? 'audit' : (violation.mode ?? standard.mode);
  const phrases = violation.checks.map((id) => CHECKS[id].reason);
  const outcome = `${who} ${OUTCOMES[mode]}. ${describeStandard(standard)}`;
  const { field, span, missing, proposals, related = standard.related } = violation;
  const message = `${violation.message}.`;
  return toFinding(rule.id, {
    field,
    span,
    missing,
    proposals,
    mode,
    message,
    related,
    explanation: { outcome, phrases, hasProposal: proposals.length > 0 },
  });
}
