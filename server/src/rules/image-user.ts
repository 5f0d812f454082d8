import type { Rule } from './rule';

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
  summary: 'The pod is admitted, but will not start: `runAsNonRoot` holds and the image has no numeric non-root user.',
  details: `Without \`runAsUser\`, the kubelet looks at the image's \`USER\`. It refuses root, and also any name, even
\`nonroot\`, because it cannot tell which UID that is. The container then stays in \`CreateContainerConfigError\`.
OpenShift and some admission webhooks assign a UID themselves, so this is a warning.`,
  fix: `Give the image a numeric \`USER\`, or set \`runAsUser\` to a UID that the image works with. Podmit does not
choose one.`,
  bad: POD,
  good: `${POD}
    runAsUser: 1000`,
};

/** Why the kubelet would refuse an image's user under `runAsNonRoot`, as in "the image …". Nothing if it would not. */
export function userFault(user: string | undefined): string | undefined {
  const name = user?.split(':')[0];
  if (name === undefined) return undefined;
  if (name === '' || name === 'root' || /^[-+]?0+$/.test(name)) return 'runs as root';
  return /^[-+]?\d+$/.test(name) ? undefined : `has the user name ${JSON.stringify(name.slice(0, 40))} and no number`;
}
