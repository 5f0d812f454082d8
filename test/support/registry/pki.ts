// Certificates, revocation lists, OCSP responses and timestamps, written as DER so that a test can get any part wrong.
import { constants, createHash, createPublicKey, sign, X509Certificate, type KeyObject } from 'node:crypto';
import { ObjectIdentifier } from 'asn1js';
import { generateKey, type KeyType } from './keys';

export function der(tag: number, ...parts: (Buffer | undefined | false)[]) {
  const content = Buffer.concat(parts.filter((part) => part instanceof Buffer));
  const long = Buffer.from(
    content.length
      .toString(16)
      .padStart(8, '0')
      .replace(/^(?:00)+/, ''),
    'hex',
  );
  const length = content.length < 128 ? [content.length] : [0x80 + long.length, ...long];
  return Buffer.concat([Buffer.from([tag, ...length]), content]);
}

const sequence = (...parts: (Buffer | undefined | false)[]) => der(0x30, ...parts);
const oid = (value: string) => Buffer.from(new ObjectIdentifier({ value }).toBER());
const octets = (content: Buffer) => der(0x04, content);
const small = (value: number, tag = 0x02) => der(tag, Buffer.from([value]));
const digestOf = (content: Buffer, hash = 'sha256') => createHash(hash).update(content).digest();
const uri = (address: string) => der(0x86, Buffer.from(address));
const TRUE = small(0xff, 0x01);
const SHA256 = sequence(oid('2.16.840.1.101.3.4.2.1'));

export const inHours = (hours: number) => new Date(Math.floor(Date.now() / 1000) * 1000 + hours * 3_600_000);
const time = (hours: number) =>
  der(
    0x18,
    Buffer.from(
      inHours(hours)
        .toISOString()
        .replace(/[-:T]|\.\d+/g, ''),
    ),
  );

export const extension = (id: string, value: Buffer, critical = false) =>
  sequence(oid(id), critical && TRUE, octets(value));
const points = (addresses: string[]) => sequence(...addresses.map((one) => sequence(der(0xa0, der(0xa0, uri(one))))));
export const deltaLists = (...addresses: string[]) => extension('2.5.29.46', points(addresses));
export const UNKNOWN_CRITICAL = extension('1.2.3.4', sequence(), true);

export const USAGE = { sign: 0x80, nonRepudiation: 0x40, encipher: 0x20, issue: 0x04, list: 0x02 };
const PURPOSES = { server: 1, code: 3, timestamps: 8, ocsp: 9 };

type Digest = 'sha1' | 'sha256' | 'pss';

export interface Holder {
  readonly der: Buffer;
  readonly pem: string;
  readonly key: KeyObject;
  readonly name: Buffer;
  readonly serial: Buffer;
  readonly issuer?: Holder;
}

function algorithmOf(key: KeyObject, digest: Digest = 'sha256') {
  if (key.asymmetricKeyType === 'ed25519') return sequence(oid('1.3.101.112'));
  if (key.asymmetricKeyType === 'ec')
    return sequence(oid(digest === 'sha1' ? '1.2.840.10045.4.1' : '1.2.840.10045.4.3.2'));
  if (digest !== 'pss') return sequence(oid(`1.2.840.113549.1.1.${digest === 'sha1' ? 5 : 11}`), der(0x05));
  const mask = sequence(oid('1.2.840.113549.1.1.8'), SHA256);
  return sequence(oid('1.2.840.113549.1.1.10'), sequence(der(0xa0, SHA256), der(0xa1, mask), der(0xa2, small(32))));
}

function signed(body: Buffer, key: KeyObject, digest: Digest = 'sha256', ...rest: (Buffer | undefined)[]) {
  const padding = digest === 'pss' && { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: 32 };
  const hash = key.asymmetricKeyType === 'ed25519' ? null : digest.replace('pss', 'sha256');
  return sequence(
    body,
    algorithmOf(key, digest),
    der(0x03, Buffer.of(0), sign(hash, body, { key, ...padding })),
    ...rest,
  );
}

export interface CertificateOptions {
  /** It is valid from the first to the second, counted from now. */
  hours?: [number, number];
  keyType?: KeyType;
  digest?: Digest;
  isAuthority?: boolean;
  pathLength?: number;
  usage?: number;
  laxUsage?: boolean;
  purposes?: (keyof typeof PURPOSES)[];
  laxPurposes?: boolean;
  lists?: string[];
  responders?: string[];
  extensions?: Buffer[];
}

let issued = 0;

/** A certificate of the organization Acme. Without an issuer it is self-signed. By default it may sign code. */
export function certificate(issuer?: Holder, options: CertificateOptions = {}): Holder {
  const { hours = [-24, 24], isAuthority, pathLength, lists, responders, purposes = ['code'], digest } = options;
  const { usage = USAGE.sign, extensions = [] } = options;
  const key = generateKey(options.keyType).privateKey;
  const serial = der(0x02, Buffer.from([1, ++issued >> 8, issued & 0xff]));
  const attributes = Object.entries({ 6: 'US', 8: 'WA', 10: 'Acme', 3: `holder ${issued}` });
  const name = sequence(
    ...attributes.map(([id, value]) => der(0x31, sequence(oid(`2.5.4.${id}`), der(0x13, Buffer.from(value))))),
  );
  const purposeIds = purposes.map((purpose) => oid(`1.3.6.1.5.5.7.3.${PURPOSES[purpose]}`));
  const access = responders?.map((address) => sequence(oid('1.3.6.1.5.5.7.48.1'), uri(address)));
  const all = sequence(
    isAuthority && extension('2.5.29.19', sequence(TRUE, pathLength !== undefined && small(pathLength)), true),
    usage > 0 && extension('2.5.29.15', der(0x03, Buffer.of(0, usage)), !options.laxUsage),
    purposes.length > 0 && extension('2.5.29.37', sequence(...purposeIds), !options.laxPurposes),
    lists && extension('2.5.29.31', points(lists)),
    access && extension('1.3.6.1.5.5.7.1.1', sequence(...access)),
    ...extensions,
  );
  const body = sequence(
    der(0xa0, small(2)),
    serial,
    algorithmOf(issuer?.key ?? key, digest),
    issuer?.name ?? name,
    sequence(...hours.map(time)),
    name,
    createPublicKey(key).export({ format: 'der', type: 'spki' }),
    der(0xa3, all),
  );
  const bytes = signed(body, issuer?.key ?? key, digest);
  return { der: bytes, pem: new X509Certificate(bytes).toString(), key, name, serial, issuer };
}

