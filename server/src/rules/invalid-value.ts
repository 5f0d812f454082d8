import type { Violation } from '../findings/finding';
import { isAssertion, isPlaceholder } from '../kubernetes/resource';
import { hasRightType, type Typed } from '../kubernetes/schema';
import type { Data } from '../yaml/node';
import { plainScalar } from '../yaml/scalar';
import { formatPath } from '../yaml/value';
import { contradictions } from './contradictions';
import { classConflicts } from './gates/class-conflicts';
import { misnamedWorkload } from './hidden-pod';
import { decision, set, show } from './proposals';
import type { Rule } from './rule';

export const invalidValue: Rule = {
  id: 'invalid-value',
  hidesValue: true,
  group: 'Manifest',
  summary: 'A security setting has the wrong type, or one field of a workload contradicts another.',
  details: `The API server refuses such an object before Pod Security sees it, at any level. Besides types (\`"false"\`
in quotes, \`drop: ALL\` without a list), these are checked:

- \`allowPrivilegeEscalation: false\` with \`privileged\` or \`CAP_SYS_ADMIN\`
- Linux settings on a pod with \`os.name: windows\`, and the reverse
- a seccomp or AppArmor profile that is incomplete, or disagrees with its old annotation
- \`Bidirectional\` mounts without \`privileged\`, and \`hostProcess\` without \`hostNetwork\`
- \`procMount: Unmasked\` without \`hostUsers: false\`, and \`hostUsers: false\` with a host namespace
- user and group IDs out of range
- a built-in workload whose \`kind\` is misspelt, or whose \`apiVersion\` names the wrong group

So are the API server's checks between fields, which a schema cannot make:

| Subject | Refused |
| --- | --- |
| Resources | A request above its limit; a GPU or huge pages without an equal limit; a limit above the pod's; a claim that the pod lacks |
| Volumes | A mount with no volume or claim template; two volumes of one name; two sources; two mounts at one path; a \`subPath\` that is absolute, has \`..\` or comes with \`subPathExpr\` |
| Containers | Two of one name; a variable with two sources or an empty \`valueFrom\`; a \`restartPolicy\` that the cluster's version does not allow |
| Ports | Two of one name in a container; a host port taken twice; a \`hostPort\` that differs under \`hostNetwork\` |
| Probes and hooks | Two actions or none; any on an init container that is no sidecar; a \`successThreshold\` above 1 for liveness or startup; a grace period for readiness; a sleep beyond the grace period |
| Scheduling | A toleration or an expression that does not fit its operator or effect; a repeated spread constraint |
| The pod | \`dnsPolicy: None\` without name servers; \`shareProcessNamespace\` with \`hostPID\`; a repeated sysctl, or one for the network under \`hostNetwork\` |
| Controllers | A selector that misses the template; a restart policy or deadline that the kind forbids; an update strategy that contradicts itself |
| Names | Over 52 characters for a StatefulSet or CronJob, and over 63 for a Job; a dot in a StatefulSet's |

These follow the cluster's version, and what its policies mutate. A patch, a template and an operator's resource get none
of them. A StatefulSet's name of exactly 53 characters is a warning, since it fits for about one revision in four.

Podmit is no schema validator: the types and formats of other fields are not checked. Neither is a placeholder such as \`\${APP_UID}\`, whose value is unknown.`,
  fix: `Rewrites the value with the right type where its meaning is plain, or removes one side of a contradiction. It
also corrects a volume's name that is nearly right. Which of two amounts or sources is meant is left to you, and the
bulk fix applies none of these.`,
  bad: `apiVersion: v1
kind: Pod
metadata: { name: web }
spec:
  securityContext:
    runAsNonRoot: 'true'`,
  good: `apiVersion: v1
kind: Pod
metadata: { name: web }
spec:
  securityContext:
    runAsNonRoot: true`,
  malformed: true,
  isAboutForm: true,
  checkResource: misnamedWorkload,
  checkPod(pod, { typed, isCertain, workload, objects }) {
    const mistyped = typed.filter(
      (entry) => !hasRightType(entry) && !isPlaceholder(entry.value) && !isAssertion(entry.value),
    );
    const conflicts = pod.standard && workload.complete ? classConflicts(pod, objects) : [];
    return [...mistyped.map(wrongType), ...contradictions(pod).filter(isCertain), ...conflicts];
  },
};

const EXPECTED = {
  boolean: 'true or false, without quotes',
  integer: 'a whole number, without quotes',
  string: 'a string',
};

function wrongType(typed: Typed): Violation {
  const { value: field, schema } = typed;
  const expected = typeof schema === 'string' ? EXPECTED[schema] : 'items' in schema ? 'a list' : 'a map';
  const name = formatPath(field.path.slice(typeof field.step === 'number' ? -2 : -1));
  const meant = intended(typed);
  return {
    field,
    message: `${name} must be ${expected}, but is ${show(field)}. The API server refuses the object.`,
    proposals: meant === undefined ? [] : [decision(`Change it to ${JSON.stringify(meant)}`, set(field, meant))],
  };
}

function intended({ value, schema }: Typed): Data | undefined {
  const { scalar } = value;
  if (scalar === undefined) return undefined;
  const unquoted = plainScalar(String(scalar).toLowerCase());
  if (schema === 'boolean') return typeof unquoted === 'boolean' ? unquoted : undefined;
  if (schema === 'integer') return Number.isInteger(unquoted) ? unquoted : undefined;
  if (schema === 'string') return typeof scalar === 'number' ? String(scalar) : undefined;
  if (!('items' in schema)) return String(value.step).endsWith('Profile') ? { type: scalar } : undefined;
  return typeof schema.items === 'string' ? [scalar] : undefined;
}
