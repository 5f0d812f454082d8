import { generateKeyPairSync, sign, type KeyObject } from 'node:crypto';
import { ed25519ph } from '@noble/curves/ed25519.js';

/** What was signed, as a transparency log or a timestamp authority is told of it. */
export interface Signed {
  /** The bytes under the signature: a simple-signing payload, or the pre-authentication encoding of `payload`. */
  message: Buffer;
  signature: Buffer;
  /** For a DSSE envelope. */
  payload?: Buffer;
  /** The bytes for a timestamp authority to stamp. */
  stamped: Buffer;
}

/** A log entry as a bundle spells it. */
export interface LogEntry {
  logIndex: string;
  logId: { keyId: string };
  kindVersion: { kind: string; version: string };
  integratedTime?: string;
  inclusionPromise?: { signedEntryTimestamp: string };
  inclusionProof: object;
  canonicalizedBody: string;
}

export interface TestSigner {
  /** The public key, or a keyless signer's certificate. */
  pem: string;
  sign(message: Buffer): Buffer;
  witness?(signed: Signed): Promise<{ entry?: LogEntry; timestamp?: Buffer }>;
}

export interface TestKey extends TestSigner {
  /** The digest algorithm of its signatures, and of their log entries. */
  hash: string;
  privateKey: KeyObject;
}

const KEY_TYPES = {
  'p-256': { hash: 'sha256', generate: () => generateKeyPairSync('ec', { namedCurve: 'P-256' }) },
  'p-384': { hash: 'sha384', generate: () => generateKeyPairSync('ec', { namedCurve: 'P-384' }) },
  'p-521': { hash: 'sha512', generate: () => generateKeyPairSync('ec', { namedCurve: 'P-521' }) },
  rsa: { hash: 'sha256', generate: () => generateKeyPairSync('rsa', { modulusLength: 2048 }) },
  ed25519: { hash: 'sha512', generate: () => generateKeyPairSync('ed25519') },
  ed25519ph: { hash: 'sha512', generate: () => generateKeyPairSync('ed25519') },
};

export type KeyType = keyof typeof KEY_TYPES;

/** A new key that signs as cosign does with that kind of key, unless another digest algorithm is named. */
export function generateKey(type: KeyType = 'p-256', hash = KEY_TYPES[type].hash): TestKey {
  const { publicKey, privateKey } = KEY_TYPES[type].generate();
  return {
    hash,
    privateKey,
    pem: publicKey.export({ format: 'pem', type: 'spki' }).toString(),
    sign(message) {
      if (type !== 'ed25519ph') return sign(type === 'ed25519' ? null : hash, message, privateKey);
      return Buffer.from(ed25519ph.sign(message, Buffer.from(privateKey.export({ format: 'jwk' }).d!, 'base64url')));
    },
  };
}
