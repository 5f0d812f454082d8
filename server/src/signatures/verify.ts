import type { KeyObject } from 'node:crypto';
import type { TrustMaterial } from '@sigstore/verify';
import { hintFor, isPrehashed, isSignedBy, readPublicKey } from './keys';
import type { Signer, Verification } from './model';
import type { NotarySignature } from './notary/envelope';
import type { NotaryOptions } from './notary/verify';
import { type Signature, VerificationError } from './signature';
import type { VerifiedSigner } from './trust';

export interface VerifyOptions extends NotaryOptions {
  /** Runs a check against the trusted root. */
  withRoot(check: (trust: TrustMaterial) => VerifiedSigner): Promise<VerifiedSigner>;
}

/** The signer decides how a signature is checked. The signature has no say in it. */
export async function verify(
  content: Signature | NotarySignature | VerificationError,
  signer: Signer,
  at: VerifyOptions,
): Promise<Verification> {
  if (content instanceof VerificationError) return content.failure;
  try {
    if ('chain' in content) {
      if (signer.type !== 'notary')
        throw new VerificationError('other-signer', 'It is a signature of the Notary Project.');
      return await (await import('./notary/verify')).verifyNotary(content, signer, at);
    }
    if (signer.type === 'notary')
      throw new VerificationError('other-signer', 'It is a signature of Sigstore, and not of the Notary Project.');
    const key = signer.type === 'key' ? await checkKey(content, signer) : await checkCertifiedKey(content);
    // Anyone can copy a valid signature from one image to another.
    const annotations = content.claim.subjects.get(at.digest);
    if (!annotations) throw new VerificationError('other-digest', 'The signature is for another image.');
    const verifiedSigner = await checkSigner(content, signer, key, at);
    const form = isPrehashed(key, content) ? { isPrehashed: true } : undefined;
    return { verified: true, ...verifiedSigner, ...form, annotations, statement: content.claim.statement };
  } catch (error) {
    if (error instanceof VerificationError) return error.failure;
    throw error;
  }
}

async function checkKey(signature: Signature, signer: Extract<Signer, { type: 'key' }>): Promise<KeyObject> {
  const key = readPublicKey(signer.pem);
  if (!key) throw new VerificationError('unsupported', 'The key to trust is not a PEM public key or certificate.');
  if (await isSignedBy(key, signature, signer.digestAlgorithm)) return key;

  if (signer.digestAlgorithm && (await isSignedBy(key, signature))) {
    throw new VerificationError('bad-signature', `The key made the signature, but not with ${signer.digestAlgorithm}.`);
  }
  if (signature.keyHint === hintFor(key)) {
    throw new VerificationError(
      'bad-signature',
      'The signature names the trusted key, but does not match its content.',
    );
  }
  if (signature.certificates.length > 0)
    throw new VerificationError('other-signer', 'The signature was made by a keyless signer.');
  // Where a signature does not name its key, nothing tells these two apart.
  throw new VerificationError(
    'other-signer',
    `The signature was made with another key${signature.keyHint ? '' : ', or altered'}.`,
  );
}

async function checkCertifiedKey(signature: Signature): Promise<KeyObject> {
  const [certificate] = signature.certificates;
  if (!certificate)
    throw new VerificationError('other-signer', 'The signature was made with a key, and has no certificate.');
  const key = readPublicKey(certificate);
  if (key && (await isSignedBy(key, signature))) return key;
  throw new VerificationError('bad-signature', 'The signature does not match its content and certificate.');
}

async function checkSigner(
  signature: Signature,
  signer: Exclude<Signer, { type: 'notary' }>,
  key: KeyObject,
  at: VerifyOptions,
): Promise<VerifiedSigner> {
  if (signer.type === 'key' && !signer.requireLog) return {};
  const { checkCertificate, checkLoggedKey } = await import('./trust');
  return at.withRoot((trust) =>
    signer.type === 'key' ? checkLoggedKey(signature, key, trust) : checkCertificate(signature, signer, trust, at.now),
  );
}
