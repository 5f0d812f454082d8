// A pod may not contradict its PriorityClass or its RuntimeClass.
import { isDeepStrictEqual } from 'node:util';
import { OUTCOMES, type Violation } from '../../findings/finding';
import { amountsIn } from '../../kubernetes/amounts';
import { describeObject, type ObjectsInForce } from '../../kubernetes/cluster-objects';
import { priorityClassOf, priorityFieldsOf } from '../../kubernetes/plugins/scheduling';
import type { Pod } from '../../kubernetes/pod';
import { isPlaceholder } from '../../kubernetes/resource';
import { mapAt } from '../../yaml/data';
import type { Data } from '../../yaml/node';
import { leavesOf } from '../../yaml/paths';
import type { Value } from '../../yaml/value';
import { decision, removeEntry, show } from '../proposals';

export function classConflicts(pod: Pod, objects: ObjectsInForce): Violation[] {
  const conflicts = [...withPriorityClass(pod.spec, objects), ...withRuntimeClass(pod.spec, objects)];
  return conflicts.filter(({ field }) => !leavesOf(field).some(isPlaceholder));
}

function conflict(field: Value, message: string, phrase: string, isSure: boolean): Violation {
  const mode = isSure ? 'enforce' : 'assumed';
  return {
    field,
    message,
    mode,
    explanation: { outcome: `The cluster ${OUTCOMES[mode]}.`, phrases: [phrase], hasProposal: true },
    proposals: [decision(`Remove ${field.step}, so that the cluster decides it`, removeEntry(field))],
  };
}

const PRIORITY_PHRASES = {
  priority: 'the integer value of priority must not be provided in pod spec',
  preemptionPolicy: 'the string value of PreemptionPolicy must not be provided in pod spec',
};

function withPriorityClass(spec: Value, objects: ObjectsInForce): Violation[] {
  const written = (['priority', 'preemptionPolicy'] as const).filter((key) => spec.get(key).isSet);
  if (written.length === 0) return [];
  const name = spec.get('priorityClassName').string || undefined;
  const found = priorityClassOf(name, objects);
  if (name && !found) return [];
  const computed = priorityFieldsOf(found);
  return written.flatMap((key) => {
    const field = spec.get(key);
    if (field.scalar === computed[key] || hasVariable(computed[key])) return [];
    const source = found ? `${describeObject(found)} gives` : 'a pod with no PriorityClass gets';
    const message = `${key} is ${show(field)}, but ${source} ${JSON.stringify(computed[key])}. Leave it to the class.`;
    // The cluster may have a default class that is not in sight.
    return conflict(field, message, PRIORITY_PHRASES[key], found !== undefined || objects.isListed('PriorityClass'));
  });
}

function withRuntimeClass(spec: Value, objects: ObjectsInForce): Violation[] {
  const name = spec.get('runtimeClassName').string;
  const found = name ? objects.named('RuntimeClass', name) : undefined;
  if ((name && !found) || (found && hasVariable(found.data))) return [];
  const label = found ? describeObject(found) : 'no RuntimeClass';
  const isSure = !found?.isAssumed;
  const ofSelector = Object.entries(mapAt(found?.data, 'scheduling', 'nodeSelector')).flatMap(([key, wanted]) => {
    const field = spec.get('nodeSelector', key);
    const message = `nodeSelector ${key} is ${show(field)}, but ${label} needs ${JSON.stringify(wanted)}.`;
    const phrase = `conflict: runtimeClass.scheduling.nodeSelector[${key}]`;
    return field.isSet && field.scalar !== wanted ? conflict(field, message, phrase, isSure) : [];
  });

  const overhead = spec.get('overhead');
  const sizesOf = (data: Data | undefined): Map<string, number> =>
    new Map(Array.from(amountsIn(data), ([resource, { thousandths }]) => [resource, thousandths]));
  if (overhead.keys.length === 0) return ofSelector;
  const fixed = sizesOf(mapAt(found?.data, 'overhead', 'podFixed'));
  if (isDeepStrictEqual(sizesOf(overhead.toData()), fixed)) return ofSelector;
  const phrase =
    fixed.size > 0
      ? "Pod's Overhead doesn't match RuntimeClass's defined Overhead"
      : 'Pod Overhead set without corresponding RuntimeClass defined Overhead';
  const message = `Only a RuntimeClass may set the overhead, and ${label} gives ${found ? 'another' : 'this one'}.`;
  return [...ofSelector, conflict(overhead, message, phrase, isSure)];
}

function hasVariable(data: Data): boolean {
  return JSON.stringify(data).includes('${');
}
