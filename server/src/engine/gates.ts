// Holds a workload's requests to the LimitRanges and ResourceQuotas of its namespace.
import { asAssumed, type Finding, toFinding } from '../findings/finding';
import { type AdmissionRequest, knownObjectIn } from '../kubernetes/admission-request';
import { describeObject } from '../kubernetes/cluster-objects';
import { defaultsOf } from '../kubernetes/plugins/limit-ranger';
import { demandedBy, resourceOf } from '../kubernetes/quota';
import { isPlaceholder } from '../kubernetes/resource';
import { RULES } from '../rules';
import type { PolicyDemand } from '../rules/rule';
import { uniqueBy } from '../util/collections';
import { asValue } from '../yaml/data';
import { leavesOf } from '../yaml/paths';
import type { Admission } from './admission';

/** What is found for only some of the guesses at a request is no more than assumed. */
export function gateFindings(admission: Admission, sent: readonly AdmissionRequest[]): Finding[] {
  const bounds = admission.objects.bounds();
  if (bounds.length === 0) return [];
  const known = sent.filter(knownObjectIn);
  const findingsIn = (requests: readonly AdmissionRequest[]): Finding[] =>
    RULES.flatMap(({ id, checkRequests }) =>
      (checkRequests?.(requests, bounds) ?? [])
        .filter(admission.isCertain)
        .map((violation) => ({ ...toFinding(id, violation), cause: violation.cause })),
    );
  const found = findingsIn(known);
  const variants = known.flatMap((request, index) =>
    (request.doubts ?? []).map(({ otherwise }) => {
      const object = otherwise(request.object());
      return findingsIn(known.with(index, { ...request, object: () => object }));
    }),
  );
  const keyOf = ({ field, cause }: Finding): string => `${field?.path.join()} ${cause}`;
  const all = [found, ...variants];
  return uniqueBy(all.flat(), keyOf).map((finding): Finding => {
    const isInAll = all.every((findings) => findings.some((other) => keyOf(other) === keyOf(finding)));
    return isInAll ? finding : { ...finding, mode: asAssumed(finding.mode), severity: 'warning' };
  });
}

const AMOUNT_KEYS = new Set<unknown>(['resources', 'replicas', 'parallelism', 'priorityClassName', 'runtimeClassName']);

/** Whether a variable stands for an amount or a bound, so that the gates have no verdict on it. */
export function hasUnknownAmounts({ workload: { resource }, objects }: Admission): boolean {
  const bounds = objects.bounds();
  if (bounds.length === 0) return false;
  const own = resource.document.text.includes('${') ? leavesOf(resource.value) : [];
  const amounts = own.filter(({ path }) => path.some((step) => AMOUNT_KEYS.has(step)));
  return [...amounts, ...bounds.flatMap(({ data }) => leavesOf(asValue(data)))].some(isPlaceholder);
}

/** The quotas that want amounts of every container which no LimitRange supplies. An operator's own containers may lack them. */
export function demandsOfQuotas({ objects }: Admission): PolicyDemand[] {
  const bounds = objects.bounds().filter(({ isAssumed }) => !isAssumed);
  const isSupplied = (name: string): boolean => {
    const [side, resource] = resourceOf(name);
    return bounds.some((range) => defaultsOf(range, side).has(resource));
  };
  return bounds.flatMap((quota) => {
    const label = describeObject(quota);
    const demands = quota.kind === 'ResourceQuota' && !demandedBy(quota).every(isSupplied);
    return demands && quota.place ? { label, source: { ...quota.place, message: label } } : [];
  });
}
