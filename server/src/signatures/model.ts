// What the images layer may ask about an image. It decides whom to trust; this layer only establishes facts.
import type { ImageReference } from '../kubernetes/image-reference';
import type { LookupError } from '../registry/errors';
import type { ImageUid, LayerProgress } from '../registry/image-uid';

/** One signature or attestation as found in a registry, not yet verified. */
export interface Evidence {
  readonly form: 'legacy-tag' | 'legacy-referrer' | 'bundle' | 'notary';
  /** Read from the signed content, never from a manifest's annotations. */
  readonly role: 'signature' | 'attestation';
  /** For attestations and bundles. */
  readonly predicateType?: string;
  /** It carries a certificate, so its signer can be named without a key. */
  readonly keyless: boolean;
  /** Listed in a fallback index under a wrong artifact type, where a client that filters by type misses it. */
  readonly mislabelled: boolean;
  /** For a Notary signature. */
  readonly place?: ReferrerPlace;
}

/** Where a Notary signature stands among an image's referrers. */
export interface ReferrerPlace {
  /** How many referrers the image has, of any type. */
  readonly total: number;
  /** How many are listed before it as Notary signatures. */
  readonly position: number;
  /** The manifest of each of those, and its own, exists and has exactly one layer. */
  readonly isReachable: boolean;
}

export type DigestAlgorithm = 'sha224' | 'sha256' | 'sha384' | 'sha512';

export type Signer =
  | {
      readonly type: 'notary';
      /** In PEM. The chain of a signature must hold one of them. */
      readonly certificates: string;
      /** The roots of timestamp authorities. Without them, no timestamp is read. */
      readonly timestampCertificates?: string;
      /**
       * With those roots, every signature then needs a timestamp. One that needs a plugin or a signing authority fails,
       * and other critical headers are ignored.
       */
      readonly asKyverno?: boolean;
      /** A distinguished name. Each attribute in it must equal that of the signer's certificate. */
      readonly subject?: string;
    }
  | {
      readonly type: 'key';
      /** A public key, or a certificate whose key is meant. */
      readonly pem: string;
      /** When absent, whichever algorithms cosign uses with this kind of key. */
      readonly digestAlgorithm?: DigestAlgorithm;
      readonly requireLog: boolean;
    }
  | {
      /** Any certificate that chains to the roots. The caller compares the identity that comes back. */
      readonly type: 'certificate';
      /** PEM certificates that replace the trusted root's authorities. */
      readonly roots?: string;
      /** When false, a trusted timestamp serves in place of a log entry. */
      readonly requireLog: boolean;
      readonly requireSct: boolean;
      /** An SCT is then demanded only by a trusted root that has a certificate log. */
      readonly mayLackCertificateLog?: boolean;
    };

export interface CertificateIdentity {
  readonly issuer?: string;
  /** Every subject alternative name. */
  readonly subjects: readonly string[];
  readonly sourceRepository?: string;
  /** Fulcio's extensions as text, by OID. */
  readonly extensions: Readonly<Record<string, string>>;
}

export interface Statement {
  readonly predicateType: string;
  readonly predicate?: unknown;
  readonly [field: string]: unknown;
}

export type Verification =
  | {
      readonly verified: true;
      readonly identity?: CertificateIdentity;
      readonly signedAt?: number;
      /** The signer's certificate was valid when it signed, and is no longer. */
      readonly hasExpired?: boolean;
      /** A timestamp authority of the trusted root vouches for the time. */
      readonly isTimestamped?: boolean;
      /** It is Ed25519ph, as cosign makes with an Ed25519 key. */
      readonly isPrehashed?: boolean;
      /** The signed annotations. */
      readonly annotations: Readonly<Record<string, string>>;
      /** The signed in-toto statement, for attestations and bundles. */
      readonly statement?: Statement;
    }
  | {
      readonly verified: false;
      readonly reason: 'other-signer' | 'bad-signature' | 'other-digest' | 'not-logged' | 'unsupported';
      readonly detail: string;
      /** The trusted root does not know the signature's certificate authority or log. */
      readonly unknownAuthority?: boolean;
    };

export type PassedVerification = Extract<Verification, { verified: true }>;

export interface LookupOptions {
  /**
   * `never` answers from the cache alone, whatever its age, and rejects with `NotCached` otherwise. `when-stale` asks
   * the registry for what is missing or too old. `always` ignores what was cached before this look-up began.
   */
  readonly network: 'never' | 'when-stale' | 'always';
  /** Under `when-stale`, how old cached evidence may be. Tags, and finding no evidence, only ever last minutes. */
  readonly evidenceMaxAgeMs: number;
  /** The deadline for all that is asked about this image, from when its first request gets its turn. */
  readonly timeoutMs: number;
  /** The path of a `trusted_root.json` that replaces the public one. */
  readonly trustedRoot?: string;
  readonly signal?: AbortSignal;
}

/** Answers are fetched on first use and shared. Methods reject with a `LookupError` when the registry fails. */
export interface InspectedImage {
  /** The digest in the reference, or else the one that its tag resolves to. */
  digest(): Promise<string>;
  /**
   * The digest that the tag names now, or nothing if there is no such tag. Where the tag is an index, and the reference
   * has the digest of one of its platforms, it is that digest.
   */
  taggedDigest(): Promise<string | undefined>;
  /**
   * All evidence for the digest, in the image's own repository or in another (`host/path`). An empty list means that
   * the registry answered every look-up and that the image exists. Attestations under the legacy `.att` tag can be
   * large, so they are fetched only on request.
   */
  evidence(options?: { readonly repository?: string; readonly attestations?: boolean }): Promise<readonly Evidence[]>;
  /** Why the evidence so far may not be all: a look-up failed beside those that found it. */
  unchecked(): LookupError | undefined;
  /** The predicate types attached to the image, from unsigned hints where the content was not fetched. For display. */
  attestationTypes(): Promise<readonly string[]>;
  /** Checks the signature, the log and timestamps as the signer demands, and that the signed digest is this image's. */
  verify(evidence: Evidence, signer: Signer): Promise<Verification>;
  /** Whether the evidence speaks of this image's digest. Proves nothing about who made it. */
  claimsThisImage(evidence: Evidence): Promise<boolean>;
  /** The `User` of the image's config, empty when it has none. Where platforms differ: root before a name before a number. */
  user(): Promise<string>;
  /**
   * The UID of that user on every platform, or why there is none. For a name it downloads layers until it has found
   * `/etc/passwd`. The deadline then holds for each few megabytes, and not for all of them.
   */
  uid(onProgress?: LayerProgress): Promise<ImageUid>;
  /** When the registry gave the oldest answer used so far, in milliseconds since the epoch. */
  checkedAt(): number | undefined;
}

export interface ImageInspector {
  inspect(image: ImageReference, options: LookupOptions): InspectedImage;
}
