// Holds one workload to its Pod Security standards, and runs the other rules about pods on it.
import { toFinding, type Finding, type Violation } from '../findings/finding';
import type { Namespace } from '../kubernetes/namespace';
import { isPlaceholder } from '../kubernetes/resource';
import { hasRightType, typedValues } from '../kubernetes/schema';
import { minorOf, type Standard } from '../kubernetes/standard';
import type { Workload } from '../kubernetes/workload';
import { RULES } from '../rules';
import { activeChecks, CHECKS, type CheckId } from '../rules/pod-security/checks';
import type { PodSecurityViolation, Rule } from '../rules/rule';
import { uniqueBy } from '../util/collections';
import { firstKeyOf } from '../yaml/paths';
import type { Value } from '../yaml/value';
import type { Environment } from './environment';
import type { WorkloadReport } from './report';
import { describeStandard, standardsFor, type AppliedStandard } from './standards';

interface WorkloadInputs {
  readonly namespace?: string;
  readonly definitions: readonly Namespace[];
  readonly environment: Environment;
}

interface RuleViolation {
  readonly rule: Rule;
  readonly violation: PodSecurityViolation;
}

const POD_SECURITY_CHECKS = RULES.flatMap((rule) =>
  Object.entries(rule.checks ?? {}).map(([id, check]) => ({ id: id as CheckId, rule, check })),
);

/** The findings of every rule that has the check in question. */
export function runRules(check: (rule: Rule) => readonly Violation[] | undefined): Finding[] {
  const findings: Finding[] = [];
  for (const rule of RULES) {
    for (const violation of check(rule) ?? []) findings.push(toFinding(rule.id, violation));
  }
  return findings;
}

export function checkWorkload(
  workload: Workload,
  { namespace, definitions, environment }: WorkloadInputs,
): { readonly report: WorkloadReport; readonly findings: readonly Finding[] } {
  const { pod, resource, value } = workload;
  const typed = pod ? typedValues(pod) : [];
  const undecided = typed
    .filter((entry) => !hasRightType(entry) || isPlaceholder(entry.value))
    .map((entry) => entry.value);
  const isCertain = certaintyFor(workload, undecided);

  const [enforced, audited] = standardsFor(definitions, environment);
  const violationsOf = (standard: Standard): RuleViolation[] =>
    violationsAt(standard, workload).filter(({ violation }) => isCertain(violation));
  const refusals = violationsOf(enforced);
  const podSecurity = [
    ...refusals.map((found) => explained(found, enforced, namespace)),
    ...(audited ? violationsOf(audited).map((found) => explained(found, audited, namespace)) : []),
  ];

  const { level } = audited ?? enforced;
  const context = { workload, definitions, level, typed, isCertain, podSecurity, runAsUser: environment.runAsUser };
  // The schema of an unknown kind is unknown too, so nothing in it can be called misplaced or invalid.
  const hasSchema = pod && !workload.guessed && !resource.document.problem;
  const others = hasSchema ? runRules((rule) => rule.checkPod?.(pod, context)) : [];

  const dependsOnUnseen =
    undecided.some((field) => isPlaceholder(field) && field.step !== 'image') ||
    refusals.some(({ violation }) => violation.mode === 'assumed');
  const report = {
    workload,
    namespace,
    span: firstKeyOf(value),
    standard: enforced,
    checks: [...new Set(refusals.flatMap(({ violation }) => violation.checks))].sort(),
    complete: workload.complete && !dependsOnUnseen,
  };
  // What a stricter, audited standard repeats of the enforced one is said once.
  const distinct = audited ? uniqueBy(podSecurity, ({ rule, field }) => `${rule} ${field?.path.join()}`) : podSecurity;
  return { report, findings: [...others, ...distinct].map((finding) => ({ ...finding, resource, workload })) };
}

/** What a workload would fail under restricted, whichever level it is held to. */
export function restrictedFindings(workload: Workload): Finding[] {
  const found = violationsAt({ level: 'restricted', version: 'latest' }, workload);
  return found.map(({ rule, violation }) => ({ ...toFinding(rule.id, violation), workload }));
}

function violationsAt(standard: Standard, { pod, resource, guessed }: Workload): RuleViolation[] {
  if (!pod) {
    return RULES.flatMap((rule) =>
      (rule.checkPodless?.(resource, standard) ?? []).map((violation) => ({ rule, violation })),
    );
  }
  const active = activeChecks(standard, pod);
  const minor = minorOf(standard.version);
  const assumption = guessed ? ({ mode: 'assumed' } as const) : undefined;
  return POD_SECURITY_CHECKS.filter(({ id }) => active.includes(id)).flatMap(({ id, rule, check }) =>
    check(pod, minor).map((violation) => ({ rule, violation: { ...violation, ...assumption, checks: [id] } })),
  );
}

/** `values` have no verdict: each is a placeholder, or has a type that the API server cannot decode. */
function certaintyFor({ complete, resource }: Workload, values: readonly Value[]): (violation: Violation) => boolean {
  const { problem } = resource.document;
  const undecided = new Set(values.map(({ path }) => path.join()));
  const isUndecided = (field: Value | undefined): boolean =>
    field !== undefined && (undecided.has(field.path.join()) || isUndecided(field.parent));
  return ({ field, missing }) => {
    if (missing && !complete) return false;
    if (problem && field.focus.end >= problem.start) return false;
    return undecided.size === 0 || !isUndecided(field);
  };
}

function explained(
  { rule, violation }: RuleViolation,
  standard: AppliedStandard,
  namespace: string | undefined,
): Finding {
  const mode = standard.mode === 'audit' ? 'audit' : (violation.mode ?? standard.mode);
  const who = namespace ? `Namespace ${namespace}` : 'The cluster';
  const phrases = violation.checks.map((id) => `"${CHECKS[id].reason}"`).join(', ');
  const outcome = `${who} ${OUTCOMES[mode]}. ${describeStandard(standard)}`;
  const apiServerWords = phrases ? `The API server calls this ${phrases}.` : undefined;
  const finding = toFinding(rule.id, {
    ...violation,
    mode,
    message: `${violation.message}.`,
    related: standard.related,
  });
  return { ...finding, explanation: { outcome, apiServerWords } };
}

const OUTCOMES = {
  enforce: 'refuses this pod',
  assumed: 'may refuse this pod',
  audit: 'admits this pod, but reports it',
  note: 'admits this pod',
};
