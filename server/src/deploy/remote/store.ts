// The cache of fetched charts and files. Content is kept by its digest, and each address points to one digest.
import path from 'node:path';
import { LRUCache } from 'lru-cache';
import type { TrackedReads } from '../../project/files/tracked-reads';
import { cacheFolder, DiskStore } from '../../registry/disk-store';
import { digestOf, MEGABYTE } from '../../registry/oci';
import { isChartSource } from '../helm/chart';
import { Mount } from '../sources';
import { type FetchedChart, type FetchedContent, NotFetched, type Remote, remoteKey } from './remote';
import { TreeStore } from './tree-store';

const MAX_DISK_BYTES = 512 * MEGABYTE;
const MAX_UNPACKED_IN_MEMORY = 128 * MEGABYTE;

export class RemoteStore {
  /** Why the last attempt to fetch each failed, by `remoteKey`. */
  readonly failures = new Map<string, string>();
  readonly trees: TreeStore;
  private readonly disk: DiskStore;
  /** Releases of one chart share its files, and what has been parsed of them. */
  private readonly charts = new LRUCache<string, FetchedChart>({
    maxSize: MAX_UNPACKED_IN_MEMORY,
    sizeCalculation: ({ mount }) => [...mount.files.values()].reduce((sum, { length }) => sum + length, 1),
    fetchMethod: (digest) => this.unpack(digest),
    ignoreFetchAbort: true,
  });

  constructor(cacheDir = cacheFolder()) {
    this.disk = new DiskStore(cacheDir, MAX_DISK_BYTES, 'charts');
    this.trees = new TreeStore(cacheDir);
  }

  /** `onUse` hears of all that is asked for, be it there or not. What is read through it depends on the cache. */
  contentFor(reads: TrackedReads, onUse?: (remote: Remote) => void): FetchedContent {
    const read = async <T>(remote: Remote, load: (digest: string) => Promise<T | undefined>): Promise<T> => {
      onUse?.(remote);
      const key = remoteKey(remote);
      reads.dependOn(this.disk.fileOf(key));
      const digest = await this.digestFor(remote);

      const content = digest && (await load(digest));
      if (!content) throw new NotFetched(remote, this.failures.get(key));
      return content;
    };
    return {
      chart: (chart) => read(chart, (digest) => this.charts.fetch(digest)),
      file: (file) => read(file, (digest) => this.content(digest)),
    };
  }

  async has(remote: Remote): Promise<boolean> {
    const digest = await this.digestFor(remote);
    return digest !== undefined && (await this.content(digest)) !== undefined;
  }

  async content(digest: string): Promise<Buffer | undefined> {
    const entry = await this.disk.read(digest);
    return entry && Buffer.from(entry.content);
  }

  /** Resolves to whether it was stored. */
  async save(remote: Remote, content: Uint8Array): Promise<boolean> {
    const digest = digestOf(content);
    const at = Date.now();
    if (!(await this.disk.write(digest, { at, content }))) return false;
    return (
      (await this.digestFor(remote)) === digest ||
      this.disk.write(remoteKey(remote), { at, content: Buffer.from(digest) })
    );
  }

  private async digestFor(remote: Remote): Promise<string | undefined> {
    const entry = await this.disk.read(remoteKey(remote));
    return entry && Buffer.from(entry.content).toString();
  }

  private async unpack(digest: string): Promise<FetchedChart | undefined> {
    const archive = await this.content(digest);
    if (!archive) return undefined;
    const { unpackChart } = await import('../helm/archive');
    const folder = path.resolve('/podmit-fetched', digest.replace(':', '-'));
    const files = Array.from(unpackChart(archive), ([name, content]): [string, string | Buffer] => [
      path.join(folder, name),
      isChartSource(name) ? content.toString() : content,
    ]);
    return { folder, mount: new Mount(new Map(files), true) };
  }
}
