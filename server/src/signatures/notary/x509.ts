// Certificates, and what they share with revocation lists and OCSP responses: extensions and a signature.
import { constants, verify, X509Certificate, type KeyObject } from 'node:crypto';
import { attempt } from '../../util/attempt';
import { Der, TAG } from './der';

export const EXTENSION = {
  subjectKeyId: '2.5.29.14',
  keyUsage: '2.5.29.15',
  alternativeNames: '2.5.29.17',
  basicConstraints: '2.5.29.19',
  listNumber: '2.5.29.20',
  reason: '2.5.29.21',
  invalidityDate: '2.5.29.24',
  deltaOf: '2.5.29.27',
  listScope: '2.5.29.28',
  nameConstraints: '2.5.29.30',
  lists: '2.5.29.31',
  policies: '2.5.29.32',
  authorityKeyId: '2.5.29.35',
  purposes: '2.5.29.37',
  deltaLists: '2.5.29.46',
  authorityAccess: '1.3.6.1.5.5.7.1.1',
};

export const PURPOSE = {
  any: '2.5.29.37.0',
  server: '1.3.6.1.5.5.7.3.1',
  client: '1.3.6.1.5.5.7.3.2',
  email: '1.3.6.1.5.5.7.3.4',
  timestamps: '1.3.6.1.5.5.7.3.8',
  ocsp: '1.3.6.1.5.5.7.3.9',
};

export const SHA2 = new Map([
  ['2.16.840.1.101.3.4.2.1', 'sha256'],
  ['2.16.840.1.101.3.4.2.2', 'sha384'],
  ['2.16.840.1.101.3.4.2.3', 'sha512'],
]);

/** In the order of their bits. */
const KEY_USAGES = [
  'digitalSignature',
  'nonRepudiation',
  'keyEncipherment',
  'dataEncipherment',
  'keyAgreement',
  'keyCertSign',
  'cRLSign',
  'encipherOnly',
  'decipherOnly',
] as const;

const NEVER_CRITICAL = [EXTENSION.subjectKeyId, EXTENSION.authorityKeyId, EXTENSION.authorityAccess];
const OCSP_ACCESS = '1.3.6.1.5.5.7.48.1';

export type Extensions = ReadonlyMap<string, { readonly isCritical: boolean; readonly value: Buffer }>;

export interface Certificate {
  readonly der: Der;
  readonly node: X509Certificate;
  /** The subject, for messages. */
  readonly name: string;
  readonly serial: Der;
  readonly issuer: Buffer;
  readonly subject: Buffer;
  readonly key: KeyObject;
  /** The key alone, without its algorithm. */
  readonly keyBits: Buffer;
  readonly notBefore: Date;
  readonly notAfter: Date;
  readonly extensions: Extensions;
  readonly isAuthority: boolean;
  /** How many authorities may stand between this one and a leaf. */
  readonly pathLength: number;
  readonly usages: readonly (typeof KEY_USAGES)[number][];
  readonly purposes: readonly string[];
  /** The addresses of its revocation lists, and of its OCSP responders. */
  readonly lists: readonly string[];
  readonly responders: readonly string[];
}

/** Nothing unless all are certificates that Go would read. */
export function readCertificates(ders: readonly Buffer[]): Certificate[] | undefined {
  return attempt(() => ders.map(readCertificate))?.value;
}

export function readCertificate(bytes: Buffer): Certificate {
  const node = new X509Certificate(bytes);
  const der = Der.parse(bytes);
  const body = der.at(0);
  const field = (index: number): Der => body.at(body.numbered(0) ? index + 1 : index);
  const extensions = readExtensions(body.numbered(3)?.at(0));
  const isMalformed =
    field(0).integer() < 0n ||
    !field(1).bytes.equals(der.at(1).bytes) ||
    NEVER_CRITICAL.some((id) => extensions.get(id)?.isCritical);
  if (isMalformed) throw new Error('The certificate is malformed.');

  const itemsOf = (id: string): Der[] => [...(valueOf(extensions, id) ?? [])];
  const constraints = itemsOf(EXTENSION.basicConstraints);
  const usageBits = valueOf(extensions, EXTENSION.keyUsage)?.bits() ?? [];
  const responders = itemsOf(EXTENSION.authorityAccess).filter((access) => access.at(0).oid() === OCSP_ACCESS);
  return {
    der,
    node,
    name: node.subject?.split('\n').join(', ') ?? 'an unnamed subject',
    serial: field(0),
    issuer: field(2).bytes,
    subject: field(4).bytes,
    key: node.publicKey,
    keyBits: field(5).at(1).content.subarray(1),
    notBefore: field(3).at(0).date(),
    notAfter: field(3).at(1).date(),
    extensions,
    isAuthority: constraints.find(({ tag }) => tag === TAG.boolean)?.boolean() ?? false,
    pathLength: Number(constraints.find(({ tag }) => tag === TAG.integer)?.integer() ?? Infinity),
    usages: KEY_USAGES.filter((_, bit) => usageBits[bit]),
    purposes: itemsOf(EXTENSION.purposes).map((purpose) => purpose.oid()),
    lists: listAddresses(extensions, EXTENSION.lists),
    responders: responders.flatMap(addressesAmong),
  };
}

