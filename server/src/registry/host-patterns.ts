import { matchesStars } from '../util/wildcard';

const PATTERN = /^(?:[a-z]+:\/\/)?(\[[^\]]*\]|[^:/]*)(?::(\d+|\*))?\/?$/;

/** Whether `matchesHost` can make anything of it. */
export function isHostPattern(pattern: string): boolean {
  return /^[^\s,]+$/.test(PATTERN.exec(pattern.trim().toLowerCase())?.[1] ?? '');
}

/** Whether a URL's host matches `NAME` or `NAME:PORT`, where `*` stands for anything and no port for any port. */
export function matchesHost(patterns: readonly string[], url: URL): boolean {
  return patterns.some((pattern) => {
    const [, name, namedPort = '*'] = PATTERN.exec(pattern.trim().toLowerCase()) ?? [];
    return (
      name !== undefined && (namedPort === '*' || namedPort === portOf(url)) && matchesStars(name, hostnameOf(url))
    );
  });
}

export function portOf({ port, protocol }: URL): string {
  return port || (protocol === 'https:' ? '443' : '80');
}

/** Without the final dot of a fully qualified name, which reaches the same host. */
export function hostnameOf(url: URL): string {
  return url.hostname.replace(/\.$/, '');
}

/** A host must match every list that is not empty. The keys say where the user can change each. */
export type AllowLists = Readonly<Record<string, readonly string[]>>;

export function allowListsOf(env: NodeJS.ProcessEnv, setting: readonly string[] = []): AllowLists {
  return {
    PODMIT_ALLOWED_HOSTS: (env['PODMIT_ALLOWED_HOSTS'] ?? '').split(',').filter((pattern) => pattern.trim() !== ''),
    'the setting podmit.images.allowedHosts': setting,
  };
}

/** Why the host may not be contacted, if that is so. It follows the host's name in a sentence. */
export function whyNotAllowed(lists: AllowLists, url: URL): string | undefined {
  const [source] =
    Object.entries(lists).find(([, patterns]) => patterns.length > 0 && !matchesHost(patterns, url)) ?? [];
  return source && `is not in ${source}. Add it there to allow it.`;
}
