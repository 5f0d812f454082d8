// Small manifests to build cases from.
export const indent = (text: string, by: number) => text.replace(/^(?=.)/gm, ' '.repeat(by));

/** Lets a YAML text be indented with the test around it. Its first and last lines are dropped. */
export function yaml(strings: TemplateStringsArray, ...values: unknown[]) {
  const lines = String.raw({ raw: strings }, ...values)
    .split('\n')
    .slice(1, -1);
  const margin = Math.min(...lines.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  return lines.map((line) => `${line.slice(margin)}\n`).join('');
}

/** A Pod with this text as its spec. */
export const podText = (spec: string) =>
  `apiVersion: v1\nkind: Pod\nmetadata: { name: web }\nspec:\n${indent(spec.trimEnd(), 2)}\n`;

export const POD_SETTINGS = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
export const CONTAINER_SETTINGS = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
export const MISSING_RULES = ['allow-privilege-escalation', 'capabilities', 'run-as-non-root', 'seccomp-profile'];
export const MISSING_CHECKS = [
  'allowPrivilegeEscalation',
  'capabilities_restricted',
  'runAsNonRoot',
  'seccompProfile_restricted',
];

export const BARE_SPEC = { containers: [{ name: 'web', image: 'web:1' }] };

export interface Extras {
  spec?: object;
  podSettings?: object;
  container?: object;
  settings?: object;
}

/** A pod spec that restricted admits, until the extras are laid over it. */
export const restrictedSpec = ({ spec, podSettings, container, settings }: Extras = {}) => ({
  securityContext: { ...POD_SETTINGS, ...podSettings },
  containers: [{ name: 'web', image: 'web:1', securityContext: { ...CONTAINER_SETTINGS, ...settings }, ...container }],
  ...spec,
});

export const pod = (spec: object = BARE_SPEC, metadata: object = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'web', ...metadata },
  spec,
});

export const deployment = (spec: object = BARE_SPEC, metadata: object = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web', ...metadata },
  spec: { selector: { matchLabels: { app: 'web' } }, template: { metadata: { labels: { app: 'web' } }, spec } },
});

/** Label keys without a slash are Pod Security's. */
export const namespace = (name: string, labels: Record<string, string> = {}) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: {
    name,
    labels: Object.fromEntries(
      Object.entries(labels).map(([key, value]) => [
        /^(?:enforce|warn|audit)/.test(key) ? `pod-security.kubernetes.io/${key}` : key,
        value,
      ]),
    ),
  },
});
