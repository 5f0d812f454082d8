// Kyverno's ClusterPolicy and Policy, whose expressions are JMESPath.
import { POLICY_KINDS } from '../../kubernetes/policy-kinds';
import type { KindHandler } from '../engine';
import { compileClusterPolicy } from '../kyverno/cluster-policy';
import { auditOfClusterPolicy, lintClusterPolicy, lintException } from '../kyverno/cluster-policy/lint';
import { CLUSTER_POLICY, EXCEPTION } from '../shapes/cluster-policy';

export const HANDLERS: readonly KindHandler[] = [
  {
    kinds: POLICY_KINDS.clusterPolicy,
    shape: () => CLUSTER_POLICY,
    essentials: ['rules'],
    compile: compileClusterPolicy,
    lint: lintClusterPolicy,
    audit: auditOfClusterPolicy,
  },
  { kinds: POLICY_KINDS.exception, shape: () => EXCEPTION, essentials: ['exceptions'], lint: lintException },
];
