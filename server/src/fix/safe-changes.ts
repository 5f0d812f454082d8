// Applies the safe proposals of some workloads, round after round, until they have none left.
import type { LocatedRendering } from '../deploy/locate';
import type { SourceChange } from '../deploy/source-map';
import { type Finding, identify, type Location } from '../findings/finding';
import { IGNORE, ignoreName } from '../findings/ignore-comments';
import { isMalformed } from '../rules';
import { imageUser } from '../rules/image-user';
import { policyViolation } from '../rules/policy-violation';
import { groupBy, isDefined } from '../util/collections';
import type { Change } from '../yaml/edit/change';
import { Declined, type Draft } from './draft';
import { demandedSettings, lackingSettings, type PolicySetting } from './policy-settings';
import { traceToSource } from './trace';
import { onContainers, testedAfter, type UidChange, uidChanges } from './users';
import { statesOf, type WorkloadState } from './workloads';

/** A workload that is to be hardened. */
export interface Candidate {
  readonly rendering: LocatedRendering;
  readonly state: WorkloadState;
  /** Its findings that an ignore comment silences, by identity. */
  readonly silenced: ReadonlySet<string>;
  /** The files that it and its other findings are in. */
  readonly files: readonly string[];
  /** The settings that policies demand of it without spelling them out. */
  readonly demanded: readonly PolicySetting[];
  /** It is under `runAsNonRoot` already, and an image lacks the UID of its named user. */
  readonly lacksUid: boolean;
}

export interface SafeChanges {
  readonly draft: Draft;
  /** All that was asked of the rendered objects. */
  readonly changes: readonly Change[];
  /** Those of them that come from the images. */
  readonly uids: readonly UidChange[];
  /** The candidates whose changes have no place in the sources. With any of these, the last round was not applied. */
  readonly declined: ReadonlyMap<Candidate, Declined>;
}

export interface SafeChangeOptions {
  /** Why a file must not be edited, if that is so. */
  readonly whyProtected?: (file: string) => string | undefined;
  /** The candidates whose `runAsNonRoot` goes on their containers. */
  readonly perContainer?: ReadonlySet<Candidate>;
}

/** Moving a field may reveal a misspelling in it, then what is missing, and then what else a policy wants. */
const MAX_ROUNDS = 5;

/** One for each workload of the rendering that has something to fix and passes the test. */
export async function candidatesIn(
  draft: Draft,
  rendering: LocatedRendering,
  test: (state: WorkloadState) => boolean = () => true,
): Promise<Candidate[]> {
  const located = groupBy(rendering.findings, ({ item }) => item.workload);
  const images = groupBy(rendering.images, ({ item }) => item.use);
  const states = statesOf(rendering).all.filter(test);
  const demands = demandedSettings(rendering.analysis, states);
  const candidates: Candidate[] = [];
  for (const state of states) {
    const silenced = new Set<string>();
    const files = [rendering.workloads[state.index]?.file].filter(isDefined);
    for (const finding of state.findings.length > 0 ? (located.get(state.report.workload) ?? []) : []) {
      // A plain file's analysis has applied its comments already.
      if (rendering.target.via && (await isSilenced(draft, ignoreName(finding.item), finding)))
        silenced.add(identify(finding.item));
      else files.push(finding.file);
    }
    let lacksUid = false;
    for (const image of testedAfter(state, []).flatMap((use) => images.get(use) ?? [])) {
      if (await isSilenced(draft, imageUser.id, image)) silenced.add(imageUser.id);
      else if (draft.context.looksUpUsers && (await draft.context.userOf(image.item.use))?.named) {
        lacksUid = true;
        files.push(image.file);
      }
    }
    if (state.findings.length > 0 || lacksUid)
      candidates.push({ rendering, state, silenced, files, lacksUid, demanded: demands.get(state) ?? [] });
  }
  return candidates;
}

async function isSilenced(draft: Draft, name: string, { file, span }: Location): Promise<boolean> {
  if (!draft.sources.text(file)?.includes(IGNORE)) return false;
  const [placement] = draft.context.plainPlacements(file);
  const written = placement && (await draft.rendering(placement));
  return written?.analysis.silences(name, span) === true;
}

/** Those of a workload's findings that are neither notes nor silenced, and one for each demanded setting that it lacks. */
export function openFindings({ findings, report }: WorkloadState, { silenced, demanded }: Candidate): Finding[] {
  const all = [...findings, ...lackingSettings(report.workload, demanded)];
  return silenced.size === 0 ? all : all.filter((finding) => !silenced.has(identify(finding)));
}

export async function applySafeChanges(
  start: Draft,
  candidates: readonly Candidate[],
  { whyProtected, perContainer }: SafeChangeOptions = {},
): Promise<SafeChanges | Declined> {
  let draft = start;
  const changes: Change[] = [];
  const uids: UidChange[] = [];
  const declined = new Map<Candidate, Declined>();
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const sourceChanges: SourceChange[] = [];
    for (const candidate of candidates) {
      const next = await nextChanges(draft, candidate, perContainer?.has(candidate) === true);
      const reason =
        next instanceof Declined ? next.reason : next.inSources.map(({ file }) => whyProtected?.(file)).find(isDefined);
      if (reason !== undefined) declined.set(candidate, new Declined(reason));
      if (next instanceof Declined) continue;
      changes.push(...next.wanted);
      uids.push(...next.uids);
      sourceChanges.push(...next.inSources);
    }
    if (declined.size > 0 || sourceChanges.length === 0) break;

    const edited = draft.apply(sourceChanges);
    if (edited instanceof Declined && draft === start) return edited;
    if (edited instanceof Declined) break;
    draft = edited;
  }
  return { draft, changes, uids, declined };
}

async function nextChanges(
  draft: Draft,
  candidate: Candidate,
  isPerContainer: boolean,
): Promise<{ wanted: readonly Change[]; uids: readonly UidChange[]; inSources: readonly SourceChange[] } | Declined> {
  const nothing = { wanted: [], uids: [], inSources: [] };
  const rendering = await draft.rendering(candidate.rendering);
  const state = rendering && statesOf(rendering).byId.get(candidate.state.id);
  if (!state) return nothing;
  const { pod, resource } = state.report.workload;
  const findings = openFindings(state, candidate);
  const settings = isPerContainer ? onContainers(safeChanges(findings), pod) : safeChanges(findings);
  // A misplaced field may be a UID, and whoever ignores image-user has another source for one.
  const mayNeedUids = !findings.some(isMalformed) && !candidate.silenced.has(imageUser.id);
  const uids = mayNeedUids ? await uidChanges(testedAfter(state, settings), draft.context) : [];
  const wanted = [...settings, ...uids.flatMap(({ changes }) => changes)];
  const located = wanted.length > 0 ? await draft.located(candidate.rendering) : undefined;
  if (!located) return nothing;
  const inSources = await traceToSource(draft, located, resource, wanted);
  return inSources instanceof Declined ? inSources : { wanted, uids, inSources };
}

/**
 * Misplaced fields come first and alone, because what is missing shows only once they are where they belong. What a
 * policy spells out comes last, because the usual place of a setting may satisfy it too.
 */
function safeChanges(findings: readonly Finding[]): Change[] {
  const changesOf = ({ proposals }: Finding): readonly Change[] => proposals.find(({ safe }) => safe)?.changes ?? [];
  const stages = [findings.filter(isMalformed), findings.filter(({ rule }) => rule !== policyViolation.id), findings];
  return stages.map((stage) => stage.flatMap(changesOf)).find(({ length }) => length > 0) ?? [];
}
