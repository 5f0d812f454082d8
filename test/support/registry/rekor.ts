// Log entries in the form that Rekor stores. The mock log signs whatever it is given, so the bodies are written here.
import { createHash, createPublicKey, X509Certificate } from 'node:crypto';
import type { initializeTLog } from './mock';
import type { LogEntry, Signed, TestKey } from './keys';
import { sha256 } from './store';

/** `v1-intoto` is the entry type of `cosign attest --rekor-entry-type intoto`, and of cosign 1. */
export type LogVersion = 'v1' | 'v1-intoto' | 'v2';

interface RekorEntry {
  body: string;
  logID: string;
  logIndex: number;
  integratedTime: number;
  verification: {
    signedEntryTimestamp: string;
    inclusionProof: { logIndex: number; rootHash: string; checkpoint: string };
  };
}

const hexToBase64 = (hex: string) => Buffer.from(hex, 'hex').toString('base64');

export async function logEntry(
  log: Awaited<ReturnType<typeof initializeTLog>>,
  version: LogVersion,
  key: TestKey,
  signed: Signed,
): Promise<LogEntry> {
  const body = version === 'v2' ? bodyV2(key, signed) : bodyV1(version, key, signed);
  const entry = Object.values<RekorEntry>(await log.log(body))[0]!;
  const { inclusionProof: proof, signedEntryTimestamp } = entry.verification;
  return {
    logIndex: String(version === 'v2' ? proof.logIndex : entry.logIndex),
    logId: { keyId: hexToBase64(entry.logID) },
    kindVersion: { kind: body.kind, version: body.apiVersion },
    ...(version !== 'v2' && {
      integratedTime: String(entry.integratedTime),
      inclusionPromise: { signedEntryTimestamp },
    }),
    inclusionProof: { ...proof, rootHash: hexToBase64(proof.rootHash), checkpoint: { envelope: proof.checkpoint } },
    canonicalizedBody: entry.body,
  };
}

function bodyV1(version: LogVersion, key: TestKey, { message, signature, payload }: Signed) {
  const [content, verifier] = [signature.toString('base64'), btoa(key.pem)];
  const entry = (kind: string, spec: object) => ({ apiVersion: '0.0.1', kind, spec });
  if (!payload) {
    const hash = { algorithm: key.hash, value: createHash(key.hash).update(message).digest('hex') };
    return entry('hashedrekord', { data: { hash }, signature: { content, publicKey: { content: verifier } } });
  }
  const payloadHash = { algorithm: 'sha256', value: sha256(payload).toString('hex') };
  return version === 'v1-intoto'
    ? entry('intoto', { content: { payloadHash }, publicKey: verifier })
    : entry('dsse', { payloadHash, signatures: [{ signature: content, verifier }] });
}

function bodyV2(key: TestKey, { message, signature }: Signed) {
  const verifier = key.pem.includes('CERTIFICATE')
    ? { x509Certificate: { rawBytes: new X509Certificate(key.pem).raw.toString('base64') } }
    : { publicKey: { rawBytes: createPublicKey(key.pem).export({ format: 'der', type: 'spki' }).toString('base64') } };
  const data = {
    algorithm: key.hash.replace('sha', 'SHA2_'),
    digest: createHash(key.hash).update(message).digest('base64'),
  };
  const hashedRekordV002 = { data, signature: { content: signature.toString('base64'), verifier } };
  return { apiVersion: '0.0.2', kind: 'hashedrekord', spec: { hashedRekordV002 } };
}
