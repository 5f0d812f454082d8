// Kyverno's kinds of the group policies.kyverno.io, whose expressions are CEL.
import { POLICY_KINDS } from '../../kubernetes/policy-kinds';
import type { KindHandler } from '../engine';
import { compileImagePolicy } from '../kyverno/image-policy';
import { auditOfImagePolicy, lintImagePolicy } from '../kyverno/image-policy/lint';
import { compileMutatingPolicy } from '../kyverno/mutating-policy';
import { auditOfValidatingPolicy, compileValidatingPolicy } from '../kyverno/validating-policy';
import { checkExpression, lintValidatingPolicy } from '../lint-cel';
import { lintMutations } from '../mutations';
import { CEL_EXCEPTION, IMAGE_VALIDATING_POLICY, MUTATING_POLICY, VALIDATING_POLICY } from '../shapes/cel-policies';

export const HANDLERS: readonly KindHandler[] = [
  {
    kinds: POLICY_KINDS.validatingPolicy,
    shape: () => VALIDATING_POLICY,
    essentials: ['validations'],
    compile: compileValidatingPolicy,
    lint: lintValidatingPolicy,
    audit: auditOfValidatingPolicy,
  },
  {
    kinds: POLICY_KINDS.imageValidatingPolicy,
    shape: () => IMAGE_VALIDATING_POLICY,
    essentials: ['validations'],
    compile: compileImagePolicy,
    lint: lintImagePolicy,
    checkExpression,
    audit: auditOfImagePolicy,
  },
  {
    kinds: POLICY_KINDS.mutatingPolicy,
    shape: () => MUTATING_POLICY,
    essentials: ['mutations'],
    compile: compileMutatingPolicy,
    lint: lintMutations,
  },
  { kinds: POLICY_KINDS.celException, shape: () => CEL_EXCEPTION, essentials: ['policyRefs'] },
];
