import type { Level } from '../kubernetes/standard';

export const FORMATS = ['text', 'json', 'sarif', 'github'] as const;

/** The flags of `check`, `fix` and `verify`. */
export interface Options {
  readonly level?: Level;
  readonly pssVersion?: string;
  readonly namespace?: string;
  readonly config?: string;
  readonly policy?: readonly string[];
  readonly insecureRegistry?: readonly string[];
  readonly strict?: boolean;
  readonly format: (typeof FORMATS)[number];
  readonly render: boolean;
  readonly images?: boolean;
  readonly diff?: boolean;
  readonly runAsUser?: number;
  readonly image?: readonly string[];
  readonly pin?: boolean;
  readonly refresh?: boolean;
  /** In seconds. */
  readonly timeout?: number;
}
