// The two larger fixes: one workload, and a whole file.
import type { Workload } from '../kubernetes/workload';
import { catalogSource } from '../rules/catalog-source';
import { NEEDS_NON_ROOT_IMAGE, runAsNonRoot } from '../rules/pod-security/run-as-non-root';
import type { Change } from '../yaml/edit';
import { spliceBetween, shift, type Splice } from '../yaml/span';
import type { Analysis } from './analyse';
import type { Finding } from './report';
import { identify, isStructural, judged, tryChanges, type Judged } from './try-changes';

export interface Hardening {
  readonly splices: readonly Splice[];
  /** The workloads that end up admitted. */
  readonly fixed: readonly Workload[];
}

interface Attempt {
  readonly splices: readonly Splice[];
  /** By the index of the workload in its document: what is still found, and whether Pod Security admits it. */
  readonly outcomes: readonly { readonly left: readonly Finding[]; readonly admitted: boolean }[];
}

/** Moving a field may reveal a misspelling in it, and then what is missing. */
export const MAX_ROUNDS = 4;

/**
 * The next changes that overrule nobody. Misplaced fields come first and alone: what is missing shows only once they
 * are where they belong.
 */
export function safeChanges(findings: readonly Finding[]): Change[] {
  const changesOf = ({ fixes }: Finding): readonly Change[] => fixes.find((fix) => fix.safe)?.changes ?? [];
  const moves = findings.filter(isStructural).flatMap(changesOf);
  return moves.length > 0 ? moves : findings.flatMap(changesOf);
}

/** Touches only workloads that end up admitted, since half-hardening one breaks it for nothing. */
export function hardenAll(analysis: Analysis): Hardening {
  const fixable = analysis.findings.filter(({ fixes }) => fixes.some((fix) => fix.safe));
  const documents = new Set(fixable.flatMap(({ workload }) => workload?.resource.document ?? []));
  const parts = [...documents].map((document) => hardenDocument(analysis, judged(document, analysis.context)));
  return { splices: parts.flatMap((part) => part.splices), fixed: parts.flatMap((part) => part.fixed) };
}

function hardenDocument(analysis: Analysis, start: Judged): Hardening {
  const admittedBy = (indexes: readonly number[], result: Attempt | undefined): number[] =>
    indexes.filter((index) => result?.outcomes[index]?.admitted && result.outcomes[index].left.length === 0);
  const open = openFindings(start, silencedIn(analysis, start));
  let chosen = open.flatMap((findings, index) => (safeChanges(findings).length > 0 ? index : []));
  let result = attempt(analysis, start, chosen);
  // One workload that cannot be edited must not hold back the others of a List.
  if (!result) chosen = chosen.flatMap((index) => admittedBy([index], attempt(analysis, start, [index])));
  while (chosen.length > 0 && admittedBy(chosen, result).length < chosen.length) {
    if (result) chosen = admittedBy(chosen, result);
    result = attempt(analysis, start, chosen);
    if (!result) chosen = [];
  }
  const fixed = chosen.flatMap((index) => start.report.workloads[index]?.workload ?? []);
  return { splices: fixed.length > 0 ? (result?.splices ?? []) : [], fixed };
}

/** "Make NAME restricted". `imageFault` says how an image is known to fail under `runAsNonRoot`, if one is. */
export function hardenWorkload(
  analysis: Analysis,
  workload: Workload,
  imageFault?: string,
): { title: string; splices: readonly Splice[] } | undefined {
  const own = analysis.findings.filter((finding) => finding.workload === workload);
  if (!workload.complete || !own.some((finding) => finding.missing)) return undefined;
  const start = judged(workload.resource.document, analysis.context);
  const index = start.report.workloads.findIndex(
    (entry) => entry.workload.value.path.join() === workload.value.path.join(),
  );
  const result = attempt(analysis, start, [index]);
  const left = result?.outcomes[index]?.left;
  return left && { title: hardenTitle(workload.name, own, left, imageFault), splices: result.splices };
}

/** `before` and `left` are the workload's findings before and after the edit. */
export function hardenTitle(
  name: string,
  before: readonly Finding[],
  left: readonly Finding[],
  imageFault?: string,
): string {
  const settles = (rule: string): boolean => before.some((finding) => finding.rule === rule && finding.missing);
  const remaining = [...new Set(left.map(({ rule }) => rule))];
  const notes = [
    remaining.length > 0 && `${remaining.join(', ')} still ${remaining.length > 1 ? 'need' : 'needs'} a decision`,
    settles(runAsNonRoot.id) && (imageFault ? `it will not start, as ${imageFault}` : NEEDS_NON_ROOT_IMAGE),
    settles(catalogSource.id) && 'an old SQLite catalog needs a rebuild',
  ].filter(Boolean);
  const action = `Make ${name || 'this workload'} restricted${remaining.length > 0 ? ' in part' : ''}`;
  return notes.length > 0 ? `${action} (${notes.join('; ')})` : action;
}

/** Applies safe changes to some workloads of a document until none is left. Nothing if no edit could be made. */
function attempt(analysis: Analysis, start: Judged, indexes: readonly number[]): Attempt | undefined {
  const silenced = silencedIn(analysis, start);
  const rounds: (readonly Splice[])[] = [];
  let current = start;
  while (rounds.length < MAX_ROUNDS) {
    const open = openFindings(current, silenced);
    const changes = indexes.flatMap((index) => safeChanges(open[index] ?? []));
    const within = indexes.flatMap((index) => current.report.workloads[index]?.workload ?? []);
    const trial = tryChanges(current, changes, within, analysis.context);
    if (!trial) break;
    rounds.push(trial.edit.splices);
    current = trial;
  }
  const [first] = rounds;
  if (!first) return undefined;
  const { document } = start;
  return {
    splices: rounds.length === 1 ? first : [shift(spliceBetween(document.text, current.document.text), document.start)],
    outcomes: openFindings(current, silenced).map((left, index) => ({
      left,
      admitted: current.report.workloads[index]?.checks.length === 0,
    })),
  };
}

function silencedIn({ silences }: Analysis, { report }: Judged): ReadonlySet<string> {
  return new Set(report.findings.filter(({ rule, span }) => silences(rule, span)).map(identify));
}

/** For each workload of the document, the findings that are neither notes nor silenced. */
function openFindings({ report }: Judged, silenced: ReadonlySet<string>): Finding[][] {
  const byWorkload = new Map(report.workloads.map(({ workload }) => [workload, [] as Finding[]]));
  for (const finding of report.findings) {
    const open = finding.severity !== 'info' && !silenced.has(identify(finding));
    if (open && finding.workload) byWorkload.get(finding.workload)?.push(finding);
  }
  return [...byWorkload.values()];
}
