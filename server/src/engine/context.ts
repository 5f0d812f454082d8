import type { KindRow } from '../kubernetes/kinds';
import type { Namespace } from '../kubernetes/namespace';
import type { Resource } from '../kubernetes/resource';
import type { Standard } from '../kubernetes/standard';
import type { RuleViolation } from '../rules/rule';
import type { Value } from '../yaml/value';

/** All that an analysis knows besides the text. With nothing set, pods are held to restricted at latest. */
export interface Context {
  readonly flags?: Partial<Standard>;
  /** From `.podmit.yaml`. */
  readonly config?: Partial<Standard> & { readonly mode?: 'enforce' | 'audit' };
  /** From the editor. */
  readonly setting?: Partial<Standard>;
  /** For resources that name none. */
  readonly defaultNamespace?: string;
  /** The definitions of a Namespace in other files. One in the text itself wins over them. */
  readonly namespaces?: (name: string) => readonly Namespace[];
  /** Kinds that `.podmit.yaml` adds. */
  readonly kinds?: readonly KindRow[];
  readonly policies?: OfflinePolicies;
  /** The text is a Helm template. */
  readonly template?: boolean;
  /** The text is a patch, or something may patch it, so nothing in it counts as missing. */
  readonly partial?: boolean;
}

/** The project's admission policies, as far as they matter without the network. */
export interface OfflinePolicies {
  /** Whether a policy finds images in this kind, which then cannot be skipped. */
  extractsFrom(kind: string): boolean;
  /** Images that a policy's `imageExtractors` find in the resource. */
  extractImages(resource: Resource): readonly Value[];
  /** What is wrong with a resource that is itself a policy. Each violation sets its mode. */
  lint(resource: Resource): readonly RuleViolation[];
}
