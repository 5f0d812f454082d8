// Applies the safe proposals of some workloads, round after round, until they have none left.
import type { Located, LocatedRendering } from '../deploy/locate';
import type { SourceChange } from '../deploy/target';
import { identify, type Finding } from '../findings/finding';
import { IGNORE, ignoreName } from '../findings/ignore-comments';
import { isMalformed } from '../rules';
import { groupBy, isDefined } from '../util/collections';
import type { Change } from '../yaml/edit/change';
import { Declined, type Draft } from './draft';
import { statesOf, type WorkloadState } from './workloads';

/** A workload that is to be hardened. */
export interface Candidate {
  readonly rendering: LocatedRendering;
  readonly state: WorkloadState;
  /** Its findings that an ignore comment silences, by identity. */
  readonly silenced: ReadonlySet<string>;
  /** The files that it and its other findings are in. */
  readonly files: readonly string[];
}

export interface SafeChanges {
  readonly draft: Draft;
  /** All that was asked of the rendered objects. */
  readonly changes: readonly Change[];
  /** The candidates whose changes have no place in the sources. With any of these, the last round was not applied. */
  readonly declined: ReadonlyMap<Candidate, Declined>;
}

/** Moving a field may reveal a misspelling in it, and then what is missing. */
const MAX_ROUNDS = 4;

/** One for each workload of the rendering that has a finding and passes the test. */
export async function candidatesIn(
  draft: Draft,
  rendering: LocatedRendering,
  test: (state: WorkloadState) => boolean = () => true,
): Promise<Candidate[]> {
  const located = groupBy(rendering.findings, ({ item }) => item.workload);
  const candidates: Candidate[] = [];
  for (const state of statesOf(rendering).all.filter((one) => one.findings.length > 0 && test(one))) {
    const silenced = new Set<string>();
    const files = [rendering.workloads[state.index]?.file].filter(isDefined);
    for (const finding of located.get(state.report.workload) ?? []) {
      // A plain file's analysis has applied its comments already.
      if (rendering.target.via && (await isSilenced(draft, finding))) silenced.add(identify(finding.item));
      else files.push(finding.file);
    }
    candidates.push({ rendering, state, silenced, files });
  }
  return candidates;
}

async function isSilenced(draft: Draft, { item, file, span }: Located<Finding>): Promise<boolean> {
  if (!draft.sources.text(file)?.includes(IGNORE)) return false;
  const [placement] = draft.context.plainPlacements(file);
  const written = placement && (await draft.rendering(placement));
  return written?.analysis.silences(ignoreName(item), span) === true;
}

/** Those of a workload's findings that are neither notes nor silenced. */
export function openFindings(
  { findings }: WorkloadState,
  { silenced }: Pick<Candidate, 'silenced'>,
): readonly Finding[] {
  return silenced.size === 0 ? findings : findings.filter((finding) => !silenced.has(identify(finding)));
}

/** `whyProtected` says why a file must not be edited, if that is so. */
export async function applySafeChanges(
  start: Draft,
  candidates: readonly Candidate[],
  whyProtected?: (file: string) => string | undefined,
): Promise<SafeChanges | Declined> {
  let draft = start;
  const changes: Change[] = [];
  const declined = new Map<Candidate, Declined>();
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const sourceChanges: SourceChange[] = [];
    for (const candidate of candidates) {
      const next = await nextChanges(draft, candidate);
      const reason =
        next instanceof Declined ? next.reason : next.inSources.map(({ file }) => whyProtected?.(file)).find(isDefined);
      if (reason !== undefined) declined.set(candidate, new Declined(reason));
      if (next instanceof Declined) continue;
      changes.push(...next.wanted);
      sourceChanges.push(...next.inSources);
    }
    if (declined.size > 0 || sourceChanges.length === 0) break;

    const edited = draft.apply(sourceChanges);
    if (edited instanceof Declined && draft === start) return edited;
    if (edited instanceof Declined) break;
    draft = edited;
  }
  return { draft, changes, declined };
}

async function nextChanges(
  draft: Draft,
  candidate: Candidate,
): Promise<{ wanted: readonly Change[]; inSources: readonly SourceChange[] } | Declined> {
  const rendering = await draft.rendering(candidate.rendering);
  const state = rendering && statesOf(rendering).byId.get(candidate.state.id);
  const wanted = state ? safeChanges(openFindings(state, candidate)) : [];
  const located = wanted.length > 0 ? await draft.located(candidate.rendering) : undefined;
  if (!state || !located) return { wanted: [], inSources: [] };
  const inSources = draft.toSource(located, state.report.workload.resource, wanted);
  return inSources instanceof Declined ? inSources : { wanted, inSources };
}

/** Misplaced fields come first and alone, because what is missing shows only once they are where they belong. */
function safeChanges(findings: readonly Finding[]): Change[] {
  const changesOf = ({ proposals }: Finding): readonly Change[] => proposals.find(({ safe }) => safe)?.changes ?? [];
  const moves = findings.filter(isMalformed).flatMap(changesOf);
  return moves.length > 0 ? moves : findings.flatMap(changesOf);
}
