// Judges one use of an image: which gates claim it, what the registry holds, and the verdict.
import { parseImageReference, type ImageReference } from '../../kubernetes/image-reference';
import type { ImageUse } from '../../kubernetes/image-use';
import type { ImageVerdict, Mode, SkippedReason } from '../../kubernetes/image-verdict';
import type { Namespace } from '../../kubernetes/namespace';
import { LookupError, NotCached } from '../../registry/errors';
import { MINUTE_MS } from '../../registry/lookup';
import type { InspectedImage } from '../../signatures/model';
import type { ImagesConfig, JudgeOptions } from '../contract';
import type { Claim, Gate, Rewrite, Subject } from '../model';
import { doubtful, unknown, type Unknown } from '../outcome';
import { matchesImage } from '../trust';
import { isDoubt } from '../truth';
import { matchesStars } from '../wildcard';
import { Inspections } from './inspections';
import { missingDigests, rulingsOn } from './rulings';
import { addedDigest, verdictOf } from './verdict';

/** Evidence that verifies a digest stays true, so it may be this old. */
const TRUSTED_FOR_MS = 24 * 60 * MINUTE_MS;
/** Evidence that does not may have been joined by a new signature since. */
const FRESH_FOR_MS = 5 * MINUTE_MS;

export interface Court {
  readonly images: ImagesConfig;
  readonly gates: readonly Gate[];
  readonly rewrites: readonly Rewrite[];
  /** The mode for images that no gate covers. */
  readonly uncovered: Mode | 'ignore';
  readonly namespaces: (name: string) => readonly Namespace[];
}

export class Judge {
  private readonly inspections = new Inspections();

  constructor(private readonly court: Court) {}

  async judge(use: ImageUse, options: JudgeOptions): Promise<ImageVerdict | undefined> {
    const { images, rewrites, uncovered } = this.court;
    const { text } = use;
    options.signal?.throwIfAborted();
    if (use.templated) return skipped('templated', 'A template or a variable completes this reference.');
    const rewritten = (await Promise.all(rewrites.map((rewrite) => rewrite(use)))).find(Boolean);
    const image = typeof rewritten === 'string' ? parseImageReference(rewritten) : use.reference;
    if (image ? matchesImage(images.ignore, image) : images.ignore.some((pattern) => matchesStars(pattern, text))) {
      return skipped('ignored', 'Listed under images.ignore.');
    }
    if (!image) {
      const message = `"${text}" is not a valid image reference. Write it as registry/path:tag, with a path in lower case.`;
      return this.malformed(use, isDoubt(rewritten) ? doubtful(rewritten) : unknown('not-found', message), options);
    }

    const subject = this.subjectOf(use, image, options);
    const claims = await this.claimsOn(subject);
    if (claims.length === 0 && uncovered === 'ignore') return NOT_COVERED;
    try {
      const verdict = await this.hear(subject, claims, options, TRUSTED_FOR_MS);
      const stale = options.network === 'when-stale' && Date.now() - (verdict.checkedAt ?? Infinity) > FRESH_FOR_MS;
      const settled = verdict.status === 'verified' || verdict.status === 'signed';
      return stale && !settled ? await this.hear(subject, claims, options, FRESH_FOR_MS) : verdict;
    } catch (error) {
      if (error instanceof NotCached) return undefined;
      throw error;
    }
  }

  private subjectOf(use: ImageUse, image: ImageReference, options: JudgeOptions): Subject {
    const { namespace } = use;
    const namespaces = options.namespaces ?? (namespace ? this.court.namespaces(namespace) : []);
    return { use, image, namespace, namespaces };
  }

  private async claimsOn(subject: Subject): Promise<Claim[]> {
    return (await Promise.all(this.court.gates.map((gate) => gate(subject)))).flat();
  }

  /** A slip of case or spacing does not take an image out of its rules: they decide how much the outcome weighs. */
  private async malformed(use: ImageUse, outcome: Unknown, options: JudgeOptions): Promise<ImageVerdict> {
    const meant = parseImageReference(use.text.trim().toLowerCase());
    const claims = meant ? await this.claimsOn(this.subjectOf(use, meant, options)) : [];
    if (claims.length > 0) return verdictOf(claims.map((claim) => ({ claim, mode: claim.mode, outcome })));
    const { uncovered } = this.court;
    return verdictOf([{ mode: uncovered === 'ignore' ? 'audit' : uncovered, outcome }]);
  }

  private hear(
    subject: Subject,
    claims: readonly Claim[],
    options: JudgeOptions,
    evidenceMaxAgeMs: number,
  ): Promise<ImageVerdict> {
    const { inspector, network, timeoutMs, signal } = options;
    const lookup = { network, timeoutMs, signal, evidenceMaxAgeMs, trustedRoot: this.court.images.trustedRoot };
    return this.inspections.using(inspector, subject.image, lookup, async (image) => {
      const unpinned = subject.image.digest ? [] : missingDigests(claims);
      const rulings = [...(await rulingsOn(image, claims, this.court.uncovered)), ...unpinned];
      return rulings.length > 0 ? withFacts(verdictOf(rulings), subject, claims, image) : NOT_COVERED;
    });
  }
}

/** Adds what is worth knowing about the image but has no bearing on its status. */
async function withFacts(
  verdict: ImageVerdict,
  { use, image: reference }: Subject,
  claims: readonly Claim[],
  image: InspectedImage,
): Promise<ImageVerdict> {
  const answered = verdict.status !== 'unknown' || verdict.reason === 'unsupported';
  const [digest, attestationTypes = []] = answered
    ? await Promise.all([optional(image.digest()), optional(image.attestationTypes())])
    : [];
  const checkedAt = image.checkedAt();
  const user = digest && use.userTested ? await optional(image.user()) : undefined;
  const pin = reference.digest ? undefined : digest;
  const escaped = pin ? claims.find(({ demand, coversPinned }) => demand && coversPinned?.(pin) === false) : undefined;
  const adding =
    pin && verdict.status === 'verified' ? claims.find((claim) => claim.digest === 'added' && !claim.doubt) : undefined;
  return {
    ...verdict,
    digest: digest ?? reference.digest,
    attestationTypes,
    checkedAt,
    user,
    objections: adding ? [...verdict.objections, addedDigest(adding)] : verdict.objections,
    pinWarning:
      escaped &&
      `${escaped.label} would no longer cover this image, because its pattern does not match a reference with a digest.`,
  };
}

async function optional<T>(answer: Promise<T>): Promise<T | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (error instanceof LookupError || error instanceof NotCached) return undefined;
    throw error;
  }
}

function skipped(reason: SkippedReason, detail: string): ImageVerdict {
  return { status: 'skipped', reason, detail, signers: [], attestationTypes: [], objections: [] };
}

const NOT_COVERED = skipped('not-covered', 'No trust rule or policy covers this image.');
