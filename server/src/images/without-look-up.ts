// What rules make of an image whatever its registry holds. `check` and the editor show this unasked.
import type { Finding } from '../findings/finding';
import { type ImageReference, parseImageReference } from '../kubernetes/image-reference';
import type { ImageUse } from '../kubernetes/image-use';
import { isUnknown, type Unknown } from '../kubernetes/tristate';
import { isDefined } from '../util/collections';
import { matchesStars } from '../util/wildcard';
import { closest, type FailedOutcome, unknownOutcome, type UnknownOutcome } from './outcome';
import type { Requirement, Rewrite, RuleMatcher } from './requirement';
import { type ImageRuleResult, resultOf, verdictOf } from './summarize';
import { matchesImage } from './trust';

/** What a project's policies ask of images. */
export interface ImageRules {
  /** One for each policy. */
  readonly matchers: readonly RuleMatcher[];
  readonly rewrites: readonly Rewrite[];
}

/** The image that the cluster verifies, once its policies have rewritten it. Nothing if that is no valid reference. */
export function admittedImage(use: ImageUse, rewrites: readonly Rewrite[]): ImageReference | Unknown | undefined {
  const rewritten = rewrites.map((rewrite) => rewrite(use)).find(Boolean);
  return typeof rewritten === 'string' ? parseImageReference(rewritten) : (rewritten ?? use.reference);
}

export function isIgnored({ text }: ImageUse, image: ImageReference | undefined, ignored: readonly string[]): boolean {
  return image ? matchesImage(ignored, image) : ignored.some((pattern) => matchesStars(pattern, text));
}

export function invalidReference({ text }: ImageUse): UnknownOutcome {
  const message = `"${text}" is not a valid image reference. Write it as registry/path:tag, with a path in lower case.`;
  return unknownOutcome('not-found', message);
}

/** If a reference is only wrong in case or spacing, the outcome is that of each rule which it would match. */
export function resultsOfMalformed(
  use: ImageUse,
  matchers: readonly RuleMatcher[],
  outcome: UnknownOutcome,
): ImageRuleResult[] {
  const image = parseImageReference(use.text.trim().toLowerCase());
  const matchedRules = image ? matchers.flatMap((match) => match({ ...use, image })) : [];
  return matchedRules.map((matchedRule) => ({ matchedRule, mode: matchedRule.mode, outcome }));
}

/** These are among the findings that verifying the image gives. `ignored` is `images.ignore`. */
export function refusalsOf(
  use: ImageUse,
  { matchers, rewrites }: ImageRules,
  ignored: readonly string[],
): readonly Finding[] {
  if (use.templated || matchers.length === 0) return [];
  const image = admittedImage(use, rewrites);
  if (isUnknown(image) || isIgnored(use, image, ignored)) return [];
  if (!image) {
    const results = resultsOfMalformed(use, matchers, invalidReference(use));
    return results.length > 0 ? verdictOf(results).findings : [];
  }
  const subject = { ...use, image };
  const results = matchers
    .flatMap((match) => match(subject))
    .flatMap((rule) => {
      const failure = rule.requirement && certainFailure(rule.requirement);
      return failure ? resultOf(rule, failure) : [];
    });
  return results.length > 0 ? verdictOf(results).findings : [];
}

function certainFailure(requirement: Requirement): FailedOutcome | undefined {
  if (requirement.type === 'settled') return requirement.outcome.result === 'fail' ? requirement.outcome : undefined;
  if (requirement.type !== 'at-least') return undefined;
  const failures = requirement.of.map(certainFailure).filter(isDefined);
  return requirement.of.length - failures.length < requirement.count ? closest(failures) : undefined;
}
