// The lightbulb: a finding's own fixes, and "Make NAME restricted".
import type { Occurrence } from '../deploy/file-view';
import type { SourceChange } from '../deploy/source-map';
import type { JudgedRendering } from '../deploy/target';
import type { ImageReport } from '../engine/report';
import { type Finding, identify, isNote, type Proposal } from '../findings/finding';
import type { Fix } from '../findings/fix';
import type { ImageUse } from '../kubernetes/image-use';
import type { Workload } from '../kubernetes/workload';
import { runAsNonRoot } from '../rules/pod-security/run-as-non-root';
import { decision } from '../rules/proposals';
import { getOrCompute } from '../util/collections';
import type { Change } from '../yaml/edit/change';
import { Declined, type Draft } from './draft';
import { applySafeChanges, candidatesIn, openFindings } from './safe-changes';
import { describeUids, hardenTitle, whyNoProposal, whyNoUid, withUsers } from './titles';
import { traceToSource } from './trace';
import { newlyAtRisk, onContainers, specialContainers, testedAfter, type UidChange, uidChanges } from './users';
import { type ProposalWithUids, StopsAnother, type Subject, vet } from './vet';
import { failsInSilence, statesOf, type WorkloadState } from './workloads';

export interface FixMenu {
  readonly fixes: readonly Fix[];
  /** Those of the fixes that the first, "Make NAME restricted", includes. A long menu can do without them. */
  readonly included?: readonly Fix[];
  /** A clause. Set when there is no fix. */
  readonly whyNone?: string;
}

/** "Make NAME restricted", with the identities of the findings that it leaves. */
interface Hardening extends Fix {
  readonly leaves: readonly string[];
}

/** One serves all the findings of one request, so that what they share is tried once. */
export class QuickFixes {
  private readonly restricted = new Map<Workload, Promise<Hardening | Declined>>();

  constructor(
    readonly start: Draft,
    /** The file that is on the screen. */
    readonly file: string,
  ) {}

  /** `all` are the occurrences of the finding, one for each rendering that has it. */
  async menuFor(finding: Finding, all: readonly Occurrence<Finding>[]): Promise<FixMenu> {
    const ordinary = await this.withoutSpecial(all);
    const occurrences = finding.rule === runAsNonRoot.id ? ordinary : all;
    const [first] = occurrences;
    if (finding.proposals.length === 0 && !finding.workload) return { fixes: [], whyNone: whyNoProposal(finding) };
    if (!first) return { fixes: [], whyNone: 'the file cannot be checked as it stands' };

    const { proposals } = first.item;
    const [whole, ...results] = await Promise.all([
      this.makeRestricted(ordinary[0] ?? first),
      ...proposals.map((proposal, index) =>
        onPodOrContainers((perContainer) => this.tryProposal(occurrences, proposal, index, perContainer)),
      ),
    ]);
    const own = results.filter(isFix);
    const isSafe = (fix: Fix | undefined): boolean =>
      fix !== undefined && proposals[results.indexOf(fix)]?.safe === true;
    // "Make NAME restricted" leads only where it mends this finding.
    const mendsPolicy =
      isFix(whole) &&
      finding.fromPolicy === true &&
      finding.mode !== 'audit' &&
      !whole.leaves.includes(identify(first.item));
    const leads = isFix(whole) && (own.some(isSafe) || mendsPolicy);
    const ordered = (leads ? [whole, ...own] : [...own, whole]).filter(isFix);
    const fixes = ordered.map((fix, index) => ({ ...fix, preferred: index === 0 && (leads || isSafe(own[0])) }));
    if (own.length > 0 || leads)
      return { fixes, included: fixes.filter((_, index) => leads && isSafe(ordered[index])) };
    const switchedOn = await this.switchOn(first);
    if (isFix(switchedOn)) return { fixes: [switchedOn, ...fixes] };
    const declined = results.find((result) => result instanceof Declined);
    return { fixes, whyNone: declined?.reason ?? whyNoProposal(finding) };
  }

  /** Leaves out the renderings that add a container which needs a decision, if there are others. */
  private async withoutSpecial(all: readonly Occurrence<Finding>[]): Promise<readonly Occurrence<Finding>[]> {
    if (all.length < 2) return all;
    const special = await Promise.all(
      all.map(stateOf).map(async (state) => (state ? specialContainers(state, this.start.context) : [])),
    );
    const ordinary = all.filter((_, index) => special[index]?.length === 0);
    return ordinary.length > 0 ? ordinary : all;
  }

  /** For an `image-user` finding. `occurrences` are those of its image. */
  async menuForUser(occurrences: readonly Occurrence<ImageReport>[]): Promise<FixMenu> {
    const fix = await this.setUid(occurrences.filter(({ item }) => item.use.userTested === 'already'));
    return isFix(fix) ? { fixes: [{ ...fix, preferred: true }] } : { fixes: [], whyNone: fix.reason };
  }

