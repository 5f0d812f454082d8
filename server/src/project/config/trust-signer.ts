import type { ImageReference } from '../../kubernetes/image-reference';
import { readDocument } from '../../yaml/document';
import { editDocument } from '../../yaml/edit';
import type { Splice } from '../../yaml/span';

export interface KeylessSigner {
  readonly issuer: string;
  readonly subject: string;
}

/** Adds a rule that trusts one signer for one repository to the text of a config. */
export function trustSigner(
  text: string,
  image: ImageReference,
  { issuer, subject }: KeylessSigner,
): readonly Splice[] | undefined {
  // The identity comes from a certificate, and in a rule a `*` would trust others too.
  if (issuer.includes('*') || subject.includes('*')) return undefined;
  const rule = { images: [`${image.registry}/${image.repository}`], keyless: { issuer, subject } };
  return editDocument(readDocument(text), [{ op: 'append', path: ['images', 'trust'], value: rule }])?.splices;
}
