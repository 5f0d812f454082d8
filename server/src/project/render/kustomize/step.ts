import type { Document } from '../../../yaml/document';
import type { Value } from '../../../yaml/value';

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
  | { readonly type: 'base' | 'component'; readonly file: string };
