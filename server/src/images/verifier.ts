// Verifies one use of an image: which rules match it, what the registry holds, and the verdict.
import type { Mode } from '../findings/finding';
import type { ImageReference } from '../kubernetes/image-reference';
import type { ImageUse } from '../kubernetes/image-use';
import { isUnknown } from '../kubernetes/tristate';
import { NotCached, optional } from '../registry/errors';
import { MINUTE_MS } from '../registry/lookup';
import type { ImageInspector, InspectedImage, LookupOptions } from '../signatures/model';
import { evaluateRules, missingDigests } from './evaluate';
import { findSigners } from './evidence';
import { Inspections } from './inspections';
import { unsupported, type UnknownOutcome } from './outcome';
import type { ImageSubject, MatchedRule, RuleMatcher } from './requirement';
import { type FoundSigners, type ImageVerdict, isStale, type SkippedReason, withoutDigest } from './result';
import { withTag } from './stale-pin';
import { addedDigest, verdictOf } from './summarize';
import { matchesImage, ruleFor, trustRuleMatcher, type ImagesConfig } from './trust';
import { admittedImage, type ImageRules, invalidReference, isIgnored, resultsOfMalformed } from './without-look-up';

/** Evidence that verifies a digest stays true, so it may be this old. */
const TRUSTED_FOR_MS = 24 * 60 * MINUTE_MS;
/** Evidence that does not may have been joined by a new signature since. */
const FRESH_FOR_MS = 5 * MINUTE_MS;

export interface LookupSettings extends Pick<LookupOptions, 'network' | 'timeoutMs' | 'signal'> {
  readonly inspector: ImageInspector;
}

export class ImageVerifier {
  private readonly inspections = new Inspections();
  private readonly matchers: readonly RuleMatcher[];
  /** The mode for images that no rule covers. */
  private readonly uncovered: Mode | 'ignore';

  constructor(
    private readonly images: ImagesConfig,
    private readonly policies: ImageRules = { matchers: [], rewrites: [] },
  ) {
    this.matchers = [trustRuleMatcher(images.trust), ...policies.matchers];
    this.uncovered = images.uncovered ?? (policies.matchers.length > 0 ? 'audit' : 'assumed');
  }

  /** Whether a rule would refuse the image if it failed. This contacts no registry. */
  isEnforced(use: ImageUse): boolean {
    const image = use.reference;
    if (!image) return this.uncovered === 'enforce' || this.images.trust.length + this.policies.matchers.length > 0;
    if (matchesImage(this.images.ignore, image)) return false;
    const matchedRules = this.matchRules({ ...use, image });
    return matchedRules.length > 0 ? matchedRules.some(({ mode }) => mode !== 'audit') : this.uncovered === 'enforce';
  }

  /**
   * A registry fault gives `unknown`, never a rejection of the promise. Resolves to nothing when `network` is `never`
   * and the cache cannot answer. Rejects only when the signal aborts. `ignoredTags` are those that a chart's values
   * give an image which is rendered with its digest alone.
   */
  async verify(
    use: ImageUse,
    options: LookupSettings,
    ignoredTags: readonly string[] = [],
  ): Promise<ImageVerdict | undefined> {
    const { images } = this;
    const { text } = use;
    options.signal?.throwIfAborted();
    if (use.templated) return skipped('templated', 'A template or a variable completes this reference.');
    const admitted = admittedImage(use, this.policies.rewrites);
    const image = isUnknown(admitted) ? undefined : admitted;
    if (isIgnored(use, image, images.ignore)) return skipped('ignored', 'Listed under images.ignore.');
    if (!image) return this.malformed(use, isUnknown(admitted) ? unsupported(admitted) : invalidReference(use));

    const subject = { ...use, image };
    const verdict = await this.judge(subject, options);
    if (!verdict || !isAnswered(verdict) || !image.digest) return verdict;

    const { inspector, ...terms } = options;
    const lookup = { ...terms, evidenceMaxAgeMs: TRUSTED_FOR_MS };
    const judgeOther = (digest: string): Promise<ImageVerdict | undefined> =>
      this.judge({ ...use, text: `${withoutDigest(text)}@${digest}`, image: { ...image, digest } }, options);
    const verdicts = await Promise.all(
      (image.tag ? [image.tag] : ignoredTags).map((tag) => {
        const tagged = { ...image, tag };
        const digest = this.inspections.using(inspector, tagged, lookup, (inspected) => inspected.taggedDigest());
        return withTag(verdict, tagged, digest, judgeOther);
      }),
    );
    return verdicts.find(isStale) ?? verdicts.find(({ tag }) => tag) ?? verdict;
  }

