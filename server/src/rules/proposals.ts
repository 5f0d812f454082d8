// Builders that the rules share.
import type { Violation, Proposal } from '../findings/finding';
import type { Pod, Scope } from '../kubernetes/pod';
import { mask } from '../util/mask';
import type { Change } from '../yaml/edit';
import type { Data } from '../yaml/node';
import type { Span } from '../yaml/span';
import type { Value } from '../yaml/value';

export const NEEDS_NON_ROOT_IMAGE = 'the image needs a numeric non-root user';

/** What each of restricted's four settings may stop, as a clause. */
export const SIDE_EFFECTS = {
  runAsNonRoot: NEEDS_NON_ROOT_IMAGE,
  allowPrivilegeEscalation: 'sudo and other setuid programs stop working',
  capabilities: 'the program can no longer change file owners or switch user',
  seccompProfile: 'unusual system calls are blocked',
};

export function set(field: Value, value: Data): Change {
  return { op: 'set', path: field.path, value };
}

export function remove(field: Value): Change {
  return { op: 'remove', path: field.path };
}

/** Removes an entry, or its whole list or map when it is the only one. */
export function removeEntry(entry: Value): Change {
  const { parent } = entry;
  return remove(parent && parent.items.length + parent.keys.length === 1 ? parent : entry);
}

/** A proposal that only adds a setting or corrects its spelling. The bulk fix may apply it. */
export function safeProposal(title: string, ...changes: Change[]): Proposal {
  return { title, changes, safe: true };
}

/** A proposal that changes what the author wrote. Only the lightbulb offers it. */
export function decision(title: string, ...changes: Change[]): Proposal {
  return { title, changes, safe: false };
}

/** Where a missing setting is underlined: the `securityContext` key, or else the container's name. */
export function placeForMissing({ securityContext, value }: Scope): Span {
  return securityContext.keySpan ?? value.get('name').focus;
}

/** A value for a message. */
export function show({ scalar, kind }: Value): string {
  if (scalar === undefined) return kind === 'map' || kind === 'list' ? `a ${kind}` : 'nothing';
  const text = mask(String(scalar));
  return typeof scalar === 'string' ? JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text) : text;
}

/** One violation if the pod lacks a setting that some container does not supply either. Its fix belongs on the pod. */
export function missingOnPod(pod: Pod, key: string, wanted: string, proposals: readonly Proposal[]): Violation[] {
  const field = pod.securityContext.get(key);
  const lacking = pod.containers.filter(({ securityContext }) => securityContext.get(key).isUnset);
  const [first] = lacking;
  if (!field.isUnset || !first) return [];
  const named = lacking.slice(0, 3).map(({ name }) => `"${name}"`);
  const containers = `container${lacking.length > 1 ? 's' : ''} ${named.join(', ')}${lacking.length > 3 ? ', …' : ''}`;
  const message = `Set securityContext.${wanted} on the pod, or on ${containers}`;
  return [{ field, span: pod.securityContext.keySpan ?? placeForMissing(first), message, missing: true, proposals }];
}
