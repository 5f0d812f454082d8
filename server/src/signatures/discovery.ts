// Where cosign and Notation put things: under tags named after the digest, and in referrers.
import * as v from 'valibot';
import { jsonCodec, type Answer } from '../registry/cache';
import { BRIEFLY_MS, type CachedRepository } from '../registry/cached-repository';
import { gathered, LookupError, PartialList } from '../registry/errors';
import { Descriptor, tagFor, type Manifest } from '../registry/oci';

export const SIGNATURE_ANNOTATION = 'dev.cosignproject.cosign/signature';

const NOTARY_TYPE = 'application/vnd.cncf.notary.signature';
const NOTARY_ENVELOPES = new Map<string, 'jws' | 'cose'>([
  ['application/jose+json', 'jws'],
  ['application/cose', 'cose'],
]);

const Attachment = v.object({
  content: v.picklist(['simple-signing', 'envelope', 'bundle', 'jws', 'cose']),
  form: v.picklist(['legacy-tag', 'legacy-referrer', 'bundle', 'notary']),
  mislabelled: v.boolean(),
  /** The predicate type according to an unsigned annotation. */
  hint: v.optional(v.string()),
  layer: Descriptor,
});

/** A layer that should hold a signature or an attestation. Its content has not been fetched. */
export type Attachment = v.InferOutput<typeof Attachment>;

export interface ListOptions {
  readonly digest: string;
  /** How long to keep a list. An empty one is kept for minutes at most, unless `keepEmpty` is set. */
  readonly maxAgeMs: number;
  readonly keepEmpty?: boolean;
}

const ATTACHMENTS = jsonCodec(v.array(Attachment));

/** Legacy signatures and all referrers, which include attestations in bundles. */
export function listSignatures(repository: CachedRepository, listing: ListOptions): Promise<Answer<Attachment[]>> {
  return list(repository, 'all signatures', listing, async () => {
    const { digest } = listing;
    const ask = (): Promise<Attachment[]> =>
      gathered([underTag(repository, digest, 'sig'), inReferrers(repository, digest)]);
    const found = await ask();
    return found.length === 0 && (await repository.client.signIn()) ? ask() : found;
  });
}

export function listLegacyAttestations(
  repository: CachedRepository,
  listing: ListOptions,
): Promise<Answer<Attachment[]>> {
  return list(repository, 'attestations', listing, () => underTag(repository, listing.digest, 'att'));
}

function list(
  repository: CachedRepository,
  name: string,
  { digest, maxAgeMs, keepEmpty }: ListOptions,
  ask: () => Promise<Attachment[]>,
): Promise<Answer<Attachment[]>> {
  return repository.answer({
    key: `${name} ${digest}`,
    codec: ATTACHMENTS,
    maxAgeMs: (found) => (found.length > 0 || keepEmpty ? maxAgeMs : Math.min(maxAgeMs, BRIEFLY_MS)),
    ask,
  });
}

async function underTag({ client }: CachedRepository, digest: string, suffix: 'sig' | 'att'): Promise<Attachment[]> {
  const manifest = await client.manifest(`${tagFor(digest)}.${suffix}`);
  return manifest ? attachmentsOf(manifest) : [];
}

async function inReferrers(repository: CachedRepository, digest: string): Promise<Attachment[]> {
  const attachedBy = async (referrer: Descriptor): Promise<Attachment[]> => {
    // A fallback index goes on listing what has been deleted.
    const manifest = await repository.manifest(referrer.digest);
    return manifest ? attachmentsOf(manifest, referrer) : [];
  };
  const lookups = await repository.client.referrers(digest).then(
    (referrers) => referrers.map(attachedBy),
    (error: Error) => {
      if (!(error instanceof PartialList)) throw error;
      return [
        Promise.reject(new LookupError(error.reason, error.message)),
        ...(error as PartialList<Descriptor>).found.map(attachedBy),
      ];
    },
  );
  return gathered(lookups);
}

/** `referrer` is the entry that listed the manifest, unless it was found under a tag. */
function attachmentsOf(manifest: Manifest, referrer?: Descriptor): Attachment[] {
  const mislabelled = !!referrer && referrer.artifactType !== (manifest.artifactType || manifest.config?.mediaType);
  const isNotary = referrer && [manifest.artifactType, manifest.config?.mediaType].includes(NOTARY_TYPE);
  return manifest.layers.flatMap((layer): Attachment | [] => {
    const envelope = isNotary && NOTARY_ENVELOPES.get(layer.mediaType);
    if (envelope) return { content: envelope, form: 'notary', mislabelled: false, layer };
    const content = contentOf(layer);
    // Other tools attach bare envelopes as referrers too. Cosign's carry its annotation, even if it is empty.
    if (!content || (referrer && content === 'envelope' && !(SIGNATURE_ANNOTATION in layer.annotations))) return [];
    const form = content === 'bundle' ? 'bundle' : referrer ? 'legacy-referrer' : 'legacy-tag';
    const hint = layer.annotations['predicateType'] ?? manifest.annotations['dev.sigstore.bundle.predicateType'];
    return { content, form, mislabelled, hint, layer };
  });
}

function contentOf({ mediaType }: Descriptor): Attachment['content'] | undefined {
  if (mediaType === 'application/vnd.dev.cosign.simplesigning.v1+json') return 'simple-signing';
  if (mediaType === 'application/vnd.dsse.envelope.v1+json') return 'envelope';
  return mediaType.startsWith('application/vnd.dev.sigstore.bundle') ? 'bundle' : undefined;
}
