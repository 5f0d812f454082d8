// Probes and lifecycle hooks.
import type { Container } from '../../kubernetes/pod';
import type { Value } from '../../yaml/value';
import { decision, set } from '../proposals';
import { type Fault, mapsAmong, numberOr, removal, type SentObject, textOr } from './check';
import { isInit } from './containers';

const PROBES = ['livenessProbe', 'readinessProbe', 'startupProbe'];
const ACTIONS = ['exec', 'grpc', 'httpGet', 'sleep', 'tcpSocket'];
const TIMING = /(?:Seconds|Threshold)$/;
const SIDECARS_SINCE = 29;
const DEFAULT_GRACE_SECONDS = 30;

export function probes({ pod, minor }: SentObject): Fault[] {
  return pod.containers.flatMap((container) => {
    const { value } = container;
    const policy = minor < SIDECARS_SINCE ? 'none' : textOr(value.get('restartPolicy'), 'none');
    if (isInit(container) && policy !== 'Always') return policy === undefined ? [] : onInitContainer(container, minor);
    const own = mapsAmong(value, PROBES);
    return [...[...own, ...hooksOf(container)].flatMap(ofActions), ...own.flatMap(ofTiming)];
  });
}

function hooksOf({ value }: Container): Value[] {
  return mapsAmong(value.get('lifecycle'), ['postStart', 'preStop']);
}

function onInitContainer({ value, label }: Container, minor: number): Fault[] {
  const cure = minor < SIDECARS_SINCE ? 'Remove it' : 'Remove it, or set restartPolicy: Always to make a sidecar';
  return mapsAmong(value, [...PROBES, 'lifecycle']).map((field) => ({
    field,
    against: value.get('restartPolicy'),
    message: `${label} cannot have a ${field.step}. ${cure}`,
    phrase:
      minor < SIDECARS_SINCE
        ? 'for init containers'
        : 'may not be set for init containers without restartPolicy=Always',
    proposal: removal(field),
  }));
}

function ofActions(handler: Value): Fault[] {
  const [against, field] = mapsAmong(handler, ACTIONS);
  if (against && field) {
    const message = `${handler.step} cannot have both ${against.step} and ${field.step}. Remove one`;
    return [{ field, against, message, phrase: 'may not specify more than 1 handler type' }];
  }
  // A key that is not known here may be an action of a newer Kubernetes.
  if (against || handler.keys.some((key) => !TIMING.test(key) && !handler.get(key).isUnset)) return [];
  const message = `${handler.step} has no action. Set one, such as exec or httpGet, or remove it`;
  return [{ field: handler, lacks: handler, message, phrase: 'must specify a handler type' }];
}

function ofTiming(probe: Value): Fault[] {
  if (probe.step === 'readinessProbe') {
    const field = probe.get('terminationGracePeriodSeconds');
    if (field.number === undefined) return [];
    const message = 'A readinessProbe stops no container, so it cannot have a grace period. Remove it';
    return [{ field, message, phrase: 'must not be set for readinessProbes', proposal: removal(field) }];
  }
  const field = probe.get('successThreshold');
  if ((field.number ?? 1) <= 1) return [];
  const message = `Set the successThreshold of a ${probe.step} to 1`;
  return [{ field, message, phrase: 'must be 1', proposal: decision('Change it to 1', set(field, 1)) }];
}

export function sleeps({ pod }: SentObject): Fault[] {
  const against = pod.spec.get('terminationGracePeriodSeconds');
  const grace = numberOr(against, DEFAULT_GRACE_SECONDS) ?? Infinity;
  return pod.containers
    .filter((container) => !isInit(container) || container.value.get('restartPolicy').string === 'Always')
    .flatMap(hooksOf)
    .filter((hook) => mapsAmong(hook, ACTIONS).length === 1)
    .map((hook) => hook.get('sleep', 'seconds'))
    .filter(({ number = 0 }) => grace >= 0 && number > grace)
    .map((field) => ({
      field,
      against,
      message: `A hook cannot sleep longer than the pod's terminationGracePeriodSeconds, which is ${grace}. Shorten the sleep, or raise that`,
      phrase: 'less than terminationGracePeriodSeconds',
    }));
}
