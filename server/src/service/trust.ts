// What the config could say of an image that does not verify: whom to trust, or not to look it up. Each edit is tried first.
import path from 'node:path';
import type { FileEdit, Fix } from '../findings/fix';
import { Declined } from '../fix/draft';
import { addIgnoredImage, addTrustRule, type TrustedSigner } from '../fix/trust-rule';
import type { FailedRule, FoundSigners, ImageSigner, ImageVerdict } from '../images/result';
import { matchesImage, ruleFor, type TrustRule } from '../images/trust';
import { repositoryOf } from '../kubernetes/image-reference';
import { type Config, CONFIG_NAME } from '../project/config/config';
import { isPublicKey, parseConfig } from '../project/config/load';
import { isInside, relativePath } from '../project/files/paths';
import { TrackedReads } from '../project/files/tracked-reads';
import { walk } from '../project/files/walk';
import { imageDigest } from '../rules/images';
import { uniqueBy } from '../util/collections';
import { applySplices } from '../yaml/span';
import {
  cachedSigners,
  configOf,
  DEFAULT_TIMEOUT_MS,
  type ImageInFile,
  shortened,
  type VerifiedImage,
  verifyImage,
} from './images';
import type { Project } from './project';
import type { Workspace } from './workspace';

const KEY_NAME = /\.(?:pub|pem|crt)$/i;
const TAG_OR_DIGEST = /(?::[^:/@]*)?(?:@.*)?$/;
const MAX_KEYS = 50;
const MAX_FOLDER_ENTRIES = 200_000;

export interface TrustEdit {
  readonly edit: FileEdit;
  /** The signature has no entry in a transparency log, so the rule does not ask for one. */
  readonly withoutLog: boolean;
}

export type KeylessSigner = ImageSigner & { readonly issuer: string; readonly subject: string };

/** Whom a new trust rule could name, so that an image verifies. */
export interface TrustChoices {
  readonly signers: readonly KeylessSigner[];
  /** It has a signature that only a public key can verify. */
  readonly key: boolean;
}

/** The failures that are not about who signed, so another signer is not the cure. */
const NOT_ABOUT_SIGNER: readonly FailedRule['reason'][] = ['annotations', 'not-logged'];

/** This contacts no registry. */
export async function trustChoices(
  workspace: Workspace,
  found: VerifiedImage,
  signal: AbortSignal,
): Promise<TrustChoices> {
  const { signers = [], unnamed = [] } = (await untrustedSigners(workspace, found, signal)) ?? {};
  const keyless = signers.filter((signer): signer is KeylessSigner => Boolean(signer.issuer && signer.subject));
  return {
    signers: uniqueBy(keyless, ({ issuer, subject, attestation }) => JSON.stringify([issuer, subject, attestation])),
    key: unnamed.includes('key'),
  };
}

async function untrustedSigners(
  workspace: Workspace,
  found: VerifiedImage,
  signal: AbortSignal,
): Promise<FoundSigners | undefined> {
  const { verdict } = found;
  if (verdict.status === 'signed') return verdict;
  if (verdict.attesters) return { signers: verdict.attesters };
  const failed = failedTrustRule(verdict);
  if (verdict.status !== 'rejected' || !failed || NOT_ABOUT_SIGNER.includes(failed.reason) || failedPolicy(verdict))
    return undefined;
  return cachedSigners(workspace, found, signal);
}

export function failedTrustRule({ failedRules }: ImageVerdict): FailedRule | undefined {
  return failedRules?.find(({ isTrustRule }) => isTrustRule);
}

/** A policy that the image fails for more than its lack of a digest, which a pin would cure. */
export function failedPolicy({ failedRules }: ImageVerdict): FailedRule | undefined {
  return failedRules?.find(({ isTrustRule, reason }) => !isTrustRule && reason !== 'digest-required');
}

/** The trust rule that covers the image already. */
export function coveringRule(found: ImageInFile): TrustRule | undefined {
  const { reference } = found.image.use;
  return reference && ruleFor(configOf(found).images.trust, reference);
}

/** The files of a project that hold a public key. */
export function keysIn({ root, index, host }: Project): string[] {
  const skip = (entry: string, isFolder: boolean): boolean => isFolder && index.gitignore.ignores(entry, true);
  const keys: string[] = [];
  let entries = 0;
  for (const { files, size } of walk(host.files, root, { root, skip, isWanted: (name) => KEY_NAME.test(name) })) {
    keys.push(...files.filter((file) => isPublicKey(host.files.read(file).text ?? '')));
    entries += size;
    if (keys.length >= MAX_KEYS || entries > MAX_FOLDER_ENTRIES) break;
  }
  return keys;
}

