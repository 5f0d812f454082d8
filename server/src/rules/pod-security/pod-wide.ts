import type { Pod } from '../../kubernetes/pod';
import { placeForMissing } from '../fixes';
import type { Fix, Violation } from '../rule';

/** One violation if the pod lacks a setting that some container does not supply either. Its fix belongs on the pod. */
export function missingOnPod(pod: Pod, key: string, wanted: string, fixes: readonly Fix[]): Violation[] {
  const field = pod.securityContext.get(key);
  const lacking = pod.containers.filter(({ securityContext }) => securityContext.get(key).isUnset);
  const [first] = lacking;
  if (!field.isUnset || !first) return [];
  const named = lacking.slice(0, 3).map(({ name }) => `"${name}"`);
  const containers = `container${lacking.length > 1 ? 's' : ''} ${named.join(', ')}${lacking.length > 3 ? ', …' : ''}`;
  const message = `Set securityContext.${wanted} on the pod, or on ${containers}`;
  return [{ field, span: pod.securityContext.keySpan ?? placeForMissing(first), message, missing: true, fixes }];
}
