// Gatekeeper, which Azure Policy and GKE's Policy Controller also are.
import { POLICY_KINDS } from '../../kubernetes/policy-kinds';
import type { KindHandler } from '../engine';
import { compileConstraint, compileTemplate } from '../gatekeeper/constraint';
import { lintConstraint, lintTemplate } from '../gatekeeper/lint';
import { compileMutator, lintMutator } from '../gatekeeper/mutators';
import { MUTATOR_SHAPES, shapeOfConstraint, TEMPLATE } from '../shapes/gatekeeper';

export const HANDLERS: readonly KindHandler[] = [
  {
    kinds: POLICY_KINDS.gatekeeperTemplate,
    shape: () => TEMPLATE,
    essentials: ['crd'],
    compile: compileTemplate,
    lint: lintTemplate,
    isRefusedForLint: true,
  },
  {
    kinds: POLICY_KINDS.gatekeeperConstraint,
    shape: shapeOfConstraint,
    compile: compileConstraint,
    lint: lintConstraint,
  },
  {
    kinds: POLICY_KINDS.gatekeeperMutator,
    shape: ({ kind }) => MUTATOR_SHAPES.get(kind),
    essentials: ['location'],
    compile: compileMutator,
    lint: lintMutator,
    isRefusedForLint: true,
  },
  { kinds: POLICY_KINDS.gatekeeperConfig },
  { kinds: POLICY_KINDS.gatekeeperExpansion },
];
