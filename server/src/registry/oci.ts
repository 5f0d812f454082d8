// The parts of the OCI image format that Podmit reads.
import { createHash } from 'node:crypto';
import * as v from 'valibot';
import { isDigest } from '../kubernetes/image-reference';

export const MEGABYTE = 1 << 20;
export const INDEX_TYPE = 'application/vnd.oci.image.index.v1+json';

/** Without all four, a registry answers 404 for an image that exists. */
export const MANIFEST_TYPES = [
  'application/vnd.oci.image.manifest.v1+json',
  INDEX_TYPE,
  'application/vnd.docker.distribution.manifest.v2+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
];

const text = v.nullish(v.string(), '');
const annotations = v.nullish(v.record(v.string(), v.string()), {});

export const Descriptor = v.object({
  mediaType: text,
  artifactType: text,
  digest: v.pipe(v.string(), v.check(isDigest)),
  size: v.pipe(v.number(), v.safeInteger(), v.minValue(0)),
  annotations,
  platform: v.nullish(v.object({ os: text, architecture: text })),
});
export type Descriptor = v.InferOutput<typeof Descriptor>;

/** An image manifest, or an index of them. */
export const Manifest = v.object({
  schemaVersion: v.number(),
  mediaType: text,
  artifactType: text,
  annotations,
  config: v.nullish(Descriptor),
  layers: v.nullish(v.array(Descriptor), []),
  manifests: v.nullish(v.array(Descriptor)),
});
export type Manifest = v.InferOutput<typeof Manifest>;

/** What a descriptor says of a manifest, besides its digest. */
export const ManifestFacts = v.object({ mediaType: v.string(), size: v.number() });
export type ManifestFacts = v.InferOutput<typeof ManifestFacts>;

export const TagList = v.object({ tags: v.nullish(v.array(v.string()), []) });

export function digestOf(content: Uint8Array, algorithm = 'sha256'): string {
  return `${algorithm}:${createHash(algorithm).update(content).digest('hex')}`;
}

export function hasDigest(content: Uint8Array, digest: string): boolean {
  return digestOf(content, digest.slice(0, digest.indexOf(':'))) === digest;
}

/** The tag under which things about a digest are kept. The specification cuts a longer hash to 64 characters. */
export function tagFor(digest: string): string {
  const [algorithm, hex = ''] = digest.split(':');
  return `${algorithm}-${hex.slice(0, 64)}`;
}
