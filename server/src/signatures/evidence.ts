import { describeFailure } from '../../../shared/http';
import type { CachedRepository } from '../registry/cached-repository';
import { MEGABYTE } from '../registry/oci';
import { SIGNATURE_PREDICATE } from './claims';
import type { Attachment } from './discovery';
import { readLegacyAttestation, readLegacySignature } from './legacy';
import type { Evidence } from './model';
import type { NotarySignature } from './notary/envelope';
import { UnsupportedContent, VerificationError, type Signature } from './signature';

export const MAX_SIGNATURE_BYTES = MEGABYTE;
const MAX_ATTESTATION_BYTES = 50 * MEGABYTE;

/** What the images layer sees of a signature, with the content that stands behind it. */
export interface ParsedSignature {
  readonly evidence: Evidence;
  readonly content: Signature | NotarySignature | VerificationError;
}

/** Content that cannot be read is evidence that fails, and not an error: it must not hide a good signature beside it. */
export async function fetchSignatures(
  repository: CachedRepository,
  attachment: Attachment,
): Promise<ParsedSignature[]> {
  const { content: kind, layer } = attachment;
  const bytes = await repository.blob(
    layer,
    kind === 'envelope' || kind === 'bundle' ? MAX_ATTESTATION_BYTES : MAX_SIGNATURE_BYTES,
  );
  const read = await readerFor(kind);
  try {
    const signatures = read(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), layer.annotations);
    return signatures.map((content) => ({ evidence: describe(attachment, content), content }));
  } catch (error) {
    const content =
      error instanceof UnsupportedContent
        ? new VerificationError('unsupported', `Podmit cannot verify a signature that ${error.message}.`)
        : new VerificationError('bad-signature', `The signature cannot be read: ${describeFailure(error).message}.`);
    return [{ evidence: describe(attachment), content }];
  }
}

type SignatureReader = (...args: Parameters<typeof readLegacySignature>) => (Signature | NotarySignature)[];

async function readerFor(kind: Attachment['content']): Promise<SignatureReader> {
  if (kind === 'jws') return (await import('./notary/envelope')).readJws;
  if (kind === 'cose') return (await import('./notary/envelope')).readCose;
  if (kind === 'bundle') return (await import('./bundle')).readBundle;
  return kind === 'envelope' ? readLegacyAttestation : readLegacySignature;
}

function describe(
  { content, form, mislabelled, place }: Attachment,
  signature?: Signature | NotarySignature,
): Evidence {
  const predicateType = signature?.claim.statement?.predicateType;
  const attests = content === 'envelope' || (predicateType !== undefined && predicateType !== SIGNATURE_PREDICATE);
  const keyless = signature !== undefined && 'certificates' in signature && signature.certificates.length > 0;
  return {
    form,
    role: attests ? 'attestation' : 'signature',
    predicateType,
    keyless,
    mislabelled,
    ...(place && { place }),
  };
}
