// Puts every claim to the image.
import type { Mode } from '../../kubernetes/image-verdict';
import type { InspectedImage } from '../../signatures/model';
import type { Claim } from '../model';
import { doubtful, fail, pass, type Outcome } from '../outcome';
import { meet, orUnknown } from './demands';
import { survey } from './survey';

/** One answer about an image. Without a claim, it is the survey of an image that nothing covers. */
export interface Ruling {
  readonly claim?: Claim;
  readonly mode: Mode;
  readonly outcome: Outcome;
}

/** Leaves out the claims that pass an image without a signer, since those do not make it verified. */
export async function rulingsOn(
  image: InspectedImage,
  claims: readonly Claim[],
  uncovered: Mode | 'ignore',
): Promise<Ruling[]> {
  const heard = await Promise.all(
    claims.map(async (claim) => ({ claim, outcome: claim.demand ? await meet(image, claim.demand) : pass() })),
  );
  const ofAdmission = heard
    .filter(({ claim, outcome }) => claim.admission && isTelling(outcome))
    .map(({ outcome }) => outcome);
  const rulings: Ruling[] = [];
  for (const { claim, outcome } of heard) {
    if (isTelling(outcome)) rulings.push(ruleOn(claim, outcome));
    else if (claim.needsSigner) rulings.push(ruleOn(claim, bestOf(ofAdmission) ?? (await unchecked(image))));
  }
  if (rulings.length > 0 || uncovered === 'ignore') return rulings;
  return [{ mode: uncovered, outcome: await orUnknown(survey(image)) }];
}

export function missingDigest(claim: Claim): Ruling {
  return ruleOn(
    claim,
    fail('digest-required', 'The reference has no digest, and the policy does not add one. Pin it.'),
  );
}

/** A claim that may not apply cannot fail an image. If it would pass, the doubt makes no difference. */
function ruleOn(claim: Claim, outcome: Outcome): Ruling {
  const { mode, doubt } = claim;
  if (!doubt || outcome.result !== 'fail') return { claim, mode, outcome };
  const { message, ...unsure } = doubtful(doubt);
  return { claim, mode, outcome: { ...unsure, message: `${message} If the policy applies: ${outcome.message}` } };
}

function isTelling(outcome: Outcome): boolean {
  return outcome.result !== 'pass' || outcome.signers.length > 0;
}

function bestOf(outcomes: readonly Outcome[]): Outcome | undefined {
  return (
    outcomes.find(({ result }) => result === 'pass') ??
    outcomes.find(({ result }) => result === 'unknown') ??
    outcomes[0]
  );
}

/** The image fails whatever the registry holds. The survey only says under which status. */
async function unchecked(image: InspectedImage): Promise<Outcome> {
  const surveyed = await orUnknown(survey(image));
  return fail(
    surveyed.result === 'fail' ? surveyed.reason : 'other-signer',
    'The policy requires the image to be verified, but no policy checks its signature. Add a check for it, or set required: false.',
  );
}
