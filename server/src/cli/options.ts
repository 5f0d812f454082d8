// What a command is given, and the exit codes that it ends with.
import type { Level } from '../kubernetes/standard';

export const FORMATS = ['text', 'concise', 'json', 'sarif', 'github', 'gitlab', 'markdown'] as const;

/** The flags of all commands. */
export interface Options {
  readonly level?: Level;
  readonly pssVersion?: string;
  readonly kubeVersion?: string;
  readonly namespace?: string;
  readonly onlyNamespace?: readonly string[];
  readonly cluster?: string;
  readonly config?: string;
  readonly policy?: readonly string[];
  /** Each as `ADDRESS=FOLDER`. */
  readonly source?: readonly string[];
  readonly insecureRegistry?: readonly string[];
  readonly strict?: boolean;
  readonly format: (typeof FORMATS)[number];
  readonly render: boolean;
  readonly fetch?: boolean;
  readonly images?: boolean;
  readonly since?: string;
  readonly baseline?: string;
  readonly writeBaseline?: string;
  readonly diff?: boolean;
  readonly runAsUser?: number;
  readonly image?: readonly string[];
  readonly pin?: boolean;
  readonly refresh?: boolean;
  /** In seconds. */
  readonly timeout?: number;
  readonly context?: string;
  readonly output?: string;
}

export const EXIT = {
  clean: 0,
  /** A finding blocks. */
  blocked: 1,
  /** Wrong usage or config, a missing path, a file that could not be written, or a cluster that could not be asked. */
  usage: 2,
  /** Nothing blocks, but something went unchecked. */
  unchecked: 3,
} as const;

/** The user can mend it, so it is printed without a stack. */
export class UsageError extends Error {}
