// The one model that trust rules and every kind of policy for images compile to.
import type { Mode, RelatedLocation } from '../findings/finding';
import type { ImageReference } from '../kubernetes/image-reference';
import type { ImageUse } from '../kubernetes/image-use';
import type { Resource } from '../kubernetes/resource';
import type { Unknown } from '../kubernetes/tristate';
import type {
  CertificateIdentity,
  Evidence,
  InspectedImage,
  PassedVerification,
  Signer,
  Statement,
} from '../signatures/model';
import type { Value } from '../yaml/value';
import type { Outcome } from './outcome';

/** An image where it is used, with the reference that is to be verified. */
export interface ImageSubject extends ImageUse {
  readonly image: ImageReference;
}

/** Finds the rules that apply to an image. It contacts no registry. */
export type RuleMatcher = (subject: ImageSubject) => readonly MatchedRule[];

/** The reference that a policy makes of the text at a place, if it makes another. */
export type Rewrite = (use: ImageUse) => string | Unknown | undefined;

/** A policy that verifies images, compiled. */
export interface ImagePolicy {
  readonly match: RuleMatcher;
  /** The kinds in which it finds images that are no container's, and those images. */
  readonly extractsFrom?: (kind: string) => boolean;
  readonly extractImages?: (resource: Resource) => Value[];
  readonly rewrite?: Rewrite;
  /** It may refuse an image by its name alone, and matching is cheap enough for each keystroke. */
  readonly refusesByName?: boolean;
}

/** What one rule asks of one image. */
export interface MatchedRule {
  /** Starts a sentence: `ClusterPolicy "signed", rule "verify"`. */
  readonly label: string;
  readonly source: RelatedLocation;
  /** It comes from `images.trust`, and not from a policy. */
  readonly isTrustRule?: boolean;
  /** The policy comes from a rendering, so the spans of its fields are in no file. */
  readonly isRendered?: boolean;
  readonly mode: Mode;
  /** Set when the rule may not apply at all. */
  readonly unknown?: Unknown;
  readonly requirement?: Requirement;
  /** The exceptions that spare the image this rule. It is then only named, and never verified against. */
  readonly excusedBy?: readonly string[];
  /** Passing is not enough: a signer must have been verified on the way. */
  readonly needsSigner?: boolean;
  /** All rules with this set count a signer that any of them has verified. */
  readonly sharesSigners?: boolean;
  /** What becomes of a reference without a digest. */
  readonly digest?: 'added' | 'required';
  /** Whether the image would still be covered with this digest written after it. By default it would. */
  readonly coversPinned?: (digest: string) => boolean;
}

export type Requirement =
  | { readonly type: 'signature'; readonly attestor: Attestor }
  | AttestationRequirement
  | { readonly type: 'at-least'; readonly count: number; readonly of: readonly Requirement[] }
  /** An expression, which asks for signatures and attestations as it goes. */
  | {
      readonly type: 'program';
      readonly run: (
        checkRequirement: RequirementChecker,
        image: Pick<InspectedImage, 'digest' | 'attestationTypes'>,
      ) => Promise<Outcome>;
    }
  /** The outcome is known without asking the registry. */
  | { readonly type: 'settled'; readonly outcome: Outcome };

export type RequirementChecker = (requirement: Requirement) => Promise<Outcome>;

export interface AttestationRequirement {
  readonly type: 'attestation';
  readonly attestor: Attestor;
  readonly predicateType: string;
  /** A valid attestation of this type by any other identity fails the requirement. */
  readonly exclusive?: boolean;
  /** Every statement of this type by the attestor must pass it. */
  readonly test?: (statement: Statement) => Outcome;
}

/**
 * Which evidence a verifier finds. `detected` is cosign 3's way: bundles if there are any, and otherwise legacy tags.
 * Both that and `bundles` take a bundle with any predicate for a signature.
 */
export type Forms = 'all' | 'legacy-tags' | 'legacy' | 'bundles' | 'detected' | 'notary';

/** Someone whose signature counts. */
export interface Attestor {
  /** Completes "signed by": `the key cosign.pub`. */
  readonly name: string;
  /** How a verdict names the key, if it is one. */
  readonly keyName?: string;
  readonly signer: Signer | Unknown;
  /** Which certificates count. By default, all that the signer's roots vouch for. */
  readonly accepts?: (identity: CertificateIdentity) => boolean;
  /** What a verifier still has against evidence that is valid and by this attestor. */
  readonly checks?: readonly EvidenceCheck[];
  readonly annotations?: Readonly<Record<string, string>>;
  readonly repository?: string;
  readonly forms: Forms;
}

/** Nothing if the evidence counts. */
export type EvidenceCheck = (evidence: Evidence, verification: PassedVerification) => Outcome | undefined;

export function allOf(requirements: readonly Requirement[]): Requirement {
  return { type: 'at-least', count: requirements.length, of: requirements };
}

export function anyOf(requirements: readonly Requirement[]): Requirement {
  return { type: 'at-least', count: 1, of: requirements };
}

export function settled(outcome: Outcome): Requirement {
  return { type: 'settled', outcome };
}

export function keyAttestor(keyName: string, signer: Signer): Pick<Attestor, 'name' | 'keyName' | 'signer'> {
  return { name: `the key ${keyName}`, keyName, signer };
}
