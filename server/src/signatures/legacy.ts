// Cosign's first format: the signed content is a layer, and the rest is in the layer's annotations.
import type { TransparencyLogEntry } from '@sigstore/bundle';
import * as v from 'valibot';
import { parseJson } from '../registry/json';
import { openEnvelope, readSimpleSigning } from './claims';
import { SIGNATURE_ANNOTATION } from './discovery';
import { certificatesIn } from './keys';
import type { Signature } from './signature';

type Annotations = Readonly<Record<string, string>>;

const MAX_ENVELOPE_SIGNATURES = 16;

const base64 = v.pipe(
  v.string(),
  v.transform((text) => Buffer.from(text, 'base64')),
);
const Envelope = v.object({
  payloadType: v.string(),
  payload: base64,
  signatures: v.pipe(v.array(v.object({ sig: base64 })), v.minLength(1), v.maxLength(MAX_ENVELOPE_SIGNATURES)),
});
const LogPromise = v.object({
  SignedEntryTimestamp: base64,
  Payload: v.object({ body: base64, integratedTime: v.number(), logIndex: v.number(), logID: v.string() }),
});
const LogBody = v.object({ kind: v.string(), apiVersion: v.string() });
const Timestamp = v.object({ SignedRFC3161Timestamp: base64 });

export function readLegacySignature(blob: Buffer, annotations: Annotations): Signature[] {
  const value = Buffer.from(annotations[SIGNATURE_ANNOTATION] ?? '', 'base64');
  if (value.length === 0) throw new Error('it has a payload but no signature');
  return [{ ...materialIn(annotations), claim: readSimpleSigning(blob), value, message: blob, stamped: value }];
}

/** Unlike a bundle's, the timestamp here covers the whole envelope. */
export function readLegacyAttestation(blob: Buffer, annotations: Annotations): Signature[] {
  const envelope = parseJson(Envelope, blob);
  if (!envelope) throw new Error('its envelope is malformed');
  const shared = { ...materialIn(annotations), ...openEnvelope(envelope.payloadType, envelope.payload), stamped: blob };
  return envelope.signatures.map(({ sig }) => ({ ...shared, value: sig }));
}

function materialIn(annotations: Annotations): Pick<Signature, 'certificates' | 'logEntries' | 'timestamps'> {
  const read = (name: string): string => annotations[`dev.sigstore.cosign/${name}`] ?? '';
  const [leaf] = certificatesIn(read('certificate'));
  const timestamp = parseJson(Timestamp, read('rfc3161timestamp'));
  return {
    certificates: leaf ? [leaf, ...certificatesIn(read('chain'))] : [],
    logEntries: logEntriesIn(read('bundle')),
    timestamps: timestamp ? [timestamp.SignedRFC3161Timestamp] : [],
  };
}

function logEntriesIn(annotation: string): TransparencyLogEntry[] {
  const promise = parseJson(LogPromise, annotation);
  const body = promise && parseJson(LogBody, promise.Payload.body);
  if (!body) return [];
  const { Payload: entry, SignedEntryTimestamp: signedEntryTimestamp } = promise;
  return [
    {
      logIndex: String(entry.logIndex),
      logId: { keyId: Buffer.from(entry.logID, 'hex') },
      kindVersion: { kind: body.kind, version: body.apiVersion },
      integratedTime: String(entry.integratedTime),
      inclusionPromise: { signedEntryTimestamp },
      inclusionProof: undefined,
      canonicalizedBody: entry.body,
    },
  ];
}
