// The Online Certificate Status Protocol of RFC 6960.
import { createHash } from 'node:crypto';
import { UntrustedAnswer } from '../../registry/signed-files';
import { Der, TAG } from './der';
import {
  areUnderstood,
  type Certificate,
  isSignedBy,
  isValidAt,
  PURPOSE,
  readCertificate,
  readExtensions,
} from './x509';

export type CertificateStatus = 'good' | 'revoked' | 'unknown';

const BASIC_RESPONSE = '1.3.6.1.5.5.7.48.1.1';
const SHA1_ALGORITHM = Buffer.from('300906052b0e03021a0500', 'hex');
const STATUS_BY_TAG = new Map<number, CertificateStatus>([
  [0x80, 'good'],
  [0xa1, 'revoked'],
]);

/** The address that asks a responder about a certificate. Responders know an issuer by SHA-1 digests. */
export function questionFor(responder: string, { serial }: Certificate, issuer: Certificate): string {
  const digests = [issuer.subject, issuer.keyBits].map((part) => createHash('sha1').update(part).digest());
  const id = element(TAG.sequence, SHA1_ALGORITHM, ...digests.map((one) => element(TAG.octets, one)), serial.bytes);
  // The ID is in a request, in a list, in the body of the message.
  const message = element(TAG.sequence, element(TAG.sequence, element(TAG.sequence, element(TAG.sequence, id))));
  return `${responder.replace(/\/$/, '')}/${encodeURIComponent(message.toString('base64'))}`;
}

/** A serial number has at most 20 bytes, so one byte holds every length in a question. */
function element(tag: number, ...parts: readonly Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  return Buffer.concat([Buffer.from([tag, content.length]), content]);
}

/** Throws unless the issuer or its responder signed the response, and it is current and about this certificate. */
export function readStatus(bytes: Buffer, certificate: Certificate, issuer: Certificate, now: Date): CertificateStatus {
  const message = Der.parse(bytes);
  if (message.at(0).content[0] !== 0) throw new UntrustedAnswer('that declines to answer');
  const typed = message.at(1).at(0);
  if (typed.at(0).oid() !== BASIC_RESPONSE) throw new Error('The response is of an unknown type.');
  const response = Der.parse(typed.at(1).content);
  if (!isAuthentic(response, issuer, now)) throw new UntrustedAnswer("that the certificate's issuer did not sign");

  const answers = [...response.at(0)].find(({ tag }) => tag === TAG.sequence) ?? [];
  const answer = [...answers].find((one) => one.at(0).at(3).bytes.equals(certificate.serial.bytes));
  if (!answer) throw new UntrustedAnswer('about another certificate');
  const nextUpdate = answer.numbered(0)?.at(0).date();
  if (!nextUpdate || !(now <= nextUpdate)) throw new UntrustedAnswer('that is out of date');
  // The extensions come fifth, after the ID, the status and the two times.
  if (!areUnderstood(readExtensions([...answer][4]?.at(0)), []))
    throw new UntrustedAnswer('with an unknown critical extension');
  return STATUS_BY_TAG.get(answer.at(1).tag) ?? 'unknown';
}

function isAuthentic(response: Der, issuer: Certificate, now: Date): boolean {
  const [attached] = response.numbered(0)?.at(0) ?? [];
  if (!attached) return isSignedBy(response, issuer);
  const responder = readCertificate(attached.bytes);
  // Notation takes any certificate of the issuer, which lets the holder of a revoked one vouch for it.
  const mayAnswer =
    responder.key.equals(issuer.key) || (responder.purposes.includes(PURPOSE.ocsp) && isValidAt(responder, now));
  return mayAnswer && isSignedBy(responder.der, issuer) && isSignedBy(response, responder);
}
