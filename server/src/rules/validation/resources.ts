// Requests and limits. Podmit invents no amounts, and cannot tell which of two is wrong, so few of these have a fix.
import { thousandthsOf } from '../../kubernetes/quantity';
import type { Value } from '../../yaml/value';
import { decision, set, show } from '../proposals';
import { type Fault, isKnownMap, namesIn, type SentObject, textOf } from './check';

export function requestsAndLimits({ pod }: SentObject): Fault[] {
  return pod.containers.flatMap(({ value }) => ofRequests(value.get('resources')));
}

/** Those that are set for the pod as a whole. */
export function podResources({ pod }: SentObject): Fault[] {
  const resources = pod.spec.get('resources');
  if (resources.isUnset) return [];
  const above = resources.get('limits').entries.flatMap(([name, against]) =>
    pod.spec
      .get('containers')
      .items.map((container) => container.get('resources', 'limits', name))
      .filter((field) => excessOf(field, against) > 0)
      .map((field) => ({
        field,
        against,
        message: `The ${name} limit of ${field.scalar} is above the pod's limit of ${against.scalar}. Lower it, or raise the pod's`,
        phrase: 'must be less than or equal to pod limits',
      })),
  );
  return [...ofRequests(resources), ...above];
}

function ofRequests(resources: Value): Fault[] {
  const limits = resources.get('limits');
  return resources.get('requests').entries.flatMap(([name, field]): Fault | [] => {
    const against = limits.get(name);
    const excess = excessOf(field, against);
    if (canOvercommit(name)) {
      if (!(excess > 0)) return [];
      const message = `The ${name} request of ${field.scalar} is above its limit of ${against.scalar}. Lower the request, or raise the limit`;
      return { field, against, message, phrase: `must be less than or equal to ${name} limit` };
    }
    const message = `${name} cannot be overcommitted. Set its limit and its request to the same amount`;
    if (Math.abs(excess) > 0) return { field, against, message, phrase: `must be equal to ${name} limit` };
    if (against.kind !== 'absent' || !isKnownMap(limits) || !field.scalar || Number.isNaN(sizeOf(field))) return [];
    const proposal = decision(`Set the limit to ${field.scalar} too`, set(against, field.scalar));
    return { field, lacks: against, message, phrase: 'Limit must be set for non overcommitable resources', proposal };
  });
}

/** Huge pages and the resources of other vendors, such as GPUs, cannot be. */
function canOvercommit(name: string): boolean {
  return !name.startsWith('hugepages-') && (!name.includes('/') || name.includes('kubernetes.io/'));
}

/** Not a number if either amount is unknown. */
function excessOf(amount: Value, bound: Value): number {
  return bound.isUnset ? Number.NaN : sizeOf(amount) - sizeOf(bound);
}

function sizeOf({ scalar }: Value): number {
  return thousandthsOf(String(scalar));
}

export function resourceClaims({ pod }: SentObject): Fault[] {
  const lacks = pod.spec.get('resourceClaims');
  const names = namesIn(lacks);
  return pod.containers
    .flatMap(({ value }) => value.get('resources', 'claims').items.map((claim) => claim.get('name')))
    .filter((field) => textOf(field) && names?.includes(field.string ?? '') === false)
    .map((field) => ({
      field,
      lacks,
      message: `The pod has no claim named ${show(field)}. Add it to resourceClaims`,
      phrase: 'must be one of the names in pod.spec.resourceClaims',
    }));
}
