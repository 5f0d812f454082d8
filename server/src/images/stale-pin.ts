// A node ignores the tag beside a digest, so nothing but a look-up shows that the two have come apart.
import { findingAt } from '../findings/finding';
import type { ImageReference } from '../kubernetes/image-reference';
import { LookupError, NotCached } from '../registry/errors';
import { imageTag } from '../rules/images';
import type { ImageVerdict, TagState } from './result';
import { UNPLACED } from './summarize';

/** Adds what the tag names now to the verdict on a pinned image. `judge` gives the verdict on another digest. */
export async function withTag(
  verdict: ImageVerdict,
  { tag, digest }: ImageReference,
  taggedDigest: Promise<string | undefined>,
  judge: (digest: string) => Promise<ImageVerdict | undefined>,
): Promise<ImageVerdict> {
  const stale = (state: TagState, fault: string, cure: string): ImageVerdict => ({
    ...verdict,
    tag: state,
    detail: `${verdict.detail} ${fault}`,
    findings: [...verdict.findings, findingAt(imageTag.id, 'audit', UNPLACED, `${fault} ${cure}`)],
  });

  let tagged: string | undefined;
  try {
    tagged = await taggedDigest;
  } catch (error) {
    if (!(error instanceof NotCached || error instanceof LookupError)) throw error;
    const state = error instanceof NotCached ? 'not-asked' : 'not-answered';
    return { ...verdict, tag: { state }, detail: `${verdict.detail} Whether the tag names this digest is not known.` };
  }
  if (tagged === digest) return verdict;
  if (tagged === undefined) {
    const fault = `The tag ${tag} does not exist, and the digest alone decides which image runs.`;
    return stale({ state: 'missing' }, fault, 'Correct the tag, or remove it.');
  }

  const current = await judge(tagged);
  const fault = `The tag ${tag} names another image than the digest beside it, which is the one that runs.`;
  const cure =
    current?.status === 'verified'
      ? 'Pin it again, or correct the tag.'
      : `It can be pinned again once the tag's image is verified. ${current?.detail ?? ''}`.trimEnd();
  return stale({ state: 'moved', current: current && { ...current, findings: [], replaces: digest } }, fault, cure);
}
