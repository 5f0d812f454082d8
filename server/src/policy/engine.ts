// What an engine does with each of its kinds.
import { type PolicyKinds, policyKindsOf } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import type { Value } from '../yaml/value';
import type { AuditFields, LintResult, PolicyReader } from './reader';
import type { PolicyResources } from './resources';
import type { PolicyShape } from './shapes/shape';
import type { CompiledPolicy, PolicySource } from './source';

export interface KindHandler {
  readonly kinds: PolicyKinds;
  /** That of `spec`. */
  readonly shape?: (resource: Resource, project: PolicyResources) => PolicyShape | undefined;
  /** The keys of `spec` of which even a beginner writes one, so that only a patch has none. */
  readonly essentials?: readonly string[];
  /** Absent for a binding or an exception, which the policy that it names reads. */
  readonly compile?: (source: PolicySource) => CompiledPolicy;
  /** Reports each problem to the reader. */
  readonly lint?: (resource: Resource, reader: PolicyReader) => LintResult;
  /** The cluster refuses the whole resource for any mistake that `lint` finds, as it does for one in its shape. */
  readonly isRefusedForLint?: boolean;
  /** Throws for what is wrong with an expression that stands in the place of a text. */
  readonly checkExpression?: (field: Value, spec: Value, reader: PolicyReader) => void;
  /** Gives something for a policy that calls out during admission and enforces nothing. */
  readonly audit?: (resource: Resource, reader: PolicyReader) => AuditFields | undefined;
}

/** Nothing for a resource that is no policy, or whose engine is not among these. */
export function handlerOf(resource: Resource, handlers: readonly KindHandler[]): KindHandler | undefined {
  const kinds = policyKindsOf(resource);
  return kinds && handlers.find((handler) => handler.kinds === kinds);
}
