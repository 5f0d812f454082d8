// Which requests a ResourceQuota counts, and what it charges for each.
import { childOf, listAt, mapAt, stringAt, valuesUnder } from '../yaml/data';
import type { DataMap } from '../yaml/node';
import { type AdmissionRequest, isForClaim, isForPod } from './admission-request';
import {
  type Amount,
  type Amounts,
  amountsIn,
  amountsOf,
  COMPUTE,
  qosClassOf,
  type Side,
  sumOf,
  totalOfPod,
} from './amounts';
import type { ClusterObject } from './cluster-objects';
import { pluralOf } from './kinds';

const ONE: Amount = { thousandths: 1000 };
/** A quota may count these without the prefix `count/`. */
const COUNTED_BY_NAME = ['pods', 'persistentvolumeclaims', 'replicationcontrollers'];
const STORAGE_CLASS_ANNOTATION = 'volume.beta.kubernetes.io/storage-class';

export function hardOf({ data }: ClusterObject): Amounts {
  return amountsIn(mapAt(data, 'spec', 'hard'));
}

/** The field of a container's `resources` that a quota's name stands for. A bare name means the request. */
export function resourceOf(name: string): readonly [side: Side, resource: string] {
  const [, side, resource = name] = /^(requests|limits)\.(.+)$/.exec(name) ?? [];
  return [side === 'limits' ? side : 'requests', resource];
}

/** The names in a quota that every container must have an amount for. */
export function demandedBy(quota: ClusterObject): string[] {
  return [...hardOf(quota).keys()].filter((name) => COMPUTE.includes(resourceOf(name)[1])).sort();
}

/** For each scope, whether an object is in it, or the object's names for it. */
const POD_SCOPES: Readonly<Record<string, (spec: DataMap) => boolean | string[]>> = {
  Terminating: (spec) => spec.activeDeadlineSeconds !== undefined,
  NotTerminating: (spec) => spec.activeDeadlineSeconds === undefined,
  BestEffort: (spec) => qosClassOf(spec) === 'BestEffort',
  NotBestEffort: (spec) => qosClassOf(spec) !== 'BestEffort',
  PriorityClass: (spec) => [stringAt(spec.priorityClassName) ?? []].flat(),
  CrossNamespacePodAffinity: (spec) =>
    ['namespaces', 'namespaceSelector'].some((key) => valuesUnder(mapAt(spec.affinity), key).length > 0),
};
const CLAIM_SCOPES: typeof POD_SCOPES = {
  VolumeAttributesClass: (spec) => [stringAt(spec.volumeAttributesClassName) ?? []].flat(),
};

/** Whether the object is in every scope of the quota. */
export function isInScopes({ data }: ClusterObject, request: AdmissionRequest): boolean {
  const scopes = isForPod(request) ? POD_SCOPES : isForClaim(request) ? CLAIM_SCOPES : {};
  const requirements = [
    ...listAt(data, 'spec', 'scopes').map((scopeName) => ({ scopeName, operator: 'Exists' })),
    ...listAt(data, 'spec', 'scopeSelector', 'matchExpressions'),
  ];
  return requirements.every((requirement) => {
    const name = stringAt(requirement, 'scopeName') ?? '';
    const found = Object.hasOwn(scopes, name) && scopes[name]?.(mapAt(request.object().spec));
    if (!Array.isArray(found)) return found;
    const operator = childOf(requirement, 'operator');
    if (operator === 'Exists' || operator === 'DoesNotExist') return found.length > 0 === (operator === 'Exists');
    return found.some((one) => listAt(requirement, 'values').includes(one)) === (operator === 'In');
  });
}

/** What one object costs, by the names that a quota uses. */
export function usageOf(request: AdmissionRequest): Amounts {
  const { group, kind } = request;
  const plural = pluralOf(kind);
  const counts = [
    group ? `count/${plural}.${group}` : `count/${plural}`,
    ...COUNTED_BY_NAME.filter((one) => one === plural),
  ];
  const object = request.object();
  const own = isForPod(request) ? usageOfPod(mapAt(object.spec)) : isForClaim(request) ? usageOfClaim(object) : [];
  return new Map([...counts.map((name): Charge => [name, ONE]), ...own]);
}

type Charge = readonly [name: string, amount: Amount];

function usageOfPod(spec: DataMap): Charge[] {
  const overhead = amountsIn(spec.overhead);
  const limits = totalOfPod(spec, 'limits');
  // The overhead puts no limit on what has none.
  const overLimits = new Map([...overhead].filter(([name]) => limits.get(name)?.thousandths));
  const ofRequests = [...sumOf([totalOfPod(spec, 'requests'), overhead])].flatMap(([name, amount]) => {
    const names = name.includes('/') ? [`requests.${name}`] : [`requests.${name}`, name];
    return names.map((one): Charge => [one, amount]);
  });
  const ofLimits = [...sumOf([limits, overLimits])]
    .filter(([name]) => [...COMPUTE, 'ephemeral-storage'].includes(name))
    .map(([name, amount]): Charge => [`limits.${name}`, amount]);
  return [...ofRequests, ...ofLimits];
}

function usageOfClaim(claim: DataMap): Charge[] {
  const asked = amountsOf(mapAt(claim.spec), 'requests').get('storage');
  const inBytes = asked && { ...asked, thousandths: Math.ceil(asked.thousandths / 1000) * 1000 };
  const storage: Charge[] = inBytes ? [['requests.storage', inBytes]] : [];
  const className =
    stringAt(claim, 'metadata', 'annotations', STORAGE_CLASS_ANNOTATION) ?? stringAt(claim, 'spec', 'storageClassName');
  const ofClass: Charge[] = className ? [['persistentvolumeclaims', ONE], ...storage] : [];
  return [
    ...storage,
    ...ofClass.map(([name, amount]): Charge => [`${className}.storageclass.storage.k8s.io/${name}`, amount]),
  ];
}
