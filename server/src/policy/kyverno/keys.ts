// Keys and certificates, as both kinds of policy give them.
import { X509Certificate } from 'node:crypto';
import { type Attestor, keyAttestor } from '../../images/requirement';
import { isUnknown, orUnknown, Unknown } from '../../kubernetes/tristate';
import { decision, set } from '../../rules/proposals';
import { certificatesIn, readPublicKey } from '../../signatures/keys';
import type { DigestAlgorithm, Signer } from '../../signatures/model';
import { attempt } from '../../util/attempt';
import { formatPath, type Value } from '../../yaml/value';
import { InvalidPolicy, type PolicyReader } from '../reader';
import { dataOf } from '../resources';

/** Who an attestor is, apart from where and how its signatures are looked for. */
export type Identified = Pick<Attestor, 'name' | 'keyName' | 'signer' | 'accepts' | 'checks'>;

export interface TlogOptions {
  readonly requireLog: boolean;
  readonly requireSct: boolean;
}

const PUBLIC_LOG = 'https://rekor.sigstore.dev';
const KEY_END = '-----END PUBLIC KEY-----';

/** A text with several keys gives each. Anything else is left whole. */
export function splitKeys(text: string): string[] {
  const parts = text.split(KEY_END).slice(0, -1);
  return parts.length > 1 ? parts.map((part) => part + KEY_END) : [text];
}

/** A key as cosign takes it: a PEM block, or a reference to one. */
export function publicKey(reader: PolicyReader, text: string, field: Value): string {
  const [, namespace, name] = /^k8s:\/\/([^/]+)\/([^/]+)$/.exec(text.trim()) ?? [];
  if (namespace && name) return secretKey(reader, namespace, name, field);
  if (/^\w+kms:|^hashivault:/.test(text)) return exportedKey(reader, text, field);
  if (/^(?:\w+:\/\/|\.{0,2}\/)\S+$/.test(text.trim()))
    throw new Unknown('Kyverno loads the key from a file or URL', field);
  if (!isPublicKey(text)) {
    throw new InvalidPolicy(
      'the key is not a valid PEM public key. Paste all of cosign.pub, with its line breaks',
      field,
    );
  }
  return text.trim();
}

/** The public half of a key in a key management service, which only the user can export. */
export function exportedKey({ project }: PolicyReader, reference: string, field: Value): string {
  const pem = project.keys?.get(reference.trim());
  if (pem) return pem.trim();
  const cure = `"cosign public-key --key ${reference.trim()}" exports it, for images.keys in .podmit.yaml`;
  throw new Unknown(`the key is in a key management service (${cure})`, field);
}

export function secretKey({ project }: PolicyReader, namespace: string, name: string, field: Value): string {
  const data = orUnknown(() => dataOf(project, 'Secret', namespace, name));
  if (isUnknown(data)) throw new Unknown(data.why, field);
  const pem = Buffer.from(data['cosign.pub'] ?? '', 'base64').toString();
  if (!isPublicKey(pem)) throw new Unknown(`the project's Secret ${name} has no public key under cosign.pub`, field);
  return pem.trim();
}

export function byKey(
  reader: PolicyReader,
  pem: string,
  keyName: string,
  algorithm: Value,
  { requireLog }: TlogOptions,
): Identified {
  const digestAlgorithm = digestAlgorithmOf(reader, algorithm);
  return keyAttestor(keyName, { type: 'key', pem, digestAlgorithm, requireLog });
}

export function digestAlgorithmOf(reader: PolicyReader, field: Value): DigestAlgorithm {
  return reader.choice(field, ['sha224', 'sha256', 'sha384', 'sha512']) ?? 'sha256';
}

/** A text, and the field that it came from. */
type Sourced = readonly [text: string, field: Value];

