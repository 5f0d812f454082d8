import { allowPrivilegeEscalation } from './allow-privilege-escalation';
import { appArmorProfile } from './app-armor-profile';
import { capabilities } from './capabilities';
import type { PodSecurityRule } from './checks';
import { hostNamespaces } from './host-namespaces';
import { hostPorts } from './host-ports';
import { privileged } from './privileged';
import { probeHosts } from './probe-hosts';
import { procMount } from './proc-mount';
import { runAsNonRoot } from './run-as-non-root';
import { runAsUser } from './run-as-user';
import { seccompProfile } from './seccomp-profile';
import { selinuxOptions } from './selinux-options';
import { sysctls } from './sysctls';
import { volumeTypes } from './volume-types';
import { windowsHostProcess } from './windows-host-process';

export const POD_SECURITY_RULES: readonly PodSecurityRule[] = [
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
];
