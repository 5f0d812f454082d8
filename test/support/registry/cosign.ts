// The layers that cosign 2 and cosign 3 write.
import { createPublicKey, X509Certificate } from 'node:crypto';
import type { LogEntry, TestSigner } from './keys';
import { sha256 } from './store';

export const BUNDLE = 'application/vnd.dev.sigstore.bundle.v0.3+json';
export const SIGNATURE_PREDICATE = 'https://sigstore.dev/cosign/sign/v1';
const IN_TOTO = 'application/vnd.in-toto+json';

export interface Layer {
  mediaType: string;
  content: Buffer;
  annotations?: Record<string, string>;
}

export interface Claim {
  /** `host/path` */
  name: string;
  digest: string;
  annotations?: Record<string, string>;
  predicateType: string;
  predicate?: unknown;
}

const toJson = (value: unknown) => Buffer.from(JSON.stringify(value));
const isKeyless = (signer: TestSigner) => signer.pem.includes('BEGIN CERTIFICATE');

export async function legacySignature(claim: Claim, signer: TestSigner): Promise<Layer> {
  const content = toJson({
    critical: {
      identity: { 'docker-reference': claim.name },
      image: { 'docker-manifest-digest': claim.digest },
      type: 'cosign container image signature',
    },
    optional: claim.annotations ?? null,
  });
  const signature = signer.sign(content);
  const witnessed = await signer.witness?.({ message: content, signature, stamped: signature });
  const annotations = legacyAnnotations(signature.toString('base64'), signer, witnessed);
  return { mediaType: 'application/vnd.dev.cosign.simplesigning.v1+json', content, annotations };
}

export async function legacyAttestation(claim: Claim, signer: TestSigner): Promise<Layer> {
  const { envelope, signed } = signStatement(claim, signer);
  const content = toJson(envelope);
  const witnessed = await signer.witness?.({ ...signed, stamped: content });
  const annotations = { ...legacyAnnotations('', signer, witnessed), predicateType: claim.predicateType };
  return { mediaType: 'application/vnd.dsse.envelope.v1+json', content, annotations };
}

export async function bundle(claim: Claim, signer: TestSigner): Promise<Layer> {
  const { envelope, signed } = signStatement(claim, signer);
  const { entry, timestamp } = (await signer.witness?.({ ...signed, stamped: signed.signature })) ?? {};
  const verificationMaterial = {
    ...(isKeyless(signer)
      ? { certificate: { rawBytes: new X509Certificate(signer.pem).raw.toString('base64') } }
      : {
          publicKey: {
            hint: sha256(createPublicKey(signer.pem).export({ format: 'der', type: 'spki' })).toString('base64'),
          },
        }),
    tlogEntries: entry && [entry],
    timestampVerificationData: timestamp && { rfc3161Timestamps: [{ signedTimestamp: timestamp.toString('base64') }] },
  };
  return { mediaType: BUNDLE, content: toJson({ mediaType: BUNDLE, verificationMaterial, dsseEnvelope: envelope }) };
}

function signStatement({ digest, annotations, predicateType, predicate }: Claim, signer: TestSigner) {
  const subject = [{ digest: Object.fromEntries([digest.split(':')]), annotations }];
  const payload = toJson({ _type: 'https://in-toto.io/Statement/v1', subject, predicateType, predicate });
  const message = Buffer.concat([Buffer.from(`DSSEv1 ${IN_TOTO.length} ${IN_TOTO} ${payload.length} `), payload]);
  const signature = signer.sign(message);
  const signatures = [{ sig: signature.toString('base64') }];
  return {
    envelope: { payloadType: IN_TOTO, payload: payload.toString('base64'), signatures },
    signed: { message, signature, payload },
  };
}

function legacyAnnotations(
  signature: string,
  signer: TestSigner,
  { entry, timestamp }: { entry?: LogEntry; timestamp?: Buffer } = {},
) {
  const promise = entry && {
    SignedEntryTimestamp: entry.inclusionPromise?.signedEntryTimestamp,
    Payload: {
      body: entry.canonicalizedBody,
      integratedTime: Number(entry.integratedTime),
      logIndex: Number(entry.logIndex),
      logID: Buffer.from(entry.logId.keyId, 'base64').toString('hex'),
    },
  };
  const stamp = timestamp && { SignedRFC3161Timestamp: timestamp.toString('base64') };
  return {
    'dev.cosignproject.cosign/signature': signature,
    ...(isKeyless(signer) && { 'dev.sigstore.cosign/certificate': signer.pem }),
    ...(promise && { 'dev.sigstore.cosign/bundle': JSON.stringify(promise) }),
    ...(stamp && { 'dev.sigstore.cosign/rfc3161timestamp': JSON.stringify(stamp) }),
  };
}
