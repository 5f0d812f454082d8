import type { KeyObject } from 'node:crypto';
import type { TrustMaterial } from '@sigstore/verify';
import { hintFor, isSignedBy, readPublicKey } from './keys';
import type { Signer, Verification } from './model';
import { Refusal } from './refusal';
import type { Signature } from './signature';
import type { Provenance } from './trust';

export interface Circumstances {
  readonly digest: string;
  readonly now: Date;
  /** Runs a check against the trusted root. */
  withRoot(check: (trust: TrustMaterial) => Provenance): Promise<Provenance>;
}

/** The signer decides how a signature is checked. The signature has no say in it. */
export async function verify(content: Signature | Refusal, signer: Signer, at: Circumstances): Promise<Verification> {
  if (content instanceof Refusal) return content.failure;
  try {
    const key = signer.type === 'key' ? await checkKey(content, signer) : await checkCertifiedKey(content);
    // Anyone can copy a valid signature from one image to another.
    const annotations = content.claim.subjects.get(at.digest);
    if (!annotations) throw new Refusal('other-digest', 'The signature is for another image.');
    const provenance = await checkProvenance(content, signer, key, at);
    return { verified: true, ...provenance, annotations, statement: content.claim.statement };
  } catch (error) {
    if (error instanceof Refusal) return error.failure;
    throw error;
  }
}

async function checkKey(signature: Signature, signer: Extract<Signer, { type: 'key' }>): Promise<KeyObject> {
  const key = readPublicKey(signer.pem);
  if (!key) throw new Refusal('unsupported', 'The key to trust is not a PEM public key or certificate.');
  if (await isSignedBy(key, signature, signer.digestAlgorithm)) return key;

  if (signer.digestAlgorithm && (await isSignedBy(key, signature))) {
    throw new Refusal('bad-signature', `The key made the signature, but not with ${signer.digestAlgorithm}.`);
  }
  if (signature.keyHint === hintFor(key)) {
    throw new Refusal('bad-signature', 'The signature names the trusted key, but does not match its content.');
  }
  if (signature.certificates.length > 0)
    throw new Refusal('other-signer', 'The signature was made by a keyless signer.');
  // Where a signature does not name its key, nothing tells these two apart.
  throw new Refusal(
    'other-signer',
    `The signature was made with another key${signature.keyHint ? '' : ', or altered'}.`,
  );
}

async function checkCertifiedKey(signature: Signature): Promise<KeyObject> {
  const [certificate] = signature.certificates;
  if (!certificate) throw new Refusal('other-signer', 'The signature was made with a key, and has no certificate.');
  const key = readPublicKey(certificate);
  if (key && (await isSignedBy(key, signature))) return key;
  throw new Refusal('bad-signature', 'The signature does not match its content and certificate.');
}

async function checkProvenance(
  signature: Signature,
  signer: Signer,
  key: KeyObject,
  at: Circumstances,
): Promise<Provenance> {
  if (signer.type === 'key' && !signer.requireLog) return {};
  const { checkCertificate, checkLoggedKey } = await import('./trust');
  return at.withRoot((trust) =>
    signer.type === 'key' ? checkLoggedKey(signature, key, trust) : checkCertificate(signature, signer, trust, at.now),
  );
}
