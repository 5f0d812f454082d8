// What transparency logs and timestamp authorities vouch for. One that does not check out counts as absent.
import { createHash } from 'node:crypto';
import type { TransparencyLogEntry } from '@sigstore/bundle';
import { ASN1Obj, RFC3161Timestamp } from '@sigstore/core';
import type { TrustMaterial } from '@sigstore/verify';
import * as v from 'valibot';
import { parseJson } from '../registry/json';
import { attempt } from '../util/attempt';
import { type Signature, VerificationError } from './signature';
import * as steps from './sigstore-steps';

export interface TlogResult {
  /** Why no log entry counts, or nothing when one does. */
  readonly unlogged?: VerificationError;
  /** Times at which the signature is known to have existed. */
  readonly times: readonly Date[];
  /** One of them is from a timestamp authority. */
  readonly isTimestamped: boolean;
}

/** The limit of sigstore-js, on log entries and on timestamps. */
const MAX_ENTRIES = 32;
const DIGEST_BY_LENGTH: Readonly<Record<number, string>> = { 28: 'sha224', 48: 'sha384', 64: 'sha512' };
/** The position of `genTime` in a timestamp's `TSTInfo`. */
const GENERATION_TIME = 4;
const KNOWN_ENTRY_KINDS = ['hashedrekord', 'dsse', 'intoto'];

const FirstIntotoBody = v.object({
  kind: v.literal('intoto'),
  apiVersion: v.literal('0.0.1'),
  spec: v.object({ publicKey: v.string(), content: v.object({ payloadHash: v.object({ value: v.string() }) }) }),
});

/** `signers` are the forms in which a log may have recorded the key that is known to have made the signature. */
export function checkLogsAndTimestamps(
  signature: Signature,
  signers: readonly steps.SigningKey[],
  trust: TrustMaterial,
): TlogResult {
  const entries = signature.logEntries.slice(0, MAX_ENTRIES);
  const included = entries.filter((entry) => attempt(() => steps.verifyTLogInclusion(entry, trust.tlogs)));
  const matching = included.filter((entry) => signers.some((key) => attempt(() => checkBody(entry, signature, key))));
  const stamps = signature.timestamps.slice(0, MAX_ENTRIES).map((der) => checkTimestamp(der, signature, trust));
  const times = [...matching.map((entry) => steps.getTLogTimestamp(entry)?.timestamp), ...stamps];
  return {
    unlogged: matching.length > 0 ? undefined : whyUnlogged(entries, included),
    times: times.filter((time) => time !== undefined),
    isTimestamped: stamps.some((time) => time !== undefined),
  };
}

function whyUnlogged(
  entries: readonly TransparencyLogEntry[],
  included: readonly TransparencyLogEntry[],
): VerificationError {
  if (entries.length === 0) return new VerificationError('not-logged', 'The signature has no transparency-log entry.');
  if (included.length === 0) {
    return new VerificationError(
      'not-logged',
      "No log in the trusted root vouches for the signature's log entry.",
      true,
    );
  }
  return included.every(({ kindVersion }) => KNOWN_ENTRY_KINDS.includes(kindVersion.kind))
    ? new VerificationError('not-logged', 'The attached transparency-log entry is for another signature.')
    : new VerificationError('unsupported', "Podmit cannot read the signature's kind of transparency-log entry.");
}

function checkBody(entry: TransparencyLogEntry, signature: Signature, key: steps.SigningKey): void {
  const content = contentOf(signature);
  const old = parseJson(FirstIntotoBody, entry.canonicalizedBody)?.spec;
  if (!old) return steps.verifyTLogBody(entry, content, key);
  // This kind records no signature. The log has checked one by this key over this payload, which serves as well.
  steps.verifyTLogKey(steps.rekorV1KeyToDER(old.publicKey), key);
  if (!content.compareDigest(Buffer.from(old.content.payloadHash.value, 'hex'))) throw new Error('payload mismatch');
}

function contentOf({ value, message, payload = message }: Signature): steps.SignatureContent {
  return {
    signature: value,
    compareSignature: (other) => value.equals(other),
    compareDigest: (digest) => isDigestOf(payload, digest),
    compareSignedDigest: (digest) => isDigestOf(message, digest),
    // No step that gets this content verifies the signature itself.
    verifySignature: () => false,
  };
}

function isDigestOf(content: Buffer, digest: Buffer): boolean {
  const algorithm = DIGEST_BY_LENGTH[digest.length] ?? 'sha256';
  return createHash(algorithm).update(content).digest().equals(digest);
}

function checkTimestamp(der: Buffer, { stamped }: Signature, trust: TrustMaterial): Date | undefined {
  return attempt(() => {
    const response = new Timestamp(ASN1Obj.parseBuffer(Buffer.from(der)));
    return steps.getTSATimestamp(response, stamped, trust.timestampAuthorities).timestamp;
  })?.value;
}

/** RFC 3161 allows a fraction of a second of any length, but the library reads only one of three digits. */
class Timestamp extends RFC3161Timestamp {
  override get signingTime(): Date {
    const text = this.tstInfo.root.subs[GENERATION_TIME]?.value.toString() ?? '';
    return new Date(text.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)/, '$1-$2-$3T$4:$5:'));
  }
}
