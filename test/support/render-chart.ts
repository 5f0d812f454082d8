// A chart that uses its values in each of the usual ways.
import { CONTAINER_SETTINGS, POD_SETTINGS, yaml } from './manifests';
import { chart } from './render';

export const TEMPLATE = yaml`
  apiVersion: v1
  kind: Pod
  metadata:
    name: {{ .Release.Name }}-{{ randAlpha 5 | lower }}
  spec:
    {{- if .Values.hostNetwork }}
    hostNetwork: true
    {{- end }}
    hostPID: {{ .Values.debug.processes }}
    securityContext:
      {{- toYaml .Values.podSecurityContext | nindent 4 }}
    containers:
      - name: web
        image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
        {{- with .Values.securityContext }}
        securityContext: {{ toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.sidecars }}
      {{- toYaml . | nindent 4 }}
      {{- end }}
`;
export const VALUES = {
  enabled: true,
  hostNetwork: false,
  debug: { processes: false },
  image: { repository: 'web', tag: 'v1' },
  podSecurityContext: POD_SETTINGS,
  securityContext: CONTAINER_SETTINGS,
};

/** A chart that restricted admits, until these values or another template come in. */
export const shop = (values: object = {}, template = TEMPLATE, name = 'shop') =>
  chart(name, { 'values.yaml': { ...VALUES, ...values }, 'templates/pod.yaml': template });
export const adding = (lines: string) => TEMPLATE.replace('  containers:\n', `${lines}\n$&`);
