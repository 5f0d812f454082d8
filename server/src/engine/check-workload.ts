// Takes one workload through the admission chain, and runs the other rules about pods on it.
import { type Finding, isNote, type Proposal, toFinding, type Violation } from '../findings/finding';
import type { ObjectsInForce } from '../kubernetes/cluster-objects';
import type { ImageUse } from '../kubernetes/image-use';
import { POD } from '../kubernetes/kinds';
import type { Namespace } from '../kubernetes/namespace';
import { constraintsFor } from '../kubernetes/openshift/constraint';
import type { ConstraintGrants } from '../kubernetes/openshift/grants';
import { toPod } from '../kubernetes/pod';
import { isPlaceholder } from '../kubernetes/resource';
import { hasRightType, typedValues } from '../kubernetes/schema';
import type { Level, Standard } from '../kubernetes/standard';
import type { Workload } from '../kubernetes/workload';
import type { Order } from '../policy/mutation-order';
import { findRule, isMalformed, RULES } from '../rules';
import type { Rule } from '../rules/rule';
import { lazy } from '../util/memo';
import { listOf } from '../util/words';
import { firstKeyOf } from '../yaml/paths';
import type { Value } from '../yaml/value';
import type { Admission } from './admission';
import { admit } from './chain';
import type { Environment } from './environment';
import { demandsOfQuotas, hasUnknownAmounts } from './gates';
import { failedChecks, violationsAt } from './pod-security';
import type { WorkloadReport } from './report';
import { standardsFor } from './standards';
import { verdictOfWorkload } from './verdict';

/** Four policies that add to one list have 24. */
const MOST_ORDERS = 48;

interface WorkloadInputs {
  readonly namespace?: string;
  readonly definitions: readonly Namespace[];
  readonly environment: Environment;
  readonly grants: readonly ConstraintGrants[];
  readonly objects: ObjectsInForce;
}

interface CheckedWorkload {
  readonly report: WorkloadReport;
  readonly findings: readonly Finding[];
  /** Those of the containers that mutations add. */
  readonly addedImages: readonly ImageUse[];
}

/** The findings of every rule that has the check in question. */
export function runRules(check: (rule: Rule) => readonly Violation[] | undefined): Finding[] {
  const findings: Finding[] = [];
  for (const rule of RULES) {
    for (const violation of check(rule) ?? []) findings.push(toFinding(rule.id, violation));
  }
  return findings;
}

/**
 * Policies mutate in no fixed order. Where that decides what is refused, the mildest order is reported, together with
 * a result that is unknown.
 */
export function checkWorkload(workload: Workload, inputs: WorkloadInputs): CheckedWorkload {
  const first = checkInOrder(workload, inputs, {});
  if (first.otherOrders?.length === 0) return first;
  const tried = [{ order: {} as Order, refusals: refusalsOf(first) }];
  let untried = first.otherOrders;
  while (untried?.[0] && tried.length < MOST_ORDERS) {
    const [order, ...rest] = untried;
    const checked = checkInOrder(workload, inputs, order);
    tried.push({ order, refusals: refusalsOf(checked) });
    untried = checked.otherOrders && [...rest, ...checked.otherOrders];
  }
  const isDecisive = new Set(tried.map(({ refusals }) => refusals.join())).size > 1;
  if (!isDecisive && untried?.length === 0) return first;
  const { order } = tried.reduce((a, b) => (b.refusals.length < a.refusals.length ? b : a));
  return checkInOrder(workload, inputs, { ...order, doubt: isDecisive ? 'decisive' : 'untried' });
}

/** The rules that refuse the workload, and the reasons why one might. */
function refusalsOf({ report }: CheckedWorkload): string[] {
  const { refusedBy, unchecked } = verdictOfWorkload(report);
  return [...refusedBy, ...unchecked.map(({ reason }) => reason)].sort();
}

