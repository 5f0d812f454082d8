// Reads the address of a git repository, strictly enough that git, curl and ssh cannot take it for another host's.
import { FetchError } from './remote';

export interface GitServer {
  /** As `GIT_ALLOW_PROTOCOL` names it. */
  readonly protocol: string;
  /** For the address guard, which knows only HTTP: `https` if the connection is encrypted, and otherwise `http`. */
  readonly url: URL;
}

const HOST = String.raw`([a-z\d][\w.-]*|\[[\da-f:]+\])`;
const PATH = String.raw`(?:[\w.~+@/:=,-]|%20)+`;
const OVER_HTTP = new RegExp(
  String.raw`^(https?)://(?:[\w.~%!$&'()*+,;=:-]+@)?${HOST}(?::(\d+))?/[\w.~+@/:=,%-]+$`,
  'i',
);
const OVER_SOCKET = new RegExp(String.raw`^(ssh|git)://(?:\w[\w.-]*@)?${HOST}(?::(\d+))?/${PATH}$`, 'i');
/** As in `git@host:path`. A single letter before the colon is a drive. */
const LIKE_SCP = new RegExp(String.raw`^(?:\w[\w.-]*@)?(?![a-z]:)${HOST}:(?![:-]|//)${PATH}$`, 'i');
const PORTS: Readonly<Record<string, number>> = { https: 443, http: 80, ssh: 22, git: 9418 };

/** Nothing for a folder, a remote helper, or an address that could be read in two ways. */
export function serverOf(address: string): GitServer | undefined {
  const scpHost = LIKE_SCP.exec(address)?.[1];
  const [, scheme = 'ssh', host = scpHost, port] = OVER_HTTP.exec(address) ?? OVER_SOCKET.exec(address) ?? [];
  const protocol = scheme.toLowerCase();
  const url = `${protocol === 'http' || protocol === 'git' ? 'http' : 'https'}://${host}:${port ?? PORTS[protocol]}`;
  const climbs = /[/:](?:\.|%2e){2}(?:\/|%2f|$)/i.test(address);
  return host !== undefined && !climbs && URL.canParse(url) ? { protocol, url: new URL(url) } : undefined;
}

export function requireServer(address: string): GitServer {
  const server = serverOf(address);
  if (server) return server;
  throw new FetchError('Its address is not that of a git server over HTTPS or SSH. Correct it.');
}

/** A submodule's address may be relative to that of its repository. */
export function submoduleAddress(given: string, parent: string): string {
  const [, step, rest = ''] = /^(\.\.?)\/(.*)/.exec(given) ?? [];
  if (step === undefined) return given;
  const base = parent.replace(/\/+$/, '');
  const folder = step === '.' ? `${base}/` : base.replace(/[^/:]*$/, '');
  return /^\.\.?\//.test(rest) ? submoduleAddress(rest, folder) : folder + rest;
}
