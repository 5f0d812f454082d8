import { readStatement } from './claims';
import type { Signature } from './signature';

/** What all signatures of a DSSE envelope share. They sign its "pre-authentication encoding". */
export function openEnvelope(payloadType: string, payload: Buffer): Pick<Signature, 'claim' | 'message' | 'payload'> {
  const prefix = Buffer.from(`DSSEv1 ${Buffer.byteLength(payloadType)} ${payloadType} ${payload.length} `);
  const message = Buffer.concat([prefix, payload]);
  return { claim: readStatement(payloadType, payload), message, payload: message.subarray(prefix.length) };
}
