// Sigstore's policy-controller.
import { POLICY_KINDS } from '../../kubernetes/policy-kinds';
import type { KindHandler } from '../engine';
import { CLUSTER_IMAGE_POLICY } from '../shapes/policy-controller';
import { compileClusterImagePolicy, lintClusterImagePolicy } from '../sigstore';

export const HANDLERS: readonly KindHandler[] = [
  {
    kinds: POLICY_KINDS.policyController,
    shape: () => CLUSTER_IMAGE_POLICY,
    essentials: ['images'],
    compile: compileClusterImagePolicy,
    lint: lintClusterImagePolicy,
    isRefusedForLint: true,
  },
];
