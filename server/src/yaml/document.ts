import type { Problem, Tree } from './node';
import { parse } from './parse';
import { shift, type Span } from './span';
import { normalizeBreaks, split } from './split';
import { maskActions } from './template';
import { Value } from './value';

/** One document of a file. Its values, problem and comments carry offsets into the file. */
export interface Document extends Span {
  readonly root: Value;
  /** The document's own text, as written. */
  readonly text: string;
  readonly problem?: Problem;
  readonly templated: boolean;
  readonly comments: readonly Span[];
  readonly tree: Tree;
}

export interface ReadOptions {
  /** Says from its text whether a document is worth parsing. By default all are. */
  readonly select?: (text: string, start: number) => boolean;
  /** The file is a Helm template, so braces are actions even inside a string. */
  readonly template?: boolean;
  readonly cache?: ParseCache;
}

/** The trees of one file's documents, by their text, so that a keystroke parses only the document that it changed. */
export class ParseCache {
  private current = new Map<string, { key: string; tree: Tree }>();
  private previous = this.current;

  /** Forgets what the last reading did not use. */
  begin(): void {
    this.previous = this.current;
    this.current = new Map();
  }

  parse(text: string): Tree {
    let entry = this.current.get(text) ?? this.previous.get(text);
    if (!entry) {
      const key = structuredClone(text); // A slice would keep this whole version of the file alive.
      entry = { key, tree: parse(key) };
    }
    this.current.set(entry.key, entry);
    return entry.tree;
  }
}

export function readDocuments(text: string, { select, template = false, cache }: ReadOptions = {}): Document[] {
  const readable = template ? maskActions(normalizeBreaks(text)) : normalizeBreaks(text);
  cache?.begin();
  return split(readable).flatMap(({ start, end, crowded }) => {
    const source = readable.slice(start, end);
    if (select && !select(source, start)) return [];
    const document = place(cache?.parse(source) ?? parse(source), text.slice(start, end), start);
    const templated = template || document.templated;
    const problem = crowded ? { start: start - 3, end: start, message: CROWDED } : document.problem;
    return { ...document, templated, problem };
  });
}

const CROWDED = 'Only a comment may follow --- on its line';

/** The first document with any content, for a file such as `values.yaml` that holds just one. It may be empty. */
export function readDocument(text: string): Document {
  const documents = readDocuments(text);
  return documents.find(({ root, problem }) => problem ?? !root.isUnset) ?? documents.at(-1) ?? reread('', text.length);
}

/** Reads text that is known to be a single document, such as one that was just edited. */
export function reread(text: string, start: number): Document {
  return place(parse(normalizeBreaks(text)), text, start);
}

function place(tree: Tree, text: string, start: number): Document {
  return {
    start,
    end: start + text.length,
    text,
    tree,
    root: Value.root(tree.root, start),
    problem: tree.problem && shift(tree.problem, start),
    templated: tree.templated,
    comments: tree.comments.map((comment) => shift(comment, start)),
  };
}
