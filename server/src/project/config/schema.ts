// The shape of `.podmit.yaml`. The JSON schema that the extension contributes is generated from it.
import * as v from 'valibot';
import { CLUSTER_VERSION_PATTERN, LEVELS, PLATFORMS, VERSION_PATTERN } from '../../kubernetes/standard';

function option<Schema extends v.GenericSchema>(
  schema: Schema,
  description: string,
): v.OptionalSchema<v.GenericSchema<v.InferOutput<Schema>>, undefined> {
  return v.optional(described(schema, description));
}

function described<Schema extends v.GenericSchema>(
  schema: Schema,
  description: string,
): v.GenericSchema<v.InferOutput<Schema>> {
  return v.pipe(schema, v.description(description));
}

const text = v.pipe(v.string(), v.nonEmpty('must not be empty'));
const texts = v.array(text);
const mode = v.picklist(['enforce', 'audit']);
const fieldPaths = v.array(
  v.pipe(
    v.string(),
    v.regex(/^[\w$/-]+(?:\[\])?(?:\.[\w$/-]+(?:\[\])?)*$/, 'must be a path such as spec.workers[].template.spec'),
  ),
);

const trustRule = v.strictObject({
  images: described(
    v.pipe(texts, v.nonEmpty('must not be empty')),
    'Patterns for registry/path, with or without :tag. * also crosses /.',
  ),
  key: option(text, 'A public key: the path of a PEM file, or the PEM itself.'),
  keyless: option(
    v.strictObject({
      issuer: described(text, 'The OIDC issuer. It must match the whole string; * is the only wildcard.'),
      subject: described(text, "The signer's identity. It must match the whole string; * is the only wildcard."),
    }),
    'A keyless signer, in place of a key.',
  ),
  notary: option(
    v.strictObject({
      certificates: described(text, 'The certificates to trust: the path of a PEM file, or the PEM itself.'),
      timestampCertificates: option(text, 'The roots of timestamp authorities, in the same form.'),
      subject: option(text, 'A distinguished name with at least C, ST and O. Each attribute must equal the signer’s.'),
    }),
    'A signer of the Notary Project, in place of a key.',
  ),
  attestation: option(text, 'A predicate type. An attestation of this type is demanded in place of a signature.'),
  requireLog: option(v.boolean(), 'Whether the signature must carry a transparency-log entry. Default: true.'),
  annotations: option(v.record(v.string(), v.string()), 'Annotations that the signature must carry.'),
  repository: option(text, 'The repository that holds the signatures, if not the image’s own.'),
  mode: option(mode, 'With audit, a failure is a warning that does not fail the command. Default: enforce.'),
});

const podSecurity = option(
  v.strictObject({
    level: option(v.picklist(LEVELS), 'The level for namespaces without an enforce label. Default: restricted.'),
    version: option(
      v.pipe(v.string(), v.regex(VERSION_PATTERN, 'must be latest or v1.N')),
      'latest, or v1.N. Default: latest.',
    ),
    mode: option(mode, 'With audit, findings are warnings that do not fail the command. Default: enforce.'),
    namespaces: option(
      v.record(v.string(), v.picklist(LEVELS)),
      'The level of each namespace that has no enforce label. A name may have * in it.',
    ),
  }),
  "The cluster's default Pod Security standard.",
);

const clusterKeys = {
  version: option(
    v.pipe(v.string(), v.regex(CLUSTER_VERSION_PATTERN, 'must be a version such as v1.34')),
    'The version of Kubernetes, such as v1.34. It is what latest means, and what charts are rendered for.',
  ),
  platform: option(v.picklist(PLATFORMS), 'With openshift, the constraint restricted-v2 fills in and judges pods.'),
  snapshot: option(text, "The file of podmit snapshot. Default: .podmit-cluster.yaml at the project's root."),
};

const clusterEntry = v.strictObject({
  paths: option(texts, 'The files and folders that it is deployed from.'),
  destinations: option(texts, 'The names and servers that Argo CD knows it by, besides its own name.'),
  labels: option(v.record(v.string(), v.string()), "Its labels, for an ApplicationSet's clusters generator."),
  variables: option(
    v.record(v.string(), v.union([v.string(), v.number(), v.boolean()])),
    'What Flux substitutes there from outside the repository.',
  ),
  apiVersions: option(texts, 'The APIs that charts see there, besides the built-in ones.'),
  ...clusterKeys,
  podSecurity,
  policies: option(texts, 'Files or folders of further policies that hold there.'),
});

export const configSchema = v.strictObject({
  podSecurity,
  cluster: option(
    v.strictObject(clusterKeys),
    'The cluster that the project is deployed to, or what all have in common.',
  ),
  clusters: option(v.record(text, clusterEntry), 'The clusters that the project is deployed to, by name.'),
  sources: option(
    v.record(text, text),
    'The folder of the project that is published at each address of a git repository, OCI artifact or bucket.',
  ),
  exclude: option(texts, 'Glob patterns of files and folders to leave out, relative to this file.'),
  policies: option(texts, 'Files or folders of policies, besides those found in the project.'),
  discoverPolicies: option(v.boolean(), 'With false, only the listed policies count. Default: true.'),
  images: option(
    v.strictObject({
      trust: option(v.array(trustRule), 'Who may sign which images. Any one matching rule is enough.'),
      keys: option(
        v.record(v.string(), text),
        'The public half of each key that a policy names in a KMS: a PEM file, or the PEM itself.',
      ),
      ignore: option(texts, 'Patterns of images that are never looked up.'),
      uncovered: option(
        v.picklist(['enforce', 'audit', 'ignore']),
        'How to treat an unsigned image that nothing covers.',
      ),
      trustedRoot: option(text, 'The trusted_root.json of a private Sigstore.'),
    }),
    'Image signatures.',
  ),
  helm: option(
    v.array(
      v.strictObject({
        chart: described(text, "The chart's folder."),
        values: option(texts, 'Values files, the later overriding the earlier.'),
        namespace: option(text, 'The namespace of the release.'),
      }),
    ),
    'How charts are rendered. A chart that is not listed is rendered with its defaults.',
  ),
  kinds: option(
    v.array(
      v.strictObject({
        group: described(text, 'The API group, without its version.'),
        kind: described(text, 'The kind.'),
        podSpecs: option(fieldPaths, 'Paths of pod specs, with [] for each item of a list.'),
        images: option(fieldPaths, 'Paths of images outside those pod specs.'),
        partial: option(v.boolean(), 'The controller adds settings, so only explicit bad values are reported.'),
      }),
    ),
    'Further custom resources that make pods.',
  ),
});

export type ConfigData = v.InferOutput<typeof configSchema>;
export type TrustData = v.InferOutput<typeof trustRule>;
export type ClusterData = v.InferOutput<typeof clusterEntry>;
