// Makes rendered workloads restricted by editing their sources: one on request, or all that can be.
import { MAX_ROUNDS, safeChanges } from '../../../engine/fix';
import type { Finding } from '../../../engine/report';
import { isStructural } from '../../../engine/try-changes';
import type { Resource } from '../../../kubernetes/resource';
import type { Change } from '../../../yaml/edit';
import type { Amendment } from '../amendment';
import type { Build } from '../build';
import { workloadId, type Traced } from '../judge';
import type { Draft } from './draft';
import { effectsOf, isTouched, losesSettings, statesOf, type Effect } from './effects';

interface Hardened {
  readonly draft: Draft;
  readonly effects: readonly Effect[];
}

/** All of the changes, or nothing. */
export function amendmentsFor(
  { tracer }: Traced,
  resource: Resource,
  changes: readonly Change[],
): Amendment[] | undefined {
  const each = changes.map((change) => tracer.amend(resource, change));
  return each.every((amendments) => amendments !== undefined) ? each.flat() : undefined;
}

/** A workload's findings that are neither notes nor silenced. */
export function openFindings({ workshop }: Draft, traced: Traced, id: string): Finding[] {
  return traced.findings
    .filter(({ item }) => item.workload && item.severity !== 'info' && workloadId(traced, item.workload) === id)
    .filter(({ item, file, span }) => !workshop.isSilenced(file, traced.sources, item.rule, span))
    .map(({ item }) => item);
}

/** Makes the safe changes to some workloads of a build. Nothing if there are none, or if the renderings show harm. */
export async function hardenWorkloads(
  start: Draft,
  build: Build,
  ids: readonly string[],
): Promise<Hardened | undefined> {
  let draft = start;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const traced = await draft.traced(build);
    const open = traced ? ids.map((id) => openFindings(draft, traced, id)) : [];
    const next = traced && draft.amended(open.flatMap((findings) => safeAmendments(traced, findings) ?? []));
    if (!next) break;
    draft = next;
    if (!open.flat().some(isStructural)) break;
  }
  const effects = draft === start ? undefined : effectsOf(await draft.compare(start));
  return effects?.some(isTouched) && !effects.some(losesSettings) ? { draft, effects } : undefined;
}

/** Touches only workloads that end up admitted, in this build and in every other that shares its files. */
export async function hardenBuild(start: Draft, build: Build): Promise<Hardened> {
  const ids = await candidates(start, build);
  const all = await hardenAdmitted(start, build, ids);
  if (all) return all;
  // One workload that cannot be mended, or that shares a value with such a one, must not hold back the others.
  let done: Hardened = { draft: start, effects: [] };
  for (const id of ids.length > 1 ? ids : []) {
    const one = await hardenAdmitted(done.draft, build, [id]);
    if (one) done = { draft: one.draft, effects: [...done.effects, ...one.effects] };
  }
  return done;
}

async function hardenAdmitted(start: Draft, build: Build, ids: readonly string[]): Promise<Hardened | undefined> {
  const hardened = ids.length > 0 ? await hardenWorkloads(start, build, ids) : undefined;
  const effects = hardened?.effects.filter(isTouched) ?? [];
  const admitted = effects.every(
    ({ after }) => after.report.checks.length === 0 && ![...after.findings.values()].some(isStructural),
  );
  if (!hardened || !admitted || (await hasUnseenEffects(start, hardened.draft))) return undefined;
  return { draft: hardened.draft, effects };
}

/** Whether an edited file also goes into a build that does not render, and that may well run it as root. */
async function hasUnseenEffects(start: Draft, draft: Draft): Promise<boolean> {
  for (const { file } of draft.editsSince(start)) {
    for (const build of start.workshop.buildsOf(file)) {
      if (build.deployable && !(await start.judged(build)) && build.unrendered(file, start.sources).partial)
        return true;
    }
  }
  return false;
}

/** The workloads that need no decision, and whose sources have a place for every change. */
async function candidates(draft: Draft, build: Build): Promise<string[]> {
  const judged = await draft.judged(build);
  const traced = judged?.analysis.findings.length ? await draft.traced(build) : undefined;
  if (!traced) return [];
  return [...statesOf(traced).keys()].filter((id) => {
    const open = openFindings(draft, traced, id);
    const settled = open.some(isStructural) || open.every(({ fixes }) => fixes.some(({ safe }) => safe));
    return settled && Boolean(safeAmendments(traced, open)?.length);
  });
}

function safeAmendments(traced: Traced, findings: readonly Finding[]): Amendment[] | undefined {
  const resource = findings[0]?.workload?.resource;
  return resource && amendmentsFor(traced, resource, safeChanges(findings));
}
