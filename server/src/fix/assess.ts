// What an edit does to everything that is deployed from the edited files. Every kind of fix passes through here.
import type { LocatedRendering } from '../deploy/locate';
import { NotRendered, unless } from '../deploy/not-rendered';
import { inputKey, type Placement, type JudgedRendering } from '../deploy/target';
import type { Finding } from '../findings/finding';
import { describeWorkload, type Workload } from '../kubernetes/workload';
import type { PolicyResult } from '../policy/report';
import { isMalformed } from '../rules';
import { getOrCompute, groupBy, isDefined } from '../util/collections';
import type { Change } from '../yaml/edit/change';
import { type Path, startsWith } from '../yaml/value';
import { type Difference, differencesBetween, keysOf } from './differences';
import { Declined, type Draft, type FixContext } from './draft';
import { definitionOf, statesOf, type WorkloadState } from './workloads';

/** What the edit does to one workload of one rendering. */
export interface Effect {
  readonly rendering: LocatedRendering;
  readonly definedAt: string;
  readonly before: WorkloadState;
  readonly after: WorkloadState;
}

export interface Assessment {
  readonly effects: readonly Effect[];
  /** The differences that the fix did not ask for. */
  readonly surprises: readonly Surprise[];
  /** The changed resources that only say what other targets deploy, as `inputKey` names them. */
  readonly changedInputs: readonly string[];
}

export interface Surprise extends Difference {
  /** The workload that it is in, if any. */
  readonly effect?: Effect;
}

/** Whether a fix asked for a difference. `workload` is the one that the difference is in. */
export type Expectation = (difference: Difference, workload: Workload | undefined) => boolean;

/** Declines an edit that breaks a rendering or a schema, or that the API server would have more to refuse in. */
export async function assess(start: Draft, draft: Draft, isExpected: Expectation): Promise<Assessment | Declined> {
  const files = draft.editsSince(start).map(({ file }) => file);
  const renderings = await affectedRenderings(start, files);
  const placements = files.flatMap((file) => start.context.placementsIncluding(file));
  const inputs = new Set(placements.flatMap(({ target }) => [...(target.declaration?.inputs ?? [])]));
  const parts = await Promise.all(renderings.map((rendering) => assessRendering(rendering, draft, isExpected, inputs)));

  const assessments: Assessment[] = [];
  for (const part of parts) {
    if (part instanceof Declined) return part;
    assessments.push(part);
  }
  return {
    effects: assessments.flatMap(({ effects }) => effects),
    surprises: assessments.flatMap(({ surprises }) => surprises),
    changedInputs: assessments.flatMap(({ changedInputs }) => changedInputs),
  };
}

/**
 * Expects the settings that the changes name, in any workload: a value that several containers or pods read changes
 * for all of them.
 */
export function expectSettings(changes: readonly Change[]): Expectation {
  const paths = changes.flatMap((change) =>
    change.op === 'rename' ? [change.path, [...change.path.slice(0, -1), change.to]] : [change.path],
  );
  const settings = [...new Set(paths.map(settingAt))];
  return (difference, workload) => {
    const keys = `/${keysOf(difference).join('/')}/`;
    return workload !== undefined && settings.some((setting) => keys.includes(setting));
  };
}

/** Such as `/securityContext/capabilities/drop/`, whichever pod or container has it. */
function settingAt(path: Path): string {
  const keys = path.filter((step) => typeof step === 'string');
  return `/${keys.slice(keys.lastIndexOf('securityContext')).join('/')}/`;
}

/** Such as "it would also change runAsUser in Deployment web". */
export function describeSurprise(surprise: Surprise): string {
  const { kind, name } = surprise.resource;
  return `it would also change ${keysOf(surprise).slice(-2).join('.')} in ${kind} ${name}`.trimEnd();
}

async function affectedRenderings(start: Draft, files: readonly string[]): Promise<LocatedRendering[]> {
  const located = async (placements: readonly Placement[]): Promise<LocatedRendering[]> =>
    (await Promise.all(placements.map((placement) => start.located(placement)))).filter(isDefined);
  const renderingsOf = async (file: string): Promise<LocatedRendering[]> => {
    const renderings = await located(start.context.placementsIncluding(file));
    if (renderings.some(({ target }) => target.includes(file))) return renderings;
    return [...renderings, ...(await located(start.context.plainPlacements(file)))];
  };
  return [...new Set((await Promise.all(files.map(renderingsOf))).flat())];
}

