// What the rest of Podmit gives to the policy layer and gets from it. Types only, so importing it loads nothing.
import type { OfflinePolicies } from '../engine/context';
import type { ImageVerdict } from '../images/result';
import type { ImagesConfig } from '../images/trust';
import type { LookupSettings } from '../images/verifier';
import type { ImageUse } from '../kubernetes/image-use';
import type { Resource } from '../kubernetes/resource';

export interface ProjectResource {
  /** An absolute path. */
  readonly file: string;
  readonly resource: Resource;
}

export interface PolicyInput {
  readonly images: ImagesConfig;
  /** Kyverno policies and exceptions. */
  readonly policies: readonly ProjectResource[];
  /** The project's Secrets or ConfigMaps of that name, in any namespace. */
  readonly find: (kind: 'Secret' | 'ConfigMap', name: string) => readonly Resource[];
}

/** `images.trust` and every Kyverno policy in force, compiled to one model. */
export interface PolicySet extends OfflinePolicies {
  /** The policies that verify images, for the summary. */
  readonly inForce: readonly { readonly kind: string; readonly name: string; readonly file: string }[];
  /**
   * A registry fault gives `unknown`, never a rejection of the promise. Resolves to nothing when `network` is `never`
   * and the cache cannot answer. Rejects only when the signal aborts.
   */
  judge(use: ImageUse, options: LookupSettings): Promise<ImageVerdict | undefined>;
}