export const authority = (issuer?: Holder, options?: CertificateOptions) =>
  certificate(issuer, { isAuthority: true, usage: USAGE.issue | USAGE.list, purposes: [], ...options });

/** From a certificate up to its root. */
export const chainOf = (holder: Holder): Holder[] => [holder, ...(holder.issuer ? chainOf(holder.issuer) : [])];

export interface ListOptions {
  /** The hour of the next update, if there is to be one. */
  until?: number | null;
  number?: number;
  deltaOf?: number;
  digest?: Digest;
  extensions?: Buffer[];
}

export const REASON = { compromised: 1, held: 6, released: 8 };

export const entry = ({ serial }: Pick<Holder, 'serial'>, reason = REASON.compromised, hour = -2, more?: Buffer) =>
  sequence(serial, time(hour), sequence(extension('2.5.29.21', small(reason, 0x0a)), more));

export function revocationList(issuer: Holder, entries: Buffer[] = [], options: ListOptions = {}) {
  const { until = 12, number = 1, deltaOf, digest, extensions = [] } = options;
  const indicator = deltaOf !== undefined && extension('2.5.29.27', small(deltaOf), true);
  const body = sequence(
    small(1),
    algorithmOf(issuer.key, digest),
    issuer.name,
    time(-3),
    until !== null && time(until),
    entries.length > 0 && sequence(Buffer.concat(entries)),
    der(0xa0, sequence(extension('2.5.29.20', small(number)), indicator, ...extensions)),
  );
  return signed(body, issuer.key, digest);
}

export interface ResponseOptions {
  until?: number | null;
  /** Signs in place of the issuer, and attaches its certificate. */
  responder?: Holder;
  key?: KeyObject;
  extension?: Buffer;
}

export const TRY_LATER = sequence(small(3, 0x0a));

/** How OCSP names a certificate whose issuer has a P-256 key. */
export function certificateId({ serial, issuer }: Holder) {
  const keyBits = createPublicKey(issuer!.key).export({ format: 'der', type: 'spki' }).subarray(-65);
  const digests = [issuer!.name, keyBits].map((part) => octets(digestOf(part, 'sha1')));
  return sequence(sequence(oid('1.3.14.3.2.26'), der(0x05)), ...digests, serial);
}

export function ocspResponse(holder: Holder, status: 'good' | 'revoked' | 'unknown', options: ResponseOptions = {}) {
  const { until = 12, responder } = options;
  const signer = responder ?? holder.issuer!;
  const answer = sequence(
    certificateId(holder),
    { good: der(0x80), revoked: der(0xa1, time(-2)), unknown: der(0x82) }[status],
    time(-3),
    until !== null && der(0xa0, time(until)),
    options.extension && der(0xa1, sequence(options.extension)),
  );
  const body = sequence(der(0xa1, signer.name), time(-3), sequence(answer));
  const basic = signed(body, options.key ?? signer.key, 'sha256', responder && der(0xa0, sequence(responder.der)));
  return sequence(small(0, 0x0a), der(0xa0, sequence(oid('1.3.6.1.5.5.7.48.1.1'), octets(basic))));
}

export interface StampOptions {
  accuracySeconds?: number;
  /** The certificate that the token says it was made with, if any. */
  names?: Holder | null;
}

/** Makes RFC 3161 tokens for an hour. */
export const stamper =
  (holder: Holder, hour: number, { accuracySeconds, names = holder }: StampOptions = {}) =>
  (stamped: Buffer) => {
    const contentType = oid('1.2.840.113549.1.9.16.1.4');
    const imprint = sequence(SHA256, octets(digestOf(stamped)));
    const accuracy = accuracySeconds !== undefined && sequence(small(accuracySeconds));
    const info = sequence(small(1), oid('1.2.3'), imprint, small(1), time(hour), accuracy);
    const attribute = (id: string, value: Buffer) => sequence(oid(`1.2.840.113549.1.9.${id}`), der(0x31, value));
    const attributes = [
      attribute('3', contentType),
      attribute('4', octets(digestOf(info))),
      names ? attribute('16.2.47', sequence(sequence(sequence(octets(digestOf(names.der)))))) : undefined,
    ];
    const signer = sequence(
      small(1),
      sequence((holder.issuer ?? holder).name, holder.serial),
      SHA256,
      der(0xa0, ...attributes),
      algorithmOf(holder.key),
      octets(sign('sha256', der(0x31, ...attributes), holder.key)),
    );
    const content = sequence(contentType, der(0xa0, octets(info)));
    const certificates = der(0xa0, ...chainOf(holder).map((one) => one.der));
    const data = sequence(small(3), der(0x31, SHA256), content, certificates, der(0x31, signer));
    return sequence(oid('1.2.840.113549.1.7.2'), der(0xa0, data));
  };
