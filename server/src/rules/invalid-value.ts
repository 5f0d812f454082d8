import type { Violation } from '../findings/finding';
import { isAssertion, isPlaceholder } from '../kubernetes/resource';
import { hasRightType, type Typed } from '../kubernetes/schema';
import type { Data } from '../yaml/node';
import { plainScalar } from '../yaml/scalar';
import { formatPath } from '../yaml/value';
import { contradictions } from './contradictions';
import { misnamedWorkload } from './hidden-pod';
import { decision, set, show } from './proposals';
import type { Rule } from './rule';

export const invalidValue: Rule = {
  id: 'invalid-value',
  hidesValue: true,
  group: 'Manifest',
  summary: 'A security setting has the wrong type, or contradicts another.',
  details: `The API server refuses such an object before Pod Security sees it, at any level. Besides types (\`"false"\`
in quotes, \`drop: ALL\` without a list), these are checked:

- \`allowPrivilegeEscalation: false\` with \`privileged\` or \`CAP_SYS_ADMIN\`
- Linux settings on a pod with \`os.name: windows\`, and the reverse
- a seccomp or AppArmor profile that is incomplete, or disagrees with its old annotation
- \`Bidirectional\` mounts without \`privileged\`, and \`hostProcess\` without \`hostNetwork\`
- \`procMount: Unmasked\` without \`hostUsers: false\`, and \`hostUsers: false\` with a host namespace
- user and group IDs out of range, and a volume with two sources
- a built-in workload whose \`kind\` is misspelt, or whose \`apiVersion\` names the wrong group

Fields that have nothing to do with admission are not validated. Neither is a placeholder such as \`\${APP_UID}\`, whose value is unknown.`,
  fix: `Rewrites the value with the right type where its meaning is plain, or removes one side of a contradiction.`,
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
  checkPod(pod, { typed, isCertain }) {
    const mistyped = typed.filter(
      (entry) => !hasRightType(entry) && !isPlaceholder(entry.value) && !isAssertion(entry.value),
    );
    return [...mistyped.map(wrongType), ...contradictions(pod).filter(isCertain)];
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
