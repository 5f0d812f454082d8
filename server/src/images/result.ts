import type { Finding, Mode, RelatedLocation } from '../findings/finding';
import type { UnknownReason } from '../registry/errors';

export type RejectedReason =
  | 'other-signer'
  | 'bad-signature'
  | 'other-digest'
  | 'annotations'
  | 'not-logged'
  | 'format'
  | 'attestation'
  | 'digest-required'
  | 'policy-error';

export type SkippedReason = 'ignored' | 'not-covered' | 'templated';

export type ImageStatus =
  | { readonly status: 'verified' | 'signed' | 'unsigned'; readonly reason?: undefined }
  | { readonly status: 'rejected'; readonly reason: RejectedReason }
  | { readonly status: 'unknown'; readonly reason: UnknownReason }
  | { readonly status: 'skipped'; readonly reason: SkippedReason };

/** Who made a signature that verified. All of it comes from a registry or a certificate: show it as plain text. */
export interface ImageSigner {
  /** For a keyless signer. */
  readonly issuer?: string;
  readonly subject?: string;
  readonly sourceRepository?: string;
  /** The predicate type, where the signer made an attestation that could be trusted in place of a signature. */
  readonly attestation?: string;
  /** For a key: its file name, or the policy entry that holds it. */
  readonly key?: string;
  /** Milliseconds since the epoch, where a log or a timestamp authority vouches for it. */
  readonly signedAt?: number;
}

/** Why a signature has no signer to show: it was made with a key or with Notation, or under an authority that the trusted root lacks. */
export type UnnamedSigner = 'key' | 'unknown-authority' | 'notary';

/** Who has signed an image, whether or not anyone trusts them. */
export interface FoundSigners {
  readonly signers: readonly ImageSigner[];
  readonly unnamed?: readonly UnnamedSigner[];
}

/** A rule that an image fails. The trust rules that cover it count as one. */
export interface FailedRule {
  /** Starts a sentence. */
  readonly label: string;
  readonly source: RelatedLocation;
  readonly mode: Mode;
  readonly reason: RejectedReason | 'unsigned';
  /** Otherwise it is a policy of the cluster, which no trust rule overrides. */
  readonly isTrustRule?: boolean;
}

/** The tag of a pinned image, where it is not known to name the digest beside it. */
export type TagState =
  /** Only the cache was consulted, or the registry failed. */
  | { readonly state: 'not-asked' | 'not-answered'; readonly current?: undefined }
  | { readonly state: 'missing'; readonly current?: undefined }
  /** `current` is on the image that the tag names now, as if that were pinned. It has no findings. */
  | { readonly state: 'moved'; readonly current?: ImageVerdict };

export function isStale({ tag }: ImageVerdict): boolean {
  return tag?.state === 'missing' || tag?.state === 'moved';
}

export type ImageVerdict = ImageStatus & {
  /** One sentence for a hover or a terminal. */
  readonly detail: string;
  readonly digest?: string;
  readonly signers: readonly ImageSigner[];
  readonly unnamed?: readonly UnnamedSigner[];
  /** For an image that nothing covers and that has no signature: the keyless signers of its attestations. */
  readonly attesters?: readonly ImageSigner[];
  /** The strictest first. */
  readonly failedRules?: readonly FailedRule[];
  readonly attestationTypes: readonly string[];
  /** When the registry gave the oldest answer that this verdict rests on, in milliseconds since the epoch. */
  readonly checkedAt?: number;
  /** The `User` of the image's config, empty for the default (root). Only looked up where the pod depends on it. */
  readonly user?: string;
  /** The image's findings. They have no place yet: the caller gives them their span. */
  readonly findings: readonly Finding[];
  /** Set when adding the digest would take the image out of a policy's pattern; names that policy. */
  readonly pinWarning?: string;
  readonly tag?: TagState;
  /** On the image that a stale pin's tag names now: the digest that is written in its place. */
  readonly replaces?: string;
};

export function withoutDigest(reference: string): string {
  return reference.replace(/@.*/, '');
}
