// Pod Security Standards: a level at a version.

/** From the weakest to the strictest. */
export const LEVELS = ['privileged', 'baseline', 'restricted'] as const;
export type Level = (typeof LEVELS)[number];

export interface Standard {
  readonly level: Level;
  /** `latest` or `v1.N`. */
  readonly version: string;
}

export const VERSION_PATTERN = /^(?:latest|v1\.(?:0|[1-9]\d*))$/;

export function isLevel(text: string | undefined): text is Level {
  return LEVELS.some((level) => level === text);
}

export function isVersion(text: string | undefined): text is string {
  return text !== undefined && VERSION_PATTERN.test(text);
}

/** The N of `v1.N`. `latest` is above every number. */
export function minorOf(version: string): number {
  return version === 'latest' ? Number.MAX_SAFE_INTEGER : Number(version.slice('v1.'.length));
}

/** Positive when `a` is the stricter. Later versions count as stricter. */
export function compareStandards(a: Standard, b: Standard): number {
  return LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level) || minorOf(a.version) - minorOf(b.version);
}

export function formatStandard({ level, version }: Standard): string {
  return `${level}:${version}`;
}

/** The newest version of Kubernetes whose checks Podmit has. */
export const NEWEST_KNOWN_VERSION = 'v1.37';

/** As people and API servers write it: `1.30`, `v1.30.2` or `v1.30.2-eks-1552ad0`. */
export const CLUSTER_VERSION_PATTERN = /^v?1\.(0|[1-9]\d{0,3})(?:\.(\d+)(?:[-+][\w.+-]+)?)?$/;

/** The version that a cluster applies: `latest` means its own, and it knows none that is newer. */
export function versionInCluster(version: string, clusterVersion: string | undefined): string {
  const minor = CLUSTER_VERSION_PATTERN.exec(clusterVersion ?? '')?.[1];
  return minor !== undefined && Number(minor) < minorOf(version) ? `v1.${minor}` : version;
}

export const PLATFORMS = ['kubernetes', 'openshift'] as const;
export type Platform = (typeof PLATFORMS)[number];
