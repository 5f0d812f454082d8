// A git repository or an OCI artifact that a resource names, and its address.
import { mask, type Secrets } from '../../util/mask';

export interface RemoteRepository {
  readonly type: 'git' | 'artifact' | 'bucket';
  /** Empty if the project does not show it. */
  readonly url: string;
  /** In git a commit, a full reference, or the name of a branch or tag. In a registry a tag or a digest. */
  readonly revision?: string;
  /** A range of versions among its tags. It goes before `revision`, if any tag is within it. */
  readonly range?: string;
  /** A regular expression that narrows the tags of a registry. */
  readonly tagFilter?: string;
  /** The media type of an artifact's layer, if it is not the first. */
  readonly layerType?: string;
  /** Git's submodules are left out. */
  readonly withoutSubmodules?: boolean;
  /** What must be masked in all that is said of it. */
  readonly secrets?: Secrets;
}

export function isCommit(revision = ''): boolean {
  return /^[\da-f]{40}$/i.test(revision);
}

/** Such as `github.com/acme/shop`: the same for every spelling of an address, with any login, port or scheme. */
export function plainAddress(url: string): string {
  return url
    .toLowerCase()
    .replace(
      /^[a-z][\w+]*:\/\/(?:[^/]*@)?([^/]*?)(?::\d+)?(?=\/|$)|^(?:[^/]*@)?([^/:]+):\/?/,
      (_, host?: string, scp?: string) => host ?? `${scp}/`,
    )
    .replace(/(?:\.git)?\/*$/, '');
}

/** As a message has it: without its scheme, its login and `.git`. */
export function shownAddress(url: string): string {
  return mask(url).replace(/^(?:[a-z][\w+]*:\/\/)?(?:[^/]*@)?|(?:\.git)?\/*$/gi, '');
}

export function repositoryName(url: string): string {
  return plainAddress(url).replace(/.*[/\\]/, '');
}
