// From the images of a checked file to verdicts, and from verdicts to findings.
import type { ImageReport } from '../engine/report';
import { identify, inFileOrder, type Finding } from '../findings/finding';
import type { ImageSigner, ImageVerdict } from '../images/result';
import type { LookupSettings } from '../images/verifier';
import type { BrokenPolicy } from '../project/policies';
import { checkImageUser } from '../rules/image-user';
import { groupBy } from '../util/collections';
import { mask, maskData, type Secrets } from '../util/mask';
import { listOf } from '../util/words';
import type { CheckedFile, Workspace } from './workspace';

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
  { checked, image }: ImageInFile,
  settings: Omit<LookupSettings, 'inspector'>,
): Promise<ImageVerdict | undefined> {
  const verifier = await checked.project.imageVerifierFor(checked.config, checked.environment);
  return verifier.verify(image.use, { ...settings, inspector: await workspace.inspector() });
}

/** Whether anything in the file's project says who must sign images. */
export function hasImageRules({ config: { images }, environment: { policies } }: CheckedFile): boolean {
  return images.trust.length > 0 || images.uncovered === 'enforce' || Boolean(policies?.matchers.length);
}

/** Whether a rule would refuse the image if it failed. This contacts no registry. */
export async function isEnforced({ checked, image }: ImageInFile): Promise<boolean> {
  if (!hasImageRules(checked)) return false;
  return (await checked.project.imageVerifierFor(checked.config, checked.environment)).isEnforced(image.use);
}

export function brokenPoliciesOf({ project, config }: CheckedFile): readonly BrokenPolicy[] {
  return project.policiesFor(config)?.broken ?? [];
}

/** A sentence on a policy that judges nothing. `nameOf` shortens a path. */
export function describeBroken(policy: BrokenPolicy, nameOf: (file: string) => string): string {
  const { file, why, isListed, isUnrendered } = policy;
  if (isUnrendered) return `The policies of ${nameOf(file)} may be missing or out of date. ${why}.`;
  if (isListed) return `A policy in ${nameOf(file)} could not be read, so nothing was judged by it. ${why}.`;
  return `A policy in ${nameOf(file)} has a syntax error, so nothing was judged by it.`;
}

/** A sentence on the policies for pods of kinds that Podmit does not evaluate, if there are any. */
export function describeUnevaluated({ environment }: CheckedFile): string | undefined {
  const names = environment.policies?.unevaluated.map(({ kind, name }) => `${kind} ${name}`) ?? [];
  return names.length > 0 ? `Not evaluated: ${listOf(names)}.` : undefined;
}

/** The file that keeps any image of this one from being verified: a broken config, snapshot or listed policy. */
export function brokenInputOf(checked: CheckedFile): string | undefined {
  const { config, project } = checked;
  if (config.problems.length > 0) return config.file;
  const cluster = project.clusterFor(config);
  return cluster?.problem ? cluster.file : brokenPoliciesOf(checked).find(({ isListed }) => isListed)?.file;
}

/** The file's findings with those of its images, as they may be shown. */
export function allFindings(checked: CheckedFile, verdicts: Verdicts): readonly Finding[] {
  const { secrets } = checked;
  const findings = withImageFindings(checked, verdicts);
  return secrets.length > 0 ? findings.map((finding) => masked(finding, secrets)) : findings;
}

function masked(finding: Finding, secrets: Secrets): Finding {
  const { message, explanation, related } = finding;
  return {
    ...finding,
    message: mask(message, secrets),
    explanation: maskData(explanation, secrets),
    related: related && { ...related, message: mask(related.message, secrets) },
  };
}

function withImageFindings({ report, analysis }: CheckedFile, verdicts: Verdicts): readonly Finding[] {
  if (verdicts.size === 0) return report.findings;
  const found = [...verdicts].flatMap(([image, verdict]) => findingsOf(image, verdict));
  // An image that several overlays render is verified for each, and what they agree on is said once.
  const alike = groupBy(found, (finding) => `${finding.span.start} ${finding.mode} ${identify(finding)}`);
  const merged = Array.from(alike.values(), (same) => ({
    ...same[0],
    via: [...new Set(same.flatMap(({ via }) => via))],
  }));
  const audible = merged.filter(({ rule, span }) => !analysis.silences(rule, span));
  return inFileOrder([...report.findings, ...audible]);
}

function findingsOf({ use, span, via }: ImageReport, verdict: ImageVerdict): Finding[] {
  const findings = [...verdict.findings, ...checkImageUser(use, span, verdict.user)];
  return findings.map((finding) => ({
    ...finding,
    message: use.addedBy ? `${use.addedBy} adds the image ${use.text}. ${finding.message}` : finding.message,
    span,
    via,
    image: use,
    cause: `${use.text} ${finding.cause ?? ''}`,
  }));
}

/** The digest to pin an image to: only one that was verified, or whose sole fault is that it lacks one. */
export function digestToPin({ use }: ImageReport, verdict: ImageVerdict | undefined): string | undefined {
  const verified = verdict?.status === 'verified' || verdict?.reason === 'digest-required';
  return verified && use.reference && !use.reference.digest && !use.addedBy ? verdict.digest : undefined;
}

/** The keyless signers of an image that no rule covers yet or, if it has no signature, of its attestations. */
export function signersToTrust({
  status,
  signers,
  attesters = [],
}: ImageVerdict): (ImageSigner & { issuer: string; subject: string })[] {
  return (status === 'signed' ? signers : attesters).flatMap(({ issuer, subject, ...rest }) =>
    issuer && subject ? { ...rest, issuer, subject } : [],
  );
}

/** Whether the image has a signature that only a public key can verify, and no rule covers it yet. */
export function mayTrustKey({ status, unnamed = [] }: ImageVerdict): boolean {
  return status === 'signed' && unnamed.includes('key');
}

/** Whether the image may yet turn out to be refused. */
export function lacksAnswer(verdict: ImageVerdict | undefined): boolean {
  return !verdict || verdict.status === 'unknown' || verdict.reason === 'templated';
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
