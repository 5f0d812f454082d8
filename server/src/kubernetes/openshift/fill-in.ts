// What one of OpenShift's default constraints writes into a Pod before it judges it.
import { listAt, mapAt, stringAt } from '../../yaml/data';
import type { Data, DataMap } from '../../yaml/node';
import { CONTAINER_LISTS } from '../pod';
import { CONTAINER_SECCOMP, POD_SECCOMP, profileOfAnnotation } from '../security-context';
import type { DefaultConstraint } from './constraint';

/** These stand in for what the Namespace is assigned, where that is not in sight. */
const FIRST_ASSIGNED_ID = 1_000_000_000;
const FIRST_ASSIGNED_LEVEL = 's0:c1,c0';

/** It changes nothing in a Pod that it has filled in before. */
export function filledIn(pod: DataMap, constraint: DefaultConstraint, level = FIRST_ASSIGNED_LEVEL): DataMap {
  const { name, runAsUser, fsGroup, supplementalGroups } = constraint;
  const spec = mapAt(pod.spec);
  const own = mapAt(spec.securityContext);
  const annotations = mapAt(pod.metadata, 'annotations');

  const fill = (container: Data): DataMap => {
    const context = mapAt(container, 'securityContext');
    const drop = listAt(context, 'capabilities', 'drop').filter((one) => typeof one === 'string');
    const user = context.runAsUser ?? own.runAsUser;
    const seccompProfile = profileOfAnnotation(stringAt(annotations, CONTAINER_SECCOMP + stringAt(container, 'name')));
    const securityContext = {
      allowPrivilegeEscalation: false,
      ...(user === undefined && { runAsUser: runAsUser?.first ?? FIRST_ASSIGNED_ID }),
      ...(own.runAsNonRoot === undefined && user !== 0 && { runAsNonRoot: true }),
      ...context,
      capabilities: { ...mapAt(context.capabilities), drop: drop.includes('ALL') ? drop : [...drop, 'ALL'].sort() },
      ...(seccompProfile && { seccompProfile }),
    };
    return { ...mapAt(container), securityContext };
  };
  const lists = CONTAINER_LISTS.filter((key) => key in spec).map((key) => [key, listAt(spec, key).map(fill)] as const);

  // The old annotation wins over the field, and each is set from the other.
  const seccomp = stringAt(annotations, POD_SECCOMP) || annotationOf(mapAt(own.seccompProfile));
  const seccompProfile = profileOfAnnotation(seccomp);
  const securityContext = {
    fsGroup: fsGroup?.first ?? FIRST_ASSIGNED_ID,
    seLinuxOptions: { level },
    ...(supplementalGroups && { supplementalGroups: [supplementalGroups.first] }),
    ...own,
    ...(seccompProfile && { seccompProfile }),
  };
  const added = { 'openshift.io/scc': name, [POD_SECCOMP]: seccomp };
  return {
    ...pod,
    metadata: { ...mapAt(pod.metadata), annotations: { ...annotations, ...added } },
    spec: { ...spec, ...Object.fromEntries(lists), securityContext },
  };
}

function annotationOf(profile: DataMap): string {
  if (profile.type === 'Localhost') return `localhost/${stringAt(profile, 'localhostProfile') ?? ''}`;
  return profile.type === 'Unconfined' ? 'unconfined' : 'runtime/default';
}
