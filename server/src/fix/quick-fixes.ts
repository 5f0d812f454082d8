// The lightbulb: a finding's own fixes, and "Make NAME restricted".
import type { Occurrence } from '../deploy/file-view';
import type { JudgedRendering, SourceChange } from '../deploy/target';
import { type Finding, identify, isNote, type Proposal } from '../findings/finding';
import type { Fix } from '../findings/fix';
import { rootDespiteNonRoot } from '../kubernetes/security-context';
import { describeWorkload, type Workload } from '../kubernetes/workload';
import { findRule } from '../rules';
import { decision } from '../rules/proposals';
import { getOrCompute, isDefined } from '../util/collections';
import { listOf } from '../util/words';
import { assess, describeSurprise, expectSettings } from './assess';
import { Declined, type Draft } from './draft';
import { applySafeChanges, candidatesIn, openFindings } from './safe-changes';
import { definitionOf, imageFault, newlyAtRisk, statesOf, type WorkloadState } from './workloads';

export interface FixMenu {
  readonly fixes: readonly Fix[];
  /** Those of the fixes that the first, "Make NAME restricted", includes. A long menu can do without them. */
  readonly included?: readonly Fix[];
  /** A clause. Set when there is no fix. */
  readonly whyNone?: string;
}

/** For a finding that comes with no proposal at all. */
const NOTHING_TO_PROPOSE = {
  'Pod Security': 'another setting of this pod rules it out',
  Manifest: 'Podmit cannot tell what is meant here',
  Images: 'this is about the image and its registry, not about this file',
  Policies: 'Podmit cannot tell what the policy is meant to do',
};

/** One serves all the findings of one request, so that what they share is tried once. */
export class QuickFixes {
  private readonly restricted = new Map<Workload, Promise<Fix | Declined>>();

  constructor(
    private readonly start: Draft,
    /** The file that is on the screen. */
    private readonly file: string,
  ) {}

  /** `occurrences` are those of the finding in each rendering that has it. */
  async menuFor(finding: Finding, occurrences: readonly Occurrence<Finding>[]): Promise<FixMenu> {
    const [first] = occurrences;
    if (finding.proposals.length === 0 && !finding.workload) return { fixes: [], whyNone: whyNoProposal(finding) };
    if (!first) return { fixes: [], whyNone: 'the file cannot be checked as it stands' };

    const { proposals } = first.item;
    const [whole, ...results] = await Promise.all([
      this.makeRestricted(first),
      ...proposals.map((proposal, index) => this.tryProposal(occurrences, proposal, index)),
    ]);
    const own = results.filter(isFix);
    const isSafe = (fix: Fix | undefined): boolean =>
      fix !== undefined && proposals[results.indexOf(fix)]?.safe === true;
    // "Make NAME restricted" leads only where it mends this finding.
    const leads = isFix(whole) && own.some(isSafe);
    const ordered = (leads ? [whole, ...own] : [...own, whole]).filter(isFix);
    const fixes = ordered.map((fix, index) => ({ ...fix, preferred: index === 0 && (leads || isSafe(own[0])) }));
    if (own.length > 0) return { fixes, included: fixes.filter((_, index) => leads && isSafe(ordered[index])) };
    const switchedOn = await this.switchOn(first);
    if (isFix(switchedOn)) return { fixes: [switchedOn, ...fixes] };
    const declined = results.find((result) => result instanceof Declined);
    return { fixes, whyNone: declined?.reason ?? whyNoProposal(finding) };
  }

  /** Renderings that share a finding may need the edit in different places, such as the values of two releases. */
  private async tryProposal(
    occurrences: readonly Occurrence<Finding>[],
    proposal: Proposal,
    index: number,
  ): Promise<Fix | Declined> {
    const { start } = this;
    const sourceChanges: SourceChange[] = [];
    for (const { rendering, item } of occurrences) {
      const own = item.proposals[index];
      if (!item.resource || own?.safe !== proposal.safe) return new Declined('the overlays need different edits');
      const mapped = start.toSource(rendering, item.resource, own.changes);
      if (mapped instanceof Declined) return mapped;
      sourceChanges.push(...mapped);
    }
    return this.confirm(sourceChanges, proposal, occurrences);
  }

