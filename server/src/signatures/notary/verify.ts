// Verifies a Notary Project signature against trusted certificates.
import type { ManifestFacts } from '../../registry/oci';
import type { SignedFiles } from '../../registry/signed-files';
import { attributesOf } from '../../util/distinguished-name';
import { certificatesIn } from '../keys';
import type { Signer, Verification } from '../model';
import { VerificationError } from '../signature';
import { algorithmOf, checkChain, MAX_CHAIN_LENGTH } from './chain';
import { HEADER, type NotarySignature } from './envelope';
import { checkRevocation } from './revocation';
import type { StampedTime } from './timestamp';
import { type Certificate, isAmong, isValidAt, readCertificates } from './x509';

export interface NotaryOptions {
  readonly digest: string;
  readonly now: Date;
  readonly describeImage: () => Promise<ManifestFacts>;
  /** Gives revocation lists and OCSP responses. */
  readonly signedFiles: SignedFiles;
}

type NotarySigner = Extract<Signer, { type: 'notary' }>;

const CONTENT_TYPE = 'application/vnd.cncf.notary.payload.v1+json';

/** Throws a `VerificationError`, or a `LookupError` for a question that got no answer. */
export async function verifyNotary(
  signature: NotarySignature,
  signer: NotarySigner,
  { digest, now, describeImage, signedFiles }: NotaryOptions,
): Promise<Verification> {
  if (signature.chain.length > MAX_CHAIN_LENGTH)
    throw new VerificationError('unsupported', `Its chain has more than ${MAX_CHAIN_LENGTH} certificates.`);
  const chain = readCertificates(signature.chain) ?? [];
  const [leaf] = chain;
  if (!leaf || signature.algorithm !== algorithmOf(leaf) || !signature.isMadeBy(leaf.key))
    throw invalid('The signature does not match its content and certificate.');
  checkExtensions(signature, signer);
  checkHeaders(signature, now);
  const annotations = signature.claim.subjects.get(digest);
  if (!annotations) throw new VerificationError('other-digest', 'The signature is for another image.');

  checkSigner(leaf, chain, signer);
  const timestamp = await checkTime(signature, chain, signer, now);
  const { size, mediaType } = await describeImage();
  if (signature.target.size !== size || signature.target.mediaType !== mediaType)
    throw invalid("The signed size or media type is not that of the image's manifest.");

  // This comes last, so that a stranger's certificate causes no request.
  await checkRevocation(chain, signedFiles, now);
  if (timestamp) await checkRevocation(timestamp.chain, signedFiles, now);
  const identity = { subjects: [leaf.name], extensions: {} };
  return { verified: true, identity, annotations, signedAt: timestamp?.time.getTime() };
}

function checkExtensions({ scheme, headers, critical }: NotarySignature, { asKyverno }: NotarySigner): void {
  if (scheme !== 'notary.x509' || headers.includes(HEADER.plugin)) {
    throw asKyverno
      ? invalid('It needs a signing authority or a plugin, and Kyverno has neither.')
      : new VerificationError('unsupported', 'It needs a signing authority or a plugin.');
  }
  if (!asKyverno && critical.some((name) => name !== HEADER.scheme && name !== HEADER.expiry))
    throw new VerificationError('unsupported', 'It has a critical header that Podmit does not know.');
}

function checkHeaders({ contentType, critical, signingTime, expiry }: NotarySignature, now: Date): void {
  const demanded = expiry ? [HEADER.scheme, HEADER.expiry] : [HEADER.scheme];
  if (contentType !== CONTENT_TYPE || !demanded.every((name) => critical.includes(name)))
    throw invalid('The envelope lacks a header that the Notary Project demands.');
  if (!signingTime) throw invalid('The envelope gives no signing time.');
  if (expiry && !(now < expiry && signingTime < expiry)) throw invalid('The signature has expired.');
}

/** Any certificate of the chain may be the trusted one, but the whole chain must hold. */
function checkSigner(leaf: Certificate, chain: readonly Certificate[], { certificates, subject }: NotarySigner): void {
  const trusted = trustedIn(certificates);
  if (!chain.some((certificate) => isAmong(certificate, trusted)))
    throw new VerificationError('other-signer', `The chain of ${leaf.name} holds no trusted certificate.`);
  checkChain(chain, 'code');
  if (subject !== undefined && !hasSubject(leaf, subject))
    throw new VerificationError('other-signer', `Its certificate is for ${leaf.name}.`);
}

function hasSubject({ node }: Certificate, wanted: string): boolean {
  const found = new Map(Object.entries(node.toLegacyObject().subject));
  return [...attributesOf(wanted)].every(([key, value]) => found.get(key) === value);
}

/** The chain must be valid now, or else at the time of a timestamp, which is then returned. */
async function checkTime(
  { timestamp: token, value }: NotarySignature,
  chain: readonly Certificate[],
  { timestampCertificates, asKyverno }: NotarySigner,
  now: Date,
): Promise<StampedTime | undefined> {
  const holdsAt = (time: number): boolean => chain.every((certificate) => isValidAt(certificate, new Date(time)));
  const isDemanded = asKyverno && timestampCertificates !== undefined;
  if (!isDemanded && holdsAt(now.getTime())) return undefined;
  if (timestampCertificates === undefined)
    throw invalid('Its certificate is not valid now, and the policy trusts no timestamp.');

  const roots = trustedIn(timestampCertificates);
  const timestamp = token && (await (await import('./timestamp')).readTimestamp(token, value, roots));
  if (timestamp && [-1, 1].every((side) => holdsAt(timestamp.time.getTime() + side * timestamp.accuracyMs)))
    return timestamp;
  const need = isDemanded ? 'The policy has tsaCerts' : 'Its certificate is not valid now';
  throw invalid(`${need}, and no trusted timestamp shows that the certificate was valid at signing.`);
}

/** One that cannot be read is in no chain either, and does not spoil the others. */
function trustedIn(pem: string): Certificate[] {
  return certificatesIn(pem).flatMap((der) => readCertificates([der]) ?? []);
}

function invalid(message: string): VerificationError {
  return new VerificationError('bad-signature', message);
}
