import { type AdmissionRequest, isForClaim, isForPod } from '../../kubernetes/admission-request';
import { type Amount, amountsOf, formatAmount, hasOwnAmounts } from '../../kubernetes/amounts';
import type { ObjectInForce } from '../../kubernetes/cluster-objects';
import { podCountOf } from '../../kubernetes/controllers';
import { writtenAt } from '../../kubernetes/origins';
import { demandedBy, hardOf, isInScopes, resourceOf, usageOf } from '../../kubernetes/quota';
import { groupBy } from '../../util/collections';
import { mapAt, stringAt } from '../../yaml/data';
import type { Path } from '../../yaml/value';
import type { Rule } from '../rule';
import { containerPathsIn, largestShare, type Refusal, violationOf } from './refusal';

const example = (resources: string): string => `apiVersion: v1
kind: ResourceQuota
metadata:
  name: budget
spec:
  hard: { requests.cpu: "4" }
---
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: web
      image: web:1.4
${resources}`;

export const resourceQuota: Rule = {
  id: 'resource-quota',
  group: 'Built-in gates',
  risk: 'low',
  summary: "A pod leaves out what its namespace's ResourceQuota counts, or the workload alone exceeds the quota.",
  details: `Where a quota counts CPU or memory, every container must state its amount, init containers too, unless a
LimitRange supplies it. A workload also exceeds a quota if its own replicas, or their claims, need more than all of it.
Sidecars, init containers and a RuntimeClass's overhead count as the scheduler counts them, and a quota with scopes holds
only for the pods in them.

What other workloads already use is not counted. Only the cluster knows that.`,
  fix: 'None. Set the amounts that the program needs, run fewer replicas, or raise the quota.',
  whyNoFix: 'only you know how much the program needs, and how the quota is to be shared',
  bad: example(''),
  good: example('      resources:\n        requests: { cpu: 250m }\n'),
  refusesAtAnyLevel: true,
  checkRequests(requests, bounds) {
    const refusalsBy = (quota: ObjectInForce): Refusal[] => {
      const counted = requests.filter((request) => isInScopes(quota, request));
      return [...counted.filter(isForPod).flatMap((pod) => unspecified(quota, pod)), ...exceeded(quota, counted)];
    };
    return bounds
      .filter(({ kind }) => kind === 'ResourceQuota')
      .flatMap(refusalsBy)
      .map(violationOf);
  },
};

function unspecified(by: ObjectInForce, request: AdmissionRequest): Refusal[] {
  const pod = request.object();
  if (hasOwnAmounts(mapAt(pod.spec))) return [];
  const demanded = demandedBy(by);
  return containerPathsIn(request).flatMap((holder): Refusal[] => {
    const container = mapAt(pod, ...holder);
    const lacking = demanded.filter((name) => {
      const [side, resource] = resourceOf(name);
      return !amountsOf(container, side).has(resource);
    });
    const [first] = lacking;
    if (first === undefined) return [];
    const list = lacking.map((name) => `${name} for: ${stringAt(container.name)}`).join('; ');
    const words = `failed quota: ${by.name}: must specify ${list}`;
    return [{ by, request, path: [...holder, 'resources', ...resourceOf(first)], words, cause: 'unspecified' }];
  });
}

/** The first object that does not fit under one name of a quota. */
interface Excess {
  readonly name: string;
  readonly request: AdmissionRequest;
  readonly requested: Amount;
  readonly used: Amount;
  readonly limited: Amount;
  /** How many replicas fit before it. */
  readonly fitting: number;
}

/** Each replica is a Pod and its claims. Any other object is there once. */
function copiesOf(request: AdmissionRequest): number {
  const { owner } = request;
  return owner && (isForPod(request) || isForClaim(request)) ? podCountOf({ ...owner, object: owner.object() }) : 1;
}

function exceeded(by: ObjectInForce, requests: readonly AdmissionRequest[]): Refusal[] {
  const usages = requests.map((request) => ({ request, usage: usageOf(request) }));
  const excesses = [...hardOf(by)].flatMap(([name, limited]): Excess[] => {
    const charges = usages.flatMap(({ request, usage }) => {
      const requested = usage.get(name);
      return requested ? { request, requested } : [];
    });
    const each = charges.reduce((sum, { requested }) => sum + requested.thousandths, 0);
    const fitting = Math.floor(limited.thousandths / each);
    let thousandths = fitting * each;
    for (const { request, requested } of charges) {
      if (fitting < copiesOf(request) && thousandths + requested.thousandths > limited.thousandths)
        return [{ name, request, requested, limited, fitting, used: { ...requested, thousandths } }];
      thousandths += requested.thousandths;
    }
    return [];
  });

  // The controller stops at the first replica that is refused, so the server names only what that one exceeds.
  const first = Math.min(...excesses.map(({ fitting }) => fitting));
  const named = excesses.filter(({ fitting }) => fitting === first).sort((a, b) => (a.name < b.name ? -1 : 1));
  const byPlace = groupBy(named, (excess) => writtenAt(...placeOf(excess)).path.join());
  return Array.from(byPlace.values(), (same): Refusal => {
    const [request, path] = placeOf(same[0]);
    const list = (key: 'requested' | 'used' | 'limited'): string =>
      `${key}: ${same.map((excess) => `${excess.name}=${formatAmount(excess[key])}`).join(',')}`;
    const words = `exceeded quota: ${by.name}, ${list('requested')}, ${list('used')}, ${list('limited')}`;
    const more = first > 0 ? `Only ${first} of its ${copiesOf(same[0].request)} pods can be created.` : undefined;
    return { by, request, path, words, more, cause: 'exceeded' };
  });
}

/** If one replica fits, the fault is in their number. Otherwise it is in an amount, or in there being such an object. */
function placeOf({ name, request, fitting }: Excess): [request: AdmissionRequest, path: Path] {
  const { owner } = request;
  if (owner && fitting > 0) return [owner, ['spec', owner.kind === 'Job' ? 'parallelism' : 'replicas']];
  if (isForClaim(request))
    return [
      request,
      name.endsWith('requests.storage') ? ['spec', 'resources', 'requests', 'storage'] : ['metadata', 'name'],
    ];
  if (isForPod(request) && !/(?:^|\/)pods$/.test(name)) return [request, largestShare(request, ...resourceOf(name))];
  return [firstOf(request), ['kind']];
}

function firstOf(request: AdmissionRequest): AdmissionRequest {
  return request.owner ? firstOf(request.owner) : request;
}
