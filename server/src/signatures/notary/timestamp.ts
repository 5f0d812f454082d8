// The RFC 3161 token that shows a signature to be older than the end of its certificate.
import { X509Certificate } from 'node:crypto';
import { Certificate, ContentInfo, SignedData, TSTInfo } from 'pkijs';
import { isIssuedBy, isValidAt, purposesOf, TIME_STAMPING, trustedPart } from './chain';

const TIMESTAMP_CONTENT = '1.2.840.113549.1.9.16.1.4';
const MAX_CHAIN_LENGTH = 8;

/** The time that a token gives for some bytes. Nothing unless it is valid, and its authority's root is trusted. */
export async function stampedTime(
  token: Buffer,
  stamped: Buffer,
  trusted: readonly X509Certificate[],
): Promise<Date | undefined> {
  try {
    const signed = new SignedData({ schema: ContentInfo.fromBER(new Uint8Array(token)).content as object });
    const { eContentType, eContent } = signed.encapContentInfo;
    if (eContentType !== TIMESTAMP_CONTENT || !eContent) return undefined;
    // For this type of content, the library also compares the token's digest with that of the data.
    const data = new Uint8Array(stamped).buffer;
    const { signatureVerified, signerCertificate } = await signed.verify({ signer: 0, data, extendedMode: true });
    if (!signatureVerified || !signerCertificate) return undefined;

    const { genTime } = TSTInfo.fromBER(eContent.getValue());
    const attached = (signed.certificates ?? []).filter((one) => one instanceof Certificate).map(toNode);
    const leaf = toNode(signerCertificate);
    const chain = trustedPart(chainFrom(leaf, [...trusted, ...attached]), trusted);
    return chain && purposesOf(leaf).includes(TIME_STAMPING) && isValidAt(chain, genTime) ? genTime : undefined;
  } catch {
    return undefined;
  }
}

/** A token's certificates come in any order, and mostly without the root. */
function chainFrom(leaf: X509Certificate, candidates: readonly X509Certificate[]): X509Certificate[] {
  const chain = [leaf];
  for (const certificate of chain) {
    const issuer = candidates.find((one) => !chain.includes(one) && isIssuedBy(certificate, one, chain.length - 1));
    if (issuer && chain.length < MAX_CHAIN_LENGTH) chain.push(issuer);
  }
  return chain;
}

function toNode(certificate: Certificate): X509Certificate {
  return new X509Certificate(Buffer.from(certificate.toSchema().toBER()));
}
