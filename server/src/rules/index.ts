import { catalogSource } from './catalog-source';
import { imageUser } from './image-user';
import { imageAttestation, imageDigest, imageSignature, imageUnverifiable } from './images';
import { injectedSidecar } from './injected-sidecar';
import { invalidValue } from './invalid-value';
import { misplacedField } from './misplaced-field';
import { namespaceLabel } from './namespace-label';
import { notRendered } from './not-rendered';
import { POD_SECURITY_RULES } from './pod-security';
import { policyAuditBlocks } from './policy-audit-blocks';
import { policyInvalid } from './policy-invalid';
import { policyUnsupported } from './policy-unsupported';
import type { Rule } from './rule';
import { unreadable } from './unreadable';

export const RULES: readonly Rule[] = [
  ...POD_SECURITY_RULES,
  misplacedField,
  invalidValue,
  unreadable,
  namespaceLabel,
  catalogSource,
  injectedSidecar,
  notRendered,
  imageSignature,
  imageAttestation,
  imageDigest,
  imageUnverifiable,
  imageUser,
  policyAuditBlocks,
  policyInvalid,
  policyUnsupported,
];

export function findRule(id: string): Rule | undefined {
  return RULES.find((rule) => rule.id === id);
}
