// From the images of a checked file to verdicts, and from verdicts to findings.
import { FileView } from '../deploy/file-view';
import { hasOnlyDigest, ignoredTag } from '../deploy/ignored-tag';
import type { Environment } from '../engine/environment';
import { type ImageReport, mergeFindings, onImage } from '../engine/report';
import { type Finding, inFileOrder } from '../findings/finding';
import { type FoundSigners, type ImageVerdict, isStale } from '../images/result';
import type { ImagesConfig } from '../images/trust';
import type { LookupSettings } from '../images/verifier';
import type { Config } from '../project/config/config';
import { checkImageUser } from '../rules/image-user';
import { isDefined } from '../util/collections';
import { mask, maskData, type Secrets } from '../util/mask';
import { weakMemo } from '../util/memo';
import type { CheckedFile } from './check-file';
import type { Workspace } from './workspace';

export const DEFAULT_TIMEOUT_MS = 10_000;

export type Verdicts = ReadonlyMap<ImageReport, ImageVerdict>;

export interface ImageInFile {
  readonly checked: CheckedFile;
  readonly image: ImageReport;
}

export interface VerifiedImage extends ImageInFile {
  readonly verdict: ImageVerdict;
}

/** Nothing when the network may not be used and the cache cannot answer. */
export async function verifyImage(
  workspace: Workspace,
  found: ImageInFile,
  settings: Omit<LookupSettings, 'inspector'>,
  config = configOf(found),
): Promise<ImageVerdict | undefined> {
  const verifier = await verifierFor(config.images)(found.image.environment);
  return verifier.verify(
    found.image.use,
    { ...settings, inspector: await workspace.inspector() },
    ignoredTagsOf(found),
  );
}

/** For an image that is rendered with its digest alone: the tags that the values of its renderings give it. */
export function ignoredTagsOf({ checked: { file, text, project }, image }: ImageInFile): string[] {
  if (image.via.length === 0 || !hasOnlyDigest(image.use)) return [];
  const view = new FileView(file, text, project.admissions?.resultsOf(file) ?? []);
  return [...new Set(view.occurrencesOfImage(image).map(ignoredTag).filter(isDefined))];
}

/** Who has signed an image that a trust rule covers, as far as the cache knows. */
export async function cachedSigners(
  workspace: Workspace,
  found: ImageInFile,
  signal: AbortSignal,
): Promise<FoundSigners | undefined> {
  const { use, environment } = found.image;
  const verifier = await verifierFor(configOf(found).images)(environment);
  const settings = { network: 'never', timeoutMs: DEFAULT_TIMEOUT_MS, signal } as const;
  return use.reference && verifier.signersOf(use.reference, { ...settings, inspector: await workspace.inspector() });
}

/** The one whose trust rules hold for the image. */
export function configOf({ checked, image }: ImageInFile): Config {
  return checked.project.clusters.configIn(image.clusters?.[0], checked.file);
}

const verifierFor = weakMemo((images: ImagesConfig) =>
  weakMemo(
    async ({ policies }: Environment) => new (await import('../images/verifier')).ImageVerifier(images, policies),
  ),
);

/** Whether anything says who must sign images there. */
export function hasImageRules(found: ImageInFile): boolean {
  const { trust, uncovered } = configOf(found).images;
  return trust.length > 0 || uncovered === 'enforce' || Boolean(found.image.environment.policies?.matchers.length);
}

/** Whether a rule would refuse the image if it failed. This contacts no registry. */
export async function isEnforced(found: ImageInFile): Promise<boolean> {
  const { image } = found;
  return hasImageRules(found) && (await verifierFor(configOf(found).images)(image.environment)).isEnforced(image.use);
}

/** The file's findings with those of its images, as they may be shown. */
export function allFindings(checked: CheckedFile, verdicts: Verdicts): readonly Finding[] {
  return masked(withImageFindings(checked, verdicts), checked.secrets);
}

export function masked(findings: readonly Finding[], secrets: Secrets): readonly Finding[] {
  if (secrets.length === 0) return findings;
  return findings.map(({ message, explanation, related, ...rest }) => ({
    ...rest,
    message: mask(message, secrets),
    explanation: maskData(explanation, secrets),
    related: related && { ...related, message: mask(related.message, secrets) },
  }));
}

function withImageFindings({ report, analysis }: CheckedFile, verdicts: Verdicts): readonly Finding[] {
  if (verdicts.size === 0) return report.findings;
  const found = [...verdicts].flatMap(([image, verdict]) =>
    (image.parts ?? [image]).flatMap((part) => findingsOf(part, verdict)),
  );
  // An image that several overlays render is verified for each, and what they agree on is said once.
  const audible = mergeFindings(found).filter(({ rule, span }) => !analysis.silences(rule, span));
  // A verdict says again what was known of the image without a look-up.
  const keyOf = ({ rule, span, cause }: Finding): string => `${rule} ${span.start} ${cause}`;
  const repeated = new Set(audible.map(keyOf));
  return inFileOrder([...report.findings.filter((one) => !(one.image && repeated.has(keyOf(one)))), ...audible]);
}

function findingsOf(image: ImageReport, verdict: ImageVerdict): Finding[] {
  const findings = [...verdict.findings, ...checkImageUser(image.use, image.span, verdict.user)];
  return findings.map((finding) => onImage(finding, image));
}

/** The digest to pin an image to: only one that was verified, or whose sole fault is that it lacks one. */
export function digestToPin({ use }: ImageReport, verdict: ImageVerdict | undefined): string | undefined {
  const verified = verdict?.status === 'verified' || verdict?.reason === 'digest-required';
  const isOpen = use.reference !== undefined && use.reference.digest === verdict?.replaces;
  return verified && isOpen && !use.addedBy ? verdict.digest : undefined;
}

/** Those that can be pinned. A stale pin comes with the verdict on the image that its tag names now. */
export function pinnable(images: readonly VerifiedImage[]): VerifiedImage[] {
  return images
    .map((found) => ({ ...found, verdict: found.verdict.tag?.current ?? found.verdict }))
    .filter(({ image, verdict }) => digestToPin(image, verdict));
}

/** A reference for a title or a question, with its digest cut short. */
export function shortened(reference: string): string {
  return reference.replace(/(@\w+:\w{12})\w+$/, '$1…');
}

/** The status in a few words. An unknown image goes by its reason. */
export function labelOf(verdict: ImageVerdict): string {
  const { status, reason } = verdict;
  const label = status === 'unknown' ? reason.replaceAll('-', ' ').replace('timeout', 'timed out') : status;
  return isStale(verdict) ? `${label} with a stale pin` : label;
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
