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
