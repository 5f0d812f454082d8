// The two envelopes of the Notary Project, JWS and COSE, read into one shape. Nothing is verified yet.
import { constants, verify, type KeyObject } from 'node:crypto';
import { decode, encode, Tagged } from 'cborg';
import * as v from 'valibot';
import { parseJson } from '../../registry/json';
import type { ManifestFacts } from '../../registry/oci';
import { attempt } from '../../util/attempt';
import type { Claim } from '../signature';

export interface NotarySignature {
  readonly claim: Claim;
  /** What the payload says of the image's manifest, besides its digest. */
  readonly target: ManifestFacts;
  /** As JWS names it, such as `PS256`. */
  readonly algorithm: string;
  readonly contentType: unknown;
  readonly scheme: unknown;
  /** The names of all signed headers, and of those that a verifier must understand. */
  readonly headers: readonly string[];
  readonly critical: readonly string[];
  readonly signingTime?: Date;
  readonly expiry?: Date;
  /** In DER, from the signer's to the root. */
  readonly chain: readonly Buffer[];
  readonly value: Buffer;
  /** An RFC 3161 token over `value`. */
  readonly timestamp?: Buffer;
  isMadeBy(key: KeyObject): boolean;
}

export const HEADER = {
  scheme: 'io.cncf.notary.signingScheme',
  expiry: 'io.cncf.notary.expiry',
  signingTime: 'io.cncf.notary.signingTime',
  authenticSigningTime: 'io.cncf.notary.authenticSigningTime',
  timestamp: 'io.cncf.notary.timestampSignature',
  plugin: 'io.cncf.notary.verificationPlugin',
} as const;

const MALFORMED = 'its envelope is malformed';
/** Go takes this time, the start of the year 1, for none. */
const NO_TIME = Date.parse('0001-01-01T00:00:00Z');

const Payload = v.object({
  targetArtifact: v.object({
    digest: v.string(),
    size: v.nullish(v.number(), 0),
    mediaType: v.nullish(v.string(), ''),
    annotations: v.nullish(v.record(v.string(), v.string()), {}),
  }),
});

const Base64Url = v.pipe(v.string(), v.regex(/^[\w-]*$/));
const Base64 = v.pipe(
  v.string(),
  v.transform((text) => text.replace(/[\r\n]/g, '')),
  v.base64(),
  v.transform((text) => Buffer.from(text, 'base64')),
);
const JwsTime = v.nullish(
  v.pipe(
    v.string(),
    v.regex(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/),
    v.transform(Date.parse),
    v.number(),
  ),
);
const Jws = v.object({
  payload: Base64Url,
  protected: Base64Url,
  signature: Base64Url,
  header: v.object({ x5c: v.array(Base64), [HEADER.timestamp]: v.nullish(Base64) }),
});
const JwsHeaders = v.looseObject({
  alg: v.string(),
  cty: v.string(),
  crit: v.array(v.string()),
  [HEADER.scheme]: v.string(),
  [HEADER.signingTime]: JwsTime,
  [HEADER.expiry]: JwsTime,
});
const NEVER_CRITICAL_IN_JWS = new Set(['alg', 'cty', 'crit', HEADER.signingTime]);

export function readJws(blob: Buffer): NotarySignature[] {
  const jws = parseJson(Jws, blob);
  const signed = jws && parseJson(JwsHeaders, Buffer.from(jws.protected, 'base64url'));
  if (!jws || !signed) throw new Error(MALFORMED);
  const { alg: algorithm, crit: critical, [HEADER.scheme]: scheme } = signed;
  const headers = Object.keys(signed);
  const isConsistent =
    critical.every((name) => headers.includes(name) && !NEVER_CRITICAL_IN_JWS.has(name)) &&
    !(scheme === 'notary.x509' && signed[HEADER.authenticSigningTime]);
  if (!isConsistent) throw new Error(MALFORMED);

  const value = Buffer.from(jws.signature, 'base64url');
  const message = Buffer.from(`${jws.protected}.${jws.payload}`);
  return [
    {
      ...readPayload(Buffer.from(jws.payload, 'base64url')),
      algorithm,
      contentType: signed.cty,
      scheme,
      headers,
      critical,
      signingTime: dateOf(signed[HEADER.signingTime]),
      expiry: dateOf(signed[HEADER.expiry]),
      chain: jws.header.x5c,
      value,
      timestamp: jws.header[HEADER.timestamp] ?? undefined,
      // Notation takes a salt of any length here, and in COSE only one as long as the digest.
      isMadeBy: verifierOf(algorithm, message, value, constants.RSA_PSS_SALTLEN_AUTO),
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
const CoseTime = v.optional(
  v.pipe(
    v.object({ tag: v.literal(TIME_TAG), value: v.number() }),
    v.transform(({ value }) => value * 1000),
  ),
);

/** The parsers' own messages quote the content, which a stranger wrote. */
export function readCose(blob: Buffer): NotarySignature[] {
  const signature = attempt(() => parseCose(blob))?.value;
  if (!signature) throw new Error(MALFORMED);
  return [signature];
}

function parseCose(blob: Buffer): NotarySignature {
  const [signedBytes, unsigned, payload, value] = v.parse(Sign1, decode(blob, CBOR)).value;
  const signed = v.parse(CoseHeaders, decode(signedBytes, CBOR));
  const critical = v.parse(v.array(v.unknown()), signed.get(COSE_LABELS.critical));
  if (!critical.every((label) => signed.has(label)) || unsigned.has(COSE_LABELS.critical)) throw new Error(MALFORMED);
  const algorithm = COSE_ALGORITHMS.get(signed.get(COSE_LABELS.algorithm)) ?? '';
  const message = encode(['Signature1', signedBytes, new Uint8Array(), payload]);
  return {
    ...readPayload(payload),
    algorithm,
    contentType: signed.get(COSE_LABELS.contentType),
    scheme: signed.get(HEADER.scheme),
    headers: [...signed.keys()].map(String),
    critical: critical.map(String),
    signingTime: dateOf(v.parse(CoseTime, signed.get(HEADER.signingTime))),
    expiry: dateOf(v.parse(CoseTime, signed.get(HEADER.expiry))),
    chain: v.parse(v.array(Bytes), unsigned.get(COSE_LABELS.chain)),
    value,
    timestamp: v.parse(v.fallback(v.optional(Bytes), undefined), unsigned.get(HEADER.timestamp)),
    isMadeBy: verifierOf(algorithm, message, value, constants.RSA_PSS_SALTLEN_DIGEST),
  };
}

function verifierOf(
  algorithm: string,
  message: Uint8Array,
  value: Buffer,
  saltLength: number,
): NotarySignature['isMadeBy'] {
  const form = algorithm.startsWith('PS')
    ? { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength }
    : ({ dsaEncoding: 'ieee-p1363' } as const);
  return (key) => attempt(() => verify(`sha${algorithm.slice(2)}`, message, { key, ...form }, value))?.value === true;
}

function readPayload(payload: Buffer): Pick<NotarySignature, 'claim' | 'target'> {
  const target = parseJson(Payload, payload)?.targetArtifact;
  if (!target) throw new Error('its payload names no image');
  return { claim: { subjects: new Map([[target.digest, target.annotations]]) }, target };
}

function dateOf(time: number | null | undefined): Date | undefined {
  return typeof time === 'number' && time !== NO_TIME ? new Date(time) : undefined;
}
