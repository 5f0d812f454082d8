// What the Notary Project demands of a chain of certificates.
import { X509Certificate } from 'node:crypto';
import { X509Certificate as ParsedCertificate } from '@sigstore/core';
import { attempt } from '../../util/attempt';

export const TIME_STAMPING = '1.3.6.1.5.5.7.3.8';

/** Servers, clients, e-mail, timestamps and OCSP. */
const NOT_FOR_SIGNING = [
  '1.3.6.1.5.5.7.3.1',
  '1.3.6.1.5.5.7.3.2',
  '1.3.6.1.5.5.7.3.4',
  TIME_STAMPING,
  '1.3.6.1.5.5.7.3.9',
];

/** Nothing unless all are certificates. */
export function readCertificates(ders: readonly Buffer[]): X509Certificate[] | undefined {
  return attempt(() => ders.map((der) => new X509Certificate(der)))?.value;
}

/** Node calls the extended key usages `keyUsage`. */
export function purposesOf({ keyUsage }: X509Certificate): readonly string[] {
  return keyUsage ?? [];
}

export function maySign(leaf: X509Certificate): boolean {
  const { extKeyUsage: usage, isCA } = extensionsOf(leaf) ?? {};
  const isForOthers = purposesOf(leaf).some((purpose) => NOT_FOR_SIGNING.includes(purpose));
  return usage?.digitalSignature === true && !usage.keyCertSign && !usage.crlSign && !isCA && !isForOthers;
}

/** `below` counts the authorities between the issuer and the leaf. */
export function isIssuedBy(certificate: X509Certificate, issuer: X509Certificate, below: number): boolean {
  const { extKeyUsage: usage, extBasicConstraints: constraints } = extensionsOf(issuer) ?? {};
  const mayIssue =
    constraints?.isCA === true && usage?.keyCertSign === true && below <= (constraints.pathLenConstraint ?? Infinity);
  return mayIssue && certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);
}

/** The chain up to its first trusted certificate. Nothing if it has none, or a link before that does not hold. */
export function trustedPart(
  chain: readonly X509Certificate[],
  trusted: readonly X509Certificate[],
): X509Certificate[] | undefined {
  const end = chain.findIndex(({ raw }) => trusted.some((one) => one.raw.equals(raw)));
  const part = chain.slice(0, end + 1);
  const holds = part.every((certificate, index) => {
    const issuer = part[index + 1];
    return !issuer || isIssuedBy(certificate, issuer, index);
  });
  return end >= 0 && holds ? part : undefined;
}

export function isValidAt(chain: readonly X509Certificate[], time: Date): boolean {
  return chain.every(({ validFrom, validTo }) => new Date(validFrom) <= time && time <= new Date(validTo));
}

function extensionsOf({
  raw,
}: X509Certificate): Pick<ParsedCertificate, 'extKeyUsage' | 'extBasicConstraints' | 'isCA'> | undefined {
  return attempt(() => {
    const { extKeyUsage, extBasicConstraints, isCA } = ParsedCertificate.parse(Buffer.from(raw));
    return { extKeyUsage, extBasicConstraints, isCA };
  })?.value;
}
