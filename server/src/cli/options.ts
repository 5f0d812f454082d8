// What a command is given, and the exit codes that it ends with.
import type { Level } from '../kubernetes/standard';

export const FORMATS = ['text', 'json', 'sarif', 'github'] as const;

/** The flags of `check`, `fix` and `verify`. */
export interface Options {
  readonly level?: Level;
  readonly pssVersion?: string;
  readonly kubeVersion?: string;
  readonly namespace?: string;
  readonly config?: string;
  readonly policy?: readonly string[];
  readonly insecureRegistry?: readonly string[];
  readonly strict?: boolean;
  readonly format: (typeof FORMATS)[number];
  readonly render: boolean;
  readonly fetch?: boolean;
  readonly images?: boolean;
  readonly diff?: boolean;
  readonly runAsUser?: number;
  readonly image?: readonly string[];
  readonly pin?: boolean;
  readonly refresh?: boolean;
  /** In seconds. */
  readonly timeout?: number;
}

export const EXIT = {
  clean: 0,
  /** A finding blocks. */
  blocked: 1,
  /** Wrong usage or config, a missing path, or a file that could not be written. */
  usage: 2,
  /** Nothing blocks, but something went unchecked. */
  unchecked: 3,
} as const;

/** The user can mend it, so it is printed without a stack. */
export class UsageError extends Error {}
