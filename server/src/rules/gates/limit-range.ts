import type { Proposal } from '../../findings/finding';
import { type AdmissionRequest, isForClaim, isForPod } from '../../kubernetes/admission-request';
import {
  type Amount,
  type Amounts,
  amountsIn,
  amountsOf,
  formatAmount,
  type Side,
  totalOfContainers,
  totalOfPod,
} from '../../kubernetes/amounts';
import { describeObject, type ObjectInForce } from '../../kubernetes/cluster-objects';
import { addedAt, writtenAt } from '../../kubernetes/origins';
import { limitsFor } from '../../kubernetes/plugins/limit-ranger';
import { mapAt } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';
import { formatPath, type Path, type Value } from '../../yaml/value';
import { decision, set } from '../proposals';
import type { Rule } from '../rule';
import { amountPath, containerPathsIn, largestShare, type Refusal, violationOf } from './refusal';

const example = (memory: string): string => `apiVersion: v1
kind: LimitRange
metadata:
  name: sizes
spec:
  limits:
    - type: Container
      max: { memory: 1Gi }
---
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: web:1.4
      resources:
        limits: { memory: ${memory} }
`;

export const limitRange: Rule = {
  id: 'limit-range',
  group: 'Built-in gates',
  risk: 'low',
  summary: "A container, a pod or a claim is outside the bounds of its namespace's LimitRange.",
  details: `A LimitRange gives each container the requests and limits that it leaves out. It then holds containers, whole
pods and claims to its \`min\`, \`max\` and \`maxLimitRequestRatio\`. A default can itself get a pod refused, as when a
container requests more than the default limit.

The cluster accepts a Deployment with such a template, and then creates no pod for it.`,
  fix: `The lightbulb moves a value to the bound that it has crossed. That changes what the program may use, so
\`podmit fix\` never does it.`,
  whyNoFix: 'only you know how much the program needs',
  bad: example('2Gi'),
  good: example('1Gi'),
  refusesAtAnyLevel: true,
  checkRequests(requests, bounds) {
    const ranges = bounds.filter(({ kind }) => kind === 'LimitRange');
    const refusalsBy = (range: ObjectInForce, request: AdmissionRequest): Refusal[] => [
      ...holdersIn(request).flatMap((holder) => outOfBounds(range, request, holder)),
      ...(isForPod(request) ? spoiltByDefaults(range, request) : []),
    ];
    return ranges.flatMap((range) => requests.flatMap((request) => refusalsBy(range, request))).map(violationOf);
  },
};

/** What an entry of a LimitRange bounds. */
interface AmountHolder extends Record<Side, Amounts> {
  readonly type: 'Container' | 'Pod' | 'PersistentVolumeClaim';
  readonly path: Path;
}

function holdersIn(request: AdmissionRequest): AmountHolder[] {
  const holder = (
    type: AmountHolder['type'],
    path: Path,
    read: (data: DataMap, side: Side) => Amounts,
  ): AmountHolder => {
    const data = mapAt(request.object(), ...path);
    return { type, path, requests: read(data, 'requests'), limits: read(data, 'limits') };
  };
  if (isForClaim(request)) return [{ ...holder('PersistentVolumeClaim', ['spec'], amountsOf), limits: new Map() }];
  if (!isForPod(request)) return [];
  const containers = containerPathsIn(request).map((path) => holder('Container', path, amountsOf));
  return [...containers, holder('Pod', ['spec'], totalOfPod)];
}

const NOUNS = { requests: 'request', limits: 'limit' };
const SIDES = ['requests', 'limits'] as const;

/** How one bound is crossed. The words follow those that state the bound. */
interface Crossing {
  readonly side: Side;
  readonly words: string;
}

interface BoundCheck {
  readonly states: (resource: string) => string;
  readonly crossing: (holder: AmountHolder, resource: string, bound: number) => Crossing | undefined;
  /** Whether one amount is on the wrong side of the bound. A ratio has no such amount. */
  readonly isBeyond?: (amount: number, bound: number) => boolean;
}

/** The first of the sides must be there. */
function simpleBound(
  adjective: string,
  isBeyond: (amount: number, bound: number) => boolean,
  sidesOf: (holder: AmountHolder) => readonly [Side, ...Side[]],
): BoundCheck {
  return {
    isBeyond,
    states: (resource) => `${adjective} ${resource} usage`,
    crossing(holder, resource, bound) {
      const sides = sidesOf(holder);
      if (!holder[sides[0]].has(resource)) return { side: sides[0], words: `.  No ${NOUNS[sides[0]]} is specified` };
      return sides.flatMap((side) => {
        const amount = holder[side].get(resource);
        const isCrossed = amount && isBeyond(amount.thousandths, bound);
        return isCrossed ? { side, words: `, but ${NOUNS[side]} is ${formatAmount(amount)}` } : [];
      })[0];
    },
  };
}

const BOUNDS: Readonly<Record<string, BoundCheck>> = {
  min: simpleBound(
    'minimum',
    (amount, bound) => amount < bound,
    () => SIDES,
  ),
  max: simpleBound(
    'maximum',
    (amount, bound) => amount > bound,
    ({ type }) => (type === 'PersistentVolumeClaim' ? ['requests'] : ['limits', 'requests']),
  ),
  maxLimitRequestRatio: {
    states: (resource) => `${resource} max limit to request ratio`,
    crossing(holder, resource, bound) {
      if (holder.type === 'PersistentVolumeClaim') return undefined;
      const amountOf = (side: Side): number => holder[side].get(resource)?.thousandths ?? 0;
      const side = SIDES.find((one) => amountOf(one) === 0);
      if (side) return { side, words: `, but no ${NOUNS[side]} is specified or ${NOUNS[side]} is 0` };
      // The server does just this sum in floating point, and so refuses a few ratios that are exactly at the bound.
      const ratio = amountOf('limits') / amountOf('requests');
      return ratio * 1000 > bound
        ? { side: 'limits', words: `, but provided ratio is ${ratio.toFixed(6)}` }
        : undefined;
    },
  },
};

