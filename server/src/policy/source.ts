// A policy as it was found in the project, and what an engine makes of it.
import type { Location } from '../findings/finding';
import type { ImagePolicy } from '../images/requirement';
import type { PolicyKinds } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import type { Value } from '../yaml/value';
import type { RegoProgram } from './gatekeeper/rego/program';
import type { PodRule } from './pod-rule';
import type { PolicyResources } from './resources';

export interface ProjectResource {
  /** An absolute path. */
  readonly file: string;
  readonly resource: Resource;
  /** Set for a resource of a rendering, whose own spans are in no file: where a field of it is written. */
  readonly locate?: (field: Value) => Location;
  /** It comes from a cluster's snapshot. */
  readonly isStored?: boolean;
}

/** A policy, with the project's resources that it may read. */
export interface PolicySource extends ProjectResource {
  readonly project: PolicyResources;
  /** The other policies of some kinds, such as bindings and exceptions. */
  readonly others: (kinds: PolicyKinds) => readonly ProjectResource[];
  /** Those that are not among them, because the cluster would refuse them. */
  readonly refused: readonly ProjectResource[];
}

export interface CompiledPolicy {
  readonly podRules?: readonly PodRule[];
  /** Set if it has Rego, which something outside this layer must compile. */
  readonly regoProgram?: RegoProgram;
  /** Set if it verifies images. */
  readonly images?: ImagePolicy;
  /** Set if it is for pods, and of a kind that Podmit does not evaluate. */
  readonly isUnevaluated?: boolean;
}

/** How findings name a policy, or one of its rules, and the line that they link to. */
export function nameRule(
  { file, resource: { kind, name }, locate }: ProjectResource,
  line: Value,
  rule?: string,
): Pick<PodRule, 'id' | 'label' | 'source'> {
  const label = `${kind} "${name}"${rule === undefined ? '' : `, rule "${rule}"`}`;
  const source = { ...(locate?.(line) ?? { file, span: line.focus }), message: label };
  return { id: { kind, name, rule }, label, source };
}