/** A key of the project goes by its path. Any other is written out, since the next clone would not have the file. */
export function signerForKey(found: ImageInFile, keyFile: string): TrustedSigner | Declined {
  const { checked } = found;
  const pem = checked.project.host.files.read(keyFile).text ?? '';
  if (!isPublicKey(pem) || pem.includes('PRIVATE KEY'))
    return new Declined(`${path.basename(keyFile)} is not a public key in PEM form`);
  const { root, index } = checked.project;
  const isShared = isInside(root, keyFile) && !index.gitignore.ignores(keyFile, false);
  return { key: isShared ? relativePath(path.dirname(configFileOf(found)), keyFile) : pem };
}

/** An edit to the config in force or, where there is none, to a new one. The image is verified under it first. */
export async function trustEdit(
  workspace: Workspace,
  found: ImageInFile,
  signer: TrustedSigner,
  signal: AbortSignal,
): Promise<TrustEdit | Declined> {
  const { reference } = found.image.use;
  if (!reference) return new Declined('it is not a valid image reference');

  const attempt = async (requireLog: boolean): Promise<TrustEdit | Declined> => {
    const edit = addTrustRule(configTextOf(found), reference, signer, requireLog, coveringRule(found));
    if (edit instanceof Declined) return edit;
    const edited = configAfter(workspace, edit);
    if (edited.problems[0]) return new Declined(edited.problems[0].message);
    // The new rule is tried alone first, so that no other can pass or fail in its place.
    const alone = { ...edited, images: { ...edited.images, trust: edited.images.trust.slice(-1) } };
    const settings = { network: 'when-stale', timeoutMs: DEFAULT_TIMEOUT_MS, signal } as const;
    for (const config of [alone, edited]) {
      const verdict = await verifyImage(workspace, found, settings, config);
      if (!verdict) return new Declined('the image could not be looked up');
      if (verdict.status === 'verified' || lacksOnlyDigest(verdict)) continue;
      if (failedTrustRule(verdict)?.reason === 'not-logged' && requireLog) return attempt(false);
      return new Declined(`the image would not verify. ${verdict.detail.replace(/\.$/, '')}`);
    }
    return { edit, withoutLog: !requireLog };
  };
  return attempt(true);
}

/** Such an image can be pinned once its signer is trusted, and not before. */
function lacksOnlyDigest({ reason, signers, findings }: ImageVerdict): boolean {
  return reason === 'digest-required' && signers.length > 0 && findings.every(({ rule }) => rule === imageDigest.id);
}

/** Lists an unsigned image that nothing covers under `images.ignore`. */
export async function ignoreFix(
  workspace: Workspace,
  found: VerifiedImage,
  signal: AbortSignal,
): Promise<Fix | undefined> {
  const { verdict, image, checked } = found;
  const { reference } = image.use;
  if (!reference || verdict.status !== 'unsigned' || verdict.failedRules?.length) return undefined;

  // The list wins over trust rules and policies. Where one may cover another tag, only this reference is listed.
  const hasPolicies = Boolean(image.environment.policies?.matchers.length);
  const names = configOf(found).images.trust.flatMap(({ images }) =>
    images.map((one) => one.replace(TAG_OR_DIGEST, '')),
  );
  const version = reference.digest ? `@${reference.digest}` : `:${reference.tag ?? 'latest'}`;
  const pattern = repositoryOf(reference) + (hasPolicies || matchesImage(names, reference) ? version : '');
  const edit = addIgnoredImage(configTextOf(found), pattern);
  if (edit instanceof Declined) return undefined;
  const settings = { network: 'never', timeoutMs: DEFAULT_TIMEOUT_MS, signal } as const;
  const after = await verifyImage(workspace, found, settings, configAfter(workspace, edit));
  if (after?.reason !== 'ignored') return undefined;

  const caveat = hasPolicies ? ' (no policy is then checked for it)' : '';
  return {
    title: `List ${shortened(pattern)} under images.ignore in ${relativePath(checked.project.root, edit.file)}${caveat}`,
    edits: [edit],
  };
}

function configAfter({ files }: Workspace, { file, text, splices }: FileEdit): Config {
  return parseConfig(file, applySplices(text, splices), new TrackedReads(files));
}

function configTextOf(found: ImageInFile): Pick<FileEdit, 'file' | 'text'> {
  return { file: configFileOf(found), text: configOf(found).text };
}

function configFileOf(found: ImageInFile): string {
  return configOf(found).file ?? path.join(found.checked.project.root, CONFIG_NAME);
}
