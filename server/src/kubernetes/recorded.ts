// What a cluster snapshot has looked for. An object that it lacks is absent only if it was looked for, and else unknown.
import { isDeepStrictEqual } from 'node:util';

/** Objects of one kind. A field that is not set stands for any. */
export interface ObjectQuery {
  readonly kind: string;
  readonly namespace?: string;
  readonly name?: string;
  /** A label selector, as plain data. */
  readonly selector?: unknown;
}

/**
 * Whether the snapshot has all of the cluster's objects that fit the query. `recorded` is the snapshot's own list. It has
 * nothing of a kind that RBAC refused to show, or that the snapshot's format does not hold.
 */
export function isRecorded(recorded: readonly ObjectQuery[] | undefined, query: ObjectQuery): boolean {
  const covers = (answered: ObjectQuery): boolean =>
    (['kind', 'namespace', 'name', 'selector'] as const).every(
      (key) => answered[key] === undefined || isDeepStrictEqual(answered[key], query[key]),
    );
  return recorded?.some(covers) ?? false;
}
