// Facts about security settings that both the Pod Security rules and the API server's validation depend on.
import type { Value } from '../yaml/value';
import { type Container, effective, type Pod, type Scope } from './pod';

/** The greatest user or group ID that the API server accepts. */
export const MAX_ID = 2 ** 31 - 1;

export const APP_ARMOR_PREFIX = 'container.apparmor.security.beta.kubernetes.io/';

/** The setting that gives a container every privilege, whatever `allowPrivilegeEscalation` says. */
export function alwaysEscalates({ securityContext }: Container): Value | undefined {
  const privileged = securityContext.get('privileged');
  const added = securityContext.get('capabilities', 'add').items;
  return privileged.boolean ? privileged : added.find((item) => item.string === 'CAP_SYS_ADMIN');
}

export function bidirectionalMounts({ value }: Container): Value[] {
  const propagations = value.get('volumeMounts').items.map((mount) => mount.get('mountPropagation'));
  return propagations.filter((propagation) => propagation.string === 'Bidirectional');
}

export const POD_SECCOMP = 'seccomp.security.alpha.kubernetes.io/pod';
export const CONTAINER_SECCOMP = 'container.seccomp.security.alpha.kubernetes.io/';

/** The annotation that `seccompProfile` replaced. */
export function seccompAnnotation(pod: Pod, scope: Scope | Container): Value {
  return pod.metadata.get('annotations', 'name' in scope ? CONTAINER_SECCOMP + scope.name : POD_SECCOMP);
}

/** The annotation that `appArmorProfile` replaced. */
export function appArmorAnnotation(pod: Pod, { name }: Container): Value {
  return pod.metadata.get('annotations', APP_ARMOR_PREFIX + name);
}

export type Profile = { readonly type: string; readonly localhostProfile?: string };

/** The profile field that says the same as an annotation. */
export function profileOfAnnotation(annotation: string | undefined): Profile | undefined {
  if (annotation === 'runtime/default' || annotation === 'docker/default') return { type: 'RuntimeDefault' };
  if (annotation === 'unconfined') return { type: 'Unconfined' };
  if (!annotation?.startsWith('localhost/')) return undefined;
  return { type: 'Localhost', localhostProfile: annotation.slice('localhost/'.length) };
}

/** Whether the `type` of a seccomp or AppArmor profile is set to something that confines nothing. */
export function isUnconfined(type: Value): boolean {
  return type.isSet && type.string !== 'RuntimeDefault' && type.string !== 'Localhost';
}

/** The `runAsUser: 0` of a container that must not run as root. The kubelet never starts such a container. */
export function rootDespiteNonRoot(pod: Pod, container: Container): Value | undefined {
  const user = effective(pod, container, 'runAsUser');
  return user.number === 0 && effective(pod, container, 'runAsNonRoot').boolean ? user : undefined;
}
