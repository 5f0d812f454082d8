// The files as the user sees them, and what was read from them at one moment.
import { isDeepStrictEqual } from 'node:util';
import { getOrCompute } from '../../util/collections';
import { upwards } from './paths';
import { readText, type Text, type Unread } from './text';
import { stampOf, statOf } from './walk';

/** Beyond this many, changes are no longer told apart, so that a long session does not grow without end. */
const MAX_REMEMBERED_PATHS = 100_000;

/** The disk, where an open buffer or what was piped in hides the file of the same name. It counts every change. */
export class Files {
  private readonly buffers = new Map<string, Text | Unread>();
  /** For each path, the revision at which it was last reported as changed. */
  private changedAt = new Map<string, number>();
  /** The same for changes at or below the path. */
  private touchedAt = new Map<string, number>();
  private everythingChangedAt = 0;
  private diskChangedAt = 0;
  private count = 0;

  get revision(): number {
    return this.count;
  }

  read(file: string): Text | Unread {
    return this.buffers.get(file) ?? readText(file);
  }

  get buffered(): string[] {
    return [...this.buffers.keys()];
  }

  hasBuffer(file: string): boolean {
    return this.buffers.has(file);
  }

  exists(file: string): boolean {
    return this.hasBuffer(file) || statOf(file) !== undefined;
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

interface Observation {
  readonly path: string;
  readonly value: unknown;
  readonly look: () => unknown;
}

/**
 * A view of the files in which each question gets one answer, however often it is asked. It remembers the questions, so
 * whatever was computed through it depends on every file that it read or looked for.
 */
export class Snapshot {
  private readonly observations = new Map<string, Observation>();
  private readonly included = new Set<Snapshot>();
  private verifiedAt: number;
  private outdated = false;

  constructor(readonly files: Files) {
    this.verifiedAt = files.revision;
  }

  /** The answer of `look`, which must depend only on what is at, above or below the path. */
  observe<T>(question: string, watched: string, look: () => T): T {
    const key = `${question} ${watched}`;
    const observe = (): Observation => this.observed(key) ?? { path: watched, value: look(), look };
    return getOrCompute(this.observations, key, observe).value as T;
  }

  /** For a result that is made from another. It then depends on all that the other does, and gets the same answers. */
  include(other: Snapshot): void {
    this.included.add(other);
  }

  hasRead(file: string): boolean {
    return this.observed(`text ${file}`) !== undefined || this.observed(`stamp ${file}`) !== undefined;
  }

  text(file: string): string | undefined {
    return this.observe('text', file, () => this.files.read(file).text);
  }

  exists(file: string): boolean {
    return this.observe('exists', file, () => this.files.exists(file));
  }

  /** For a file that is read in some other way. */
  dependOn(file: string): void {
    this.observe('stamp', file, () => stampOf(file));
  }

  /** Whether every question would still get the same answer. */
  isCurrent(): boolean {
    const { files, verifiedAt } = this;
    for (const other of this.included) this.outdated ||= !other.isCurrent();
    if (this.outdated || verifiedAt === files.revision) return !this.outdated;
    for (const { path: watched, value, look } of this.observations.values()) {
      this.outdated ||= files.changedSince(watched, verifiedAt) && !isDeepStrictEqual(look(), value);
    }
    this.verifiedAt = files.revision;
    return !this.outdated;
  }

  private observed(key: string): Observation | undefined {
    let found = this.observations.get(key);
    for (const other of this.included) found ??= other.observed(key);
    return found;
  }
}
