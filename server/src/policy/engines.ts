// The one table of policy engines. Each entry of `POLICY_KINDS` has a row.
import { POLICY_KINDS, type PolicyKinds, policyKindsOf } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import { compileAdmissionPolicy, lintBinding } from './admission-policy';
import { compileConstraint, compileTemplate } from './gatekeeper/constraint';
import { lintConstraint, lintTemplate } from './gatekeeper/lint';
import { compileMutator, lintMutator } from './gatekeeper/mutators';
import { compileClusterPolicy } from './kyverno/cluster-policy';
import { auditOfClusterPolicy, lintClusterPolicy, lintException } from './kyverno/cluster-policy/lint';
import { compileImagePolicy } from './kyverno/image-policy';
import { auditOfImagePolicy, lintImagePolicy } from './kyverno/image-policy/lint';
import { compileMutatingPolicy } from './kyverno/mutating-policy';
import { auditOfValidatingPolicy, compileValidatingPolicy } from './kyverno/validating-policy';
import { lintValidatingPolicy } from './lint-cel';
import { compileMutatingAdmissionPolicy } from './mutating-admission-policy';
import { lintMutations } from './mutations';
import type { AuditFields, LintResult, PolicyReader } from './reader';
import { compileClusterImagePolicy, lintClusterImagePolicy } from './sigstore';
import type { CompiledPolicy, PolicySource } from './source';
import { unevaluated } from './unevaluated';

export interface Engine {
  readonly kinds: PolicyKinds;
  /** Absent for a binding or an exception, which the policy that it names reads. */
  readonly compile?: (source: PolicySource) => CompiledPolicy;
  /** Reports each problem to the reader. */
  readonly lint?: (resource: Resource, reader: PolicyReader) => LintResult;
  /** Gives something for a policy that calls out during admission and enforces nothing. */
  readonly audit?: (resource: Resource, reader: PolicyReader) => AuditFields | undefined;
}

export const ENGINES: readonly Engine[] = [
  {
    kinds: POLICY_KINDS.clusterPolicy,
    compile: compileClusterPolicy,
    lint: lintClusterPolicy,
    audit: auditOfClusterPolicy,
  },
  {
    kinds: POLICY_KINDS.validatingPolicy,
    compile: compileValidatingPolicy,
    lint: lintValidatingPolicy,
    audit: auditOfValidatingPolicy,
  },
  {
    kinds: POLICY_KINDS.imageValidatingPolicy,
    compile: compileImagePolicy,
    lint: lintImagePolicy,
    audit: auditOfImagePolicy,
  },
  { kinds: POLICY_KINDS.exception, lint: lintException },
  { kinds: POLICY_KINDS.admissionPolicy, compile: compileAdmissionPolicy, lint: lintValidatingPolicy },
  { kinds: POLICY_KINDS.admissionBinding, lint: lintBinding },
  { kinds: POLICY_KINDS.mutatingPolicy, compile: compileMutatingPolicy, lint: lintMutations },
  { kinds: POLICY_KINDS.mutatingAdmissionPolicy, compile: compileMutatingAdmissionPolicy, lint: lintMutations },
  { kinds: POLICY_KINDS.mutatingAdmissionBinding, lint: lintBinding },
  { kinds: POLICY_KINDS.gatekeeperTemplate, compile: compileTemplate, lint: lintTemplate },
  { kinds: POLICY_KINDS.gatekeeperConstraint, compile: compileConstraint, lint: lintConstraint },
  { kinds: POLICY_KINDS.gatekeeperConfig },
  { kinds: POLICY_KINDS.gatekeeperExpansion },
  { kinds: POLICY_KINDS.gatekeeperMutator, compile: compileMutator, lint: lintMutator },
  { kinds: POLICY_KINDS.policyController, compile: compileClusterImagePolicy, lint: lintClusterImagePolicy },
  { kinds: POLICY_KINDS.kubewarden, ...unevaluated({ product: 'Kubewarden' }) },
];

/** Nothing for a resource that is no policy. */
export function engineOf(resource: Resource): Engine | undefined {
  const kinds = policyKindsOf(resource);
  return kinds && ENGINES.find((engine) => engine.kinds === kinds);
}
