// The files as the user sees them.
import { Mounts } from './mounts';
import { upwards } from './paths';
import { encode, readText, type Text, type Unread } from './text';
import { DISK, type EntryInfo, type FileTree, type ListedEntry } from './tree';

/** Beyond this many, changes are no longer told apart, so that a long session does not grow without end. */
const MAX_REMEMBERED_PATHS = 100_000;

/** A tree in which an open buffer, or what was piped in, hides the file of the same name. It counts every change. */
export class Files implements FileTree {
  readonly mounts: Mounts;
  private readonly buffers = new Map<string, Text | Unread>();
  /** For each path, the revision at which it was last reported as changed. */
  private changedAt = new Map<string, number>();
  /** The same for changes at or below the path. */
  private touchedAt = new Map<string, number>();
  private everythingChangedAt = 0;
  private diskChangedAt = 0;
  private count = 0;

  constructor(tree: FileTree = DISK) {
    this.mounts = new Mounts(tree);
  }

  get isCommitted(): boolean | undefined {
    return this.mounts.isCommitted;
  }

  info(entry: string): EntryInfo | undefined {
    const buffer = this.buffers.get(entry);
    if (!buffer) return this.mounts.info(entry);
    return { kind: 'file', size: buffer.text?.length ?? 0, stamp: `buffer ${this.changedAt.get(entry)}` };
  }

  list(folder: string): readonly ListedEntry[] {
    return this.mounts.list(folder);
  }

  bytes(file: string): Buffer {
    const buffer = this.buffers.get(file);
    return buffer && 'encoding' in buffer ? encode(buffer) : this.mounts.bytes(file);
  }

  realPath(entry: string): string {
    return this.mounts.realPath(entry);
  }

  get revision(): number {
    return this.count;
  }

  read(file: string): Text | Unread {
    return this.buffers.get(file) ?? readText(this.mounts, file);
  }

  get buffered(): string[] {
    return [...this.buffers.keys()];
  }

  hasBuffer(file: string): boolean {
    return this.buffers.has(file);
  }

  exists(file: string): boolean {
    return this.info(file) !== undefined;
  }

  /** Without any content, the disk counts again. */
  setBuffer(file: string, content: Text | Unread | undefined): void {
    if (content) this.buffers.set(file, content);
    else this.buffers.delete(file);
    this.count++;
    this.changedAt.set(file, this.count);
    this.touchedAt.set(file, this.count);
  }

  /** A file or folder was written, created or deleted. Without a path, anything may have been. */
  changedOnDisk(changed?: string): void {
    this.count++;
    this.diskChangedAt = this.count;
    if (changed === undefined || this.touchedAt.size > MAX_REMEMBERED_PATHS) {
      this.everythingChangedAt = this.count;
      this.changedAt = new Map();
      this.touchedAt = new Map();
      return;
    }
    this.changedAt.set(changed, this.count);
    for (const above of upwards(changed)) this.touchedAt.set(above, this.count);
  }

  /** The revision of the last change to the file or to a folder above it. */
  revisionOf(file: string): number {
    let revision = this.everythingChangedAt;
    for (const above of upwards(file)) revision = Math.max(revision, this.changedAt.get(above) ?? 0);
    return revision;
  }

  /** Whether anything has changed at, above or below the path. */
  changedSince(watched: string, revision: number): boolean {
    if ((this.touchedAt.get(watched) ?? 0) > revision) return true;
    return this.diskChangedAt > revision && this.revisionOf(watched) > revision;
  }
}
