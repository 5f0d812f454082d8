// Which keyless signers a policy accepts.
import type { CertificateIdentity } from '../../signatures/model';
import { matchesWildcard } from '../../util/wildcard';
import type { Value } from '../../yaml/value';
import { InvalidPolicy, type PolicyReader } from '../reader';

export interface Identity {
  /** Completes "signed by". */
  readonly name: string;
  readonly accepts: (identity: CertificateIdentity) => boolean;
}

/** The subject or the issuer, which a policy may give as a text, a regular expression or both. */
interface IdentityPart {
  readonly text: string;
  readonly regExp?: (text: string) => boolean;
  readonly name?: string;
}

/** Fulcio's first extensions, in the order of their OIDs. Kyverno knows no others. */
const EXTENSIONS = [
  'oidcIssuer',
  'githubWorkflowTrigger',
  'githubWorkflowSha',
  'githubWorkflowName',
  'githubWorkflowRepository',
  'githubWorkflowRef',
].map((name, index) => ({ name, oid: `1.3.6.1.4.1.57264.1.${index + 1}` }));

const PARTS = ['subject', 'issuer'] as const;

/** Whether an identity leaves its subject or its issuer open to all. */
export function isOpen(identity: Value): boolean {
  return PARTS.some((key) => identity.get(key).isUnset && identity.get(`${key}RegExp`).isUnset);
}

/** In an open identity, an unknown field may be a misspelt limit. Passing over it would let strangers in. */
export function assertNoStrayField(identity: Value, others: readonly string[] = []): void {
  const known = [...PARTS.flatMap((key) => [key, `${key}RegExp`]), ...others];
  const [key, field] = identity.entries.find(([name]) => !known.includes(name)) ?? [];
  if (field && isOpen(identity)) {
    throw new InvalidPolicy(`there is no field ${key} here, only ${known.join(', ')}`, field, { missing: false });
  }
}

/** A rule of type Cosign: wildcards, either form of the subject, and both forms of the issuer. */
export function wildcardIdentity(reader: PolicyReader, keyless: Value, extensionsField?: Value): Identity {
  const [subject, issuer] = partsOf(reader, keyless);
  const extensions = (extensionsField?.entries ?? []).map(([key, value]) => {
    const oid = EXTENSIONS.find(({ name, oid }) => key === name || key === oid)?.oid;
    if (!oid) throw new InvalidPolicy(`Kyverno does not know the certificate extension ${key}`, value);
    return { key, oid, pattern: reader.text(value) };
  });
  const isSubject = (name: string): boolean =>
    (subject.text !== '' && matchesWildcard(subject.text, name)) || (subject.regExp?.(name) ?? false);
  return {
    name: nameOf(subject, issuer) + extensions.map(({ key, pattern }) => ` with ${key} ${pattern}`).join(''),
    accepts: ({ subjects, issuer: found = '', extensions: values }) =>
      (!subject.name || subjects.length === 0 || subjects.some(isSubject)) &&
      matchesWildcard(issuer.text || '*', found) &&
      (issuer.regExp?.(found) ?? true) &&
      extensions.every(({ oid, pattern }) =>
        matchesWildcard(pattern, values[oid] ?? (oid.endsWith('.1') ? found : '')),
      ),
  };
}

/** A rule of type SigstoreBundle, or an ImageValidatingPolicy: a `*` is only a star. */
export function exactIdentity(reader: PolicyReader, keyless: Value): Identity {
  const [subject, issuer] = partsOf(reader, keyless);
  const fits = ({ text, regExp }: IdentityPart, found: string): boolean =>
    (!text || text === found) && (regExp?.(found) ?? true);
  const hint = `${subject.text}${issuer.text}`.includes('*') ? ' (here, * is not a wildcard)' : '';
  return {
    name: nameOf(subject, issuer) + hint,
    accepts: (identity) => fits(issuer, identity.issuer ?? '') && identity.subjects.some((name) => fits(subject, name)),
  };
}

function partsOf(reader: PolicyReader, keyless: Value): [subject: IdentityPart, issuer: IdentityPart] {
  const read = (key: string): IdentityPart => {
    const text = reader.text(keyless.get(key));
    const pattern = keyless.get(`${key}RegExp`);
    const regExp = reader.regExp(pattern);
    return { text, regExp, name: text || (regExp && `/${reader.text(pattern)}/`) };
  };
  return [read('subject'), read('issuer')];
}

function nameOf(subject: IdentityPart, issuer: IdentityPart): string {
  return `${subject.name ?? 'any keyless signer'}${issuer.name ? ` from ${issuer.name}` : ''}`;
}
