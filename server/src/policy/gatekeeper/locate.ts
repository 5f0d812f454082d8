// Finds what a message of Rego is about. A compiled module does not tell what it read, so it is run on parts of the object.
import { runBounded } from '../../expressions/bounded';
import { CONTAINER_LISTS } from '../../kubernetes/pod';
import { isUnknown } from '../../kubernetes/tristate';
import { dataAt, listAt, mapAt, withMapAt } from '../../yaml/data';
import { type Data, type DataMap, isDataList, isDataMap } from '../../yaml/node';
import { type Path, startsWith } from '../../yaml/value';
import type { PolicyViolation } from '../pod-rule';

export interface Trial {
  /** The messages for a variant of the object. Throws an `Unknown` when there is no answer. */
  readonly judge: (object: DataMap) => readonly string[];
  /** Whether the template or its parameters have a word. */
  readonly mentions: (word: string) => boolean;
}

/** All trials share this part of a rule's limits. If that does not suffice, the messages stay on the whole object. */
const SHARE = 0.05;
const FREE_MAPS = ['labels', 'annotations'];

/** `template` is where the object has its pod, if it has one. */
export function located(
  messages: readonly string[],
  object: DataMap,
  template: Path | undefined,
  trial: Trial,
): PolicyViolation[] {
  if (messages.length === 0) return [];
  const { result } = runBounded(() => locate(messages, object, template, trial), SHARE);
  return isUnknown(result) ? messages.map((message) => ({ message, isLack: true })) : result;
}

function locate(
  messages: readonly string[],
  object: DataMap,
  template: Path | undefined,
  trial: Trial,
): PolicyViolation[] {
  const specPath = [...(template ?? []), 'spec'];
  const spec = mapAt(object, ...specPath);
  const lists = template ? CONTAINER_LISTS.filter((list) => listAt(spec, list).length > 0) : [];
  const emptied = { ...spec, ...Object.fromEntries(lists.map((list) => [list, []])) };
  const ofPod = lists.length > 0 ? trial.judge(withMapAt(object, specPath, emptied)) : messages;
  const ofContainers = messages.filter((message) => !ofPod.includes(message));

  const inContainers = (ofContainers.length > 0 ? lists : []).flatMap((list) =>
    listAt(spec, list).flatMap((container, index) => {
      const alone = withMapAt(object, specPath, { ...emptied, [list]: [container] });
      const own = trial.judge(alone);
      const at = [...specPath, list, 0];
      return ofContainers
        .filter((message) => own.includes(message))
        .map((message) => {
          const path = causeBelow(at, message, alone, own.length, trial);
          return { message, path: path.with(at.length - 1, index), isLack: path.length === at.length };
        });
    }),
  );
  const others = messages
    .filter((message) => !inContainers.some((violation) => violation.message === message))
    .map((message): PolicyViolation => {
      for (const part of [specPath, ['spec'], ['metadata']]) {
        const path = causeBelow(part, message, object, messages.length, trial);
        if (path.length > part.length && !startsWith(specPath, path)) return { message, path };
      }
      if (trial.mentions('spec')) return { message, path: specPath, isLack: true };
      return { message, path: ['metadata', ...FREE_MAPS.filter(trial.mentions).slice(0, 1)], isLack: true };
    });
  return [...inContainers, ...others];
}

/** The deepest field without which the message goes away. `count` is how many messages the object has. */
function causeBelow(path: Path, message: string, object: DataMap, count: number, trial: Trial): Path {
  let changing: Path | undefined;
  for (const step of stepsInto(dataAt(object, path), path, trial)) {
    const below = [...path, step];
    const left = trial.judge(mapAt(without(object, below)));
    if (left.includes(message)) continue;
    if (left.length < count && step !== 'image') return causeBelow(below, message, object, count, trial);
    // The message may only quote this field, so one that ends the violation is better.
    changing ??= below;
  }
  return changing ? causeBelow(changing, message, object, count, trial) : path;
}

/** Messages quote names and images whatever they are about. So a name is never tried, and an image last. */
function stepsInto(data: Data | undefined, path: Path, { mentions }: Trial): Path {
  if (isDataList(data)) return data.map((_, index) => index);
  const keys = Object.keys(mapAt(data));
  const mentioned = keys
    .filter((key) => mentions(key) && key !== 'name' && key !== 'namespace')
    .sort((a, b) => Number(a === 'image') - Number(b === 'image'));
  return FREE_MAPS.includes(String(path.at(-1))) ? keys : mentioned;
}

function without(data: Data, [step, ...rest]: Path): Data {
  if (isDataList(data)) {
    const index = Number(step);
    return rest.length > 0 ? data.with(index, without(data[index] ?? null, rest)) : data.toSpliced(index, 1);
  }
  if (!isDataMap(data)) return data;
  const { [String(step)]: child = null, ...others } = data;
  return rest.length > 0 ? { ...others, [String(step)]: without(child, rest) } : others;
}
