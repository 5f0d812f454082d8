import { findingAt, type Finding, type Violation } from '../findings/finding';
import { userTest, type ImageUse } from '../kubernetes/image-use';
import type { Container, Pod } from '../kubernetes/pod';
import { rootDespiteNonRoot } from '../kubernetes/security-context';
import { isDefined, uniqueBy } from '../util/collections';
import type { Span } from '../yaml/span';
import { decision, missingOnPod, remove, safeProposal, set } from './proposals';
import type { PodContext, Rule } from './rule';

const POD = `apiVersion: v1
kind: Pod
metadata: { name: web }
spec:
  containers:
    - name: web
      image: registry.example.com/shop/web:runs-as-root
  securityContext:
    runAsNonRoot: true`;

export const imageUser: Rule = {
  id: 'image-user',
  group: 'Images',
  summary: 'The pod is admitted, but will not start: `runAsNonRoot` holds, and its user is root or not a number.',
  details: `Without \`runAsUser\`, the kubelet looks at the image's \`USER\`. It refuses root, and also any name, even
\`nonroot\`, because it cannot tell which UID that is. The container then stays in \`CreateContainerConfigError\`.
So does one with \`runAsUser: 0\`, which the baseline and privileged levels admit.

OpenShift and some admission webhooks assign a UID themselves, so this is a warning.`,
  fix: `For a named user, sets \`runAsUser\` on the container to the UID in the image's own \`/etc/passwd\`.
\`podmit fix --images\` looks that up, and so does the lightbulb where registries may be contacted. An image that runs
as root needs a numeric \`USER\`, or a UID that it works with. Podmit does not choose one, but
\`podmit fix --run-as-user N\` writes yours.`,
  bad: POD,
  good: `${POD}
    runAsUser: 1000`,
  whyNoFix: 'only you know a UID that the image works with',
  checkPod: (pod, context) => [...rootUnderNonRoot(pod, context), ...proposeUser(pod, context)],
};

/** What is known of whom an image runs as. */
export interface ImageUser {
  /** The `User` of its config. Absent if that could not be read. */
  readonly written?: string;
  /** Why the kubelet would refuse it under `runAsNonRoot`, or might, as in "the image …". */
  readonly fault?: string;
  /** The fault is only that the look-up failed. */
  readonly isUnknown?: boolean;
  /** Its user has a name, and the image's `/etc/passwd` has not been read. */
  readonly isUidUnread?: boolean;
  /** Its user has a name, and the image's own `/etc/passwd` gives that a UID other than 0. `gid` is set if the UID alone would change its group. */
  readonly named?: { readonly name: string; readonly uid: number; readonly gid?: number };
}

export const RUNS_AS_ROOT = 'runs as root';

/** Why the kubelet would refuse an image's user under `runAsNonRoot`, as in "the image …". Nothing if it would not. */
export function userFault(user: string | undefined): string | undefined {
  const name = user?.split(':')[0];
  if (name === undefined) return undefined;
  if (name === '' || name === 'root' || /^[-+]?0+$/.test(name)) return RUNS_AS_ROOT;
  return /^[-+]?\d+$/.test(name) ? undefined : `has the user name ${JSON.stringify(name.slice(0, 40))} and no number`;
}

/** Each `runAsUser: 0` that a container gets together with `runAsNonRoot: true`, unless Pod Security reports it. */
function rootUnderNonRoot(pod: Pod, { podSecurity, isCertain }: PodContext): Violation[] {
  const reported = new Set(podSecurity.filter(({ mode }) => mode !== 'audit').map(({ field }) => field?.path.join()));
  const fields = pod.containers.map((container) => rootDespiteNonRoot(pod, container)).filter(isDefined);
  const message = 'The pod will not start: runAsNonRoot is true and runAsUser is 0. Give it another UID.';
  return uniqueBy(fields, ({ path }) => path.join())
    .filter(({ path }) => !reported.has(path.join()))
    .map((field): Violation => {
      const proposals = [decision('Remove runAsUser: 0 (it loses root)', remove(field))];
      return { field, message, mode: 'assumed', proposals };
    })
    .filter(isCertain);
}

/** With a UID from the user, a pod that depends on its images' users lacks a setting like any other. */
function proposeUser(pod: Pod, { workload, level, runAsUser }: PodContext): Violation[] {
  const field = pod.securityContext.get('runAsUser');
  const needsUser = (container: Container): boolean => {
    const tested = userTest(pod, container);
    return tested === 'already' || (tested === 'once-hardened' && level === 'restricted');
  };
  if (runAsUser === undefined || !workload.complete || !pod.containers.some(needsUser)) return [];
  const proposals = [safeProposal(`Set runAsUser: ${runAsUser} on the pod`, set(field, runAsUser))];
  return missingOnPod(pod, 'runAsUser', `runAsUser to ${runAsUser}`, proposals);
}

/** The finding for an image whose user the kubelet would refuse. `user` is that of the image's config. */
export function checkImageUser({ userTested }: ImageUse, span: Span, user: string | undefined): Finding[] {
  const fault = userTested === 'already' && userFault(user);
  if (!fault) return [];
  const message = `The pod will not start: runAsNonRoot is true and the image ${fault}. Set runAsUser to a non-zero UID that the image works with.`;
  return [findingAt(imageUser.id, 'assumed', span, message)];
}
