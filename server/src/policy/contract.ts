// What the rest of Podmit gives to the policy layer and gets from it. Types only, so importing it loads nothing.
import type { PolicyAdvisor } from '../engine/context';
import type { ImageUse } from '../kubernetes/image-use';
import type { ImageVerdict, RelatedLocation } from '../kubernetes/image-verdict';
import type { Namespace } from '../kubernetes/namespace';
import type { Resource } from '../kubernetes/resource';
import type { ImageInspector, LookupOptions } from '../signatures/model';

/** One entry of `images.trust`. It has a key or a keyless identity, never both. */
export interface TrustRule {
  readonly images: readonly string[];
  /** The PEM is already read and known to be valid. The name is its file as the config spells it. */
  readonly key?: { readonly pem: string; readonly name: string };
  readonly keyless?: { readonly issuer: string; readonly subject: string };
  readonly requireLog: boolean;
  readonly annotations: Readonly<Record<string, string>>;
  readonly repository?: string;
  readonly mode: 'enforce' | 'audit';
  readonly source: RelatedLocation;
}

/** The `images` section of `.podmit.yaml`. */
export interface ImagesConfig {
  readonly trust: readonly TrustRule[];
  readonly ignore: readonly string[];
  readonly uncovered?: 'enforce' | 'audit' | 'ignore';
  /** An absolute path. */
  readonly trustedRoot?: string;
}

export interface ProjectResource {
  /** An absolute path. */
  readonly file: string;
  readonly resource: Resource;
}

export interface PolicyInput {
  readonly images: ImagesConfig;
  /** Kyverno policies and exceptions. */
  readonly policies: readonly ProjectResource[];
  /** The project's definitions of a Namespace. */
  readonly namespaces: (name: string) => readonly Namespace[];
  /** The project's Secrets or ConfigMaps of that name, in any namespace. */
  readonly find: (kind: 'Secret' | 'ConfigMap', name: string) => readonly Resource[];
}

export interface JudgeOptions extends Pick<LookupOptions, 'network' | 'timeoutMs' | 'signal'> {
  readonly inspector: ImageInspector;
  /** The definitions of the image's Namespace that decide its level, where those are not just the project's. */
  readonly namespaces?: readonly Namespace[];
}

/** `images.trust` and every Kyverno policy in force, compiled to one model. */
export interface PolicySet extends PolicyAdvisor {
  /** The policies that verify images, for the summary. */
  readonly inForce: readonly { readonly kind: string; readonly name: string; readonly file: string }[];
  /**
   * A registry fault gives `unknown`, never a rejection of the promise. Resolves to nothing when `network` is `never`
   * and the cache cannot answer. Rejects only when the signal aborts.
   */
  judge(use: ImageUse, options: JudgeOptions): Promise<ImageVerdict | undefined>;
}
