// Whether one signature or attestation is an attestor's.
import { isUnknown } from '../kubernetes/tristate';
import type { CertificateIdentity, Evidence, InspectedImage, Verification } from '../signatures/model';
import { isDefined } from '../util/collections';
import { listOf } from '../util/words';
import { closest, fail, merge, pass, unknownOutcome, unsupported, type FailedOutcome, type Outcome } from './outcome';
import type { Attestor } from './requirement';
import type { FoundSigners, ImageSigner } from './result';
import type { TrustRule } from './trust';

/** A valid signature also fails if it is by an identity that the attestor does not accept. */
export type EvidenceOutcome = Outcome & { readonly stranger?: boolean };

export async function verifyEvidence(
  image: InspectedImage,
  evidence: Evidence,
  attestor: Attestor,
): Promise<EvidenceOutcome> {
  const { signer, accepts, annotations = {}, name } = attestor;
  if (isUnknown(signer))
    return (await image.claimsThisImage(evidence)) ? unsupported(signer) : forAnotherDigest(evidence);
  const verification = await image.verify(evidence, signer);
  if (!verification.verified) {
    const outcome = refusal(verification, evidence, name);
    return verification.unknownAuthority && outcome.result === 'fail'
      ? { ...outcome, unnamed: ['unknown-authority'] }
      : outcome;
  }

  const { identity, signedAt, statement } = verification;
  if (accepts && !(identity && accepts(identity))) {
    const message = `The ${evidence.role} is by ${describe(identity)}, not by ${name}. Have that signer sign the image, or trust this one.`;
    return { ...fail('other-signer', message), stranger: true };
  }
  const failure = attestor.checks?.map((test) => test(evidence, verification)).find(isDefined);
  if (failure) return failure;
  const [key, wanted] = Object.entries(annotations).find(([k, value]) => verification.annotations[k] !== value) ?? [];
  if (key !== undefined) {
    const found = Object.hasOwn(verification.annotations, key)
      ? `has ${key}=${verification.annotations[key]}`
      : `has no ${key}`;
    return fail(
      'annotations',
      `The ${evidence.role} by ${name} ${found} among its annotations. Sign it with the annotation ${key}=${wanted}.`,
    );
  }
  return pass([{ ...signerOf(identity, attestor), signedAt }], statement ? [statement] : []);
}

function forAnotherDigest({ role }: Evidence): FailedOutcome {
  return fail('other-digest', `The ${role} was made for another image and copied to this one. Sign this digest.`);
}

function refusal({ reason, detail }: Verification & { verified: false }, evidence: Evidence, name: string): Outcome {
  const { role } = evidence;
  const cause = detail.replace(/\.$/, '');
  switch (reason) {
    case 'unsupported':
      return unknownOutcome(reason, `Podmit cannot verify the ${role}: ${cause}`);
    case 'other-digest':
      return forAnotherDigest(evidence);
    case 'other-signer':
      return fail(
        reason,
        `The ${role} is not by ${name}. ${cause}. Have that signer sign the image, or trust the one who did.`,
      );
    case 'not-logged':
      return fail(
        reason,
        `The ${role} by ${name} has no verifiable log entry. ${cause}. Sign with the log on, or stop requiring it (requireLog in a trust rule, ignoreTlog in a policy).`,
      );
    case 'bad-signature':
      return fail(reason, `The ${role} is not valid (${cause}). Sign the image again.`);
  }
}

function signerOf(identity: CertificateIdentity | undefined, { keyName, accepts }: Attestor): ImageSigner {
  if (!identity) return { key: keyName };
  const { issuer, subjects, sourceRepository } = identity;
  // Of several names in a certificate, show the one that was trusted.
  const subject = subjects.find((name) => accepts?.({ ...identity, subjects: [name] })) ?? subjects[0];
  return { issuer, subject, sourceRepository };
}

function describe(identity: CertificateIdentity | undefined): string {
  const subject = identity?.subjects.join(', ') || 'an unnamed signer';
  return identity?.issuer ? `${subject} from ${identity.issuer}` : subject;
}

// What can be said of an image when nobody has said whom to trust.

const ANYONE: Attestor = {
  name: 'a signer that the trusted root knows',
  signer: { type: 'certificate', requireLog: false, requireSct: true, mayLackCertificateLog: true },
  forms: 'all',
};

/** Passes if the image has a signature for its digest, and names every keyless signer that verifies. */
export async function checkAnySignature(image: InspectedImage): Promise<Outcome> {
  const all = await image.evidence();
  const signatures = all.filter(({ role }) => role === 'signature');
  const outcomes = await Promise.all(signatures.map((evidence) => checkSignature(image, evidence)));
  const passes = outcomes.filter((outcome) => outcome.result === 'pass');
  if (passes.length > 0) return merge(passes);
  return (
    outcomes.find((outcome) => outcome.result === 'unknown') ??
    closest(outcomes.filter((outcome) => outcome.result === 'fail')) ??
    (await withoutSignature(image, all))
  );
}

/** Whoever made what the rule asks for, in the repository where the rule looks. */
export async function findSigners(
  image: InspectedImage,
  { repository, attestation }: TrustRule,
): Promise<FoundSigners> {
  const all = await image.evidence({ repository, attestations: attestation !== undefined });
  const wanted = all.filter(({ role, predicateType }) =>
    attestation ? predicateType === attestation : role === 'signature',
  );
  const outcomes = await Promise.all(wanted.map((evidence) => checkSignature(image, evidence)));
  const { signers, unnamed } = merge(outcomes.filter((outcome) => outcome.result === 'pass'));
  return { signers: signers.map((signer) => ({ ...signer, attestation })), unnamed };
}

async function withoutSignature(image: InspectedImage, evidence: readonly Evidence[]): Promise<FailedOutcome> {
  const found = evidence
    .filter(({ keyless }) => keyless)
    .map(async (item) => {
      const outcome = await verifyEvidence(image, item, ANYONE);
      return outcome.result === 'pass'
        ? outcome.signers.map((signer) => ({ ...signer, attestation: item.predicateType }))
        : [];
    });
  const message = `The image has no signature${butAttestations(evidence)}. Sign it, or list it under images.ignore in .podmit.yaml.`;
  return { ...fail('unsigned', message), attesters: (await Promise.all(found)).flat() };
}

async function checkSignature(image: InspectedImage, evidence: Evidence): Promise<Outcome> {
  const isForThisImage = await image.claimsThisImage(evidence);
  if (evidence.form === 'notary' && isForThisImage) return { ...pass(), unnamed: ['notary'] };
  if (isForThisImage && !evidence.keyless) return { ...pass(), unnamed: ['key'] };
  const outcome = await verifyEvidence(image, evidence, ANYONE);
  if (outcome.result === 'pass' || (outcome.result === 'fail' && outcome.reason === 'bad-signature')) return outcome;
  // A certificate from a private authority is like a key: it may well be good, but it cannot be named.
  if (isForThisImage) return { ...pass(), unnamed: ['unknown-authority'] };
  return outcome.result === 'unknown' ? outcome : forAnotherDigest(evidence);
}

/** Completes "The image has no signature". GitHub's artifact attestations are often taken for one. */
export function butAttestations(evidence: readonly Evidence[]): string {
  const types = evidence.filter(({ role }) => role === 'attestation').map(({ predicateType }) => predicateType);
  const named = [...new Set(types.filter(isDefined))];
  return named.length > 0 ? `, only an attestation of type ${listOf(named, 2)}` : '';
}
