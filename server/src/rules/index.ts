import type { Finding } from '../findings/finding';
import { catalogSource } from './catalog-source';
import { dryRun } from './gates/dry-run';
import { limitRange } from './gates/limit-range';
import { missingReference } from './gates/missing-reference';
import { resourceQuota } from './gates/resource-quota';
import { imageUser } from './image-user';
import { imageAttestation, imageDigest, imageSignature, imageTag, imageUnverifiable } from './images';
import { injectedSidecar } from './injected-sidecar';
import { invalidValue } from './invalid-value';
import { misplacedField } from './misplaced-field';
import { misplacedFile } from './misplaced-file';
import { namespaceLabel } from './namespace-label';
import { notRendered } from './not-rendered';
import { operatorPod } from './operator-pod';
import { allowPrivilegeEscalation } from './pod-security/allow-privilege-escalation';
import { appArmorProfile } from './pod-security/app-armor-profile';
import { capabilities } from './pod-security/capabilities';
import { hostNamespaces } from './pod-security/host-namespaces';
import { hostPorts } from './pod-security/host-ports';
import { privileged } from './pod-security/privileged';
import { probeHosts } from './pod-security/probe-hosts';
import { procMount } from './pod-security/proc-mount';
import { runAsNonRoot } from './pod-security/run-as-non-root';
import { runAsUser } from './pod-security/run-as-user';
import { seccompProfile } from './pod-security/seccomp-profile';
import { selinuxOptions } from './pod-security/selinux-options';
import { sysctls } from './pod-security/sysctls';
import { volumeTypes } from './pod-security/volume-types';
import { windowsHostProcess } from './pod-security/windows-host-process';
import { policyAuditBlocks } from './policy-audit-blocks';
import { policyInvalid } from './policy-invalid';
import { policyUnsupported } from './policy-unsupported';
import { policyViolation } from './policy-violation';
import type { Rule } from './rule';
import { scc } from './scc';
import { unreadable } from './unreadable';

/** The one table of rules. The engine runs whatever checks they have, and names none of them. */
export const RULES: readonly Rule[] = [
  allowPrivilegeEscalation,
  capabilities,
  runAsNonRoot,
  seccompProfile,
  runAsUser,
  privileged,
  hostNamespaces,
  hostPorts,
  volumeTypes,
  probeHosts,
  procMount,
  sysctls,
  selinuxOptions,
  appArmorProfile,
  windowsHostProcess,
  misplacedField,
  misplacedFile,
  invalidValue,
  unreadable,
  namespaceLabel,
  catalogSource,
  injectedSidecar,
  operatorPod,
  notRendered,
  limitRange,
  resourceQuota,
  missingReference,
  imageSignature,
  imageAttestation,
  imageDigest,
  imageTag,
  imageUnverifiable,
  imageUser,
  policyViolation,
  policyAuditBlocks,
  policyInvalid,
  policyUnsupported,
  scc,
  dryRun,
];

export function findRule(id: string): Rule | undefined {
  return RULES.find((rule) => rule.id === id);
}

export function isMalformed({ rule }: Finding): boolean {
  return findRule(rule)?.malformed === true;
}
