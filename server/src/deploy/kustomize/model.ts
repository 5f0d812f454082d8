// A kustomization as it has been read: the steps that it takes, and the files that it names.
import type { Location } from '../../findings/finding';
import type { Document } from '../../yaml/document';
import type { Value } from '../../yaml/value';
import type { NotRendered } from '../not-rendered';

export interface Kustomization {
  readonly file: string;
  readonly component: boolean;
  /** In Kustomize's order. */
  readonly steps: readonly Step[];
  /** Files that Kustomize takes as instructions: this one, and configurations of its built-in transformers. */
  readonly instructions: readonly string[];
  /** Files that it only reads, such as a generator's. */
  readonly data: readonly string[];
  /** The entries of its `configMapGenerator` and `secretGenerator`. */
  readonly generators: readonly Generated[];
  /** Each is rendered first, and its output is then one more file of resources. */
  readonly charts: readonly ChartEntry[];
  readonly remotes: readonly RemoteMention[];
  /** Its bases and components in git repositories. `local` is the folder where each was found. */
  readonly remoteBases: readonly RemoteMention[];
  /** What Flux or Argo CD add to it. */
  readonly additions?: Document;
  readonly refusal?: NotRendered;
}

export interface Generated {
  readonly kind: 'ConfigMap' | 'Secret';
  readonly name: string;
  /** Its entry, and the files that it takes in. */
  readonly entry: Mention;
  readonly files: readonly { readonly key?: string; readonly file: string }[];
}

export interface ChartEntry extends Mention {
  /** The made-up file for its output. */
  readonly output: string;
  /** Those that it names, the strongest last. */
  readonly valuesFiles: readonly string[];
  /** The chart's folder, if the project has it. */
  readonly folder?: string;
}

/** A file that is named by its address. */
export interface RemoteMention extends Mention {
  readonly url: string;
  /** The made-up file for its content. */
  readonly local: string;
}

/** A value that names something, and where it is written. */
export interface Mention {
  readonly file: string;
  readonly document: Document;
  readonly value: Value;
}

export interface PatchStep {
  readonly type: 'patch';
  /** The file that holds the patch's text. */
  readonly file: string;
  /** The string that holds it, if that file is not the patch itself. */
  readonly inline?: { readonly document: Document; readonly value: Value };
  /** The kind that its `target` selects. */
  readonly kind?: string;
}

export interface ImageStep {
  readonly type: 'image';
  readonly file: string;
  readonly document: Document;
  readonly entry: Value;
}

/** What is done to the resources gathered so far. An `opaque` step may do anything. */
export type Transform =
  PatchStep | ImageStep | { readonly type: 'namespace'; readonly name: string } | { readonly type: 'opaque' };

export type Step =
  | Transform
  | { readonly type: 'resources'; readonly file: string }
  | { readonly type: 'base' | 'component'; readonly file: string; readonly namedAt?: Location };
