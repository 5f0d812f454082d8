import type { LRUCache } from 'lru-cache';
import { MemoryTree } from '../project/files/memory-tree';
import { TrackedReads } from '../project/files/tracked-reads';
import { getOrCompute } from '../util/collections';
import { type Document, readDocument, readDocuments } from '../yaml/document';
import { mayHold } from '../yaml/split';
import { PathGuard } from './path-guard';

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

/** A project's files as a target reads them: at one moment, within the project, and perhaps with edits on trial. */
export class Sources {
  readonly guard: PathGuard;
  private readonly documentsByFile = new Map<string, readonly Document[]>();

  constructor(
    readonly root: string,
    readonly reads: TrackedReads,
    private readonly parsed?: ParsedFiles,
    readonly edited: ReadonlyMap<string, string> = new Map(),
    readonly mounts: readonly Mount[] = [],
  ) {
    this.guard = new PathGuard(root, reads);
  }

  /** The same, with these texts in place of those files. */
  with(edited: ReadonlyMap<string, string>): Sources {
    return new Sources(this.root, this.reads, this.parsed, new Map([...this.edited, ...edited]), this.mounts);
  }

  /** For reading that nothing need depend on. */
  detached(): Sources {
    return new Sources(this.root, new TrackedReads(this.reads.files), this.parsed);
  }

  mounting(...mounts: readonly Mount[]): Sources {
    if (mounts.length === 0) return this;
    return new Sources(this.root, this.reads, this.parsed, this.edited, [...mounts, ...this.mounts]);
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
    return this.edited.get(file) ?? this.reads.observe('text', file, () => this.readShared(file));
  }

  /** Without the empty ones and the definitions of custom resources. */
  documents(file: string): readonly Document[] {
    return getOrCompute(this.mountOf(file)?.documents ?? this.documentsByFile, file, () => {
      const text = this.text(file) ?? '';
      const read = (): Document[] => readDocuments(text, { select: isWorthParsing }).filter(hasContent);
      const shared = this.parsed?.get(file);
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
    const shared = this.parsed?.get(file);
    if (shared?.text === text) return shared?.text;
    if (text !== undefined) this.parsed?.set(file, { text });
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
