// The plugins that say where and how urgently a Pod runs: Priority, DefaultTolerationSeconds and RuntimeClass.
import { isDeepStrictEqual } from 'node:util';
import { listAt, mapAt, stringAt } from '../../yaml/data';
import type { Data, DataMap } from '../../yaml/node';
import { withAddition } from '../admission-request';
import { amountsIn, toQuantities } from '../amounts';
import { type ClusterObject, describeObject, type ObjectsInForce } from '../cluster-objects';
import { podPlugin, withSpec } from './pod-plugin';

/** Every cluster has these. */
export const SYSTEM_PRIORITIES = new Map([
  ['system-cluster-critical', 2_000_000_000],
  ['system-node-critical', 2_000_001_000],
]);
const HIGHEST_USER_PRIORITY = 1_000_000_000;
const TOLERATED_SECONDS = 300;

/** The class of that name, or without a name the cluster's default. Of several defaults, the lowest wins. */
export function priorityClassOf(name: string | undefined, objects: ObjectsInForce): ClusterObject | undefined {
  if (name === undefined) {
    const defaults = objects.all('PriorityClass').filter(({ data }) => data.globalDefault === true);
    return defaults.sort((a, b) => Number(a.data.value ?? 0) - Number(b.data.value ?? 0))[0];
  }
  const value = SYSTEM_PRIORITIES.get(name);
  return value ? { kind: 'PriorityClass', name, data: { value } } : objects.named('PriorityClass', name);
}

/** What a class gives its pods, or what a pod with none gets. */
export function priorityFieldsOf(found: ClusterObject | undefined): Record<'priority' | 'preemptionPolicy', Data> {
  return { priority: found?.data.value ?? 0, preemptionPolicy: found?.data.preemptionPolicy ?? 'PreemptLowerPriority' };
}

export const priority = podPlugin((request, spec, objects) => {
  if (spec.priority !== undefined && spec.preemptionPolicy !== undefined) return request;
  const name = stringAt(spec.priorityClassName);
  const found = priorityClassOf(name, objects);
  const fields = { ...(found && { priorityClassName: found.name }), ...priorityFieldsOf(found), ...spec };
  const filled = withAddition(request, withSpec(request.object(), fields), found ? describeObject(found) : API_SERVER);
  if (found || name === undefined) return filled;
  const doubt = {
    why: `the PriorityClass ${name} is not in the project`,
    otherwise: (pod: DataMap): DataMap => withSpec(pod, { priority: HIGHEST_USER_PRIORITY, preemptionPolicy: 'Never' }),
  };
  return { ...filled, doubts: [...(filled.doubts ?? []), doubt] };
});

export const API_SERVER = 'The API server';

export const defaultTolerations = podPlugin((request, spec) => {
  const own = tolerationsIn(spec);
  const added = ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable']
    .filter((key) => !own.some((one) => (one.key ?? key) === key && (one.effect ?? 'NoExecute') === 'NoExecute'))
    .map((key) => ({ key, operator: 'Exists', effect: 'NoExecute', tolerationSeconds: TOLERATED_SECONDS }));
  return withAddition(request, withSpec(request.object(), { tolerations: [...own, ...added] }), API_SERVER);
});

export const runtimeClass = podPlugin((request, spec, objects) => {
  const found = objects.named('RuntimeClass', stringAt(spec.runtimeClassName) ?? '');
  if (!found) return request;
  const { overhead, scheduling } = found.data;
  const fixed = amountsIn(mapAt(overhead).podFixed);
  const nodeSelector = { ...mapAt(scheduling, 'nodeSelector'), ...mapAt(spec.nodeSelector) };
  const fields = {
    ...(fixed.size > 0 && { overhead: toQuantities(fixed) }),
    ...(Object.keys(nodeSelector).length > 0 && { nodeSelector }),
    ...(scheduling !== undefined && {
      tolerations: withoutCovered([...tolerationsIn(spec), ...tolerationsIn(mapAt(scheduling))]),
    }),
  };
  return withAddition(request, withSpec(request.object(), fields), describeObject(found));
});

function tolerationsIn(holder: DataMap): DataMap[] {
  return listAt(holder.tolerations).map((one) => mapAt(one));
}

/** Of equal ones, the first stays. */
function withoutCovered(tolerations: readonly DataMap[]): DataMap[] {
  const kept: DataMap[] = [];
  for (const [index, one] of tolerations.entries()) {
    const later = tolerations.slice(index + 1).filter((other) => !isDeepStrictEqual(other, one));
    if (![...kept, ...later].some((other) => covers(other, one))) kept.push(one);
  }
  return kept;
}

/** Whether the first tolerates all that the second does. */
function covers(wide: DataMap, narrow: DataMap): boolean {
  if (isDeepStrictEqual(wide, narrow)) return true;
  const secondsOf = ({ tolerationSeconds }: DataMap): number => Number(tolerationSeconds ?? Infinity);
  const takesAnyValue = wide.operator === 'Exists';
  return (
    (wide.key === narrow.key || (!wide.key && takesAnyValue)) &&
    (wide.effect === narrow.effect || !wide.effect) &&
    (wide.effect !== 'NoExecute' || secondsOf(narrow) <= secondsOf(wide)) &&
    (takesAnyValue || (narrow.operator === 'Equal' && narrow.value === wide.value))
  );
}
