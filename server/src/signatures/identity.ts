// Fulcio's extensions: https://github.com/sigstore/fulcio/blob/main/docs/oid-info.md
import { ASN1Obj, type X509Certificate } from '@sigstore/core';
import { attempt } from '../util/attempt';
import type { CertificateIdentity } from './model';

const FULCIO = '1.3.6.1.4.1.57264.1.';
/** Those up to this number hold bare text, and later ones a DER string. */
const LAST_BARE_EXTENSION = 6;
const OLD_ISSUER = `${FULCIO}1`;
const USERNAME = `${FULCIO}7`;
const ISSUER = `${FULCIO}8`;
const SOURCE_REPOSITORY = `${FULCIO}12`;
/** The tags of URI, e-mail and DNS names, in the order in which they are shown. */
const NAME_TAGS = [6, 1, 2];

export function identityOf(certificate: X509Certificate): CertificateIdentity {
  const extensions: Record<string, string> = {};
  for (const { subs } of certificate.extensions) {
    const oid = subs[0]?.toOID() ?? '';
    const bytes = subs.at(-1)?.value;
    if (!oid.startsWith(FULCIO) || !bytes) continue;
    const isBare = Number(oid.slice(FULCIO.length)) <= LAST_BARE_EXTENSION;
    const text = isBare ? bytes : attempt(() => ASN1Obj.parseBuffer(Buffer.from(bytes)).value)?.value;
    if (text) extensions[oid] = text.toString();
  }
  return {
    issuer: extensions[ISSUER] ?? extensions[OLD_ISSUER],
    subjects: subjectsOf(certificate),
    sourceRepository: extensions[SOURCE_REPOSITORY],
    extensions,
  };
}

function subjectsOf({ extSubjectAltName: extension }: X509Certificate): string[] {
  const names = extension?.valueObj.subs[0]?.subs ?? [];
  const plain = NAME_TAGS.flatMap((tag) => names.filter((name) => name.tag.isContextSpecific(tag)));
  const username = attempt(() => extension?.otherName(USERNAME))?.value;
  return [...plain.map(({ value }) => value.toString()), ...(username ? [username] : [])];
}
