// The cache of fetched repositories. Each is one entry, so that it is there whole or not at all: a list of its files, and
// then their contents. Only the list stays in memory.
import { placedIn, type TreeContents } from '../../project/files/commit';
import { type LazyContent, MemoryTree } from '../../project/files/memory-tree';
import type { TrackedReads } from '../../project/files/tracked-reads';
import { DiskStore } from '../../registry/disk-store';
import { digestOf, MEGABYTE } from '../../registry/oci';
import { remoteKey } from './remote';
import { type RemoteRepository, repositoryName } from './repository';

interface Listing {
  /** Each name with its size, in the order of the contents. */
  readonly files: readonly (readonly [string, number])[];
  readonly links: readonly (readonly [string, string])[];
}

export const MAX_TREE_BYTES = 256 * MEGABYTE;
const MAX_DISK_BYTES = 4096 * MEGABYTE;
const END_OF_LISTING = '\n';

export class TreeStore {
  private readonly disk: DiskStore;
  /** Of the entries that were found to be sound, by digest, with the stamp that their file then had. */
  private readonly listings = new Map<string, { readonly stamp?: string; readonly line: string }>();

  constructor(cacheDir: string) {
    this.disk = new DiskStore(cacheDir, MAX_DISK_BYTES, 'trees');
  }

  /** Mounts the repository in a project, and gives its top folder. Nothing if it is not in the cache. */
  mount(repository: RemoteRepository, project: string, reads: TrackedReads): string | undefined {
    const key = remoteKey(repository);
    reads.dependOn(this.disk.fileOf(key));
    const digest = this.digestAt(key);
    if (digest === undefined) return undefined;

    reads.dependOn(this.disk.fileOf(digest));
    const stamp = reads.files.info(this.disk.fileOf(digest))?.stamp;
    const known = this.listings.get(digest);
    const line = known && known.stamp === stamp ? known.line : this.readListing(digest);
    if (line === undefined) return undefined;
    this.listings.set(digest, { stamp, line });
    return reads.files.mounts.mount(project, repositoryName(repository.url), digest, (root) => ({
      tree: this.treeOf(digest, line, root),
    }));
  }

  /** The digest of what is kept for the repository, if that is sound. */
  find(repository: RemoteRepository): string | undefined {
    const digest = this.digestAt(remoteKey(repository));
    return digest !== undefined && this.readListing(digest) !== undefined ? digest : undefined;
  }

  /** Resolves to its digest. Nothing if it could not be stored. */
  async save({ files, links }: TreeContents): Promise<string | undefined> {
    const listing: Listing = { files: Array.from(files, ([name, { length }]) => [name, length]), links: [...links] };
    const content = Buffer.concat([Buffer.from(JSON.stringify(listing) + END_OF_LISTING), ...files.values()]);
    const digest = digestOf(content);
    return (await this.disk.write(digest, { at: Date.now(), content })) ? digest : undefined;
  }

  /** Resolves to whether the repository now stands for that digest. */
  async point(repository: RemoteRepository, digest: string): Promise<boolean> {
    const key = remoteKey(repository);
    return this.digestAt(key) === digest || this.disk.write(key, { at: Date.now(), content: Buffer.from(digest) });
  }

  private digestAt(key: string): string | undefined {
    const entry = this.disk.readSync(key);
    return entry && Buffer.from(entry.content).toString();
  }

  private readListing(digest: string): string | undefined {
    const content = this.disk.readSync(digest)?.content;
    return content && Buffer.from(content.subarray(0, content.indexOf(END_OF_LISTING.charCodeAt(0)))).toString();
  }

  private treeOf(digest: string, line: string, root: string): MemoryTree<LazyContent> {
    const { files, links } = JSON.parse(line) as Listing;
    let end = Buffer.byteLength(line + END_OF_LISTING);
    const contents = files.map(([name, length]): [string, LazyContent] => {
      const start = end;
      end += length;
      return [name, { length, read: () => this.disk.readPart(digest, start, length) }];
    });
    return new MemoryTree(placedIn(root, contents), placedIn(root, links));
  }
}
