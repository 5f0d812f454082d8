// The bulk fix. It only tightens, and leaves a workload that asks for a privilege and would still be refused, since
// half-hardening one breaks it for nothing.
import { type LocatedRendering, objectIdOf } from '../deploy/locate';
import type { JudgedRendering, Placement, Target } from '../deploy/target';
import { isInScope } from '../engine/environment';
import { isSeparateMatter } from '../engine/privileges';
import type { WorkloadReport } from '../engine/report';
import type { FileEdit, FixedWorkload, ImageRisk, WorkloadName } from '../findings/fix';
import { containerOf } from '../kubernetes/pod';
import { describeWorkload } from '../kubernetes/workload';
import { NEEDS_NON_ROOT_IMAGE } from '../rules/proposals';
import { groupBy, isDefined, uniqueBy } from '../util/collections';
import { listOf } from '../util/words';
import { startsWith } from '../yaml/value';
import { assess, type Assessment, describeSurprise, type Effect, expectSettings } from './assess';
import { findingsLeft, whyGranted, whyHalfHardened, whyLoosened, whyNotWorthTrying } from './decisions';
import { Declined, Draft, type FixContext } from './draft';
import { applySafeChanges, type Candidate, candidatesIn, openFindings } from './safe-changes';
import {
  comesUnderNonRoot,
  isSpared,
  newlyAtRisk,
  specialContainers,
  type UidChange,
  whyNotStarting,
  whyUidStrays,
} from './users';
import { definitionOf, failedPolicies, failsInSilence, type WorkloadState } from './workloads';

export interface BulkOptions {
  /** A workload is fixed if it, or one of its findings, is in such a file. */
  readonly isInScope: (file: string) => boolean;
  /** Narrows that to some workloads. The edit may still reach others that share a value with them. */
  readonly isChosen?: (report: WorkloadReport) => boolean;
  /** If set, no workload of another namespace may change. */
  readonly onlyNamespaces?: readonly string[];
  /** Why a file must not be edited, as a clause, if that is so. */
  readonly whyProtected: (file: string) => string | undefined;
}

export interface SkippedWorkload extends WorkloadName {
  readonly reason: string;
}

/** Its edits are written whole or not at all. */
export interface BulkFix {
  readonly edits: readonly FileEdit[];
  readonly fixed: readonly FixedWorkload[];
  readonly skipped: readonly SkippedWorkload[];
  readonly risks: readonly ImageRisk[];
}

/** The targets are fixed together, so those that share files must be given together. */
export async function fixInBulk(
  context: FixContext,
  placements: readonly Placement[],
  options: BulkOptions,
): Promise<BulkFix> {
  const start = new Draft(context);
  const renderings = (await Promise.all(placements.map((placement) => start.located(placement)))).filter(isDefined);
  const isAskedFor = ({ report }: WorkloadState): boolean =>
    isInScope(report.namespace, options) && (options.isChosen?.(report) ?? true);
  const found = await Promise.all(renderings.map((rendering) => candidatesIn(start, rendering, isAskedFor)));
  const candidates = found
    .flat()
    .filter((one) => (one.lacksUid || openFindings(one.state, one).length > 0) && one.files.some(options.isInScope));
  const run = new BulkRun(start, candidates, options);
  await run.harden(candidates.filter((candidate) => !run.reasons.has(candidate)));
  const gravestFirst = candidates.toSorted((a, b) => Number(run.reasons.has(b)) - Number(run.reasons.has(a)));
  const skipped = uniqueBy(gravestFirst, ({ rendering, state }) => countedAs(rendering, state))
    .filter(({ rendering, state }) => !run.fixed.has(countedAs(rendering, state)))
    .map((candidate) => ({
      ...nameOf(candidate.rendering, candidate.state.index),
      reason: run.reasons.get(candidate) ?? 'the edit does not reach it',
    }));
  return {
    edits: run.draft.editsSince(start),
    fixed: [...run.fixed.values()],
    skipped,
    risks: run.risks,
  };
}

/** An attempt that failed, and the candidates that are known to be the cause. */
interface FailedAttempt {
  readonly reason: string;
  readonly blamed: ReadonlyMap<Candidate, Declined>;
  /** Those that get another try, with `runAsNonRoot` on their containers. */
  readonly retried?: readonly Candidate[];
}

