// Adds a rule under `images.trust` to the text of a config.
import type { FileEdit } from '../findings/fix';
import type { ImageReference } from '../kubernetes/image-reference';
import { CONFIG_NAME } from '../project/config/config';
import { readDocument } from '../yaml/document';
import { editDocument } from '../yaml/edit';
import { Declined } from './draft';

/** Whom a new rule trusts, as the config spells it. */
export type TrustedSigner =
  | { readonly key: string }
  | { readonly keyless: { readonly issuer: string; readonly subject: string }; readonly attestation?: string };

/** The rule covers the image's repository and no other. */
export function addTrustRule(
  { file, text }: Pick<FileEdit, 'file' | 'text'>,
  image: ImageReference,
  signer: TrustedSigner,
  requireLog: boolean,
): FileEdit | Declined {
  // The identity comes from a certificate, and in a rule a `*` would trust others too.
  if ('keyless' in signer && Object.values(signer.keyless).some((part) => part.includes('*'))) {
    return new Declined("the signer's name has a *, which a rule would read as a wildcard");
  }
  const rule = { images: [`${image.registry}/${image.repository}`], ...signer, ...(!requireLog && { requireLog }) };
  const splices = editDocument(readDocument(text), [{ op: 'append', path: ['images', 'trust'], value: rule }]);
  return splices ? { file, text, splices } : new Declined(`${CONFIG_NAME} cannot take the edit`);
}
