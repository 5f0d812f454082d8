// What can be said of an image when nobody has said whom to trust.
import type { Evidence, InspectedImage } from '../../signatures/model';
import type { Attestor } from '../model';
import { closest, fail, merge, pass, type Outcome } from '../outcome';
import { examine, forAnotherDigest } from './evidence';

const ANYONE: Attestor = {
  name: 'a signer that the trusted root knows',
  signer: { type: 'certificate', requireLog: false, requireSct: true },
  forms: 'all',
};

/** Passes if the image has a signature for its digest, and names every keyless signer that verifies. */
export async function survey(image: InspectedImage): Promise<Outcome> {
  const signatures = (await image.evidence()).filter(({ role }) => role === 'signature');
  const outcomes = await Promise.all(signatures.map((evidence) => look(image, evidence)));
  const passes = outcomes.filter((outcome) => outcome.result === 'pass');
  if (passes.length > 0) return merge(passes);
  return (
    outcomes.find((outcome) => outcome.result === 'unknown') ??
    closest(outcomes.filter((outcome) => outcome.result === 'fail')) ??
    fail('unsigned', 'The image has no signature. Sign it, or list it under images.ignore in .podmit.yaml.')
  );
}

async function look(image: InspectedImage, evidence: Evidence): Promise<Outcome> {
  const claims = await image.claimsThisImage(evidence);
  if (claims && !evidence.keyless) return pass();
  const outcome = await examine(image, evidence, ANYONE);
  if (outcome.result === 'pass' || (outcome.result === 'fail' && outcome.reason === 'bad-signature')) return outcome;
  // A certificate from a private authority is like a key: it may well be good, but it cannot be named.
  if (claims) return pass();
  return outcome.result === 'unknown' ? outcome : forAnotherDigest(evidence);
}