export function isValidAt({ notBefore, notAfter }: Certificate, time: Date): boolean {
  return notBefore <= time && time <= notAfter;
}

export function isAmong({ der }: Certificate, others: readonly Certificate[]): boolean {
  return others.some((other) => other.der.bytes.equals(der.bytes));
}

export function readExtensions(list: Der | undefined): Extensions {
  const entries = [...(list ?? [])].map((extension) => {
    const hasFlag = extension.at(1).tag === TAG.boolean;
    const isCritical = hasFlag && extension.at(1).boolean();
    return [extension.at(0).oid(), { isCritical, value: extension.at(hasFlag ? 2 : 1).content }] as const;
  });
  const extensions = new Map(entries);
  if (extensions.size < entries.length) throw new Error('An extension is given twice.');
  return extensions;
}

export function valueOf(extensions: Extensions, id: string): Der | undefined {
  const extension = extensions.get(id);
  return extension && Der.parse(extension.value);
}

/** Whether every extension that a reader must understand is among the known ones. */
export function areUnderstood(extensions: Extensions, known: readonly string[]): boolean {
  return [...extensions].every(([id, { isCritical }]) => !isCritical || known.includes(id));
}

/** The addresses in an extension that holds distribution points. */
export function listAddresses(extensions: Extensions, id: string): string[] {
  return [...(valueOf(extensions, id) ?? [])].flatMap((point) => addressesAmong(point.numbered(0)?.numbered(0) ?? []));
}

function addressesAmong(names: Iterable<Der>): string[] {
  return [...names].filter(({ tag }) => tag === TAG.uri).map(({ content }) => content.toString('latin1'));
}

const RSA_PSS = '1.2.840.113549.1.1.10';

/** The type of key and the digest of each signature algorithm that Go knows. RSA-PSS names its digest itself. */
const SIGNATURE_ALGORITHMS = new Map<string, readonly [keyType: string, digest: string | null]>([
  ['1.2.840.113549.1.1.5', ['rsa', 'sha1']],
  ['1.2.840.113549.1.1.11', ['rsa', 'sha256']],
  ['1.2.840.113549.1.1.12', ['rsa', 'sha384']],
  ['1.2.840.113549.1.1.13', ['rsa', 'sha512']],
  ['1.2.840.10045.4.1', ['ec', 'sha1']],
  ['1.2.840.10045.4.3.2', ['ec', 'sha256']],
  ['1.2.840.10045.4.3.3', ['ec', 'sha384']],
  ['1.2.840.10045.4.3.4', ['ec', 'sha512']],
  ['1.3.101.112', ['ed25519', null]],
]);
const CURVES = new Set(['secp224r1', 'prime256v1', 'secp384r1', 'secp521r1']);
const MIN_RSA_BITS = 1024;

const PSS = { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: constants.RSA_PSS_SALTLEN_DIGEST };

/** `signed` is a certificate, a list or a response. Each starts with its content, an algorithm and a signature. */
export function isSignedBy(signed: Der, { key }: Certificate): boolean {
  const { modulusLength = Infinity, namedCurve } = key.asymmetricKeyDetails ?? {};
  if (modulusLength < MIN_RSA_BITS || (namedCurve && !CURVES.has(namedCurve))) return false;
  const check = (): boolean => {
    const algorithm = signed.at(1);
    const id = algorithm.at(0).oid();
    const [keyType, digest] =
      id === RSA_PSS
        ? ['rsa', SHA2.get(algorithm.at(1).at(0).at(0).at(0).oid())]
        : (SIGNATURE_ALGORITHMS.get(id) ?? []);
    const { content } = signed.at(2);
    // The first byte of a bit string counts the bits that it leaves unused.
    if (keyType !== key.asymmetricKeyType || digest === undefined || content[0] !== 0) return false;
    return verify(digest, signed.at(0).bytes, { key, ...(id === RSA_PSS && PSS) }, content.subarray(1));
  };
  return attempt(check)?.value === true;
}

export function usesSha1({ der }: Certificate): boolean {
  return SIGNATURE_ALGORITHMS.get(der.at(1).at(0).oid())?.[1] === 'sha1';
}
