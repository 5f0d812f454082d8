// What a cluster will do, as plain data. The exit code, the status bar, the view and `namespaces` all read this.
import { blocks, type Finding } from '../findings/finding';
import { whyUnchecked } from '../kubernetes/operators/made-pod';
import { isPlaceholder } from '../kubernetes/resource';
import { typedValues } from '../kubernetes/schema';
import { findRule, RULES } from '../rules';
import { isDefined, uniqueBy } from '../util/collections';
import type { WorkloadReport } from './report';

/** Something that Podmit could not tell. */
export interface Unchecked {
  /** What it is about. `input` is a config, a snapshot or a listed policy with errors. */
  readonly about: 'pod' | 'policy' | 'image' | 'target' | 'input' | 'project' | 'webhooks';
  /** A clause for a pod, and otherwise whole sentences, with the cure if there is one. */
  readonly reason: string;
  /** It gives exit code 3. */
  readonly failsCommand?: boolean;
}

export interface Verdict {
  /** The IDs of rules, and the names of policies and images. */
  readonly refusedBy: readonly string[];
  readonly unchecked: readonly Unchecked[];
}

export function stateOf({ refusedBy, unchecked }: Verdict): 'refused' | 'not-checked' | 'admitted' {
  return refusedBy.length > 0 ? 'refused' : unchecked.length > 0 ? 'not-checked' : 'admitted';
}

export function joinVerdicts(verdicts: readonly Verdict[]): Verdict {
  return {
    refusedBy: [...new Set(verdicts.flatMap(({ refusedBy }) => refusedBy))],
    unchecked: uniqueBy(
      verdicts.flatMap(({ unchecked }) => unchecked),
      ({ reason }) => reason,
    ),
  };
}

/** Ignore comments do not change it. */
export function verdictOfWorkload(report: WorkloadReport): Verdict {
  const { workload, definitions, complete, standard, checks, policies, otherRefusals, findingsAt } = report;
  const binding = policies.filter(({ mode }) => mode !== 'audit');
  const namesOf = (wanted: string): string[] =>
    binding.filter(({ result }) => result === wanted).map(({ kind, name }) => `${kind} ${name}`);
  const ofLevel = checks.length > 0 && standard.mode !== 'audit' ? findingsAt(standard.level) : [];
  const rules = [...otherRefusals, ...ofLevel].map(({ rule }) => rule).sort();
  const { pod, made } = workload;
  const injector = pod && RULES.map(({ injectorOf }) => injectorOf?.(pod, definitions)).find(isDefined);
  const hasVariable = made && pod && typedValues(pod).some(({ value }) => isPlaceholder(value));
  const ofPod = [
    made ? whyUnchecked(made) : !workload.complete && 'a patch, a template or a controller may add to it',
    (made ? hasVariable : workload.complete && !complete) &&
      'it depends on a variable, or on something that only the cluster knows',
    // A conflict between fields has an explanation, and hides no value from the other rules.
    otherRefusals.some(({ rule, explanation }) => findRule(rule)?.hidesValue && !explanation) &&
      'it has an invalid value',
    injector && `${injector} adds containers to it`,
  ];
  return {
    refusedBy: [...new Set([...rules, ...namesOf('fail')])],
    unchecked: [
      ...ofPod.filter((reason) => typeof reason === 'string').map((reason): Unchecked => ({ about: 'pod', reason })),
      ...namesOf('unknown').map((name): Unchecked => ({ about: 'policy', reason: `${name} has no result for it` })),
    ],
  };
}

/** Of the findings that no comment or baseline has taken out. */
export function verdictOfFindings(findings: readonly Finding[], strict = false): Verdict {
  const unchecked = findings.flatMap(({ rule, mode, message }): Unchecked[] => {
    const about = findRule(rule)?.leavesUnchecked;
    return about && (about === 'target' || mode !== 'audit') ? [{ about, reason: message, failsCommand: true }] : [];
  });
  return { refusedBy: findings.filter((finding) => blocks(finding, strict)).map(({ rule }) => rule), unchecked };
}