  /** Many charts have a whole security context behind a switch, and take no single setting while that is off. */
  private async switchOn(occurrence: Occurrence<Finding>): Promise<Fix | Declined | undefined> {
    const { rendering, item } = occurrence;
    const steps = item.field?.path ?? [];
    if (!item.missing || !item.resource || !rendering.target.via || !steps.includes('securityContext'))
      return undefined;
    const at = steps.slice(0, steps.indexOf('securityContext') + 1);
    if (item.resource.document.root.get(...at).kind !== 'absent') return undefined;
    const proposal = decision("Turn on the chart's own security context (it may also set a user)", {
      op: 'set',
      path: at,
      value: {},
    });
    const mapped = this.start.toSource(rendering, item.resource, proposal.changes);
    return mapped instanceof Declined ? mapped : this.confirm(mapped, proposal, [occurrence]);
  }

  /** Applies the changes to a draft, and sees that the finding goes. */
  private async confirm(
    sourceChanges: readonly SourceChange[],
    proposal: Proposal,
    occurrences: readonly Occurrence<Finding>[],
  ): Promise<Fix | Declined> {
    const draft = this.start.apply(sourceChanges);
    if (draft instanceof Declined) return draft;

    const fix = await this.vet(draft, proposal, occurrences);
    if (fix instanceof Declined) return fix;
    for (const { rendering, item } of occurrences) {
      const after = await draft.rendering(rendering);
      const owner = item.resource && rendering.resourceId(item.resource);
      const count = (one: JudgedRendering): number =>
        one.analysis.findings.filter(
          (other) =>
            other.rule === item.rule &&
            other.resource &&
            one.resourceId(other.resource) === owner &&
            identify(other) === identify(item),
        ).length;
      if (!after || count(after) >= count(rendering)) return new Declined('something overrides the setting');
    }
    return fix;
  }

  private makeRestricted(occurrence: Occurrence<Finding>): Promise<Fix | Declined> | undefined {
    const { workload } = occurrence.item;
    if (!workload?.complete || isNote(occurrence.item)) return undefined;
    return getOrCompute(this.restricted, workload, () => this.harden(occurrence, workload));
  }

  private async harden(occurrence: Occurrence<Finding>, workload: Workload): Promise<Fix | Declined> {
    const { start } = this;
    const { rendering } = occurrence;
    const [candidate] = await candidatesIn(start, rendering, ({ report }) => report.workload === workload);
    const before = candidate ? openFindings(candidate.state, candidate) : [];
    if (!candidate || !before.some(({ missing }) => missing)) return new Declined('it lacks nothing');

    const attempt = await applySafeChanges(start, [candidate]);
    if (attempt instanceof Declined) return attempt;
    const { draft, changes } = attempt;
    const after = await draft.rendering(rendering);
    const state = after && statesOf(after).byId.get(candidate.state.id);
    const left = state && openFindings(state, candidate);
    if (!state || !left || left.length >= before.length) return new Declined('the edit has no effect');
    if (failsInSilence(state, left))
      return new Declined('it would still be refused, for a finding that a comment ignores');

    const atRisk = newlyAtRisk(candidate.state, state)
      .map((index) => state.images[index])
      .filter(isDefined);
    const title = hardenTitle(workload.name, before, left, await imageFault(atRisk, start.context));
    return this.vet(draft, { title, changes, safe: true }, [occurrence]);
  }