  /** Who has signed an image that a trust rule covers. Nothing if the look-up fails, or the cache cannot answer. */
  async signersOf(
    reference: ImageReference,
    { inspector, ...options }: LookupSettings,
  ): Promise<FoundSigners | undefined> {
    const rule = ruleFor(this.images.trust, reference);
    const lookup = { ...options, evidenceMaxAgeMs: TRUSTED_FOR_MS, trustedRoot: this.images.trustedRoot };
    return rule && optional(this.inspections.using(inspector, reference, lookup, (image) => findSigners(image, rule)));
  }

  private async judge(subject: ImageSubject, options: LookupSettings): Promise<ImageVerdict | undefined> {
    const matchedRules = this.matchRules(subject);
    if (matchedRules.length === 0 && this.uncovered === 'ignore') return NOT_COVERED;
    try {
      const verdict = await this.evaluate(subject, matchedRules, options, TRUSTED_FOR_MS);
      const stale = options.network === 'when-stale' && Date.now() - (verdict.checkedAt ?? Infinity) > FRESH_FOR_MS;
      const settled = verdict.status === 'verified' || verdict.status === 'signed';
      return stale && !settled ? await this.evaluate(subject, matchedRules, options, FRESH_FOR_MS) : verdict;
    } catch (error) {
      if (error instanceof NotCached) return undefined;
      throw error;
    }
  }

  private matchRules(subject: ImageSubject): MatchedRule[] {
    return this.matchers.flatMap((match) => match(subject));
  }

  private malformed(use: ImageUse, outcome: UnknownOutcome): ImageVerdict {
    const results = resultsOfMalformed(use, this.matchers, outcome);
    if (results.length > 0) return verdictOf(results);
    const { uncovered } = this;
    return verdictOf([{ mode: uncovered === 'ignore' ? 'audit' : uncovered, outcome }]);
  }

  private evaluate(
    subject: ImageSubject,
    matchedRules: readonly MatchedRule[],
    options: LookupSettings,
    evidenceMaxAgeMs: number,
  ): Promise<ImageVerdict> {
    const { inspector, network, timeoutMs, signal } = options;
    const lookup = { network, timeoutMs, signal, evidenceMaxAgeMs, trustedRoot: this.images.trustedRoot };
    return this.inspections.using(inspector, subject.image, lookup, async (image) => {
      const unpinned = subject.image.digest ? [] : missingDigests(matchedRules);
      const results = [...(await evaluateRules(image, matchedRules, this.uncovered)), ...unpinned];
      return results.length > 0 ? withFacts(verdictOf(results), subject, matchedRules, image) : NOT_COVERED;
    });
  }
}

/** Adds what is worth knowing about the image but has no bearing on its status. */
async function withFacts(
  verdict: ImageVerdict,
  { userTested, image: reference }: ImageSubject,
  matchedRules: readonly MatchedRule[],
  image: InspectedImage,
): Promise<ImageVerdict> {
  const [digest, attestationTypes = []] = isAnswered(verdict)
    ? await Promise.all([optional(image.digest()), optional(image.attestationTypes())])
    : [];
  const checkedAt = image.checkedAt();
  const user = digest && userTested ? await optional(image.user()) : undefined;
  const pin = reference.digest ? undefined : digest;
  const escaped = pin
    ? matchedRules.find(({ requirement, coversPinned }) => requirement && coversPinned?.(pin) === false)
    : undefined;
  const adding =
    pin && verdict.status === 'verified'
      ? matchedRules.find((matchedRule) => matchedRule.digest === 'added' && !matchedRule.unknown)
      : undefined;
  return {
    ...verdict,
    digest: digest ?? reference.digest,
    attestationTypes,
    checkedAt,
    user,
    findings: adding ? [...verdict.findings, addedDigest(adding)] : verdict.findings,
    pinWarning:
      escaped &&
      `${escaped.label} would no longer cover this image, because its pattern does not match a reference with a digest.`,
  };
}

/** Whether the registry was asked about the image, and answered. */
function isAnswered({ status, reason }: ImageVerdict): boolean {
  return status === 'unknown' ? reason === 'unsupported' : status !== 'skipped';
}

function skipped(reason: SkippedReason, detail: string): ImageVerdict {
  return { status: 'skipped', reason, detail, signers: [], attestationTypes: [], findings: [] };
}

const NOT_COVERED = skipped('not-covered', 'No trust rule or policy covers this image.');
