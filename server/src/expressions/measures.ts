// The kinds of text that Kyverno compares by value: Go durations, numbers and semantic versions.
import compareSemver from 'semver/functions/compare';
import validSemver from 'semver/functions/valid';

const SECONDS: Readonly<Record<string, number>> = { ns: 1e-9, us: 1e-6, µs: 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600 };
const DURATION_PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h)/gy;

/** In seconds. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[-+]/, '');
  if (unsigned === '0') return 0;
  if (!/^[\d.]/.test(unsigned)) return undefined;
  const parts = [...unsigned.matchAll(DURATION_PART)];
  if (parts.length === 0 || parts.map(([part]) => part).join('') !== unsigned) return undefined;
  const seconds = parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (SECONDS[unit] ?? 0), 0);
  return text.startsWith('-') ? -seconds : seconds;
}

/** As Go prints one: `26h3m0.5s`. */
export function formatDuration(milliseconds: number): string {
  const size = Math.abs(milliseconds);
  const sign = milliseconds < 0 ? '-' : '';
  if (size > 0 && size < 1000) return `${sign}${size}ms`;
  const hours = Math.floor(size / 3_600_000);
  const minutes = Math.floor(size / 60_000) % 60;
  return `${sign}${hours ? `${hours}h` : ''}${hours || minutes ? `${minutes}m` : ''}${(size % 60_000) / 1000}s`;
}

export function parseNumber(text: string): number | undefined {
  return /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i.test(text) ? Number(text) : undefined;
}

/** Negative when `a` is the earlier. Nothing unless both are semantic versions. */
export function compareVersions(a: string, b: string): number | undefined {
  // The library would also take a leading "v" or "=", which Kyverno does not.
  const isVersion = (text: string): boolean => /^\d/.test(text) && validSemver(text) !== null;
  return isVersion(a) && isVersion(b) ? compareSemver(a, b) : undefined;
}

export function compareTexts(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** Whether an operator such as `>=` or `!=` holds for a difference. Without one, the two must be equal. */
export function ordersAs(operator: string, difference: number): boolean {
  if (operator.startsWith('!')) return difference !== 0;
  return difference === 0 ? operator === '' || operator.endsWith('=') : operator.startsWith(difference < 0 ? '<' : '>');
}
