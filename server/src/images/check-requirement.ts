// Checks whether an image meets a requirement.
import { LookupError } from '../registry/errors';
import type { Evidence, InspectedImage } from '../signatures/model';
import { butAttestations, verifyEvidence } from './evidence';
import { countsAsSignature, visibleTo, whyMissed } from './forms';
import { atLeast, closest, fail, merge, unknownOutcome, type FailedOutcome, type Outcome } from './outcome';
import type { AttestationRequirement, Attestor, Requirement } from './requirement';

export function checkRequirement(image: InspectedImage, requirement: Requirement): Promise<Outcome> {
  switch (requirement.type) {
    case 'signature':
      return unlessIncomplete(image, signature(image, requirement.attestor));
    case 'attestation':
      return unlessIncomplete(
        image,
        attestation(image, requirement),
        Boolean(requirement.test ?? requirement.exclusive),
      );
    case 'at-least':
      return atLeast(requirement.count, requirement.of, (part) => checkRequirement(image, part));
    case 'program':
      return catchLookupError(requirement.run((part) => checkRequirement(image, part), image));
    case 'settled':
      return Promise.resolve(requirement.outcome);
  }
}

/** Where a look-up failed, a failure proves nothing. With `needsAll`, neither does a pass. */
export async function unlessIncomplete(
  image: InspectedImage,
  pending: Promise<Outcome>,
  needsAll = false,
): Promise<Outcome> {
  const outcome = await catchLookupError(pending);
  const unchecked = image.unchecked();
  return unchecked && (outcome.result === 'fail' || needsAll)
    ? unknownOutcome(unchecked.reason, unchecked.message)
    : outcome;
}

/** Turns a failed look-up into an `unknown` outcome, since another signature or attestor may still decide the requirement. */
async function catchLookupError(outcome: Promise<Outcome>): Promise<Outcome> {
  try {
    return await outcome;
  } catch (error) {
    if (error instanceof LookupError) return unknownOutcome(error.reason, error.message);
    throw error;
  }
}

async function signature(image: InspectedImage, attestor: Attestor): Promise<Outcome> {
  const { forms, repository, name } = attestor;
  const evidence = await image.evidence({ repository });
  const visible = visibleTo(forms, evidence).filter((item) => countsAsSignature(forms, item));
  const outcome =
    visible.length > 0
      ? await atLeast(1, visible, (item) => catchLookupError(verifyEvidence(image, item, attestor)))
      : undefined;
  if (outcome && outcome.result !== 'fail') return outcome;
  const hidden = evidence.filter((item) => item.role === 'signature' && !visible.includes(item));
  const where = repository ? ` in ${repository}` : '';
  return (
    closest([...(outcome ? [outcome] : []), ...(await nearMisses(image, hidden, attestor))]) ??
    fail('unsigned', `The image has no signature${where}${butAttestations(evidence)}. Have it signed by ${name}.`)
  );
}

async function attestation(image: InspectedImage, requirement: AttestationRequirement): Promise<Outcome> {
  const { attestor, predicateType, exclusive, test } = requirement;
  const evidence = await image.evidence({ repository: attestor.repository, attestations: true });
  const ofType = evidence.filter((item) => item.predicateType === predicateType);
  const visible = visibleTo(attestor.forms, evidence).filter((item) => ofType.includes(item));
  const examined = await Promise.all(visible.map((item) => verifyEvidence(image, item, attestor)));
  const refuse = (message: string): FailedOutcome =>
    fail('attestation', `It needs an attestation of type ${predicateType}. ${message}`);

  const stranger = exclusive ? examined.find((outcome) => outcome.stranger) : undefined;
  if (stranger?.result === 'fail') return refuse(stranger.message);
  const passes = examined.filter((outcome) => outcome.result === 'pass');
  const undecided = examined.find((outcome) => outcome.result === 'unknown');
  if (passes.length > 0) {
    const found = merge(passes);
    if (!test) return found;
    const tested = await atLeast(found.statements.length, found.statements, test);
    // A statement that could not be verified might be one that fails the test.
    return tested.result === 'pass' ? (undecided ?? found) : tested;
  }
  if (undecided) return undecided;
  const hidden = ofType.filter((item) => !visible.includes(item));
  const miss = closest([
    ...examined.filter((outcome) => outcome.result === 'fail'),
    ...(await nearMisses(image, hidden, attestor)),
  ]);
  return refuse(miss?.message ?? `The image has none. Have ${attestor.name} attest it.`);
}

/**
 * Explains signatures in a form that the policy does not look for. One that would fail anyway gets that reason instead.
 */
function nearMisses(image: InspectedImage, hidden: readonly Evidence[], attestor: Attestor): Promise<FailedOutcome[]> {
  return Promise.all(
    hidden.map(async (item) => {
      const outcome = await catchLookupError(verifyEvidence(image, item, attestor));
      const verb = item.role === 'signature' ? 'signed' : 'attested';
      return outcome.result === 'fail'
        ? outcome
        : fail('format', `The image is ${verb}, but ${whyMissed(attestor.forms, item)}`);
    }),
  );
}
