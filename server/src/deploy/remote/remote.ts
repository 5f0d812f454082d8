// What a target needs from elsewhere.
import { isDigest } from '../../kubernetes/image-reference';
import { mask, type Secrets } from '../../util/mask';
import { isExactVersion } from '../helm/versions';
import { FETCH_CURE, NotRendered } from '../not-rendered';
import type { Mount } from '../sources';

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

/** A git repository or an OCI artifact, at one revision. */
export interface RemoteRepository {
  readonly type: 'git' | 'artifact';
  readonly url: string;
  /** In git a commit, a full reference, or the name of a branch or tag. In a registry a tag or a digest. */
  readonly revision?: string;
  /** A range of versions among its tags. It goes before `revision`, if any tag is within it. */
  readonly range?: string;
}

export type Remote = RemoteChart | RemoteFile;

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
  const { repository, name, version, isTag = false, tagFilter = '' } = remote;
  return `chart ${JSON.stringify([repository.replace(/\/+$/, ''), name, version, isTag, tagFilter])}`;
}

/** Such as "the chart web 1.x". */
export function describeRemote(remote: Remote): string {
  return maskFor(
    remote,
    remote.type === 'file' ? withoutLogin(remote.url) : `the chart ${remote.name} ${remote.version}`.trim(),
  );
}

export function maskFor(remote: Remote, text: string): string {
  return mask(text, remote.type === 'chart' ? remote.secrets : []);
}

export function hostOfRemote(remote: Remote): string {
  const address = withoutLogin(remote.type === 'file' ? remote.url : remote.repository);
  return /^\w+:\/\/([^/]+)/.exec(address)?.[1] ?? address;
}

function withoutLogin(address: string): string {
  return address.replace(/(?<=^\w+:\/\/)[^/]*@/, '');
}

/** Whether asking again could only give the same. */
export function isFixed(remote: Remote): boolean {
  return remote.type === 'chart' && (isDigest(remote.version) || isExactVersion(remote.version));
}