/** A certificate stands for its key. A chain alone stands for every certificate that it issued. */
export function byCertificate(
  [cert, certField]: Sourced,
  [chain, chainField]: Sourced,
  tlog: TlogOptions,
  digestAlgorithm: DigestAlgorithm = 'sha256',
): Identified {
  if (!cert && !chain) throw new InvalidPolicy('a certificate attestor needs cert or certChain', certField);
  const authorities = chain ? validCertificates(chain, chainField) : [];
  if (!cert)
    return { name: `a certificate under ${placeOf(chainField)}`, signer: certificateSigner(chain, chainField, tlog) };
  const [leaf] = validCertificates(cert.includes('-----') ? cert : Buffer.from(cert, 'base64').toString(), certField);
  if (!leaf || (chain && !authorities.some((issuer) => leaf.checkIssued(issuer) && leaf.verify(issuer.publicKey)))) {
    throw new InvalidPolicy('the certificate was not issued by any in certChain', certField);
  }
  if (chain)
    throw new Unknown('with both cert and certChain, Kyverno demands an SCT even if it is told not to', chainField);
  const { requireLog } = tlog;
  return keyAttestor(`of ${placeOf(certField)}`, { type: 'key', pem: leaf.toString(), digestAlgorithm, requireLog });
}

/** Kyverno trusts any signer under the certificates. */
export function byNotary([certificates, field]: Sourced, forTimestamps?: Sourced): Identified {
  const timestampCertificates = forTimestamps?.[0].trim() ? validCertificates(...forTimestamps).join('\n') : undefined;
  return {
    name: `a certificate under ${placeOf(field)}`,
    signer: {
      type: 'notary',
      certificates: validCertificates(certificates, field).join('\n'),
      timestampCertificates,
      asKyverno: true,
    },
  };
}

/** Without roots, the authorities are those of the trusted root. */
export function certificateSigner(roots: string, field: Value, tlog: TlogOptions): Signer {
  return { type: 'certificate', roots: roots ? validCertificates(roots, field).join('\n') : undefined, ...tlog };
}

/** Podmit verifies against one trusted root, so it cannot take a private Sigstore's keys from a policy. */
export function assertKnownSigstore({ project }: PolicyReader, settings: readonly Value[], rekorUrl?: Value): void {
  const privateLog =
    rekorUrl?.string && !/^https:\/\/[\w.-]*\bsigstore\.dev\/?$/.test(rekorUrl.string) ? rekorUrl : undefined;
  const custom = settings.find((field) => field.isSet && field.string !== '') ?? privateLog;
  if (custom && project.trustedRoot === undefined) {
    throw new Unknown('the policy names a private Sigstore, and images.trustedRoot does not describe one', custom);
  }
}

/** Kyverno documents the public log as the default for a log's URL, but its code demands the URL. Throws without one. */
export function checkLogUrl(url: Value, holder: Value): void {
  if (!url.isUnset && url.string !== '') return;
  const name = formatPath(url.path.slice(-2));
  const proposals = [decision(`Set ${name}: ${PUBLIC_LOG}`, set(url, PUBLIC_LOG))];
  const why = `it needs ${name} here, although its reference gives ${PUBLIC_LOG} as the default`;
  throw new InvalidPolicy(why, holder, { missing: true, proposals });
}

/** The last steps of a field's path, which are enough to find it within one rule. */
export function placeOf({ path }: Value): string {
  return formatPath(path.slice(Math.max(0, path.lastIndexOf('attestors'))));
}

export function isPublicKey(text: string): boolean {
  return /^-----BEGIN (?:RSA )?PUBLIC KEY-----/m.test(text.trim()) && readPublicKey(text.trim()) !== undefined;
}

function validCertificates(text: string, field: Value): X509Certificate[] {
  const certificates = attempt(() => certificatesIn(text).map((der) => new X509Certificate(der)))?.value;
  if (certificates?.length) return certificates;
  throw new InvalidPolicy('a certificate is not valid PEM. Paste all of it, with its line breaks', field);
}
