// The RFC 3161 token that shows when a signature was made.
import { createHash } from 'node:crypto';
import { Certificate as AttachedCertificate, ContentInfo, SignedData, type SignerInfo, TSTInfo } from 'pkijs';
import { checkChain, isIssuedBy, MAX_CHAIN_LENGTH } from './chain';
import { Der, TAG } from './der';
import { areUnderstood, type Certificate, EXTENSION, isAmong, isValidAt, PURPOSE, readCertificate, SHA2 } from './x509';

export interface StampedTime {
  readonly time: Date;
  /** How far the true time may lie to either side. */
  readonly accuracyMs: number;
  /** From the authority's certificate to a trusted root. */
  readonly chain: readonly Certificate[];
}

const TIMESTAMP_CONTENT = '1.2.840.113549.1.9.16.1.4';
const CONTENT_TYPE_ATTRIBUTE = '1.2.840.113549.1.9.3';
const SIGNING_TIME_ATTRIBUTE = '1.2.840.113549.1.9.5';
const CERTIFICATE_ATTRIBUTE = '1.2.840.113549.1.9.16.2.47';
/** Under this policy of RFC 3628, a token that states no accuracy is good to a second. */
const BASELINE_POLICY = '0.4.0.2023.1.1';

/** What a token says of some bytes. Nothing unless it is valid, and its authority's root is trusted. */
export async function readTimestamp(
  token: Buffer,
  stamped: Buffer,
  roots: readonly Certificate[],
): Promise<StampedTime | undefined> {
  try {
    const signed = new SignedData({ schema: ContentInfo.fromBER(new Uint8Array(token)).content as object });
    const { eContentType, eContent } = signed.encapContentInfo;
    const [signer] = signed.signerInfos;
    if (eContentType !== TIMESTAMP_CONTENT || !eContent || !signer) return undefined;
    // For this type of content, the library also compares the token's digest with that of the data.
    const data = new Uint8Array(stamped).buffer;
    const { signatureVerified, signerCertificate } = await signed.verify({ signer: 0, data, extendedMode: true });
    if (!signatureVerified || !signerCertificate) return undefined;

    const info = TSTInfo.fromBER(eContent.getValue());
    const digests = [info.messageImprint.hashAlgorithm, signer.digestAlgorithm];
    const leaf = toCertificate(signerCertificate);
    const isWellFormed =
      info.version === 1 &&
      signer.version === 1 &&
      digests.every(({ algorithmId }) => SHA2.has(algorithmId)) &&
      attributeOf(signer, CONTENT_TYPE_ATTRIBUTE)?.oid() === TIMESTAMP_CONTENT &&
      namesCertificate(signer, leaf);

    const attached = (signed.certificates ?? []).filter((one) => one instanceof AttachedCertificate);
    const chain = chainFrom(leaf, attached.map(toCertificate), roots);
    if (!isWellFormed || !chain) return undefined;
    checkChain(chain, 'timestamps');
    const times = [info.genTime, attributeOf(signer, SIGNING_TIME_ATTRIBUTE)?.date() ?? info.genTime];
    const isUsable = chain.every((one) => allowsTimestamps(one) && times.every((time) => isValidAt(one, time)));
    return isUsable ? { time: info.genTime, accuracyMs: accuracyOf(info), chain } : undefined;
  } catch {
    return undefined;
  }
}

/** A token's certificates come in any order, and mostly without the root. The chain ends at the first trusted one. */
function chainFrom(
  leaf: Certificate,
  attached: readonly Certificate[],
  roots: readonly Certificate[],
): Certificate[] | undefined {
  const chain = [leaf];
  for (const certificate of chain) {
    if (isAmong(certificate, roots)) return chain;
    const issuer = [...roots, ...attached].find((one) => !isAmong(one, chain) && isIssuedBy(certificate, one));
    if (issuer && chain.length < MAX_CHAIN_LENGTH) chain.push(issuer);
  }
  return undefined;
}

/** An authority that lists purposes limits all that it issues to them. */
function allowsTimestamps({ purposes, extensions }: Certificate): boolean {
  const allows = purposes.length === 0 || purposes.includes(PURPOSE.timestamps) || purposes.includes(PURPOSE.any);
  return allows && areUnderstood(extensions, Object.values(EXTENSION));
}

/** RFC 5816 has a token sign the digest of its own certificate, by SHA-256 unless it names another algorithm. */
function namesCertificate(signer: SignerInfo, { der }: Certificate): boolean {
  const id = attributeOf(signer, CERTIFICATE_ATTRIBUTE)?.at(0).at(0);
  if (!id) return false;
  const hasAlgorithm = id.at(0).tag === TAG.sequence;
  const algorithm = hasAlgorithm ? SHA2.get(id.at(0).at(0).oid()) : 'sha256';
  const { content } = id.at(hasAlgorithm ? 1 : 0);
  return algorithm !== undefined && createHash(algorithm).update(der.bytes).digest().equals(content);
}

function attributeOf({ signedAttrs }: SignerInfo, id: string): Der | undefined {
  const attribute = signedAttrs?.attributes.find(({ type }) => type === id);
  return attribute && Der.parse(Buffer.from(attribute.toSchema().toBER())).at(1).at(0);
}

function accuracyOf({ accuracy, policy }: TSTInfo): number {
  const { seconds = 0, millis = 0, micros = 0 } = accuracy ?? {};
  return seconds * 1000 + millis + micros / 1000 || (policy === BASELINE_POLICY ? 1000 : 0);
}

function toCertificate(certificate: AttachedCertificate): Certificate {
  return readCertificate(Buffer.from(certificate.toSchema().toBER()));
}
