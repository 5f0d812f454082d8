// What the Notary Project demands of a chain of certificates, which runs from the leaf to the root.
import { VerificationError } from '../signature';
import { type Certificate, EXTENSION, isSignedBy, PURPOSE, usesSha1 } from './x509';

export const MAX_CHAIN_LENGTH = 10;

export type ChainUse = 'code' | 'timestamps';

const NOT_FOR_CODE = new Set([PURPOSE.server, PURPOSE.client, PURPOSE.email, PURPOSE.timestamps, PURPOSE.ocsp]);
const LEAF_USAGES = new Set(['digitalSignature', 'nonRepudiation']);

/** The key decides the algorithm, by its size or its curve. */
const ALGORITHMS = new Map([
  ['rsa 2048', 'PS256'],
  ['rsa 3072', 'PS384'],
  ['rsa 4096', 'PS512'],
  ['ec prime256v1', 'ES256'],
  ['ec secp384r1', 'ES384'],
  ['ec secp521r1', 'ES512'],
]);

/** Nothing for a key that may not sign. */
export function algorithmOf({ key }: Certificate): string | undefined {
  const { modulusLength, namedCurve } = key.asymmetricKeyDetails ?? {};
  return ALGORITHMS.get(`${key.asymmetricKeyType} ${modulusLength ?? namedCurve}`);
}

export function isIssuedBy(certificate: Certificate, issuer: Certificate): boolean {
  return certificate.issuer.equals(issuer.subject) && isSignedBy(certificate.der, issuer);
}

/** Throws a `VerificationError`. It says nothing of trust, time or revocation. */
export function checkChain(chain: readonly Certificate[], use: ChainUse): void {
  for (const [index, certificate] of chain.entries()) {
    const fault = (reason: 'other-signer' | 'bad-signature', what: string): VerificationError =>
      new VerificationError(reason, `The certificate of ${certificate.name} ${what}.`);
    const issuer = chain[index + 1];
    if (issuer && !isIssuedBy(certificate, issuer))
      throw fault('other-signer', 'was not issued by the next in its chain');
    if (index === 0 && !maySign(certificate, use)) throw fault('other-signer', `is not one for signing ${use} alone`);
    if (index > 0 && !mayIssue(certificate, index - 1))
      throw fault('other-signer', 'may not issue the certificates below it');

    const isSelfSigned = isIssuedBy(certificate, certificate);
    if (!issuer && !isSelfSigned) throw fault('bad-signature', 'ends the chain, but is not a self-signed root');
    if (issuer && isSelfSigned) throw fault('bad-signature', 'is self-signed, but does not end the chain');
    // A certificate that stands alone is trusted as it is, so its digest does not matter.
    if (chain.length > 1 && usesSha1(certificate)) throw fault('bad-signature', 'is signed with SHA-1');
    if (use === 'code' && !certificate.extensions.get(EXTENSION.keyUsage)?.isCritical)
      throw fault('bad-signature', 'does not mark its key usage as critical');
  }
}

function maySign(leaf: Certificate, use: ChainUse): boolean {
  const { isAuthority, usages, purposes, extensions } = leaf;
  const onlySigns = usages.includes('digitalSignature') && usages.every((usage) => LEAF_USAGES.has(usage));
  const hasPurpose =
    use === 'code'
      ? !purposes.some((purpose) => NOT_FOR_CODE.has(purpose))
      : purposes.join() === PURPOSE.timestamps && extensions.get(EXTENSION.purposes)?.isCritical === true;
  return !isAuthority && onlySigns && hasPurpose && algorithmOf(leaf) !== undefined;
}

/** `below` counts the authorities between this one and the leaf. */
function mayIssue({ isAuthority, usages, pathLength }: Certificate, below: number): boolean {
  return isAuthority && usages.includes('keyCertSign') && below <= pathLength;
}
