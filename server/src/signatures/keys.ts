import crypto, { type KeyObject } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { attempt } from '../util/attempt';
import { getOrCompute } from '../util/collections';
import type { DigestAlgorithm } from './model';
import type { Signature } from './signature';

/** Cosign matches the digest to a larger curve since 2.6, and used SHA-256 with every key before. */
const DIGESTS_BY_CURVE: Readonly<Record<string, readonly DigestAlgorithm[]>> = {
  secp384r1: ['sha384', 'sha256'],
  secp521r1: ['sha512', 'sha256'],
};

/** Reading a key takes several times as long as verifying with it, and a project has few keys for many images. */
const keysByPem = new LRUCache<string, KeyObject>({ max: 64 });

/** From a public key or a certificate: PEM as text, or a certificate as DER. */
export function readPublicKey(source: string | Buffer): KeyObject | undefined {
  if (typeof source !== 'string') return attempt(() => new crypto.X509Certificate(source).publicKey)?.value;
  return attempt(() => getOrCompute(keysByPem, source, () => crypto.createPublicKey(source)))?.value;
}

export function hintFor(key: KeyObject): string {
  return crypto.hash('sha256', key.export({ format: 'der', type: 'spki' }), 'base64');
}

export async function isSignedBy(key: KeyObject, signature: Signature, algorithm?: DigestAlgorithm): Promise<boolean> {
  if (key.asymmetricKeyType === 'ed25519') return verifies(null, key, signature) || verifiesPrehashed(key, signature);
  // Always by name: BoringSSL, under desktop VS Code, has no default digest.
  const algorithms = algorithm ? [algorithm] : DIGESTS_BY_CURVE[key.asymmetricKeyDetails?.namedCurve ?? ''];
  return (algorithms ?? ['sha256']).some((name) => verifies(name, key, signature));
}

/** For a signature that is known to be the key's. */
export function isPrehashed(key: KeyObject, signature: Signature): boolean {
  return key.asymmetricKeyType === 'ed25519' && !verifies(null, key, signature);
}

function verifies(algorithm: string | null, key: KeyObject, { message, value }: Signature): boolean {
  return attempt(() => crypto.verify(algorithm, message, key, value))?.value === true;
}

/** Cosign signs with Ed25519ph, which Node lacks. */
async function verifiesPrehashed(key: KeyObject, { message, value }: Signature): Promise<boolean> {
  const { ed25519ph } = await import('@noble/curves/ed25519.js');
  const point = Buffer.from(key.export({ format: 'jwk' }).x ?? '', 'base64url');
  return value.length === 64 && ed25519ph.verify(value, message, point, { zip215: false });
}

const CERTIFICATE = /-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----/g;

/** The DER form of each certificate in a PEM text. */
export function certificatesIn(pem: string): Buffer[] {
  return [...pem.matchAll(CERTIFICATE)].map(([, base64 = '']) => Buffer.from(base64, 'base64'));
}
