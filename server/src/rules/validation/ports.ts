// A container's ports. Two with the same number and no port on the host get only a warning from the API server.
import { repeated } from '../../util/collections';
import type { Value } from '../../yaml/value';
import { decision, set, show } from '../proposals';
import { type Fault, numberOr, repeatedNames, type SentObject, textOr } from './check';
import { isInit } from './containers';

export function portNames({ pod }: SentObject): Fault[] {
  return pod.containers.flatMap(({ value, label }) =>
    repeatedNames(value.get('ports').items).map((field) => ({
      field,
      message: `${label} has two ports named ${show(field)}. Rename one`,
      phrase: 'Duplicate value',
    })),
  );
}

/** The API server does not ask this of init containers. */
export function hostNetworkPorts({ pod }: SentObject): Fault[] {
  const against = pod.spec.get('hostNetwork');
  if (!against.boolean) return [];
  return pod.containers
    .flatMap((container) => (isInit(container) ? [] : container.value.get('ports').items))
    .flatMap((port) => {
      const field = port.get('hostPort');
      const { number } = port.get('containerPort');
      if (!number || !field.number || field.number === number) return [];
      return {
        field,
        against,
        message: `With hostNetwork, hostPort must equal containerPort. Set it to ${number}`,
        phrase: 'must match `containerPort` when `hostNetwork` is true',
        proposal: decision(`Change it to ${number}`, set(field, number)),
      };
    });
}

/** Init containers run one at a time, so each is checked alone. With hostNetwork, a Pod takes all its ports on the host. */
export function hostPortConflicts({ pod }: SentObject): Fault[] {
  const isOnHost = pod.spec.get('hostNetwork').boolean === true;
  const hasHostPort = (port: Value): boolean => port.get('hostPort').isSet;
  if (!isOnHost && !pod.containers.some(({ value }) => value.get('ports').items.some(hasHostPort))) return [];
  const numberOnHost = (port: Value): Value =>
    port.get(isOnHost && numberOr(port.get('hostPort'), 0) === 0 ? 'containerPort' : 'hostPort');
  const keyOf = (port: Value): string | undefined => {
    const { number } = numberOnHost(port);
    if (!number) return undefined;
    const parts = [number, textOr(port.get('protocol'), 'TCP'), textOr(port.get('hostIP'), '')];
    return parts.includes(undefined) ? undefined : parts.join();
  };
  const together = pod.containers.filter((container) => !isInit(container));
  return [together, ...pod.containers.filter(isInit).map((container) => [container])]
    .map((group) => group.flatMap(({ value }) => value.get('ports').items))
    .flatMap((ports) => {
      const twice = repeated(ports, keyOf);
      const spelledOut = repeated(ports, (port) => (port.get('hostPort').number ? keyOf(port) : undefined));
      return twice.map((port) => ({
        field: numberOnHost(port),
        message: `The pod takes port ${show(numberOnHost(port))} of the host twice. Change or remove one`,
        phrase: 'Duplicate value',
        isOfPods: !spelledOut.includes(port),
      }));
    });
}
