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
import { timeSlicer } from '../util/tasks';
import { applySplices } from '../yaml/span';
import { DEFAULT_TIMEOUT_MS, type ImageInFile, verifyImage } from './images';
import type { Project } from './project';
import type { CheckedFile, Workspace } from './workspace';

const KEY_NAME = /\.(?:pub|pem|crt)$/i;
const MAX_KEYS = 50;
const MAX_FOLDER_ENTRIES = 200_000;

export interface TrustEdit {
  readonly edit: FileEdit;
  /** The signature has no entry in a transparency log, so the rule does not ask for one. */
  readonly withoutLog: boolean;
}

/** The files of a project that hold a public key. */
export async function keysIn({ root, index, host }: Project): Promise<string[]> {
  const skip = (entry: string, isFolder: boolean): boolean => isFolder && index.gitignore.ignores(entry, true);
  const yieldIfDue = timeSlicer();
  const keys: string[] = [];
  let entries = 0;
  for (const { files, size } of walk(host.files, root, { root, skip, isWanted: (name) => KEY_NAME.test(name) })) {
    keys.push(...files.filter((file) => isPublicKey(host.files.read(file).text ?? '')));
    entries += size;
    if (keys.length >= MAX_KEYS || entries > MAX_FOLDER_ENTRIES) break;
    await yieldIfDue();
  }
  return keys;
}

/** A key of the project goes by its path. Any other is written out, since the next clone would not have the file. */
export function signerForKey(checked: CheckedFile, keyFile: string): TrustedSigner | Declined {
  const pem = checked.project.host.files.read(keyFile).text ?? '';
  if (!isPublicKey(pem) || pem.includes('PRIVATE KEY'))
    return new Declined(`${path.basename(keyFile)} is not a public key in PEM form`);
  const { root, index } = checked.project;
  const isShared = isInside(root, keyFile) && !index.gitignore.ignores(keyFile, false);
  return { key: isShared ? relativePath(path.dirname(configFileOf(checked)), keyFile) : pem };
}

/** An edit to the config in force or, where there is none, to a new one. The image is verified under it first. */
export async function trustEdit(
  workspace: Workspace,
  found: ImageInFile,
  signer: TrustedSigner,
  signal: AbortSignal,
): Promise<TrustEdit | Declined> {
  const { checked, image } = found;
  const { reference } = image.use;
  if (!reference) return new Declined('it is not a valid image reference');
  const config = { file: configFileOf(checked), text: checked.config.text };

  const attempt = async (requireLog: boolean): Promise<TrustEdit | Declined> => {
    const edit = addTrustRule(config, reference, signer, requireLog);
    if (edit instanceof Declined) return edit;
    const edited = parseConfig(edit.file, applySplices(edit.text, edit.splices), new TrackedReads(workspace.files));
    if (edited.problems[0]) return new Declined(edited.problems[0].message);
    const settings = { network: 'when-stale', timeoutMs: DEFAULT_TIMEOUT_MS, signal } as const;
    const verdict = await verifyImage(workspace, { checked: { ...checked, config: edited }, image }, settings);
    if (verdict?.status === 'verified') return { edit, withoutLog: !requireLog };
    if (verdict?.reason === 'not-logged' && requireLog) return attempt(false);
    return new Declined(`the image would not verify. ${verdict?.detail.replace(/\.$/, '')}`);
  };
  return attempt(true);
}

function configFileOf({ config, project }: CheckedFile): string {
  return config.file ?? path.join(project.root, CONFIG_NAME);
}
