const PATTERN = /^(?:[a-z]+:\/\/)?(\[[^\]]*\]|[^:/]*)(?::(\d+|\*))?\/?$/;

/** Whether `matchesHost` can make anything of it. */
export function isHostPattern(pattern: string): boolean {
  return /^[^\s,]+$/.test(PATTERN.exec(pattern.trim().toLowerCase())?.[1] ?? '');
}

/** Whether a URL's host matches `NAME` or `NAME:PORT`, where `*` stands for anything and no port for any port. */
export function matchesHost(patterns: readonly string[], url: URL): boolean {
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  return patterns.some((pattern) => {
    const [, name, namedPort = '*'] = PATTERN.exec(pattern.trim().toLowerCase()) ?? [];
    return name !== undefined && (namedPort === '*' || namedPort === port) && toRegExp(name).test(hostnameOf(url));
  });
}

/** Without the final dot of a fully qualified name, which reaches the same host. */
export function hostnameOf(url: URL): string {
  return url.hostname.replace(/\.$/, '');
}

function toRegExp(name: string): RegExp {
  return new RegExp(`^${name.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*')}$`);
}
