import type { TransparencyLogEntry } from '@sigstore/bundle';
import type { Statement, Verification } from './model';

/** What a signed payload says. */
export interface Claim {
  /** The digests that it speaks of, each with its signed annotations. */
  readonly subjects: ReadonlyMap<string, Readonly<Record<string, string>>>;
  readonly statement?: Statement;
}

/** One signature with all that came with it, in the same shape whichever form it was stored in. Nothing is verified. */
export interface Signature {
  readonly claim: Claim;
  readonly value: Buffer;
  /** The bytes that were signed. */
  readonly message: Buffer;
  /** For a DSSE envelope, the payload within `message`. */
  readonly payload?: Buffer;
  /** In DER: the signer's certificate, then any that are said to have issued it. */
  readonly certificates: readonly Buffer[];
  /** The SHA-256 of the signer's public key in base64, if cosign wrote it. */
  readonly keyHint?: string;
  readonly logEntries: readonly TransparencyLogEntry[];
  /** RFC 3161 responses in DER. */
  readonly timestamps: readonly Buffer[];
  /** The bytes that the timestamps cover. */
  readonly stamped: Buffer;
}

/** The content is sound as far as can be told, but of a kind that Podmit cannot verify. */
export class UnsupportedContent extends Error {}

export type FailedVerification = Extract<Verification, { verified: false }>;

/** Ends a verification. The message is a sentence for the user. */
export class VerificationError extends Error {
  constructor(
    readonly reason: FailedVerification['reason'],
    message: string,
    /** The trusted root does not know an authority or a log, so a newer root may decide otherwise. */
    readonly blamesRoot = false,
  ) {
    super(message);
  }

  get failure(): FailedVerification {
    return {
      verified: false,
      reason: this.reason,
      detail: this.message,
      ...(this.blamesRoot && { unknownAuthority: true }),
    };
  }
}
