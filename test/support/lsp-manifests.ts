// Small texts for tests of the language server.

/** A Pod that lacks all four restricted settings. */
export const barePod = (image = 'web:1', name = 'web') => `apiVersion: v1
kind: Pod
metadata:
  name: ${name}
  namespace: shop
spec:
  containers:
    - name: app # the only one
      image: ${image}
`;

/** A Pod that restricted admits, whoever its image runs as. */
export const hardPod = (image: string, name = 'web') => `${barePod(image, name)}      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
        seccompProfile: { type: RuntimeDefault }
`;

export const MISSING = ['allow-privilege-escalation', 'capabilities', 'run-as-non-root', 'seccomp-profile'];

export const namespace = (level: string) => `apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    pod-security.kubernetes.io/enforce: ${level}
`;

/** A chart whose values lack one restricted setting. */
export const CHART = {
  'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
  'chart/values.yaml': `securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  capabilities: { drop: [ALL] }
  seccompProfile: { type: RuntimeDefault }
`,
  'chart/templates/pod.yaml': `apiVersion: v1
kind: Pod
metadata:
  name: {{ .Chart.Name }}
spec:
  containers:
    - name: app
      image: web:1
      securityContext:
        {{- toYaml .Values.securityContext | nindent 8 }}
`,
};
