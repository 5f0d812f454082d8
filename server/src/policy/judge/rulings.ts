// Puts every claim to the image.
import type { Mode } from '../../kubernetes/image-verdict';
import type { InspectedImage } from '../../signatures/model';
import type { Claim } from '../model';
import { doubtful, fail, pass, unknown, type Outcome } from '../outcome';
import { Doubt } from '../truth';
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
  const shared = heard
    .filter(({ claim, outcome }) => claim.sharesSigners && isTelling(outcome))
    .map(({ outcome }) => outcome);
  const rulings: Ruling[] = [];
  for (const { claim, outcome } of heard) {
    if (isTelling(outcome)) rulings.push(ruleOn(claim, outcome));
    else if (claim.needsSigner) {
      const borrowed = claim.sharesSigners ? bestOf(shared) : undefined;
      rulings.push(ruleOn(claim, borrowed ?? (await unchecked(image))));
    }
  }
  if (rulings.length > 0 || uncovered === 'ignore') return rulings;
  return [{ mode: uncovered, outcome: await orUnknown(survey(image)) }];
}

/** For a reference without a digest. Kyverno mutates before it validates, so a digest that any policy adds serves all. */
export function missingDigests(claims: readonly Claim[]): Ruling[] {
  const adding = claims.filter(({ digest }) => digest === 'added');
  if (adding.some(({ doubt }) => !doubt)) return [];
  const [unsure] = adding;
  const doubt = unsure && new Doubt(`${unsure.label} may add the digest that the reference lacks`);
  const outcome = doubt
    ? doubtful(doubt)
    : fail('digest-required', 'The reference has no digest, and the policy does not add one. Pin it.');
  return claims.filter(({ digest }) => digest === 'required').map((claim) => ruleOn(claim, outcome));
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

/** The outcome is for another policy's use, so it keeps no line of the one that it came from. */
function bestOf(outcomes: readonly Outcome[]): Outcome | undefined {
  const best =
    outcomes.find(({ result }) => result === 'pass') ??
    outcomes.find(({ result }) => result === 'unknown') ??
    outcomes[0];
  if (best?.result === 'fail') return fail(best.reason, best.message);
  return best?.result === 'unknown' ? unknown(best.reason, best.message) : best;
}

/** The image fails whatever the registry holds. The survey only says under which status. */
async function unchecked(image: InspectedImage): Promise<Outcome> {
  const surveyed = await orUnknown(survey(image));
  return fail(
    surveyed.result === 'fail' ? surveyed.reason : 'other-signer',
    'The policy requires the image to be verified, but checks no signature of it. Add a check for it, or set required: false.',
  );
}
