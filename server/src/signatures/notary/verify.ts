// Verifies a Notary Project signature against trusted certificates. Revocation is not checked.
import type { KeyObject, X509Certificate } from 'node:crypto';
import { attempt } from '../../util/attempt';
import { attributesOf } from '../../util/distinguished-name';
import { certificatesIn } from '../keys';
import type { Signer, Verification } from '../model';
import { VerificationError } from '../signature';
import type { VerifyOptions } from '../verify';
import { isValidAt, maySign, readCertificates, trustedPart } from './chain';
import { EXPIRY_HEADER, type NotarySignature, SCHEME_HEADER } from './envelope';

type NotarySigner = Extract<Signer, { type: 'notary' }>;

const CONTENT_TYPE = 'application/vnd.cncf.notary.payload.v1+json';
const MAX_CERTIFICATES = 10;

/** The key decides the algorithm, by its size or its curve. */
const ALGORITHMS = new Map<unknown, string>([
  [2048, 'PS256'],
  [3072, 'PS384'],
  [4096, 'PS512'],
  ['prime256v1', 'ES256'],
  ['secp384r1', 'ES384'],
  ['secp521r1', 'ES512'],
]);

/** Throws a `VerificationError`. */
export async function verifyNotary(
  signature: NotarySignature,
  signer: NotarySigner,
  { digest, now }: Pick<VerifyOptions, 'digest' | 'now'>,
): Promise<Verification> {
  const chain = readCertificates(signature.chain.slice(0, MAX_CERTIFICATES)) ?? [];
  const [leaf] = chain;
  const isIntact = leaf && signature.algorithm === algorithmOf(leaf) && (await signature.isMadeBy(leaf.publicKey));
  if (!isIntact)
    throw new VerificationError('bad-signature', 'The signature does not match its content and certificate.');
  checkHeaders(signature, now);
  const annotations = signature.claim.subjects.get(digest);
  if (!annotations) throw new VerificationError('other-digest', 'The signature is for another image.');

  const trusted = readCertificates(certificatesIn(signer.certificates)) ?? [];
  const trustedChain = trustedPart(chain, trusted);
  const subject = leaf.subject.split('\n').join(', ');
  if (!trustedChain)
    throw new VerificationError('other-signer', `No trusted authority issued the certificate of ${subject}.`);
  if (!maySign(leaf))
    throw new VerificationError('other-signer', "The signature's certificate is not one for signing code.");
  if (signer.subject !== undefined && !hasSubject(leaf, signer.subject)) {
    throw new VerificationError('other-signer', `Its certificate is for ${subject}.`);
  }

  const signedAt = isValidAt(trustedChain, now) ? undefined : await provenTime(signature, trustedChain, signer);
  return { verified: true, identity: { subjects: [subject], extensions: {} }, annotations, signedAt };
}

function algorithmOf(certificate: X509Certificate): string | undefined {
  const key: KeyObject | undefined = attempt(() => certificate.publicKey)?.value;
  return ALGORITHMS.get(key?.asymmetricKeyDetails?.modulusLength ?? key?.asymmetricKeyDetails?.namedCurve);
}

function checkHeaders({ contentType, scheme, critical, expiry }: NotarySignature, now: Date): void {
  const demanded = expiry ? [SCHEME_HEADER, EXPIRY_HEADER] : [SCHEME_HEADER];
  if (contentType !== CONTENT_TYPE || !demanded.every((name) => critical.includes(name))) {
    throw new VerificationError('bad-signature', 'The envelope lacks a header that the Notary Project demands.');
  }
  if (scheme !== 'notary.x509' || critical.some((name) => !demanded.includes(name))) {
    throw new VerificationError(
      'unsupported',
      'It needs a signing authority, a plugin or a header that Podmit does not know.',
    );
  }
  // A date that cannot be read is not later than now either.
  if (expiry && !(now < expiry)) throw new VerificationError('bad-signature', 'The signature has expired.');
}

function hasSubject(leaf: X509Certificate, wanted: string): boolean {
  const found = new Map(Object.entries(leaf.toLegacyObject().subject));
  return [...attributesOf(wanted)].every(([key, value]) => found.get(key) === value);
}

async function provenTime(
  { timestamp, value }: NotarySignature,
  chain: readonly X509Certificate[],
  { certificates, timestampCertificates = '' }: NotarySigner,
): Promise<number> {
  const trusted = readCertificates(certificatesIn(certificates + timestampCertificates)) ?? [];
  const time = timestamp && (await (await import('./timestamp')).stampedTime(timestamp, value, trusted));
  if (time && isValidAt(chain, time)) return time.getTime();
  throw new VerificationError(
    'bad-signature',
    'Its certificate is not valid now, and no trusted timestamp shows that it was at signing.',
  );
}
