// Kyverno policies and the resources around them, each valid until a test lays something over it.
import { restrictedSpec } from './manifests';

export const LOOPBACK = '127.0.0.1:*';
export const PUBLIC_LOG = 'https://rekor.sigstore.dev';
export const SCAN = 'https://scanner.test/report/v1';
export const RELEASE = { issuer: 'https://login.test', subject: 'https://git.test/acme/shop/release@main' };

export const set = (entries: object[], count?: number) => ({ count, entries });

/** An attestor entry for a key whose signatures need no log. */
export const keyEntry = (publicKeys: string | undefined, more: object = {}) => ({
  keys: { publicKeys, rekor: { ignoreTlog: true }, ctlog: { ignoreSCT: true }, ...more },
});

export const keylessEntry = (identity: object) => ({ keyless: { rekor: { url: PUBLIC_LOG }, ...identity } });

/** The part of a `verifyImages` entry that demands all of these attestor entries. */
export const by = (...entries: object[]) => ({ attestors: [set(entries)] });

export const resources = (description: object) => ({ any: [{ resources: description }] });
export const pods = (more: object = {}) => resources({ kinds: ['Pod'], ...more });
export const condition = (key: unknown, operator: string, value: unknown) => ({ key, operator, value });

export const imageRule = (entry: object, more: object = {}) => ({
  name: 'release',
  match: pods(),
  verifyImages: [{ imageReferences: [LOOPBACK], ...entry }],
  ...more,
});

export interface PolicyParts {
  rule?: object;
  spec?: object;
  metadata?: object;
  kind?: string;
}

export const clusterPolicy = (entry: object, { rule, spec, metadata, kind = 'ClusterPolicy' }: PolicyParts = {}) => ({
  apiVersion: 'kyverno.io/v1',
  kind,
  metadata: { name: 'signed', ...metadata },
  spec: { validationFailureAction: 'Enforce', rules: [imageRule(entry, rule)], ...spec },
});

export const keyAttestor = (name: string, data: string | undefined, key: object = {}, more: object = {}) => ({
  name,
  cosign: { key: { data, ...key }, ctlog: { url: PUBLIC_LOG, insecureIgnoreTlog: true }, ...more },
});

export const resourceRule = (resource: string, group = '', more: object = {}) => ({
  apiGroups: [group],
  apiVersions: ['v1'],
  operations: ['CREATE', 'UPDATE'],
  resources: [resource],
  ...more,
});

export const validations = (...expressions: string[]) => ({
  validations: expressions.map((expression) => ({ expression })),
});

export const SIGNED = 'images.containers.all(i, verifyImageSignatures(i, [attestors.house]) > 0)';

/** Demands a signature by the key, which it calls `house`. */
export const imagePolicy = (pem: string, spec: object = {}, { metadata, kind }: PolicyParts = {}) => ({
  apiVersion: 'policies.kyverno.io/v1',
  kind: kind ?? 'ImageValidatingPolicy',
  metadata: { name: 'checked', ...metadata },
  spec: {
    validationActions: ['Deny'],
    matchConstraints: { resourceRules: [resourceRule('pods')] },
    matchImageReferences: [{ glob: LOOPBACK }],
    attestors: [keyAttestor('house', pem)],
    ...validations(SIGNED),
    ...spec,
  },
});

export const exception = (spec: object, apiVersion = 'kyverno.io/v2') => ({
  apiVersion,
  kind: 'PolicyException',
  metadata: { name: 'waiver', namespace: 'kyverno' },
  spec,
});

export const holder = (kind: 'Secret' | 'ConfigMap', namespace: string | undefined, content: object) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name: 'keys', namespace },
  ...content,
});

const specOf = (image: string, spec?: object) =>
  restrictedSpec({ container: { image }, podSettings: { runAsUser: 1000 }, spec });

/** Pod Security has nothing against it. It is in the namespace `shop`. */
export const podOf = (image: string, metadata: object = {}, spec?: object) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'web', namespace: 'shop', ...metadata },
  spec: specOf(image, spec),
});

export const deploymentOf = (image: string, labels: object = { app: 'web' }) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web', namespace: 'shop' },
  spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: specOf(image) } },
});

export const cronJobOf = (image: string) => ({
  apiVersion: 'batch/v1',
  kind: 'CronJob',
  metadata: { name: 'web', namespace: 'shop' },
  spec: { schedule: '@daily', jobTemplate: { spec: { template: { spec: specOf(image) } } } },
});