  /** Declines what would do harm, and has the title name whatever else the edit reaches. */
  private async vet(
    draft: Draft,
    { title, changes, safe }: Proposal,
    occurrences: readonly Occurrence<Finding>[],
  ): Promise<Fix | Declined> {
    const assessment = await assess(this.start, draft, expectSettings(changes));
    if (assessment instanceof Declined) return assessment;
    const { effects, surprises } = assessment;
    if (safe && surprises[0]) return new Declined(describeSurprise(surprises[0]));

    const ownHomes = new Set(
      occurrences.map(({ rendering, item }) => {
        const index = rendering.workloads.findIndex((located) => located.item.workload === item.workload);
        return definitionOf(rendering, { index });
      }),
    );
    const others = effects.filter(({ definedAt }) => !ownHomes.has(definedAt));
    const unsure = others.find(({ after }) => !after.report.complete);
    if (safe && unsure) return new Declined(`it would also change ${describeWorkload(unsure.after.report.workload)}`);
    const stopped = effects.find(({ before, after }) => !wantsBothRootAndNot(before) && wantsBothRootAndNot(after));
    if (safe && stopped)
      return new Declined(
        `${describeWorkload(stopped.after.report.workload)} also runs as root somewhere, and would not start`,
      );

    const ownKind = occurrences[0]?.item.resource?.kind.toLowerCase();
    const inOtherObjects = surprises.filter(
      ({ effect, resource }) => !effect && resource.kind.toLowerCase() !== ownKind,
    );
    const alsoChanged = new Set([
      ...others.map(({ after }) => describeWorkload(after.report.workload)),
      ...inOtherObjects.map(({ resource }) => `${resource.kind} ${resource.name}`),
    ]);
    const edits = draft.editsSince(this.start);
    const also = alsoChanged.size > 0 ? `, also for ${listOf([...alsoChanged], 2)}` : '';
    // An edit to a file that is not on the screen must not come as a surprise.
    const isElsewhere = edits.some(({ file }) => file !== this.file);
    const where = isElsewhere ? `, in ${edits.map(({ file }) => draft.nameOf(file)).join(' and ')}` : '';
    return { title: title + also + where, edits };
  }
}

function whyNoProposal({ rule, resource }: Finding): string {
  const { group = 'Manifest', whyNoFix } = findRule(rule) ?? {};
  // What is found in the text of a patch belongs to no resource until the overlay is rendered.
  if (group === 'Pod Security' && !resource) return 'the overlay was not rendered';
  return whyNoFix ?? NOTHING_TO_PROPOSE[group];
}

function isFix(result: Fix | Declined | undefined): result is Fix {
  return result !== undefined && !(result instanceof Declined);
}

/** Whether the workload fails a check or a policy that none of its open findings tells of. */
function failsInSilence({ report }: WorkloadState, open: readonly Finding[]): boolean {
  const failed = [...report.otherRefusals, ...report.findingsAt(report.standard.level)];
  const refusing = report.policies.filter(({ result, mode }) => result === 'fail' && mode !== 'audit');
  // A policy that holds pods to a level has the findings of Pod Security.
  const isToldOf = (name: string): boolean =>
    open.some(({ rule, explanation }) => explanation?.policy === name || findRule(rule)?.checks !== undefined);
  return (
    failed.some((finding) => !isNote(finding) && !open.some(({ rule }) => rule === finding.rule)) ||
    refusing.some(({ name }) => !isToldOf(name))
  );
}

/** Such a pod is admitted in a lenient namespace, but the kubelet never starts it. */
function wantsBothRootAndNot({ report: { workload } }: WorkloadState): boolean {
  const { pod } = workload;
  return pod?.containers.some((container) => rootDespiteNonRoot(pod, container)) === true;
}

/** `before` and `left` are the workload's findings before and after the edit. */
function hardenTitle(name: string, before: readonly Finding[], left: readonly Finding[], fault?: string): string {
  const supplied = before
    .filter(({ missing }) => missing)
    .flatMap(({ rule, proposals }) => [findRule(rule)?.caveat, ...(proposals.find(({ safe }) => safe)?.caveats ?? [])]);
  const remaining = [...new Set(left.map(({ rule }) => rule))];
  const notes = [
    ...(remaining.length > 0
      ? [`${remaining.join(', ')} still ${remaining.length > 1 ? 'need' : 'needs'} a decision`]
      : []),
    ...(fault ? [`it will not start, as ${fault}`] : new Set(supplied.filter(isDefined))),
  ];
  const action = `Make ${name || 'this workload'} restricted${remaining.length > 0 ? ' in part' : ''}`;
  return notes.length > 0 ? `${action} (${notes.join('; ')})` : action;
}
