// Valid signatures that Kyverno refuses all the same.
import { fail } from '../../images/outcome';
import type { EvidenceCheck } from '../../images/requirement';
import type { Evidence } from '../../signatures/model';
import type { PolicyReader } from '../reader';

export const notPrehashed: EvidenceCheck = ({ role }, { isPrehashed }) =>
  isPrehashed
    ? fail(
        'format',
        `The ${role} is valid, but Kyverno cannot verify what cosign signs with an Ed25519 key. Use an ECDSA key.`,
      )
    : undefined;

/**
 * With the log ignored, Kyverno takes no time from it, and holds a certificate against the clock. `heedsTimestamp` says
 * for which evidence a timestamp serves instead, and `setting` turns that on.
 */
export function notExpired(heedsTimestamp: (evidence: Evidence) => boolean, setting = 'tsaCertChain'): EvidenceCheck {
  return (evidence, { hasExpired, isTimestamped }) => {
    if (!hasExpired || (isTimestamped && heedsTimestamp(evidence))) return undefined;
    const cure = `Stop ignoring the log, or sign with a timestamp and set ${setting}`;
    return fail(
      'not-logged',
      `The certificate of the ${evidence.role} has expired, and the policy takes no proof of when it was used. ${cure}.`,
    );
  };
}

/** Podmit verified the log's proof with the trusted root. Kyverno would use this key, so that root must have it. */
export function withLogKey({ project }: PolicyReader, pem: string): EvidenceCheck {
  const encoded = pem.replace(/-----[^-]*-----|\s/g, '');
  const isKnown = project.trustedRoot?.replaceAll('\\/', '/').includes(encoded) ?? true;
  const message =
    "The policy's key for the log is not among those of images.trustedRoot, and did not sign the log's proof. Correct the key.";
  return () => (isKnown ? undefined : fail('not-logged', message));
}

export const notLegacyAttestation: EvidenceCheck = ({ role, form }) =>
  role === 'attestation' && form !== 'bundle'
    ? fail(
        'format',
        'An ImageValidatingPolicy that ignores the log takes no attestation in the legacy format. Attest with cosign 3.',
      )
    : undefined;

export const notBundle: EvidenceCheck = ({ form }) =>
  form === 'bundle'
    ? fail(
        'format',
        'For a Sigstore bundle, Kyverno takes exactly one identity, with a subject and an issuer. Give each identity an attestor of its own.',
      )
    : undefined;