  private async setUid(occurrences: readonly Occurrence<ImageReport>[]): Promise<Fix | Declined> {
    const { start } = this;
    const subjects = occurrences.map((one) => ({ ...one, item: one.item.use }));
    const uids = await uidChanges(
      subjects.map(({ item }) => item),
      start.context,
    );
    const [first] = subjects;
    if (!first) return new Declined('the file cannot be checked as it stands');
    if (uids.length < subjects.length) return new Declined(whyNoUid(await start.context.userOf(first.item)));

    const changes = uids.flatMap((uid) => uid.changes);
    const sourceChanges: SourceChange[] = [];
    for (const [index, { rendering, item }] of subjects.entries()) {
      const mapped = await traceToSource(start, rendering, item.resource, uids[index]?.changes ?? []);
      if (mapped instanceof Declined) return mapped;
      sourceChanges.push(...mapped);
    }
    const draft = start.apply(sourceChanges);
    if (draft instanceof Declined) return draft;
    for (const subject of subjects) {
      const [before, after] = [stateOf(subject), await draft.rendering(subject.rendering)];
      const use = before && after && statesOf(after).byId.get(before.id)?.images[before.images.indexOf(subject.item)];
      if (!use || use.userTested) return new Declined('something overrides the setting');
    }
    return vet(this, draft, { title: `Set ${describeUids(uids)}`, changes, safe: true, uids }, subjects);
  }

  /** Renderings that share a finding may need the edit in different places, such as the values of two releases. */
  private async tryProposal(
    occurrences: readonly Occurrence<Finding>[],
    proposal: Proposal,
    index: number,
    perContainer: boolean,
  ): Promise<Fix | Declined> {
    const { start } = this;
    const sourceChanges: SourceChange[] = [];
    const changes: Change[] = [];
    const uids: UidChange[] = [];
    const tested: ImageUse[] = [];
    for (const occurrence of occurrences) {
      const { rendering, item } = occurrence;
      const own = item.proposals[index];
      if (!item.resource || own?.safe !== proposal.safe) return new Declined('the overlays need different edits');
      const settings = perContainer ? onContainers(own.changes, item.workload?.pod) : own.changes;
      const state = stateOf(occurrence);
      const images = state ? testedAfter(state, settings).filter(({ userTested }) => userTested !== 'already') : [];
      const ownUids = await uidChanges(images, start.context);
      const wanted = [...settings, ...ownUids.flatMap((uid) => uid.changes)];
      const mapped = await traceToSource(start, rendering, item.resource, wanted);
      if (mapped instanceof Declined) return mapped;
      sourceChanges.push(...mapped);
      changes.push(...wanted);
      uids.push(...ownUids);
      tested.push(...images);
    }
    const placed = perContainer ? proposal.title.replace('on the pod', 'on the containers') : proposal.title;
    const title = tested.length > 0 ? await withUsers(placed, tested, uids, start.context) : placed;
    return this.confirm(sourceChanges, { ...proposal, title, changes, uids }, occurrences);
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
    proposal: ProposalWithUids,
    occurrences: readonly Occurrence<Finding>[],
  ): Promise<Fix | Declined> {
    const draft = this.start.apply(sourceChanges);
    if (draft instanceof Declined) return draft;

    const fix = await vet(this, draft, proposal, occurrences);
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

  private makeRestricted(occurrence: Occurrence<Finding>): Promise<Hardening | Declined> | undefined {
    const { workload } = occurrence.item;
    if (!workload?.complete || isNote(occurrence.item)) return undefined;
    return getOrCompute(this.restricted, workload, () =>
      onPodOrContainers((perContainer) => this.harden(occurrence, workload, perContainer)),
    );
  }

  private async harden(
    occurrence: Occurrence<Finding>,
    workload: Workload,
    perContainer: boolean,
  ): Promise<Hardening | Declined> {
    const { start } = this;
    const { rendering } = occurrence;
    const [candidate] = await candidatesIn(start, rendering, ({ report }) => report.workload === workload);
    const before = candidate ? openFindings(candidate.state, candidate) : [];
    if (!candidate || !before.some(({ missing }) => missing)) return new Declined('it lacks nothing');

    const attempt = await applySafeChanges(start, [candidate], {
      perContainer: new Set(perContainer ? [candidate] : []),
    });
    if (attempt instanceof Declined) return attempt;
    const { draft, changes, uids } = attempt;
    const after = await draft.rendering(rendering);
    const state = after && statesOf(after).byId.get(candidate.state.id);
    const left = state && openFindings(state, candidate);
    if (!state || !left || left.length >= before.length) return new Declined('the edit has no effect');
    if (failsInSilence(state, left))
      return new Declined('it would still be refused, for a finding that a comment ignores');

    const atRisk = newlyAtRisk({ before: candidate.state, after: state });
    const plain = hardenTitle(workload.name, before, left);
    const title = atRisk.length + uids.length > 0 ? await withUsers(plain, atRisk, uids, start.context) : plain;
    const fix = await vet(this, draft, { title, changes, safe: true, uids }, [occurrence]);
    return isFix(fix) ? { ...fix, leaves: left.map(identify) } : fix;
  }
}

/** Tries `runAsNonRoot` on the pod, and then on the containers if it would stop one of another rendering there. */
async function onPodOrContainers<T>(attempt: (perContainer: boolean) => Promise<T | Declined>): Promise<T | Declined> {
  const onPod = await attempt(false);
  return onPod instanceof StopsAnother ? attempt(true) : onPod;
}

function stateOf({ rendering, item }: Subject): WorkloadState | undefined {
  return statesOf(rendering).all.find(({ report }) => report.workload === item.workload);
}

function isFix<T extends Fix>(result: T | Declined | undefined): result is T {
  return result !== undefined && !(result instanceof Declined);
}
