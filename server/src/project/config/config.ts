import type { Environment } from '../../engine/environment';
import type { ImagesConfig } from '../../images/trust';
import type { KindRow } from '../../kubernetes/kind-row';
import type { Platform } from '../../kubernetes/standard';
import type { Span } from '../../yaml/span';

export const CONFIG_NAME = '.podmit.yaml';

export interface ConfigProblem {
  readonly span: Span;
  readonly message: string;
}

/** One entry of `helm:`. */
export interface HelmEntry {
  /** The chart's folder. */
  readonly chart: string;
  readonly values: readonly string[];
  readonly namespace?: string;
}

/** One entry of `clusters:`. Its settings go on top of the config's own. */
export interface ClusterEntry extends Pick<Config, 'cluster' | 'podSecurity' | 'policies'> {
  readonly name: string;
  readonly paths: readonly string[];
  readonly destinations: readonly string[];
  readonly labels: Readonly<Record<string, string>>;
  readonly variables: Readonly<Record<string, string>>;
  readonly apiVersions: readonly string[];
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
  readonly clusters: readonly ClusterEntry[];
  /** The folder that is published at each address. */
  readonly sources: ReadonlyMap<string, string>;
  readonly exclude: readonly string[];
  readonly excludes: (file: string) => boolean;
  readonly policies: readonly string[];
  readonly discoverPolicies: boolean;
  readonly images: ImagesConfig;
  readonly helm: readonly HelmEntry[];
  readonly kinds: readonly KindRow[];
}

export const DEFAULT_CONFIG: Config = {
  text: '',
  problems: [],
  inputs: [],
  podSecurity: undefined,
  cluster: {},
  clusters: [],
  sources: new Map(),
  exclude: [],
  excludes: () => false,
  policies: [],
  discoverPolicies: true,
  images: { trust: [], ignore: [] },
  helm: [],
  kinds: [],
};
