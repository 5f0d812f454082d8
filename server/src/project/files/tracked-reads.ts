// What was read from the files at one moment.
import { isDeepStrictEqual } from 'node:util';
import { getOrCompute } from '../../util/collections';
import type { Files } from './files';

interface Observation {
  readonly path: string;
  readonly value: unknown;
  readonly look: () => unknown;
}

/**
 * A view of the files in which each question gets one answer, however often it is asked. It remembers the questions, so
 * whatever was computed through it depends on every file that it read or looked for.
 */
export class TrackedReads {
  private readonly observations = new Map<string, Observation>();
  /** Itself, and all that it includes however indirectly. */
  private readonly all = new Set<TrackedReads>([this]);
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
  include(other: TrackedReads): void {
    for (const one of other.all) this.all.add(one);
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
    this.observe('stamp', file, () => this.files.info(file)?.stamp);
  }

  /** Whether every question would still get the same answer. */
  isCurrent(): boolean {
    for (const one of this.all) if (!one.hasOwnAnswers()) return false;
    return true;
  }

  protected hasOwnAnswers(): boolean {
    const { files, verifiedAt } = this;
    if (this.outdated || verifiedAt === files.revision) return !this.outdated;
    for (const { path: watched, value, look } of this.observations.values()) {
      this.outdated ||= files.changedSince(watched, verifiedAt) && !isDeepStrictEqual(look(), value);
    }
    this.verifiedAt = files.revision;
    return !this.outdated;
  }

  private observed(key: string): Observation | undefined {
    for (const { observations } of this.all) if (observations.has(key)) return observations.get(key);
    return undefined;
  }
}
