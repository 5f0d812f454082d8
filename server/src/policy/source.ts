// A policy as it was found in the project.
import type { Location, RelatedLocation } from '../findings/finding';
import type { Resource } from '../kubernetes/resource';
import type { Value } from '../yaml/value';
import type { PolicyResources } from './resources';

export interface ProjectResource {
  /** An absolute path. */
  readonly file: string;
  readonly resource: Resource;
  /** Set for a resource of a rendering, whose own spans are in no file: where a field of it is written. */
  readonly locate?: (field: Value) => Location;
}

/** A policy, with its exceptions and the project's resources that it may read. */
export interface PolicySource extends ProjectResource {
  readonly project: PolicyResources;
  readonly exceptions: readonly ProjectResource[];
}

export function labelOf({ kind, name }: Resource): string {
  return `${kind} "${name}"`;
}

export function lineOf({ file, locate }: ProjectResource, field: Value, message: string): RelatedLocation {
  return { ...(locate?.(field) ?? { file, span: field.focus }), message };
}