async function assessRendering(
  before: LocatedRendering,
  draft: Draft,
  isExpected: Expectation,
  inputs: ReadonlySet<string>,
): Promise<Assessment | Declined> {
  const after = await draft.rendering(before);
  if (!after) return new Declined(`the ${before.target.noun} would no longer render`);
  const harm = await harmBetween(before, after);
  if (harm) return harm;

  const byResource = groupBy(statesOf(before).all, ({ report }) => before.resourceId(report.workload.resource));
  // A change to a release or its values counts by what it does to that release, which is assessed as well.
  const differences = groupBy(differencesBetween(before, after), ({ resource }) => inputs.has(inputKey(resource)));
  const changedInputs = differences.get(true)?.map(({ resource }) => inputKey(resource)) ?? [];
  const placed = (differences.get(false) ?? []).map((difference) => {
    const { path } = difference.before;
    const state = byResource
      .get(difference.resourceId)
      ?.find(({ report }) => startsWith(path, report.workload.value.path));
    return { difference, state, expected: isExpected(difference, state?.report.workload) };
  });
  const isRandom = placed.every(({ expected }) => expected) ? () => false : await randomnessOf(before, draft.context);

  const effects = new Map<WorkloadState, Effect>();
  const surprises: Surprise[] = [];
  for (const { difference, state, expected } of placed) {
    if (!expected && isRandom(difference)) continue;
    const later = state && statesOf(after).byId.get(state.id);
    const effect =
      state &&
      later &&
      getOrCompute(effects, state, () => ({
        rendering: before,
        definedAt: definitionOf(before, state),
        before: state,
        after: later,
      }));
    if (!expected) surprises.push({ ...difference, effect });
  }
  return { effects: [...effects.values()], surprises, changedInputs };
}

async function harmBetween(before: JudgedRendering, after: JudgedRendering): Promise<Declined | undefined> {
  const containersOf = (state: WorkloadState | undefined): number | undefined =>
    state && (state.report.workload.guessed ? 0 : (state.report.workload.pod?.containers.length ?? 0));
  const lost = statesOf(before).all.find(
    (state) => containersOf(statesOf(after).byId.get(state.id)) !== containersOf(state),
  );
  if (lost) return new Declined(`${describeWorkload(lost.report.workload)} would lose or gain a container`);

  // Correcting one key may show a fault below it, so it is their number that must not grow.
  const faults = ({ analysis }: JudgedRendering): Finding[] => analysis.findings.filter(isMalformed);
  if (faults(after).length > faults(before).length) return new Declined('the API server would refuse the result');

  const broken = statesOf(before)
    .all.map((state) => newlyFailed(state, statesOf(after).byId.get(state.id)))
    .find(isDefined);
  if (broken) return new Declined(`the result would fail the ${broken.kind} ${broken.name}`);

  const errors = (await after.inputErrors?.()) ?? [];
  const known = errors.length > 0 ? await before.inputErrors?.() : [];
  const added = errors.find((error) => !known?.includes(error));
  return added ? new Declined(`the chart's values.schema.json would refuse ${added}`) : undefined;
}

/** A rule of a policy that the workload did not fail before, and does now. */
function newlyFailed(before: WorkloadState, after: WorkloadState | undefined): PolicyResult | undefined {
  const failedIn = (state: WorkloadState | undefined): PolicyResult[] =>
    state?.report.policies.filter(({ result }) => result === 'fail') ?? [];
  const keyOf = ({ kind, name, rule }: PolicyResult): string => [kind, name, rule].join();
  const known = new Set(failedIn(before).map(keyOf));
  return failedIn(after).find((failed) => !known.has(keyOf(failed)));
}

/** Charts make up passwords, certificates and names. What differs between two renderings of the same files is such. */
async function randomnessOf(
  rendering: JudgedRendering,
  context: FixContext,
): Promise<(difference: Difference) => boolean> {
  const again = await unless(NotRendered, () => context.render(rendering, rendering.sources, { afresh: true }));
  const keyOf = (difference: Difference): string => [difference.resourceId, ...keysOf(difference)].join('/');
  const random = new Set(again && differencesBetween(rendering, again).map(keyOf));
  return (difference) => random.has(keyOf(difference));
}
