// Whether a pod starts after a fix. Under `runAsNonRoot` that depends on whom each container runs as.
import { isDeepStrictEqual } from 'node:util';
import { privilegesOf } from '../engine/privileges';
import type { ImageUse } from '../kubernetes/image-use';
import { type Container, effective, type Pod } from '../kubernetes/pod';
import { set } from '../rules/proposals';
import { isDefined } from '../util/collections';
import type { Change } from '../yaml/edit/change';
import { startsWith, type Value } from '../yaml/value';
import type { Effect } from './assess';
import type { FixContext } from './draft';
import type { WorkloadState } from './workloads';

/** The UID that an image's own `/etc/passwd` gives its named user, on a container that runs the image. */
export interface UidChange {
  readonly changes: readonly Change[];
  readonly name: string;
  readonly uid: number;
}

/** The images that now run under `runAsNonRoot` with no UID of the pod's own, and did not before. */
export function newlyAtRisk({ before, after }: Pick<Effect, 'before' | 'after'>): ImageUse[] {
  return testedImages(after).filter((use) => {
    const earlier = before.images[after.images.indexOf(use)];
    return use.userTested === 'already' && earlier?.userTested !== 'already';
  });
}

/** The images whose user the kubelet tests, or would test under `runAsNonRoot`. OpenShift assigns a UID itself. */
function testedImages({ images, report }: WorkloadState): ImageUse[] {
  return report.constraints.byDefault === 'yes' ? [] : images.filter(({ userTested }) => userTested);
}

/** The same once the changes are made, without those that are then under no `runAsNonRoot`. */
export function testedAfter(state: WorkloadState, changes: readonly Change[]): ImageUse[] {
  return testedImages(state).filter(({ workload, container, userTested }) => {
    const gets = (key: string): boolean =>
      [workload?.pod, container].some((scope) => changes.some((one) => sets(one, scope?.securityContext.get(key))));
    return (userTested === 'already' || gets('runAsNonRoot')) && !gets('runAsUser');
  });
}

function sets({ op, path }: Change, field: Value | undefined): boolean {
  return op === 'set' && isDeepStrictEqual(path, field?.path);
}

/** A UID never goes on the pod, where it would also reach the containers that are added or injected later. */
export async function uidChanges(images: readonly ImageUse[], context: FixContext): Promise<UidChange[]> {
  const each = images.map(async (use) => {
    const { named } = (await context.userOf(use)) ?? {};
    const { container, workload: { pod } = {} } = use;
    if (!named || !container || !pod) return undefined;
    const { name, uid, gid } = named;
    const { securityContext } = container;
    const keepsGroup = gid !== undefined && effective(pod, container, 'runAsGroup').isUnset;
    const group = keepsGroup ? [set(securityContext.get('runAsGroup'), gid)] : [];
    return { name, uid, changes: [set(securityContext.get('runAsUser'), uid), ...group] };
  });
  return (await Promise.all(each)).filter(isDefined);
}

/** Such as `it would not start, as the image of "web" runs as root`. */
export async function whyNotStarting(images: readonly ImageUse[], context: FixContext): Promise<string | undefined> {
  const users = await Promise.all(images.map((use) => context.userOf(use)));
  const certain = users.findIndex((user) => user?.fault && !user.isUnknown);
  const index = certain >= 0 ? certain : users.findIndex((user) => user?.fault);
  const { fault, isUnknown } = users[index] ?? {};
  const name = images[index]?.container?.name;
  return fault && `it ${isUnknown ? 'might' : 'would'} not start, as the image of "${name}" ${fault}`;
}

/** Why one of these UIDs must not go where the edit has put it, as a clause. */
export async function whyUidStrays(
  { before, after }: Effect,
  uids: readonly UidChange[],
  context: FixContext,
): Promise<string | undefined> {
  const { pod } = after.report.workload;
  for (const container of (uids.length > 0 && pod?.containers) || []) {
    const userIn = (state: WorkloadState): Value | undefined => settingOf(state, container, 'runAsUser');
    const given = uids.find(({ uid }) => uid === userIn(after)?.number && uid !== userIn(before)?.number);
    if (!given) continue;
    const use = testedImages(before).find((one) => one.container?.name === container.name);
    if (use && (await context.userOf(use))?.named?.uid === given.uid) continue;
    return `the UID of the image's ${given.name} would also reach the container "${container.name}", which runs as another user`;
  }
  return undefined;
}

/**
 * The containers that need a decision of their own, as they ask for a privilege or their image would not start under
 * `runAsNonRoot`. None if the pod as a whole asks for one. A named user counts only if it has no UID `after` an edit.
 */
export async function specialContainers(
  state: WorkloadState,
  context: FixContext,
  after?: WorkloadState,
): Promise<Container[]> {
  const { workload } = state.report;
  const { pod } = workload;
  if (!pod) return [];
  const asking = privilegesOf(workload).map(({ field }) =>
    pod.containers.find(({ value }) => startsWith(field?.path ?? [], value.path)),
  );
  if (!asking.every(isDefined)) return [];
  const special = new Set([
    ...asking,
    ...pod.containers.filter((one) => effective(pod, one, 'runAsUser').number === 0),
  ]);
  for (const use of testedImages(state).filter(({ userTested }) => userTested === 'once-hardened')) {
    const user = await context.userOf(use);
    const { container } = use;
    if (!container || !user?.fault) continue;
    if (!user.named || (after && settingOf(after, container, 'runAsUser')?.isUnset)) special.add(container);
  }
  return [...special];
}

export function comesUnderNonRoot({ before, after }: Effect, container: Container): boolean {
  const [earlier, later] = [before, after].map((state) => settingOf(state, container, 'runAsNonRoot')?.boolean);
  return later === true && earlier !== true;
}

/** Whether the container has kept its own settings and its user. */
export function isSpared(effect: Effect, container: Container): boolean {
  const ownIn = (state: WorkloadState): unknown[] => [
    namesake(state, container)?.securityContext.toData(),
    ...['runAsNonRoot', 'runAsUser'].map((key) => settingOf(state, container, key)?.scalar),
  ];
  return isDeepStrictEqual(ownIn(effect.before), ownIn(effect.after));
}

/** The same changes, with the pod's `runAsNonRoot` on each container that lacks it. */
export function onContainers(changes: readonly Change[], pod: Pod | undefined): Change[] {
  const fields = pod?.containers.map(({ securityContext }) => securityContext.get('runAsNonRoot')) ?? [];
  return changes.flatMap((change) =>
    sets(change, pod?.securityContext.get('runAsNonRoot'))
      ? fields.filter(({ isUnset }) => isUnset).map((field) => set(field, true))
      : change,
  );
}

function namesake({ report }: WorkloadState, { name }: Container): Container | undefined {
  return report.workload.pod?.containers.find((one) => one.name === name);
}

function settingOf(state: WorkloadState, container: Container, key: string): Value | undefined {
  const { pod } = state.report.workload;
  const own = namesake(state, container);
  return pod && own && effective(pod, own, key);
}
