import type { LRUCache } from 'lru-cache';
import { MemoryTree } from '../project/files/memory-tree';
import { TrackedReads } from '../project/files/tracked-reads';
import { getOrCompute } from '../util/collections';
import { type Document, readDocument, readDocuments } from '../yaml/document';
import { mayHold } from '../yaml/split';
import { type Exclusion, PathGuard } from './path-guard';
import type { RemoteRepository } from './remote/repository';

/** Targets share files, so they share each file's text and parsed documents for as long as the text is the same. */
export type ParsedFiles = LRUCache<string, { readonly text: string; documents?: readonly Document[] }>;

/** Files that are in no project: a fetched chart, or what Podmit derives from a resource. Each has a made-up path. */
export class Mount extends MemoryTree {
  readonly documents = new Map<string, readonly Document[]>();

  constructor(
    files: MemoryTree['files'],
    /** They are somebody else's, and stand for no line of the project. */
    readonly isFetched = false,
  ) {
    super(files);
  }
}

/** The way to the repositories that are not this working tree. It remembers what it is asked. */
export interface Elsewhere {
  /** The folder that a flag, or the config for the file, says is published at the address. */
  named(address: string, file: string): string | undefined;
  /** The top folder of a repository in the cache. Throws `NotFetched`. */
  fetched(repository: RemoteRepository): string;
  /** Takes a sentence for the summary. */
  assume(sentence: string): void;
}

interface SourcesOptions {
  readonly parsed?: ParsedFiles;
  readonly elsewhere?: Elsewhere;
  readonly edited?: ReadonlyMap<string, string>;
  readonly mounts?: readonly Mount[];
  readonly exclusion?: Exclusion;
}

/** A project's files as a target reads them: at one moment, within the project, and perhaps with edits on trial. */
export class Sources {
  readonly guard: PathGuard;
  readonly edited: ReadonlyMap<string, string>;
  readonly mounts: readonly Mount[];
  private readonly documentsByFile = new Map<string, readonly Document[]>();

  constructor(
    readonly root: string,
    readonly reads: TrackedReads,
    private readonly options: SourcesOptions = {},
  ) {
    this.guard = new PathGuard(root, reads, options.exclusion);
    this.edited = options.edited ?? new Map();
    this.mounts = options.mounts ?? [];
  }

  /** Absent in a project that has nothing to render. */
  get elsewhere(): Elsewhere | undefined {
    return this.options.elsewhere;
  }

  /** The same, with these texts in place of those files. */
  with(edited: ReadonlyMap<string, string>): Sources {
    return new Sources(this.root, this.reads, { ...this.options, edited: new Map([...this.edited, ...edited]) });
  }

  /** For reading that nothing need depend on. */
  detached(): Sources {
    const { parsed, elsewhere } = this.options;
    return new Sources(this.root, new TrackedReads(this.reads.files), { parsed, elsewhere });
  }

  mounting(...mounts: readonly Mount[]): Sources {
    if (mounts.length === 0) return this;
    return new Sources(this.root, this.reads, { ...this.options, mounts: [...mounts, ...this.mounts] });
  }

  /** The same, without the files that a source leaves out. */
  without(exclusion: Exclusion | undefined): Sources {
    return exclusion === this.options.exclusion
      ? this
      : new Sources(this.root, this.reads, { ...this.options, exclusion });
  }

  /** The file itself or, in an artifact that is put together from other sources, the one that it is a copy of. */
  originOf(file: string): string {
    return this.reads.files.mounts.originOf(file);
  }

  /** Whether the file is somebody else's, and stands for no line of the project. */
  isFetched(file: string): boolean {
    return this.mountOf(file)?.isFetched ?? this.guard.topOf(this.originOf(file)) !== this.root;
  }

  mountOf(file: string): Mount | undefined {
    return this.mounts.find(({ files }) => files.has(file));
  }

  isFile(file: string): boolean {
    return this.mountOf(file) !== undefined || this.guard.inspect(file).kind === 'file';
  }

  text(file: string): string | undefined {
    const mounted = this.mountOf(file)?.files.get(file);
    if (mounted !== undefined) return mounted.toString();
    const origin = this.originOf(file);
    return this.edited.get(origin) ?? this.reads.observe('text', origin, () => this.readShared(origin));
  }

  /** Without the empty ones and the definitions of custom resources. */
  documents(file: string): readonly Document[] {
    return getOrCompute(this.mountOf(file)?.documents ?? this.documentsByFile, file, () => {
      const text = this.text(file) ?? '';
      const read = (): Document[] => readDocuments(text, { select: isWorthParsing }).filter(hasContent);
      const shared = this.options.parsed?.get(this.originOf(file));
      if (shared?.text !== text) return read();
      shared.documents ??= read();
      return shared.documents;
    });
  }

  /** For a file that holds just one. It may be empty. */
  document(file: string): Document {
    return this.documents(file)[0] ?? readDocument(this.text(file) ?? '');
  }

  private readShared(file: string): string | undefined {
    const { text } = this.reads.files.read(file);
    const shared = this.options.parsed?.get(file);
    if (shared?.text === text) return shared?.text;
    if (text !== undefined) this.options.parsed?.set(file, { text });
    return text;
  }
}

/** CustomResourceDefinitions are skipped. They hold no pod, and are most of the bytes of many projects. */
function isWorthParsing(text: string): boolean {
  const isDefinition = /^kind: *["']?CustomResourceDefinition/m.test(text);
  return !isDefinition || mayHold(text, (kind) => kind !== 'CustomResourceDefinition');
}

function hasContent({ root, problem }: Document): boolean {
  return problem !== undefined || !root.isUnset;
}
