// Builders that the rules share.
import type { Scope } from '../kubernetes/pod';
import type { Change } from '../yaml/edit';
import type { Data } from '../yaml/node';
import type { Span } from '../yaml/span';
import type { Value } from '../yaml/value';
import type { Fix } from './rule';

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

/** Supplies what the author left out, or spells out what they meant. */
export function safeFix(title: string, ...changes: Change[]): Fix {
  return { title, changes, safe: true };
}

/** Overrules what the author wrote, so only they can choose it. */
export function decision(title: string, ...changes: Change[]): Fix {
  return { title, changes, safe: false };
}

/** Where a missing setting is underlined: the `securityContext` key, or else the container's name. */
export function placeForMissing({ securityContext, value }: Scope): Span {
  return securityContext.keySpan ?? value.get('name').focus;
}

/** A value for a message. */
export function show({ scalar, kind }: Value): string {
  if (scalar === undefined) return kind === 'map' || kind === 'list' ? `a ${kind}` : 'nothing';
  const text = String(scalar);
  return typeof scalar === 'string' ? JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text) : text;
}