class BulkRun {
  readonly reasons = new Map<Candidate, string>();
  readonly fixed = new Map<string, FixedWorkload>();
  readonly risks: ImageRisk[] = [];
  private readonly perContainer = new Set<Candidate>();
  private readonly byKey: ReadonlyMap<string, Candidate>;

  constructor(
    public draft: Draft,
    candidates: readonly Candidate[],
    private readonly options: BulkOptions,
  ) {
    this.byKey = new Map(candidates.map((candidate) => [keyOf(candidate.rendering, candidate.state.index), candidate]));
    for (const candidate of candidates) {
      const whyKept = whyGranted(candidate.state) ?? whyNotWorthTrying(candidate);
      if (whyKept) this.reasons.set(candidate, whyKept);
    }
  }

  /** Tries all at once. After a failure it drops the candidates at fault or, if those are not known, tries each half. */
  async harden(candidates: readonly Candidate[]): Promise<void> {
    const [first] = candidates;
    const failed = first && (await this.attempt(candidates));
    if (!first || !failed) return;
    if (failed.blamed.size > 0 || failed.retried?.length) {
      for (const candidate of failed.retried ?? []) this.perContainer.add(candidate);
      for (const [candidate, { reason }] of failed.blamed) this.reasons.set(candidate, reason);
      await this.harden(candidates.filter((candidate) => !failed.blamed.has(candidate)));
    } else if (candidates.length === 1) {
      this.reasons.set(first, failed.reason);
    } else {
      const middle = Math.floor(candidates.length / 2);
      await this.harden(candidates.slice(0, middle));
      await this.harden(candidates.slice(middle));
    }
  }

  /** On success the run moves on to the new draft, and nothing is returned. */
  private async attempt(candidates: readonly Candidate[]): Promise<FailedAttempt | undefined> {
    const unexplained = (reason: string): FailedAttempt => ({ reason, blamed: new Map() });
    const attempt = await applySafeChanges(this.draft, candidates, {
      whyProtected: this.options.whyProtected,
      perContainer: this.perContainer,
    });
    if (attempt instanceof Declined) return unexplained(attempt.reason);
    if (attempt.declined.size > 0) return { reason: '', blamed: attempt.declined };

    const { draft, changes, uids } = attempt;
    const assessment = await assess(this.draft, draft, expectSettings(changes));
    if (assessment instanceof Declined) return unexplained(assessment.reason);
    const unreadValues = await this.unseenEffect(draft, assessment);
    if (unreadValues) return unexplained(unreadValues);
    const [surprise] = assessment.surprises;
    if (surprise) return unexplained(describeSurprise(surprise));

    const failed = await this.objectTo(assessment.effects, candidates, uids);
    if (failed) return failed;
    this.draft = draft;
    for (const effect of assessment.effects) await this.record(effect);
    return undefined;
  }

  /** An overlay that did not render may well run an edited base as root. */
  private async unseenEffect(draft: Draft, { changedInputs }: Assessment): Promise<string | undefined> {
    for (const { file } of draft.editsSince(this.draft)) {
      const mayBeChanged = (target: Target): boolean =>
        (target.includes(file) && target.unrendered(file, this.draft.sources).partial === true) ||
        changedInputs.some((input) => target.declaration?.inputs.has(input));
      for (const placement of draft.context.placementsIncluding(file)) {
        const { target } = placement;
        if (!target.deployable || (await this.draft.rendering(placement)) || !mayBeChanged(target)) continue;
        return `${draft.nameOf(file)} also goes into ${target.via?.name ?? draft.nameOf(target.manifest)}, which was not rendered`;
      }
    }
    return undefined;
  }

