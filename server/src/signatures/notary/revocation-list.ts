// Certificate revocation lists, as RFC 5280 defines them.
import { UntrustedAnswer } from '../../registry/signed-files';
import { Der, TAG } from './der';
import { areUnderstood, type Certificate, EXTENSION, isSignedBy, listAddresses, readExtensions, valueOf } from './x509';

/** What one list says of one certificate. */
export interface RevocationList {
  readonly number?: bigint;
  /** For a delta, which holds only changes: the number of the oldest full list that it completes. */
  readonly deltaOf?: bigint;
  /** The addresses of its delta. */
  readonly deltas: readonly string[];
  readonly entries: readonly ListEntry[];
}

interface ListEntry {
  readonly since: Date;
  readonly reason: number;
}

const ON_HOLD = 6;
const RELEASED_FROM_HOLD = 8;

/** Throws unless the issuer signed the list, and it is current. */
export function readList(bytes: Buffer, certificate: Certificate, issuer: Certificate, now: Date): RevocationList {
  const list = Der.parse(bytes);
  const body = list.at(0);
  if (!issuer.usages.includes('cRLSign')) throw new UntrustedAnswer('from an authority that may not sign one');
  if (!isSignedBy(list, issuer)) throw new UntrustedAnswer("that the certificate's issuer did not sign");
  if (body.at(0).integer() !== 1n) throw new Error('The list is not of version 2.');

  // After the version come the algorithm, the issuer and the time of issue.
  const [nextUpdate, revoked] = [...body].slice(4);
  if (!nextUpdate?.isTime || !(now <= nextUpdate.date())) throw new UntrustedAnswer('that is out of date');
  const extensions = readExtensions(body.numbered(0)?.at(0));
  if (!areUnderstood(extensions, [EXTENSION.listScope, EXTENSION.deltaOf]))
    throw new UntrustedAnswer('with an unknown critical extension');
  return {
    number: valueOf(extensions, EXTENSION.listNumber)?.integer(),
    deltaOf: valueOf(extensions, EXTENSION.deltaOf)?.integer(),
    deltas: listAddresses(extensions, EXTENSION.deltaLists),
    entries: revoked?.tag === TAG.sequence ? entriesFor(certificate, revoked) : [],
  };
}

function entriesFor({ serial }: Certificate, revoked: Der): ListEntry[] {
  // Searching the bytes is far quicker than reading each entry.
  if (!revoked.content.includes(serial.bytes)) return [];
  const entries: ListEntry[] = [];
  for (const entry of revoked) {
    if (!entry.at(0).bytes.equals(serial.bytes)) continue;
    const extensions = readExtensions([...entry][2]);
    if (!areUnderstood(extensions, [EXTENSION.invalidityDate]))
      throw new UntrustedAnswer('with an unknown critical extension');
    entries.push({ since: entry.at(1).date(), reason: valueOf(extensions, EXTENSION.reason)?.content[0] ?? 0 });
  }
  return entries;
}

export function completes(delta: RevocationList, { number }: RevocationList): boolean {
  if (number === undefined || delta.number === undefined || delta.deltaOf === undefined) return false;
  return delta.deltaOf <= number && number < delta.number;
}

/** A hold counts until a later entry releases it. Any other entry is for good. */
export function revokes(entries: readonly ListEntry[]): boolean {
  const [latest] = entries.toSorted((a, b) => b.since.getTime() - a.since.getTime());
  return latest?.reason === ON_HOLD || entries.some(({ reason }) => ![ON_HOLD, RELEASED_FROM_HOLD].includes(reason));
}