function checkInOrder(
  workload: Workload,
  { namespace, definitions, environment, grants, objects }: WorkloadInputs,
  order: Order,
): CheckedWorkload & { readonly otherOrders: readonly Order[] | undefined } {
  const { pod, resource, value } = workload;
  const typed = pod ? typedValues(pod) : [];
  const undecided = typed
    .filter((entry) => !hasRightType(entry) || isPlaceholder(entry.value))
    .map((entry) => entry.value);
  const isCertain = certaintyFor(workload, undecided);

  const [enforced, audited] = standardsFor(namespace, definitions, environment);
  const applied = { resource, workload, namespace, definitions };
  const constraints = constraintsFor(applied, environment.platform === 'openshift', grants);
  const policies = environment.policies?.pluginsFor(workload, applied, undecided.filter(isPlaceholder), order);
  const refusals = lazy(() => failedChecks(admission, enforced));
  const admission: Admission = {
    workload,
    applied,
    clusterVersion: environment.clusterVersion,
    enforced,
    audited,
    constraints,
    objects,
    policies,
    isCertain,
    refusals,
  };
  const ofChain = admit(admission);

  const { level } = audited ?? enforced;
  // OpenShift assigns the UID, and refuses nearly any other.
  const runAsUser = constraints.byDefault === 'yes' ? undefined : environment.runAsUser;
  const podSecurity = ofChain.filter(({ rule }) => findRule(rule)?.checks);
  const context = { workload, definitions, level, constraints, objects, typed, isCertain, podSecurity, runAsUser };
  // The schema of an unknown kind is unknown too, so nothing in it can be called misplaced or invalid.
  const hasSchema = pod && !workload.guessed && !resource.document.problem;
  const others = hasSchema ? runRules((rule) => rule.checkPod?.(pod, context)) : [];
  const findings = [...others, ...ofChain, ...notesOnMadePod(admission)];

  const dependsOnUnseen =
    hasUnknownAmounts(admission) ||
    undecided.some((field) => isPlaceholder(field) && field.step !== 'image') ||
    (constraints.byDefault !== 'perhaps' && refusals().some(({ violation }) => violation.mode === 'assumed'));
  const report = {
    workload,
    namespace,
    definitions,
    constraints,
    span: firstKeyOf(value),
    standard: enforced,
    checks: [...new Set(refusals().flatMap(({ violation }) => violation.checks))].sort(),
    policies: policies?.report().results ?? pendingResults(environment),
    exceptions: policies?.report().exceptions,
    otherRefusals: findings.filter(
      (finding) => isMalformed(finding) || (findRule(finding.rule)?.refusesAtAnyLevel && !isNote(finding)),
    ),
    findingsAt: (other: Level): Finding[] =>
      failedChecks(admission, { ...enforced, level: other }).map(({ rule, violation }) =>
        toFinding(rule.id, violation),
      ),
    complete: workload.complete && !dependsOnUnseen,
  };
  return {
    report,
    otherOrders: order.doubt || !policies ? [] : policies.otherOrders(),
    addedImages: policies?.report().addedImages ?? [],
    findings: findings.map((finding) =>
      Object.assign(finding, { resource, workload, namespace, proposals: underGrant(finding, constraints.granted) }),
    ),
  };
}

function pendingResults({ pendingPolicies = [] }: Environment): WorkloadReport['policies'] {
  return pendingPolicies.map((policy) => ({ ...policy, result: 'unknown', mode: 'enforce' }));
}

/** Such a note has the mode of what makes the demand, so that it counts as unchecked. */
function notesOnMadePod(admission: Admission): Finding[] {
  const { workload, enforced, constraints, policies } = admission;
  const { made } = workload;
  if (!made) return [];
  const report = policies?.report();
  const required = [{ standard: enforced, mode: enforced.mode }, ...(report?.standards ?? [])];
  const standards = required
    .filter(({ mode }) => mode === 'enforce')
    // OpenShift fills in all that restricted asks to be set.
    .map(({ standard }): Standard =>
      constraints.byDefault === 'yes' && standard.level === 'restricted'
        ? { ...standard, level: 'baseline' }
        : standard,
    );
  const refusedIn = (spec: Value): Violation[] =>
    standards
      .flatMap((standard) => violationsAt(standard, { ...workload, pod: toPod(spec, POD, new Set()) }))
      .flatMap(({ violation }) => (violation.missing ? [] : violation));
  const demands = {
    workload,
    standards,
    policies: [...(report?.demands ?? []), ...demandsOfQuotas(admission)],
    refusedIn,
  };
  return RULES.flatMap(({ id, checkMadePod }) =>
    (checkMadePod?.(made, demands) ?? []).map((note): Finding => ({
      ...toFinding(id, note),
      mode: 'enforce',
      cause: note.cause,
    })),
  );
}

/** A constraint such as anyuid allows no seccomp profile, so hardening a pod that relies on it can keep the pod out. */
function underGrant(finding: Finding, granted: readonly string[]): readonly Proposal[] {
  const { proposals, missing } = finding;
  if (granted.length === 0 || !missing) return proposals;
  const warning = `, which OpenShift's ${listOf(granted)} may refuse`;
  return proposals.map((proposal) => ({ ...proposal, title: proposal.title + warning, safe: false }));
}

/** What a workload would fail under restricted, whichever level it is held to. */
export function restrictedFindings(workload: Workload): Finding[] {
  const found = violationsAt({ level: 'restricted', version: 'latest' }, workload);
  return found.map(({ rule, violation }) => ({ ...toFinding(rule.id, violation), workload }));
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
