// From the images of a checked file to verdicts, and from verdicts to findings.
import { inFileOrder, plainFinding } from '../engine/finding';
import type { Finding, ImageReport } from '../engine/report';
import type { ImageSigner, ImageVerdict } from '../images/result';
import type { LookupSettings } from '../images/verifier';
import type { KeylessSigner } from '../project/config/trust-signer';
import { imageUser, userFault } from '../rules/image-user';
import type { Checked } from './workspace';

export const DEFAULT_TIMEOUT_MS = 10_000;

export type Verdicts = ReadonlyMap<ImageReport, ImageVerdict>;

export interface VerifyOptions extends LookupSettings {
  /** Also looks up the user of an image whose pod lacks `runAsNonRoot`, so that the fix can warn of it. */
  readonly foresee?: boolean;
}

/** Nothing when the network may not be used and the cache cannot answer. */
export async function verifyImage(
  checked: Checked,
  { use }: ImageReport,
  options: VerifyOptions,
): Promise<ImageVerdict | undefined> {
  const policies = await checked.project.loadPolicies(checked.config);
  const userTested = options.foresee || use.userTested === 'already' ? use.userTested : undefined;
  return policies.judge({ ...use, userTested }, options);
}

/** The file's findings with those of its images. */
export function allFindings({ report }: Checked, verdicts: Verdicts): readonly Finding[] {
  if (verdicts.size === 0) return report.findings;
  // An image that several overlays render is judged for each, and what they agree on is said once.
  const distinct = new Map<string, Finding>();
  for (const finding of report.images.flatMap((image) => findingsOf(image, verdicts.get(image)))) {
    const key = [finding.rule, finding.span.start, finding.mode, finding.message].join();
    distinct.set(key, { ...finding, via: [...new Set([...(distinct.get(key)?.via ?? []), ...finding.via])] });
  }
  const audible = [...distinct.values()].filter(({ rule, span }) => !report.silences(rule, span));
  return inFileOrder([...report.findings, ...audible]);
}

function findingsOf({ use, span, via }: ImageReport, verdict: ImageVerdict | undefined): Finding[] {
  const findings: Finding[] = (verdict?.objections ?? []).map(({ rule, mode, note, message, source }) => ({
    ...plainFinding(rule, note ? 'note' : mode, span, message),
    mode,
    related: source,
  }));
  const fault = use.userTested === 'already' && userFault(verdict?.user);
  if (fault) {
    const message = `The pod is admitted, but will not start: runAsNonRoot is true and the image ${fault}. Set runAsUser to a non-zero UID that the image works with.`;
    findings.push(plainFinding(imageUser.id, 'assumed', span, message));
  }
  return findings.map((finding) => ({ ...finding, via }));
}

/** The digest to pin an image to: only one that was verified, or whose sole fault is that it lacks one. */
export function digestToPin({ use }: ImageReport, verdict: ImageVerdict | undefined): string | undefined {
  const verified = verdict?.status === 'verified' || verdict?.reason === 'digest-required';
  return verified && use.reference && !use.reference.digest ? verdict.digest : undefined;
}

/** The keyless signers of an image that no rule covers yet. */
export function signersToTrust({ status, signers }: ImageVerdict): (ImageSigner & KeylessSigner)[] {
  if (status !== 'signed') return [];
  return signers.flatMap(({ issuer, subject, ...rest }) => (issuer && subject ? { ...rest, issuer, subject } : []));
}

/** The status in a word or two. An unknown image goes by its reason. */
export function labelOf({ status, reason }: ImageVerdict): string {
  return status === 'unknown' ? reason.replaceAll('-', ' ').replace('timeout', 'timed out') : status;
}

/** Such as "3 verified, 1 unsigned, 1 unreachable". */
export function summarize(verdicts: Iterable<ImageVerdict>): string {
  const counts = new Map(['verified', 'signed', 'unsigned', 'rejected'].map((status) => [status, 0]));
  for (const verdict of verdicts) {
    const label = labelOf(verdict);
    counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  const parts = [...counts].filter(([, count]) => count > 0).map(([label, count]) => `${count} ${label}`);
  return parts.join(', ') || 'no images';
}