function outOfBounds(by: ObjectInForce, request: AdmissionRequest, holder: AmountHolder): Refusal[] {
  const { type } = holder;
  const bounds = limitsFor(by, type).flatMap((item) =>
    Object.entries(BOUNDS).flatMap(([key, check]) =>
      Array.from(amountsIn(item[key]), (bound) => ({ key, check, bound })),
    ),
  );
  return bounds.flatMap(({ key, check, bound: [resource, bound] }): Refusal[] => {
    const crossing = check.crossing(holder, resource, bound.thousandths);
    if (!crossing) return [];
    const { side } = crossing;
    const isSum = type === 'Pod';
    const path = isSum ? largestShare(request, side, resource) : amountPath(request, holder.path, side, resource);
    const words = `${check.states(resource)} per ${type} is ${formatAmount(bound)}${crossing.words}`;
    const beyond = SIDES.filter((one) =>
      check.isBeyond?.(holder[one].get(resource)?.thousandths ?? NaN, bound.thousandths),
    );
    const proposals = isSum ? [] : movedTo(bound, request, holder.path, beyond, resource);
    return [{ by, request, path, words, isOfContainer: !isSum, cause: `${type} ${key} ${resource}`, proposals }];
  });
}

/** Sets those of the sides that are written. */
function movedTo(
  bound: Amount,
  request: AdmissionRequest,
  holder: Path,
  sides: readonly Side[],
  resource: string,
): Proposal[] {
  const fieldOf = (side: Side): Value => writtenAt(request, [...holder, 'resources', side, resource]);
  const written = sides.filter((side) => fieldOf(side).isSet);
  if (written.length === 0) return [];
  const what = written.map((side) => NOUNS[side]).join(' and ');
  const title = `Set the ${resource} ${what} to ${formatAmount(bound)}, which the LimitRange allows`;
  return [decision(title, ...written.map((side) => set(fieldOf(side), formatAmount(bound))))];
}

/** The API server validates the Pod once it has its defaults, and these may contradict what is written. */
function spoiltByDefaults(by: ObjectInForce, request: AdmissionRequest): Refusal[] {
  const spec = mapAt(request.object().spec);
  const isSupplied = (holder: Path, side: Side, resource: string): boolean =>
    addedAt(request, [...holder, 'resources', side, resource])?.by === describeObject(by);
  const invalid = (field: string, amount: Amount, demand: string): string =>
    `${field}: Invalid value: "${formatAmount(amount)}": must be ${demand}`;
  const containers = containerPathsIn(request);

  const ofContainers = containers.flatMap((holder): Refusal[] => {
    const container = mapAt(request.object(), ...holder);
    const limits = amountsOf(container, 'limits');
    const ofRequests = [...amountsOf(container, 'requests')].flatMap(([resource, asked]): Refusal[] => {
      const limit = limits.get(resource);
      // A device or a huge page cannot be overcommitted.
      const mustEqual = /\/|^hugepages-/.test(resource);
      const excess = asked.thousandths - (limit?.thousandths ?? NaN);
      if (!limit || !(excess > 0 || (mustEqual && excess < 0))) return [];
      if (!SIDES.some((side) => isSupplied(holder, side, resource))) return [];
      const demand = `${mustEqual ? 'equal to' : 'less than or equal to'} ${resource} limit of ${formatAmount(limit)}`;
      const words = invalid(`${formatPath(holder)}.resources.requests`, asked, demand);
      const path = [...holder, 'resources', 'requests', resource];
      const more = isSupplied(holder, 'limits', resource) ? `${describeObject(by)} supplies the limit.` : undefined;
      const proposals = movedTo(limit, request, holder, ['requests'], resource);
      return [{ by, request, path, words, more, isOfContainer: true, cause: `default ${resource}`, proposals }];
    });
    const ofLimits = [...amountsOf(spec, 'limits')].flatMap(([resource, ofPod]): Refusal[] => {
      const limit = limits.get(resource);
      const isAbove = limit && holder[1] === 'containers' && limit.thousandths > ofPod.thousandths;
      if (!isAbove || !isSupplied(holder, 'limits', resource)) return [];
      const path = [...holder, 'resources', 'limits', resource];
      const words = invalid(
        `spec.resources.containers[${holder[2]}][${resource}].limits`,
        limit,
        `less than or equal to pod limits of ${formatAmount(ofPod)}`,
      );
      return [{ by, request, path, words, isOfContainer: true, cause: `pod limit ${resource}` }];
    });
    return [...ofRequests, ...ofLimits];
  });

  const ofPod = [...amountsOf(spec, 'requests')].flatMap(([resource, own]): Refusal[] => {
    const total = totalOfContainers(spec, 'requests').get(resource);
    if (!total || !(total.thousandths > own.thousandths)) return [];
    if (!containers.some((holder) => isSupplied(holder, 'requests', resource))) return [];
    const demand = `greater than or equal to aggregate container requests of ${formatAmount(total)}`;
    const words = invalid(`spec.resources.requests[${resource}]`, own, demand);
    const more = `${describeObject(by)} supplies the requests that the containers leave out.`;
    return [
      { by, request, path: amountPath(request, ['spec'], 'requests', resource), words, more, cause: `pod ${resource}` },
    ];
  });
  return [...ofContainers, ...ofPod];
}
