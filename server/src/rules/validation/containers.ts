// A container's name, environment and restart policy.
import type { Container } from '../../kubernetes/pod';
import type { Value } from '../../yaml/value';
import { show } from '../proposals';
import { type Fault, mapsAmong, removal, repeatedNames, type SentObject, textOf } from './check';

const SOURCES_OF_VALUE = ['configMapKeyRef', 'fieldRef', 'fileKeyRef', 'resourceFieldRef', 'secretKeyRef'];

export function isInit({ value }: Container): boolean {
  return value.parent?.step === 'initContainers';
}

export function containerNames({ pod }: SentObject): Fault[] {
  return repeatedNames(pod.containers.map(({ value }) => value)).map((field) => ({
    field,
    message: `Two containers are named ${show(field)}. Rename one`,
    phrase: 'Duplicate value',
  }));
}

export function environment({ pod }: SentObject): Fault[] {
  return pod.containers.flatMap(({ value }) => [
    ...value.get('env').items.filter(hasSource).flatMap(ofVariable),
    ...value.get('envFrom').items.flatMap((entry) => secondSource(entry, ['configMapRef', 'secretRef'])),
  ]);
}

function hasSource(variable: Value): boolean {
  return variable.get('valueFrom').kind === 'map';
}

function ofVariable(variable: Value): Fault[] {
  const field = variable.get('valueFrom');
  const name = show(variable.get('name'));
  if (field.entries.every(([, source]) => source.isUnset)) {
    const message = `The valueFrom of the variable ${name} is empty. Give it a source, or remove it`;
    return [{ field, lacks: field, message, phrase: 'must specify one of' }];
  }
  const against = variable.get('value');
  if (!textOf(against)) return secondSource(field, SOURCES_OF_VALUE);
  const message = `The variable ${name} cannot have both value and valueFrom. Remove one`;
  return [{ field, against, message, phrase: 'may not be specified when `value` is not empty' }];
}

function secondSource(entry: Value, sources: readonly string[]): Fault[] {
  const [against, field] = mapsAmong(entry, sources);
  if (!against || !field) return [];
  const message = `One entry cannot have both ${against.step} and ${field.step}. Give each an entry of its own`;
  return [{ field, against, message, phrase: 'may not have more than one field specified at a time' }];
}

export function containerRestarts({ pod }: SentObject): Fault[] {
  return pod.containers.flatMap((container): Fault | [] => {
    const field = container.value.get('restartPolicy');
    const policy = textOf(field);
    if (policy === undefined || (isInit(container) && policy === 'Always')) return [];
    return {
      field,
      message:
        'In this version of Kubernetes, only an init container may have a restartPolicy, and only Always. Remove it',
      phrase: isInit(container) ? 'supported values: "Always"' : 'may not be set for non-init containers',
      proposal: removal(field),
    };
  });
}
