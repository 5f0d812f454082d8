// Versions and ranges as Helm reads them. Its library differs from npm's in a few ways.
import semver from 'semver';
import { CLUSTER_VERSION_PATTERN, minorOf, NEWEST_KNOWN_VERSION } from '../../kubernetes/standard';

/** A patch release that is later than any that a chart will ask for. */
const LATE_PATCH = 99;
const MINORS_AHEAD = 30;

export function isExactVersion(text: string): boolean {
  return /^v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$/.test(text);
}

/** Commas mean "and", `!=` excludes, and a range that names any prerelease admits them all. */
export function satisfies(version: string, range: string): boolean {
  const parsed = parseVersion(version);
  if (!parsed) return false;
  return range.split('||').some((alternative) => {
    const options = { loose: true, includePrerelease: /\d-\w/.test(alternative) };
    const exclusion = /!=\s*([^\s,]+)/g;
    const excluded = Array.from(alternative.matchAll(exclusion), (match) => match[1] ?? '');
    const rest = alternative.replace(exclusion, '').replaceAll(',', ' ');
    return semver.satisfies(parsed, rest, options) && !excluded.some((one) => semver.satisfies(parsed, one, options));
  });
}

/** The version that is spelt like the range, or else the newest in it. */
export function bestVersion(versions: readonly string[], range: string): string | undefined {
  if (isExactVersion(range) && versions.includes(range)) return range;
  const fitting = versions.filter((version) => satisfies(version, range));
  return fitting.sort((a, b) => semver.rcompare(parseVersion(a) ?? '', parseVersion(b) ?? ''))[0];
}

function parseVersion(text: string): semver.SemVer | null {
  return semver.parse(text, { loose: true }) ?? (/^v?\d+(?:\.\d+)?$/.test(text) ? semver.coerce(text) : null);
}

/**
 * The version of Kubernetes to render a chart for: the cluster's, or else the one nearest to the newest known that the
 * chart's `kubeVersion` allows. Where none fits, Helm is left to say so.
 */
export function kubeVersionFor(allowed: string | undefined, clusterVersion: string | undefined): string {
  const [, minor, patch] = CLUSTER_VERSION_PATTERN.exec(clusterVersion ?? '') ?? [];
  if (patch !== undefined) return `1.${minor}.${patch}`;
  const newest = minorOf(NEWEST_KNOWN_VERSION);
  const older = Array.from({ length: newest + 1 }, (_, index) => newest - index);
  const later = Array.from({ length: MINORS_AHEAD }, (_, index) => newest + index + 1);
  const minors = minor === undefined ? [...older, ...later] : [minor];
  const candidates = minors.flatMap((one) => [`1.${one}.0`, `1.${one}.${LATE_PATCH}`]);
  return candidates.find((version) => satisfies(version, allowed ?? '')) ?? `1.${minor ?? newest}.0`;
}
