// Adds to `images.trust` and `images.ignore` in the text of a config.
import type { FileEdit } from '../findings/fix';
import type { TrustRule } from '../images/trust';
import { type ImageReference, repositoryOf } from '../kubernetes/image-reference';
import { CONFIG_NAME } from '../project/config/config';
import { readDocument } from '../yaml/document';
import { editDocument } from '../yaml/edit';
import type { Data, DataMap } from '../yaml/node';
import { Declined } from './draft';

type ConfigText = Pick<FileEdit, 'file' | 'text'>;

/** GitHub and GitLab name a workflow together with the git ref that it ran for. */
const RELEASE_SUBJECT = /^(https:\/\/[^@]+@refs\/tags\/).+$/;

/** Whom a new rule trusts, as the config spells it. */
export type TrustedSigner =
  | { readonly key: string }
  | {
      readonly keyless: { readonly issuer: string; readonly subject: string };
      readonly attestation?: string;
      /** The subject ends in one release's tag, and the rule is to accept any other too. */
      readonly everyRelease?: boolean;
    };

/** For a subject that ends in one release's tag: the pattern for all releases of the same workflow. */
export function releasePattern(subject: string): string | undefined {
  const workflow = RELEASE_SUBJECT.exec(subject)?.[1];
  return workflow && `${workflow}*`;
}

/** `covering` is a rule that covers the image already. The new one differs from it only in the signer and the log. */
export function addTrustRule(
  config: ConfigText,
  image: ImageReference,
  signer: TrustedSigner,
  requireLog: boolean,
  covering?: TrustRule,
): FileEdit | Declined {
  // The identity comes from a certificate, and in a rule a `*` would trust others too.
  if ('keyless' in signer && Object.values(signer.keyless).some((part) => part.includes('*'))) {
    return new Declined("the signer's name has a *, which a rule would read as a wildcard");
  }
  return append(config, 'trust', {
    images: [repositoryOf(image)],
    ...spell(signer),
    ...(covering && termsOf(covering)),
    ...(!requireLog && { requireLog }),
  });
}

export function addIgnoredImage(config: ConfigText, pattern: string): FileEdit | Declined {
  return append(config, 'ignore', pattern);
}

function spell(signer: TrustedSigner): DataMap {
  if ('key' in signer) return signer;
  const { keyless, attestation, everyRelease } = signer;
  const subject = (everyRelease && releasePattern(keyless.subject)) || keyless.subject;
  return { keyless: { ...keyless, subject }, ...(attestation && { attestation }) };
}

/** Any one rule is enough, so one that left these out would let through what the other refuses. */
function termsOf({ attestation, annotations, repository, mode }: TrustRule): DataMap {
  return {
    ...(attestation && { attestation }),
    ...(Object.keys(annotations).length > 0 && { annotations }),
    ...(repository && { repository }),
    ...(mode === 'audit' && { mode }),
  };
}

function append({ file, text }: ConfigText, list: 'trust' | 'ignore', value: Data): FileEdit | Declined {
  const splices = editDocument(readDocument(text), [{ op: 'append', path: ['images', list], value }]);
  return splices ? { file, text, splices } : new Declined(`${CONFIG_NAME} cannot take the edit`);
}
