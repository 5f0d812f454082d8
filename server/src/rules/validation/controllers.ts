// What each kind of controller demands of its name, its pods and its way of updating them.
import type { Value } from '../../yaml/value';
import { decision, set } from '../proposals';
import { type Fault, numberOr, removal, type SentObject, textOf, textOr } from './check';

const LONGEST_LABEL = 63;
/** What a controller appends to its name: a dash, and a hash or a time. */
const LONGEST_SUFFIX = 11;
const DEFAULT_PROGRESS_SECONDS = 600;

export function nameForPods({ object, kind }: SentObject): Fault[] {
  const field = object.get('metadata', 'name');
  const name = field.string ?? '';
  // Any other character is a sign of a variable.
  if (!/^[a-z\d.-]+$/.test(name) || object.get('spec', 'manualSelector').boolean) return [];
  const isOfPods = kind === 'StatefulSet';
  if (isOfPods && name.includes('.')) {
    const message = "A StatefulSet's name goes into its pods' host names, so it cannot have a dot. Rename it";
    return [{ field, message, phrase: 'must not contain dots' }];
  }
  const most = kind === 'Job' ? LONGEST_LABEL : LONGEST_LABEL - LONGEST_SUFFIX;
  if (name.length <= most) return [];
  const message = `This name has ${name.length} characters, and goes into a label of the pods. Shorten it to ${most}`;
  const phrase = `must be no more than ${kind === 'CronJob' ? most : LONGEST_LABEL} characters`;
  // About one hash in four is shorter than the rest, and then one more character fits.
  const mode = isOfPods && name.length === most + 1 ? 'assumed' : undefined;
  return [{ field, message, phrase, mode, isOfPods: isOfPods && name.length <= LONGEST_LABEL }];
}

export function restartsOfService({ kind, pod }: SentObject): Fault[] {
  const [policy, deadline] = [pod.spec.get('restartPolicy'), pod.spec.get('activeDeadlineSeconds')];
  const faults: Fault[] = [];
  if ((textOr(policy, 'Always') ?? 'Always') !== 'Always') {
    faults.push({
      field: policy,
      message: `The pods of a ${kind} keep running. Set restartPolicy: Always, or use a Job`,
      phrase: 'supported values: "Always"',
      proposal: decision('Change it to Always', set(policy, 'Always')),
    });
  }
  if (deadline.number !== undefined) {
    faults.push({
      field: deadline,
      message: `The pods of a ${kind} keep running. Remove activeDeadlineSeconds, or use a Job`,
      phrase: 'is not Supported',
      proposal: removal(deadline),
    });
  }
  return faults;
}

export function restartsOfJob({ kind, pod }: SentObject): Fault[] {
  const field = pod.spec.get('restartPolicy');
  const policy = textOr(field, 'Always');
  const against = pod.spec.parent?.parent?.get('podFailurePolicy');
  if (policy === undefined || policy === 'Never') return [];
  const place = { field, span: field.isUnset ? pod.spec.keySpan : undefined, lacks: field.isUnset ? field : undefined };
  const proposal = decision('Set restartPolicy: Never (a failed pod is replaced by a new one)', set(field, 'Never'));
  if (policy !== 'OnFailure') {
    const message = `The pods of a ${kind} must end. Set restartPolicy to Never or OnFailure`;
    const phrase = `${policy === 'Always' ? 'valid' : 'supported'} values: "OnFailure", "Never"`;
    return [{ ...place, message, phrase, proposal }];
  }
  if (against?.kind !== 'map') return [];
  const message = 'With a podFailurePolicy, set restartPolicy: Never';
  return [
    { field, against, message, phrase: 'only "Never" is supported when podFailurePolicy is specified', proposal },
  ];
}

export function updatesOfDeployment({ object }: SentObject): Fault[] {
  const spec = object.get('spec');
  const strategy = spec.get('strategy');
  const faults = unusedRollingUpdate(strategy, 'Recreate', "may not be specified when strategy `type` is 'Recreate'");
  const field = strategy.get('rollingUpdate', 'maxUnavailable');
  if (faults.length === 0 && podsIn(field) === 0 && podsIn(strategy.get('rollingUpdate', 'maxSurge')) === 0) {
    const message = 'With maxUnavailable and maxSurge both 0, no pod can be replaced. Raise one';
    faults.push({ field, message, phrase: 'may not be 0 when `maxSurge` is 0' });
  }
  const [ready, deadline] = [spec.get('minReadySeconds'), spec.get('progressDeadlineSeconds')];
  const seconds = numberOr(deadline, DEFAULT_PROGRESS_SECONDS) ?? Infinity;
  if (seconds <= (numberOr(ready, 0) ?? -1)) {
    const message = `minReadySeconds must be below progressDeadlineSeconds, which is ${seconds}. Lower it, or raise that`;
    faults.push({ field: ready.number ? ready : deadline, message, phrase: 'must be greater than minReadySeconds' });
  }
  return faults;
}

export function updatesOfStatefulSet({ object }: SentObject): Fault[] {
  const strategy = object.get('spec', 'updateStrategy');
  return unusedRollingUpdate(strategy, 'OnDelete', "only allowed for updateStrategy 'RollingUpdate'");
}

export function updatesOfDaemonSet({ object }: SentObject): Fault[] {
  const strategy = object.get('spec', 'updateStrategy');
  if (textOr(strategy.get('type'), 'RollingUpdate') !== 'RollingUpdate') return [];
  const [surge, unavailable] = [
    strategy.get('rollingUpdate', 'maxSurge'),
    strategy.get('rollingUpdate', 'maxUnavailable'),
  ];
  const [more, fewer] = [surge.isUnset ? 0 : podsIn(surge), unavailable.isUnset ? 1 : podsIn(unavailable)];
  if (more === undefined || fewer === undefined || (more === 0) !== (fewer === 0)) return [];
  return more === 0
    ? [
        {
          field: unavailable,
          message: 'With maxUnavailable: 0, set maxSurge above 0',
          phrase: 'cannot be 0 when maxSurge is 0',
        },
      ]
    : [
        {
          field: surge,
          message: 'With maxSurge, set maxUnavailable: 0',
          phrase: 'may not be set when maxUnavailable is non-zero',
        },
      ];
}

function unusedRollingUpdate(strategy: Value, type: string, phrase: string): Fault[] {
  const field = strategy.get('rollingUpdate');
  if (field.kind !== 'map' || strategy.get('type').string !== type) return [];
  return [{ field, message: `With type: ${type}, remove rollingUpdate`, phrase, proposal: removal(field) }];
}

/** A number of pods, or a percentage of them. */
function podsIn(value: Value): number | undefined {
  const percentage = /^(\d+)%$/.exec(textOf(value) ?? '')?.[1];
  return percentage === undefined ? value.number : Number(percentage);
}
