// Evaluates the rules that match an image.
import type { Mode } from '../findings/finding';
import { Unknown } from '../kubernetes/tristate';
import type { InspectedImage } from '../signatures/model';
import { checkRequirement, unlessIncomplete } from './check-requirement';
import { checkAnySignature } from './evidence';
import { fail, pass, unknownOutcome, unsupported, type Outcome } from './outcome';
import type { MatchedRule } from './requirement';
import { type ImageRuleResult, resultOf } from './summarize';

/** Leaves out the rules that pass an image without a signer, since those do not make it verified. */
export async function evaluateRules(
  image: InspectedImage,
  matchedRules: readonly MatchedRule[],
  uncovered: Mode | 'ignore',
): Promise<ImageRuleResult[]> {
  const evaluated = await Promise.all(
    matchedRules.map(async (matchedRule) => ({
      matchedRule,
      outcome: matchedRule.requirement ? await checkRequirement(image, matchedRule.requirement) : pass(),
    })),
  );
  const shared = evaluated
    .filter(({ matchedRule, outcome }) => matchedRule.sharesSigners && isConclusive(outcome))
    .map(({ outcome }) => outcome);
  const results: ImageRuleResult[] = [];
  for (const { matchedRule, outcome } of evaluated) {
    if (isConclusive(outcome)) results.push(resultOf(matchedRule, outcome));
    else if (matchedRule.needsSigner) {
      const borrowed = matchedRule.sharesSigners ? bestOf(shared) : undefined;
      results.push(resultOf(matchedRule, borrowed ?? (await neverChecked(image))));
    }
  }
  if (results.length > 0 || uncovered === 'ignore') return results;
  return [{ mode: uncovered, outcome: await unlessIncomplete(image, checkAnySignature(image)) }];
}

/** For a reference without a digest. Kyverno mutates before it validates, so a digest that any policy adds serves all. */
export function missingDigests(matchedRules: readonly MatchedRule[]): ImageRuleResult[] {
  const adding = matchedRules.filter(({ digest }) => digest === 'added');
  if (adding.some(({ unknown }) => !unknown)) return [];
  const [unsure] = adding;
  const unknown = unsure && new Unknown(`${unsure.label} may add the digest that the reference lacks`);
  const outcome = unknown
    ? unsupported(unknown)
    : fail('digest-required', 'The reference has no digest, and the policy does not add one. Pin it.');
  return matchedRules
    .filter(({ digest }) => digest === 'required')
    .map((matchedRule) => resultOf(matchedRule, outcome));
}

/** False for a pass in which no signer was verified. */
function isConclusive(outcome: Outcome): boolean {
  return outcome.result !== 'pass' || outcome.signers.length > 0;
}

/** A pass if there is one. Another policy will report it, so it loses its link to the policy that it came from. */
function bestOf(outcomes: readonly Outcome[]): Outcome | undefined {
  const best =
    outcomes.find(({ result }) => result === 'pass') ??
    outcomes.find(({ result }) => result === 'unknown') ??
    outcomes[0];
  if (best?.result === 'fail') return fail(best.reason, best.message);
  return best?.result === 'unknown' ? unknownOutcome(best.reason, best.message) : best;
}

/** For a policy that requires verification and checks no signature. The image fails, as `unsigned` or as `rejected`. */
async function neverChecked(image: InspectedImage): Promise<Outcome> {
  const anySignature = await unlessIncomplete(image, checkAnySignature(image));
  return fail(
    anySignature.result === 'fail' ? anySignature.reason : 'other-signer',
    'The policy requires the image to be verified, but checks no signature of it. Add a check for it, or set required: false.',
  );
}
