// The part of a verification that depends on a trusted root. The signature itself has been checked by then.
import { type KeyObject, X509Certificate as NodeCertificate } from 'node:crypto';
import { X509Certificate } from '@sigstore/core';
import type { TrustMaterial } from '@sigstore/verify';
import { attempt } from '../util/attempt';
import { identityOf } from './identity';
import { certificatesIn, readPublicKey } from './keys';
import type { PassedVerification, Signer } from './model';
import { type Signature, VerificationError } from './signature';
import * as steps from './sigstore-steps';
import { checkLogsAndTimestamps } from './tlog';

export type VerifiedSigner = Pick<PassedVerification, 'identity' | 'signedAt' | 'hasExpired' | 'isTimestamped'>;

type CertificateSigner = Extract<Signer, { type: 'certificate' }>;
type Authorities = TrustMaterial['certificateAuthorities'];

const MAX_INTERMEDIATES = 8;
const ALWAYS = { start: new Date(0), end: new Date(8.64e15) };

export function checkLoggedKey(signature: Signature, key: KeyObject, trust: TrustMaterial): VerifiedSigner {
  // With a certificate for this key attached, the log holds the certificate.
  const [leaf] = signature.certificates;
  const certificate = leaf && readPublicKey(leaf)?.equals(key) && parse(leaf);
  const signers: steps.SigningKey[] = [{ $case: 'public-key', key }];
  if (certificate) signers.push({ $case: 'certificate', certificate });
  const { unlogged, times } = checkLogsAndTimestamps(signature, signers, trust);
  if (unlogged) throw unlogged;
  return { signedAt: earliest(times) };
}

export function checkCertificate(
  signature: Signature,
  signer: CertificateSigner,
  trust: TrustMaterial,
  now: Date,
): VerifiedSigner {
  const [leaf, ...attached] = signature.certificates;
  const certificate = leaf && parse(leaf);
  if (!certificate || !attempt(() => steps.verifySigningCertificateProfile(certificate))) {
    throw new VerificationError('other-signer', "The signature's certificate is not one for signing code.");
  }
  const isPrivate = signer.roots !== undefined;
  const authorities = isPrivate ? privateAuthorities(signer.roots, attached) : trust.certificateAuthorities;
  const { unlogged, times, isTimestamped } = checkLogsAndTimestamps(
    signature,
    [{ $case: 'certificate', certificate }],
    trust,
  );

  // The issuer comes first, so that a stranger's signature is not put down to a missing log entry.
  const issuers = (times.length > 0 ? times : [certificate.notBefore]).map((time) => {
    if (!certificate.validForDate(time)) {
      throw new VerificationError('bad-signature', 'The signature was made when its certificate was not valid.');
    }
    return issuerAt(time, certificate, authorities, !isPrivate);
  });
  // GitHub's private instance has no certificate log, and its root lists none.
  const needsSct = signer.requireSct && (trust.ctlogs.length > 0 || !signer.mayLackCertificateLog);
  if (needsSct && !issuers.every((issuer) => hasSct(certificate, issuer, trust))) {
    const detail = 'No certificate-transparency log in the trusted root vouches for the certificate.';
    throw new VerificationError('not-logged', detail, certificate.extSCT !== undefined);
  }
  if (signer.requireLog && unlogged) throw unlogged;
  if (times.length === 0) {
    // Like cosign, judge a private authority's long-lived certificate as of now when nothing gives the time.
    if (!isPrivate || !certificate.validForDate(now)) throw undated(signature, unlogged);
    issuerAt(now, certificate, authorities, false);
  }
  return {
    identity: identityOf(certificate),
    signedAt: earliest(times),
    hasExpired: certificate.notAfter < now,
    isTimestamped,
  };
}

function issuerAt(time: Date, leaf: X509Certificate, authorities: Authorities, blamesRoot: boolean): X509Certificate {
  const path = attempt(() => steps.verifyCertificateChain(time, leaf, authorities, 'code-signing'))?.value;
  if (!path)
    throw new VerificationError('other-signer', "No trusted authority issued the signature's certificate.", blamesRoot);
  return path[1] ?? leaf;
}

function hasSct(certificate: X509Certificate, issuer: X509Certificate, trust: TrustMaterial): boolean {
  return Boolean(attempt(() => steps.verifySCTs(certificate, issuer, trust.ctlogs))?.value.length);
}

function undated({ timestamps }: Signature, unlogged?: VerificationError): VerificationError {
  if (unlogged?.reason === 'unsupported') return unlogged;
  const detail = 'No trusted log or timestamp shows that the signature was made while its certificate was valid.';
  return new VerificationError('not-logged', detail, timestamps.length > 0 || unlogged?.blamesRoot);
}

/** The library trusts every certificate that it is given, so an attached one is added only once a trusted one signed it. */
function privateAuthorities(roots: string, attached: readonly Buffer[]): Authorities {
  const load = (ders: readonly Buffer[]): NodeCertificate[] =>
    ders.flatMap((der) => attempt(() => new NodeCertificate(der))?.value ?? []);
  const trusted = new Set(load(certificatesIn(roots)));
  if (trusted.size === 0) throw new VerificationError('unsupported', 'The roots to trust hold no PEM certificate.');
  const candidates = load(attached.slice(0, MAX_INTERMEDIATES)).filter(({ ca }) => ca);
  // A set's iterator also visits what is added along the way.
  for (const issuer of trusted) {
    for (const candidate of candidates) if (candidate.verify(issuer.publicKey)) trusted.add(candidate);
  }
  return [{ certChain: [...trusted].flatMap(({ raw }) => parse(raw) ?? []), validFor: ALWAYS }];
}

function parse(der: Buffer): X509Certificate | undefined {
  return attempt(() => X509Certificate.parse(Buffer.from(der)))?.value;
}

function earliest(times: readonly Date[]): number | undefined {
  return times.length > 0 ? Math.min(...times.map(Number)) : undefined;
}
