// The addresses that a kustomization may have in place of a path.
import type { RemoteRepository } from '../remote/repository';

export interface RemoteBase {
  readonly repository: RemoteRepository;
  readonly folder: string;
}

const WITH_SCHEME = /^((?:https?|ssh):\/\/[^/]+\/|file:\/\/)(.*)$/is;
const LIKE_SCP = /^([a-z][a-z\d-]*@[^/:]+)[/:](.*)$/is;
const ON_GITHUB = /^github\.com[/:](.*)$/is;
/** Where the repository's own path ends. The first that matches counts. */
const ENDS = [/^(.*?_git\/[^/]*)(.*)$/s, /^(.*?)\/\/(.*)$/s, /^(.*?\.git)(.*)$/s, /^([^/]+\/[^/]+)(.*)$/s];

/** Kustomize hands any other address to git: one with `//`, `.git` or `?ref=`, or a bare path on a git host. */
export function isFileAddress(name: string): boolean {
  if (!/^https?:\/\/\S+$/.test(name) || !URL.canParse(name)) return false;
  const { hostname, pathname, searchParams } = new URL(name);
  if (/\/\/|\.git(?:\/|$)|\/_git\//.test(pathname) || searchParams.has('ref')) return false;
  return /\.(?:ya?ml|json)$/i.test(pathname) || !/^(?:github\.com|gitlab\.com|bitbucket\.org)$/.test(hostname);
}

/** Nothing for a path, or the address of a file. */
export function remoteBaseAt(name: string): RemoteBase | undefined {
  const [address = '', query] = name.replace(/^git::/i, '').split(/\?(.*)/s);
  const [, host, rest = ''] =
    WITH_SCHEME.exec(address) ??
    WITH_SCHEME.exec(address.replace(ON_GITHUB, 'https://github.com/$1')) ??
    LIKE_SCP.exec(address) ??
    [];
  const [, repository, folder = ''] = ENDS.map((end) => end.exec(rest)).find((match) => match !== null) ?? [];
  if (host === undefined || !repository || isFileAddress(name)) return undefined;
  const options = new URLSearchParams(query);
  return {
    repository: {
      type: 'git',
      url: host + (host.endsWith('/') ? '' : ':') + repository,
      revision: options.get('ref') || options.get('version') || 'HEAD',
      withoutSubmodules: /^(?:0|f|false)$/i.test(options.get('submodules') ?? ''),
    },
    folder: folder.replace(/^\/+/, '') || '.',
  };
}
