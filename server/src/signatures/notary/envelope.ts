// The two envelopes of the Notary Project, JWS and COSE, read into one shape. Nothing is verified yet.
import { constants, verify as verifyBytes, type KeyObject } from 'node:crypto';
import { decode, encode, Tagged } from 'cborg';
import { flattenedVerify } from 'jose/jws/flattened/verify';
import * as v from 'valibot';
import { parseJson } from '../../registry/json';
import { attempt } from '../../util/attempt';
import type { Claim } from '../signature';

export interface NotarySignature {
  readonly claim: Claim;
  /** As JWS names it, such as `PS256`. */
  readonly algorithm: string;
  readonly contentType: unknown;
  readonly scheme: unknown;
  /** The headers that a verifier must understand. */
  readonly critical: readonly string[];
  readonly expiry?: Date;
  /** In DER, from the signer's to the root. */
  readonly chain: readonly Buffer[];
  readonly value: Buffer;
  /** An RFC 3161 token over `value`. */
  readonly timestamp?: Buffer;
  isMadeBy(key: KeyObject): Promise<boolean>;
}

export const SCHEME_HEADER = 'io.cncf.notary.signingScheme';
export const EXPIRY_HEADER = 'io.cncf.notary.expiry';
const TIMESTAMP_HEADER = 'io.cncf.notary.timestampSignature';

const Payload = v.object({
  targetArtifact: v.object({ digest: v.string(), annotations: v.nullish(v.record(v.string(), v.string()), {}) }),
});
const Jws = v.object({
  payload: v.string(),
  protected: v.string(),
  signature: v.string(),
  header: v.object({ x5c: v.array(v.string()), [TIMESTAMP_HEADER]: v.optional(v.string()) }),
});
const JwsHeaders = v.object({
  alg: v.string(),
  cty: v.string(),
  crit: v.array(v.string()),
  [SCHEME_HEADER]: v.string(),
  [EXPIRY_HEADER]: v.optional(v.string()),
});

export function readJws(blob: Buffer): NotarySignature[] {
  const jws = parseJson(Jws, blob);
  const headers = jws && parseJson(JwsHeaders, Buffer.from(jws.protected, 'base64url'));
  if (!jws || !headers) throw new Error('its envelope is malformed');
  const expiry = headers[EXPIRY_HEADER];
  const timestamp = jws.header[TIMESTAMP_HEADER];
  // Which critical headers are acceptable is decided for both envelopes alike.
  const options = { algorithms: [headers.alg], crit: Object.fromEntries(headers.crit.map((name) => [name, true])) };
  return [
    {
      claim: claimOf(Buffer.from(jws.payload, 'base64url')),
      algorithm: headers.alg,
      contentType: headers.cty,
      scheme: headers[SCHEME_HEADER],
      critical: headers.crit,
      expiry: expiry === undefined ? undefined : new Date(expiry),
      chain: jws.header.x5c.map((text) => Buffer.from(text, 'base64')),
      value: Buffer.from(jws.signature, 'base64url'),
      timestamp: timestamp === undefined ? undefined : Buffer.from(timestamp, 'base64'),
      isMadeBy: (key) =>
        flattenedVerify(jws, key, options).then(
          () => true,
          () => false,
        ),
    },
  ];
}

const COSE_LABELS = { algorithm: 1, critical: 2, contentType: 3, chain: 33 };
const COSE_ALGORITHMS = new Map<unknown, string>([
  [-7, 'ES256'],
  [-35, 'ES384'],
  [-36, 'ES512'],
  [-37, 'PS256'],
  [-38, 'PS384'],
  [-39, 'PS512'],
]);
const TIME_TAG = 1;
const SIGN1_TAG = 18;
const CBOR = { useMaps: true, rejectDuplicateMapKeys: true, tags: Tagged.preserve(TIME_TAG, SIGN1_TAG) };

const Bytes = v.pipe(
  v.instance(Uint8Array),
  v.transform((bytes) => Buffer.from(bytes)),
);
const CoseHeaders = v.map(v.unknown(), v.unknown());
const Sign1 = v.object({ tag: v.literal(SIGN1_TAG), value: v.strictTuple([Bytes, CoseHeaders, Bytes, Bytes]) });
const CoseTime = v.optional(v.object({ tag: v.literal(TIME_TAG), value: v.number() }));

/** The parsers' own messages quote the content, which a stranger wrote. */
export function readCose(blob: Buffer): NotarySignature[] {
  const signature = attempt(() => parseCose(blob))?.value;
  if (!signature) throw new Error('its envelope is malformed');
  return [signature];
}

function parseCose(blob: Buffer): NotarySignature {
  const [signedBytes, unsigned, payload, value] = v.parse(Sign1, decode(blob, CBOR)).value;
  const signed = v.parse(CoseHeaders, decode(signedBytes, CBOR));
  const algorithm = COSE_ALGORITHMS.get(signed.get(COSE_LABELS.algorithm)) ?? '';
  const expiry = v.parse(CoseTime, signed.get(EXPIRY_HEADER));
  const message = encode(['Signature1', signedBytes, new Uint8Array(), payload]);
  const form = algorithm.startsWith('PS')
    ? { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: constants.RSA_PSS_SALTLEN_DIGEST }
    : ({ dsaEncoding: 'ieee-p1363' } as const);
  return {
    claim: claimOf(payload),
    algorithm,
    contentType: signed.get(COSE_LABELS.contentType),
    scheme: signed.get(SCHEME_HEADER),
    critical: v.parse(v.array(v.unknown()), signed.get(COSE_LABELS.critical)).map(String),
    expiry: expiry && new Date(expiry.value * 1000),
    chain: v.parse(v.array(Bytes), [unsigned.get(COSE_LABELS.chain)].flat()),
    value,
    timestamp: v.parse(v.optional(Bytes), unsigned.get(TIMESTAMP_HEADER)),
    isMadeBy: async (key) =>
      attempt(() => verifyBytes(`sha${algorithm.slice(2)}`, message, { key, ...form }, value))?.value === true,
  };
}

function claimOf(payload: Buffer): Claim {
  const target = parseJson(Payload, payload)?.targetArtifact;
  if (!target) throw new Error('its payload names no image');
  return { subjects: new Map([[target.digest, target.annotations]]) };
}
