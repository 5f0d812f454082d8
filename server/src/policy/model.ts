// The one model that trust rules and both kinds of Kyverno policy compile to.
import type { ImageReference } from '../kubernetes/image-reference';
import type { ImageUse } from '../kubernetes/image-use';
import type { Mode, RelatedLocation } from '../kubernetes/image-verdict';
import type { Namespace } from '../kubernetes/namespace';
import type { CertificateIdentity, Signer, Statement } from '../signatures/model';
import type { Outcome } from './outcome';
import type { Doubt } from './truth';

/** An image where it is used. */
export interface Subject {
  readonly use: ImageUse;
  readonly image: ImageReference;
  /** Absent when neither the resource nor the user names one. */
  readonly namespace?: string;
  /** The definitions of the Namespace that it is used in. */
  readonly namespaces: readonly Namespace[];
}

/** Something that an image may have to get past. It says what it asks of a subject without looking at any registry. */
export type Gate = (subject: Subject) => Promise<readonly Claim[]>;

/** The reference that a policy makes of the text at a place, if it makes another. */
export type Rewrite = (use: ImageUse) => Promise<string | Doubt | undefined>;

/** What one gate asks of one image. */
export interface Claim {
  /** Starts a sentence: `ClusterPolicy "signed", rule "verify"`. */
  readonly label: string;
  readonly source: RelatedLocation;
  readonly mode: Mode;
  /** Set when the claim may not apply at all. */
  readonly doubt?: Doubt;
  readonly demand?: Demand;
  /** Passing is not enough: a signer must have been verified on the way. */
  readonly needsSigner?: boolean;
  /** A signer that one such claim verifies serves them all. */
  readonly sharesSigners?: boolean;
  /** What becomes of a reference without a digest. */
  readonly digest?: 'added' | 'required';
  /** Whether the image would still be covered with this digest written after it. By default it would. */
  readonly coversPinned?: (digest: string) => boolean;
}

export type Demand =
  | { readonly type: 'signature'; readonly attestor: Attestor }
  | AttestationDemand
  | { readonly type: 'at-least'; readonly count: number; readonly of: readonly Demand[] }
  /** An expression, which asks for signatures and attestations as it goes. */
  | { readonly type: 'program'; readonly run: (meet: Meet, digest: () => Promise<string>) => Promise<Outcome> }
  /** The registry has no say in it. */
  | { readonly type: 'settled'; readonly outcome: Outcome };

export type Meet = (demand: Demand) => Promise<Outcome>;

export interface AttestationDemand {
  readonly type: 'attestation';
  readonly attestor: Attestor;
  readonly predicateType: string;
  /** A valid attestation of this type by any other identity fails the demand. */
  readonly exclusive?: boolean;
  /** Every statement of this type by the attestor must pass it. */
  readonly test?: (statement: Statement) => Outcome;
}

/**
 * Which evidence a verifier finds. `detected` is cosign 3's way: bundles if there are any, and otherwise legacy tags.
 * Both that and `bundles` take a bundle with any predicate for a signature.
 */
export type Forms = 'all' | 'legacy-tags' | 'legacy' | 'bundles' | 'detected';

/** Someone whose signature counts. */
export interface Attestor {
  /** Completes "signed by": `the key cosign.pub`. */
  readonly name: string;
  /** How a verdict names the key, if it is one. */
  readonly keyName?: string;
  readonly signer: Signer | Doubt;
  /** Which certificates count. By default, all that the signer's roots vouch for. */
  readonly accepts?: (identity: CertificateIdentity) => boolean;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly repository?: string;
  readonly forms: Forms;
}

export function allOf(demands: readonly Demand[]): Demand {
  return { type: 'at-least', count: demands.length, of: demands };
}

export function settled(outcome: Outcome): Demand {
  return { type: 'settled', outcome };
}
