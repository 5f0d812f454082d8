import type { Pod } from '../kubernetes/pod';
import { hasRightType, typedValues } from '../kubernetes/schema';
import { formatStandard, minorOf } from '../kubernetes/standard';
import type { Workload } from '../kubernetes/workload';
import { catalogSource, checkCatalog, LEGACY_CHECKS } from '../rules/catalog-source';
import { contradictions } from '../rules/contradictions';
import { checkInjection, injectedSidecar } from '../rules/injected-sidecar';
import { invalidValue, wrongType } from '../rules/invalid-value';
import { misplacedField, misplacedFields } from '../rules/misplaced-field';
import { POD_SECURITY_RULES } from '../rules/pod-security';
import { activeChecks, CHECKS, type CheckId } from '../rules/pod-security/checks';
import type { RuleViolation } from '../rules/rule';
import type { Value } from '../yaml/value';
import { toFinding } from './finding';
import type { Finding, AppliedStandard } from './report';
import type { AppliedStandards } from './standards';

export interface Judgement {
  readonly checks: readonly string[];
  readonly complete: boolean;
  readonly findings: readonly Finding[];
}

/** A violation, and the checks that it fails. */
interface Failure extends RuleViolation {
  readonly checks: readonly CheckId[];
}

const IMPLEMENTATIONS = POD_SECURITY_RULES.flatMap((rule) =>
  Object.entries(rule.checks).map(([id, check]) => ({ id: id as CheckId, rule, check })),
);

export function judgeWorkload(workload: Workload, standards: AppliedStandards): Judgement {
  const { pod, resource } = workload;
  const typed = pod ? typedValues(pod) : [];
  const mistyped = typed.filter((entry) => !hasRightType(entry));
  const invalid = mistyped.filter(({ value }) => !(resource.parameterized && value.string?.includes('${')));

  // A value of the wrong type has no verdict: either it is a parameter, or the API server cannot decode it.
  const undecided = new Set(mistyped.map(({ value }) => value.path.join()));
  const stands = ({ field, missing }: RuleViolation): boolean =>
    (workload.complete || !missing) && !isBelow(field, undecided) && isAboveProblem(field, workload);
  const failures = standards.map((standard) => ({
    standard,
    found: (pod ? failuresOfPod(pod, standard) : failuresOfCatalog(workload, standard)).filter(stands),
  }));

  // Recovery from a syntax error invents structure, so the structure of such a document is not judged.
  const structural: RuleViolation[] = [];
  if (pod && !resource.document.problem) {
    const judged = standards.some(({ level }) => level !== 'privileged');
    structural.push(
      ...invalid.map((entry) => ({ ...wrongType(entry), rule: invalidValue })),
      ...contradictions(pod)
        .map((violation) => ({ ...violation, rule: invalidValue }))
        .filter(stands),
      ...misplacedFields(workload, pod, typed).map((violation) => ({ ...violation, rule: misplacedField })),
      ...(judged ? checkInjection(pod) : []).map((violation) => ({ ...violation, rule: injectedSidecar })),
    );
  }

  const refusals = failures[0]?.found ?? [];
  const findings = [
    ...structural.map((violation) => toFinding(violation.rule, violation, 'enforce')),
    ...explain(failures),
  ];
  return {
    checks: [...new Set(refusals.flatMap(({ checks }) => checks))].sort(),
    complete:
      workload.complete && invalid.length === mistyped.length && !refusals.some(({ mode }) => mode === 'assumed'),
    findings: findings.map((finding) => ({ ...finding, workload })),
  };
}

function failuresOfPod(pod: Pod, standard: AppliedStandard): Failure[] {
  const active = activeChecks(standard, pod);
  const minor = minorOf(standard.version);
  return IMPLEMENTATIONS.filter(({ id }) => active.includes(id)).flatMap(({ id, rule, check }) =>
    check(pod, minor).map((violation) => ({ rule, checks: [id], ...violation })),
  );
}

function failuresOfCatalog({ resource }: Workload, standard: AppliedStandard): Failure[] {
  const violation = standard.level === 'restricted' ? checkCatalog(resource) : undefined;
  if (!violation) return [];
  const checks = violation.missing ? [] : activeChecks(standard).filter((id) => LEGACY_CHECKS.includes(id));
  return [{ ...violation, rule: catalogSource, checks }];
}

/** What a stricter, audited standard repeats of the enforced one is said once. */
function explain(failures: readonly { standard: AppliedStandard; found: readonly Failure[] }[]): Finding[] {
  const said = new Set<string>();
  return failures.flatMap(({ standard, found }) =>
    found.flatMap((failure) => {
      const key = `${failure.rule.id} ${failure.field.path.join()}`;
      if (said.has(key)) return [];
      said.add(key);
      const reasons = failure.checks.map((id) => `"${CHECKS[id].reason}"`).join(', ');
      const where = `Pod Security ${formatStandard(standard)}, ${standard.source}`;
      const message = `${failure.message} (${where}${reasons && `: ${reasons}`}).`;
      const mode = standard.mode === 'audit' ? 'audit' : (failure.mode ?? standard.mode);
      return {
        ...toFinding(failure.rule, { ...failure, message, mode }, standard.mode),
        related: standard.related,
      };
    }),
  );
}

function isBelow(field: Value, paths: ReadonlySet<string>): boolean {
  return paths.size > 0 && field.path.some((_, index, path) => paths.has(path.slice(0, index + 1).join()));
}

function isAboveProblem(field: Value, { resource }: Workload): boolean {
  const { problem } = resource.document;
  return !problem || field.focus.end < problem.start;
}
