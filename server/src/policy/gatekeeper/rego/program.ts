// A template's Rego as `opa` gets it, and what comes back. Both are plain data, so that any thread can have them.

export interface RegoProgram {
  /** Equal for equal programs. */
  readonly key: string;
  readonly version: 'v0' | 'v1';
  /** The template's own module, and then its libraries, as they are written. */
  readonly written: readonly string[];
  /** The same, where what only the cluster knows is asked of the host. */
  readonly modules: readonly string[];
  /** The path of the rule `violation`. */
  readonly entrypoint: string;
  /** The functions that the modules may call besides OPA's own, each with the number of its arguments. */
  readonly hostFunctions: Readonly<Record<string, number>>;
}

/** It has either the WebAssembly or the reason why there is none. */
export interface RegoBuild {
  readonly wasm?: Uint8Array;
  /** A clause. */
  readonly why?: string;
  /** Set if `why` is that `opa` is not installed. */
  readonly needsOpa?: boolean;
  /** Set if `why` is a mistake in the Rego: the index of the module, and the line in it from 1. */
  readonly mistake?: { readonly module: number; readonly line: number };
}

/** By the key of the program. */
export type RegoBuilds = ReadonlyMap<string, RegoBuild>;
