// Where cosign and Notation put things: under tags named after the digest, and in referrers.
import * as v from 'valibot';
import { jsonCodec, type Answer } from '../registry/cache';
import { BRIEFLY_MS, type CachedRepository } from '../registry/cached-repository';
import { gathered, LookupError, PartialList } from '../registry/errors';
import { Descriptor, tagFor, type Manifest } from '../registry/oci';
import type { ReferrerPlace } from './model';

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
  place: v.optional(v.object({ total: v.number(), position: v.number(), isReachable: v.boolean() })),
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
  return list(repository, 'signatures and referrers', listing, async () => {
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
  const attachedBy = (referrers: readonly Descriptor[]): Promise<Attachment[]>[] => {
    const signatures: Promise<boolean>[] = [];
    return referrers.map(async (referrer) => {
      const pending = repository.manifest(referrer.digest);
      const position = signatures.length;
      // A look-up that fails is reported by itself, and says nothing of the manifest.
      if (referrer.artifactType === NOTARY_TYPE) signatures.push(pending.then(hasOneLayer, () => true));
      // A fallback index goes on listing what has been deleted.
      const manifest = await pending;
      if (!manifest) return [];
      if (!isNotary(manifest, referrer)) return attachmentsOf(manifest, referrer);
      const isReachable = (await Promise.all(signatures.slice(0, position + 1))).every(Boolean);
      return envelopesOf(manifest, referrer, { total: referrers.length, position, isReachable });
    });
  };
  const lookups = await repository.client.referrers(digest).then(attachedBy, (error: Error) => {
    if (!(error instanceof PartialList)) throw error;
    return [
      Promise.reject(new LookupError(error.reason, error.message)),
      ...attachedBy((error as PartialList<Descriptor>).found),
    ];
  });
  return gathered(lookups);
}

function isNotary(manifest: Manifest, referrer: Descriptor): boolean {
  return [referrer.artifactType, manifest.artifactType, manifest.config?.mediaType].includes(NOTARY_TYPE);
}

function hasOneLayer(manifest: Manifest | undefined): boolean {
  return manifest?.layers.length === 1;
}

function envelopesOf({ layers }: Manifest, { artifactType }: Descriptor, place: ReferrerPlace): Attachment[] {
  return layers.flatMap((layer): Attachment | [] => {
    const content = NOTARY_ENVELOPES.get(layer.mediaType);
    return content ? { content, form: 'notary', mislabelled: artifactType !== NOTARY_TYPE, place, layer } : [];
  });
}

/** `referrer` is the entry that listed the manifest, unless it was found under a tag. */
function attachmentsOf(manifest: Manifest, referrer?: Descriptor): Attachment[] {
  const mislabelled = !!referrer && referrer.artifactType !== (manifest.artifactType || manifest.config?.mediaType);
  return manifest.layers.flatMap((layer): Attachment | [] => {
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
