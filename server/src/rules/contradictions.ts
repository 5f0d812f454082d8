// The part of `invalid-value` that looks at combinations of security settings. Every fix is tried against it, so
// none creates one.
import type { Violation, Proposal } from '../findings/finding';
import { podScope, scopesOf, type Container, type Pod, type Scope } from '../kubernetes/pod';
import { CONTAINER_SECURITY, POD_SECURITY } from '../kubernetes/schema';
import {
  alwaysEscalates,
  appArmorAnnotation,
  bidirectionalMounts,
  MAX_ID,
  profileOfAnnotation,
  seccompAnnotation,
} from '../kubernetes/security-context';
import type { Value } from '../yaml/value';
import { decision, remove, set, show } from './proposals';

const PROFILE_TYPES = ['RuntimeDefault', 'Localhost', 'Unconfined'];
const ON_WINDOWS = ['runAsNonRoot', 'windowsOptions'];

export function contradictions(pod: Pod): Violation[] {
  return [
    ...pod.containers.flatMap((container) => ofContainer(pod, container)),
    ...scopesOf(pod).flatMap((scope) => ofScope(pod, scope)),
    ...ofHostNamespaces(pod),
  ];
}

function refused(field: Value, why: string, ...proposals: Proposal[]): Violation {
  return { field, message: `${why}. The API server refuses the object.`, proposals };
}

function removable(field: Value, why: string): Violation {
  return refused(field, why, decision(`Remove ${field.step}`, remove(field)));
}

/** Refused unless another field is set, which a patch or a template may do. */
function unless(other: Value, violation: Violation): Violation[] {
  return other.kind === 'unknown' ? [] : [{ ...violation, missing: other.isUnset }];
}

function ofContainer(pod: Pod, container: Container): Violation[] {
  const context = container.securityContext;
  const found: Violation[] = [];
  const escalation = context.get('allowPrivilegeEscalation');
  const cause = alwaysEscalates(container);
  if (escalation.boolean === false && cause) {
    found.push(
      removable(escalation, `allowPrivilegeEscalation cannot be false with ${cause.string ?? 'privileged: true'}`),
    );
  }
  for (const mount of context.get('privileged').boolean ? [] : bidirectionalMounts(container)) {
    found.push(...unless(context.get('privileged'), removable(mount, 'A Bidirectional mount needs privileged: true')));
  }
  const procMount = context.get('procMount');
  const hostUsers = pod.spec.get('hostUsers');
  if (procMount.string === 'Unmasked' && hostUsers.boolean !== false) {
    found.push(...unless(hostUsers, removable(procMount, 'procMount: Unmasked needs hostUsers: false on the pod')));
  }
  return [...found, ...ofAnnotation(context.get('appArmorProfile'), appArmorAnnotation(pod, container))];
}

function ofScope(pod: Pod, scope: Scope): Violation[] {
  const context = scope.securityContext;
  if (context.kind !== 'map') return [];
  const ids = ['runAsUser', 'runAsGroup', 'fsGroup'].map((key) => context.get(key));
  const hostProcess = context.get('windowsOptions', 'hostProcess');
  const hostNetwork = pod.spec.get('hostNetwork');
  return [
    ...ofOperatingSystem(pod, scope),
    ...ofProfile(context.get('seccompProfile')),
    ...ofProfile(context.get('appArmorProfile')),
    ...ofAnnotation(context.get('seccompProfile'), seccompAnnotation(pod, scope)),
    ...ids
      .filter(({ number = 0 }) => number < 0 || number > MAX_ID)
      .map((id) => refused(id, `${id.step} must be from 0 to ${MAX_ID}`)),
    ...(hostProcess.boolean && !hostNetwork.boolean
      ? unless(hostNetwork, removable(hostProcess, 'hostProcess needs hostNetwork: true on the pod'))
      : []),
  ];
}

function ofOperatingSystem(pod: Pod, { securityContext, value }: Scope): Violation[] {
  const os = pod.spec.get('os', 'name').string;
  const { fields } = value === podScope(pod).value ? POD_SECURITY : CONTAINER_SECURITY;
  const foreign = (key: string): boolean =>
    pod.windows ? fields.has(key) && !ON_WINDOWS.includes(key) : os === 'linux' && key === 'windowsOptions';
  return securityContext.keys
    .filter(foreign)
    .map((key) => securityContext.get(key))
    .filter((field) => field.isSet && !(field.kind === 'list' && field.items.length === 0))
    .map((field) => ({
      ...removable(field, `${field.step} cannot be set when os.name is ${os}`),
      span: field.keySpan,
    }));
}

function ofProfile(profile: Value): Violation[] {
  if (profile.kind !== 'map') return [];
  const type = profile.get('type');
  const file = profile.get('localhostProfile');
  const retype = (to: string): Proposal => decision(`Set type: ${to}`, set(type, to));
  if (type.isUnset) {
    const fix = retype(file.isSet ? 'Localhost' : 'RuntimeDefault');
    return unless(type, refused(type, `${profile.step} needs a type`, fix));
  }
  if (type.string === undefined) return [];
  if (!PROFILE_TYPES.includes(type.string)) {
    const meant = PROFILE_TYPES.find((name) => name.toLowerCase() === type.string?.toLowerCase().replace(/\W/g, ''));
    return [refused(type, `${show(type)} is none of ${PROFILE_TYPES.join(', ')}`, retype(meant ?? 'RuntimeDefault'))];
  }
  if (type.string !== 'Localhost') return file.isSet ? [removable(file, 'localhostProfile needs type: Localhost')] : [];
  return file.isSet ? [] : unless(file, refused(type, 'Localhost needs a localhostProfile', retype('RuntimeDefault')));
}

function ofAnnotation(profile: Value, annotation: Value): Violation[] {
  const type = profile.get('type').string;
  const file = profile.get('localhostProfile').string;
  const implied = profileOfAnnotation(annotation.string);
  if (!implied || !type || (implied.type === type && (!file || implied.localhostProfile === file))) return [];
  const fix = decision('Remove the annotation', remove(annotation));
  return [refused(annotation, `This annotation contradicts ${profile.step}, which is ${type}`, fix)];
}

function ofHostNamespaces({ spec, windows }: Pod): Violation[] {
  const ownUsers = spec.get('hostUsers').boolean === false;
  return ['hostNetwork', 'hostPID', 'hostIPC'].flatMap((key) => {
    if (!spec.get(key).boolean) return [];
    if (ownUsers) return removable(spec.get(key), `${key} cannot be true with hostUsers: false`);
    return windows && key !== 'hostNetwork' ? removable(spec.get(key), `${key} cannot be true on Windows`) : [];
  });
}
