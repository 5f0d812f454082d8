// Finds the rule under which an image verifies with a signer that the user has chosen.
import path from 'node:path';
import type { FileEdit } from '../findings/fix';
import { Declined } from '../fix/draft';
import { addTrustRule, type TrustedSigner } from '../fix/trust-rule';
import { CONFIG_NAME } from '../project/config/config';
import { isPublicKey, parseConfig } from '../project/config/load';
import { isInside, relativePath } from '../project/files/paths';
import { TrackedReads } from '../project/files/tracked-reads';
import { walk } from '../project/files/walk';
import { applySplices } from '../yaml/span';
import { configOf, DEFAULT_TIMEOUT_MS, type ImageInFile, verifyImage } from './images';
import type { Project } from './project';
import type { Workspace } from './workspace';

const KEY_NAME = /\.(?:pub|pem|crt)$/i;
const MAX_KEYS = 50;
const MAX_FOLDER_ENTRIES = 200_000;

export interface TrustEdit {
  readonly edit: FileEdit;
  /** The signature has no entry in a transparency log, so the rule does not ask for one. */
  readonly withoutLog: boolean;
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
  const config = { file: configFileOf(found), text: configOf(found).text };

  const attempt = async (requireLog: boolean): Promise<TrustEdit | Declined> => {
    const edit = addTrustRule(config, reference, signer, requireLog);
    if (edit instanceof Declined) return edit;
    const edited = parseConfig(edit.file, applySplices(edit.text, edit.splices), new TrackedReads(workspace.files));
    if (edited.problems[0]) return new Declined(edited.problems[0].message);
    const settings = { network: 'when-stale', timeoutMs: DEFAULT_TIMEOUT_MS, signal } as const;
    const verdict = await verifyImage(workspace, found, settings, edited);
    if (verdict?.status === 'verified') return { edit, withoutLog: !requireLog };
    if (verdict?.reason === 'not-logged' && requireLog) return attempt(false);
    return new Declined(`the image would not verify. ${verdict?.detail.replace(/\.$/, '')}`);
  };
  return attempt(true);
}

function configFileOf(found: ImageInFile): string {
  return configOf(found).file ?? path.join(found.checked.project.root, CONFIG_NAME);
}
