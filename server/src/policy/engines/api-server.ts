// Kubernetes' own admission policies, with their bindings.
import { POLICY_KINDS } from '../../kubernetes/policy-kinds';
import { compileAdmissionPolicy, lintAdmissionPolicy } from '../admission-policy';
import { lintBinding } from '../bindings';
import type { KindHandler } from '../engine';
import { compileMutatingAdmissionPolicy } from '../mutating-admission-policy';
import { lintMutations } from '../mutations';
import {
  MUTATING_ADMISSION_POLICY,
  MUTATING_BINDING,
  VALIDATING_ADMISSION_POLICY,
  VALIDATING_BINDING,
} from '../shapes/kubernetes';

export const HANDLERS: readonly KindHandler[] = [
  {
    kinds: POLICY_KINDS.admissionPolicy,
    shape: () => VALIDATING_ADMISSION_POLICY,
    essentials: ['validations', 'auditAnnotations'],
    compile: compileAdmissionPolicy,
    lint: lintAdmissionPolicy,
  },
  {
    kinds: POLICY_KINDS.admissionBinding,
    shape: () => VALIDATING_BINDING,
    essentials: ['policyName'],
    lint: lintBinding,
  },
  {
    kinds: POLICY_KINDS.mutatingAdmissionPolicy,
    shape: () => MUTATING_ADMISSION_POLICY,
    essentials: ['mutations'],
    compile: compileMutatingAdmissionPolicy,
    lint: lintMutations,
  },
  {
    kinds: POLICY_KINDS.mutatingAdmissionBinding,
    shape: () => MUTATING_BINDING,
    essentials: ['policyName'],
    lint: lintBinding,
  },
];
