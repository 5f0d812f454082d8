// What a target needs from elsewhere.
import { isDigest } from '../../kubernetes/image-reference';
import { mask, type Secrets } from '../../util/mask';
import { isExactVersion } from '../helm/versions';
import { FETCH_CURE, NotRendered } from '../not-rendered';
import type { Mount } from '../sources';
import { isCommit, plainAddress, type RemoteRepository, shownAddress } from './repository';

export interface RemoteChart {
  readonly type: 'chart';
  /** The address of a chart repository, `oci://` and the path above the chart, or `@` and a name of the user's for one. */
  readonly repository: string;
  readonly name: string;
  /** A version, a range, or in an OCI registry a tag or a digest. Empty for the newest. */
  readonly version: string;
  /** `version` is a tag, even if it reads as a range. */
  readonly isTag?: boolean;
  /** A regular expression that narrows the tags of an OCI registry. */
  readonly tagFilter?: string;
  /** What must be masked in all that is said of it. */
  readonly secrets?: Secrets;
}

export interface RemoteFile {
  readonly type: 'file';
  readonly url: string;
}

export type Remote = RemoteChart | RemoteFile | RemoteRepository;

/** What has been fetched. It never touches the network, and rejects with `NotFetched` for anything else. */
export interface FetchedContent {
  chart(chart: RemoteChart): Promise<FetchedChart>;
  file(file: RemoteFile): Promise<Buffer>;
}

export interface FetchedChart {
  /** The made-up folder that its files are in. */
  readonly folder: string;
  readonly mount: Mount;
}

export class NotFetched extends NotRendered {
  override readonly needsFetch = true;

  /** `failure` says why the last attempt to fetch it failed. */
  constructor(remote: Remote, failure?: string) {
    const what = describeRemote(remote);
    const reason = failure === undefined ? 'has not been fetched' : 'could not be fetched';
    super(`${what} ${reason}`, undefined, failure ?? FETCH_CURE);
  }
}

export function remoteKey(remote: Remote): string {
  if (remote.type === 'file') return `file ${remote.url}`;
  if (remote.type === 'chart') {
    const { repository, name, version, isTag = false, tagFilter = '' } = remote;
    return `chart ${JSON.stringify([repository.replace(/\/+$/, ''), name, version, isTag, tagFilter])}`;
  }
  const { type, url, revision, range, tagFilter, layerType, withoutSubmodules = false } = remote;
  // A commit is the same at every address.
  const parts =
    isFixed(remote) && type === 'git' ? [revision?.toLowerCase()] : [url, revision, range, tagFilter, layerType];
  return `${type} ${JSON.stringify([...parts, withoutSubmodules])}`;
}

export const REMOTE_NOUNS: Readonly<Record<Remote['type'], string>> = {
  chart: 'chart',
  file: 'file',
  git: 'git repository',
  artifact: 'OCI artifact',
  bucket: 'bucket',
};

/** Such as "the chart web 1.x". */
export function describeRemote(remote: Remote): string {
  if (remote.type === 'file') return maskFor(remote, withoutLogin(remote.url));
  const what =
    remote.type === 'chart'
      ? `${remote.name} ${remote.version}`
      : `${shownAddress(remote.url)} ${describeRevision(remote)}`;
  return maskFor(remote, `the ${REMOTE_NOUNS[remote.type]} ${what}`.trim());
}

function describeRevision({ range, revision = range }: RemoteRepository): string {
  if (revision === undefined || revision === 'HEAD') return '';
  return `at ${isCommit(revision) ? revision.slice(0, 7) : revision.replace(/^refs\/(?:heads|tags)\//, '')}`;
}

export function maskFor(remote: Remote, text: string): string {
  return mask(text, remote.type === 'file' ? [] : remote.secrets);
}

export function hostOfRemote(remote: Remote): string {
  const address = withoutLogin(remote.type === 'chart' ? remote.repository : remote.url);
  return /^\w+:\/\/([^/]+)/.exec(address)?.[1] ?? plainAddress(address).replace(/\/.*/, '');
}

function withoutLogin(address: string): string {
  return address.replace(/(?<=^\w+:\/\/)[^/]*@/, '');
}

/** Whether asking again could only give the same. */
export function isFixed(remote: Remote): boolean {
  if (remote.type === 'chart') return isDigest(remote.version) || isExactVersion(remote.version);
  return remote.type === 'git' ? isCommit(remote.revision) : remote.type !== 'file' && isDigest(remote.revision ?? '');
}

/** Why something could not be fetched. The message is one or two sentences that say why, and what to do. */
export class FetchError extends Error {}

export function tooLarge(maxBytes: number): FetchError {
  return new FetchError(`It is larger than the limit of ${maxBytes / 2 ** 20} MB.`);
}