  private async objectTo(
    effects: readonly Effect[],
    candidates: readonly Candidate[],
    uids: readonly UidChange[],
  ): Promise<FailedAttempt | undefined> {
    const { context } = this.draft;
    const chosen = new Set(candidates);
    const byDefinition = groupBy(candidates, ({ rendering, state }) => definitionOf(rendering, state));
    const blamed = new Map<Candidate, Declined>();
    const retried: Candidate[] = [];
    let reason: string | undefined;
    for (const effect of effects) {
      const candidate = this.byKey.get(keyOf(effect.rendering, effect.before.index));
      const isChosen = candidate !== undefined && chosen.has(candidate);
      // A workload from the same lines, in another overlay, is the one whose edit reached it.
      const culprits = isChosen ? [candidate] : (byDefinition.get(effect.definedAt) ?? []);
      const special =
        isChosen || culprits.length === 0 ? [] : await specialContainers(effect.before, context, effect.after);
      const onPod = culprits.filter((culprit) => !this.perContainer.has(culprit));
      if (onPod.length > 0 && special.some((container) => comesUnderNonRoot(effect, container))) {
        retried.push(...onPod);
        reason ??= '';
        continue;
      }
      const sparesThem = special.length > 0 && special.every((container) => isSpared(effect, container));
      const whyHarmful =
        this.whyOffLimits(effect, isChosen) ??
        (await whyUidStrays(effect, uids, context)) ??
        (sparesThem ? undefined : whyHalfHardened(effect, candidate, isChosen)) ??
        whyLoosened(effect) ??
        (await whyNotStarting(newlyAtRisk(effect), context));
      if (!whyHarmful) continue;
      reason = isChosen ? whyHarmful : `the edit would also reach ${this.describe(effect)}, and ${whyHarmful}`;
      for (const culprit of culprits) blamed.set(culprit, new Declined(reason));
    }
    return reason === undefined ? undefined : { reason, blamed, retried };
  }

  /** Why a workload must not be changed at all. */
  private whyOffLimits({ before, after }: Effect, isChosen: boolean): string | undefined {
    const { namespace } = before.report;
    if (!isInScope(namespace, this.options))
      return `the same lines also make a workload in ${namespace ? `the namespace ${namespace}` : 'another namespace'}`;
    const isUnsure = !isChosen && !after.report.complete;
    return whyGranted(before) ?? (isUnsure ? 'its controller may read the settings differently' : undefined);
  }

  private async record(effect: Effect): Promise<void> {
    const { rendering, before, after } = effect;
    const candidate = this.byKey.get(keyOf(rendering, before.index));
    const [findings, left] = [findingsLeft(before, candidate), findingsLeft(after, candidate)];
    const imagesAtRisk: string[] = [];
    for (const use of newlyAtRisk(effect)) if (!(await this.draft.context.userOf(use))) imagesAtRisk.push(use.text);
    this.risks.push(...imagesAtRisk.map((image) => ({ image })));

    // One whose root container was spared still needs its decision.
    const hasGained = left.length < findings.length || candidate?.lacksUid;
    if (hasGained && left.every(isSeparateMatter) && !failsInSilence(after, left)) {
      const refusedBy = [...new Set(failedPolicies(after.report).map(({ kind, name }) => `${kind} ${name}`))];
      this.fixed.set(countedAs(rendering, before), { ...nameOf(rendering, before.index), imagesAtRisk, refusedBy });
    }
    for (const { field, proposals } of findings) {
      const container = containerOf(field?.path ?? []) ?? [];
      const reached = before.images.filter(({ value }) => startsWith(value.path, container));
      const caveats = proposals.find(({ safe }) => safe)?.caveats ?? [];
      for (const caveat of caveats.filter((one) => one !== NEEDS_NON_ROOT_IMAGE))
        this.risks.push(...reached.map(({ text }) => ({ image: text, caveat })));
    }
  }

  private describe({ rendering: { target, clusters }, before }: Effect): string {
    const where = target.via ? ` in ${this.draft.nameOf(target.via.folder)}` : '';
    const names = clusters.filter(isDefined);
    return describeWorkload(before.report.workload) + where + (names.length > 0 ? ` (${listOf(names)})` : '');
  }
}

function keyOf({ id }: JudgedRendering, index: number): string {
  return `${id} ${index}`;
}

/** A workload counts once, however many clusters judge it, and whether it is installed or upgraded. */
function countedAs(rendering: JudgedRendering, { report }: WorkloadState): string {
  return `${rendering.target.id} ${objectIdOf(rendering, report.workload)}`;
}

function nameOf({ target, workloads }: LocatedRendering, index: number): WorkloadName {
  const { item, file = target.manifest } = workloads[index] ?? {};
  return {
    kind: item?.workload.resource.kind ?? '',
    name: item?.workload.name ?? '',
    namespace: item?.namespace,
    file,
    via: target.via,
  };
}
