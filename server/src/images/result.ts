import type { Mode, RelatedLocation } from '../findings/finding';
import type { UnknownReason } from '../registry/errors';

export type RejectedReason =
  | 'other-signer'
  | 'bad-signature'
  | 'other-digest'
  | 'annotations'
  | 'not-logged'
  | 'format'
  | 'attestation'
  | 'digest-required';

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
  /** For a key: its file name, or the policy entry that holds it. */
  readonly key?: string;
  /** Milliseconds since the epoch, where a log or a timestamp authority vouches for it. */
  readonly signedAt?: number;
}

/** What one trust rule or policy, or the lack of any, has to say against an image. Each becomes a finding. */
export interface Objection {
  readonly rule: 'image-signature' | 'image-attestation' | 'image-digest' | 'image-unverifiable';
  readonly mode: Mode;
  /** A note never blocks: every `image-unverifiable`, and `image-digest` where the policy adds the digest itself. */
  readonly note: boolean;
  /** Names the policy and rule, and says what to do. */
  readonly message: string;
  readonly source?: RelatedLocation;
}

export type ImageVerdict = ImageStatus & {
  /** One sentence for a hover or a terminal. */
  readonly detail: string;
  readonly digest?: string;
  readonly signers: readonly ImageSigner[];
  readonly attestationTypes: readonly string[];
  /** When the registry gave the oldest answer that this verdict rests on, in milliseconds since the epoch. */
  readonly checkedAt?: number;
  /** The `User` of the image's config, empty for the default (root). Only looked up where the pod depends on it. */
  readonly user?: string;
  readonly objections: readonly Objection[];
  /** Set when adding the digest would take the image out of a policy's pattern; names that policy. */
  readonly pinWarning?: string;
};
