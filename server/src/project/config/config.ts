import type { Environment } from '../../engine/environment';
import type { ImagesConfig } from '../../images/trust';
import type { KindRow } from '../../kubernetes/kinds';
import type { Platform } from '../../kubernetes/standard';
import type { Span } from '../../yaml/span';

export const CONFIG_NAME = '.podmit.yaml';

export interface ConfigProblem {
  readonly span: Span;
  readonly message: string;
}

/** One entry of `helm:`. */
export interface HelmRelease {
  /** The chart's folder. */
  readonly chart: string;
  readonly values: readonly string[];
  readonly namespace?: string;
}

/** A `.podmit.yaml`, checked, with its paths made absolute. */
export interface Config {
  /** Absent for the defaults. */
  readonly file?: string;
  readonly text: string;
  /** With any of these, all else is at its default. */
  readonly problems: readonly ConfigProblem[];
  /** The other files that were read for it. */
  readonly inputs: readonly string[];
  readonly podSecurity: Environment['config'];
  readonly cluster: { readonly version?: string; readonly platform?: Platform; readonly snapshot?: string };
  readonly exclude: readonly string[];
  readonly excludes: (file: string) => boolean;
  readonly policies: readonly string[];
  readonly discoverPolicies: boolean;
  readonly images: ImagesConfig;
  readonly helm: readonly HelmRelease[];
  readonly kinds: readonly KindRow[];
}

export const DEFAULT_CONFIG: Config = {
  text: '',
  problems: [],
  inputs: [],
  podSecurity: undefined,
  cluster: {},
  exclude: [],
  excludes: () => false,
  policies: [],
  discoverPolicies: true,
  images: { trust: [], ignore: [] },
  helm: [],
  kinds: [],
};
