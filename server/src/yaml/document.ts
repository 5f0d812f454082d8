import { LRUCache } from 'lru-cache';
import { gravest, type Problem, type Tree } from './node';
import { parse } from './parse';
import { refusedAsYaml } from './refusals';
import { shift, type Span } from './span';
import { isJson, normalizeBreaks, split } from './split';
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
  /** Documents of an earlier version of the text. Those that have not changed are not parsed again. */
  readonly known?: readonly Document[];
  /** With false, its documents are not kept for other texts that may have them too. */
  readonly mayRecur?: boolean;
}

const RECENT_CHARACTERS = 500_000;

/** Overlays put out the same documents many times, and a fix reads its result to prove it, to compare and to report. */
const recent = new LRUCache<string, Tree>({
  maxSize: RECENT_CHARACTERS,
  sizeCalculation: ({ text }) => text.length + 100,
});

function parseOnce(source: string, mayRecur = true): Tree {
  // A tree may be kept for long, and a slice of a text would keep that whole text alive with it.
  const tree = recent.get(source) ?? parse(structuredClone(source));
  if (mayRecur) recent.set(tree.text, tree);
  return tree;
}

export function readDocuments(
  text: string,
  { select, template = false, known, mayRecur = !known }: ReadOptions = {},
): Document[] {
  const readable = template ? maskActions(normalizeBreaks(text)) : normalizeBreaks(text);
  const trees = new Map(known?.map(({ tree }) => [tree.text, tree]));
  const documents: Document[] = [];
  for (const { start, end, problem: atStart } of split(readable)) {
    const source = readable.slice(start, end);
    if (select && !select(source, start)) continue;
    const tree = trees.get(source) ?? parseOnce(source, mayRecur);
    const document = place(tree, readable === text ? tree.text : text.slice(start, end), start);
    const followsSeparator = start > 1 && readable[start - 1] !== '}';
    const asYaml = followsSeparator && isJson(source) ? refusedAsYaml(source, start) : undefined;
    const problem = gravest([atStart, document.problem, asYaml]);
    documents.push({ ...document, templated: template || document.templated, problem });
  }
  return documents;
}

/** The first document with any content, for a file such as `values.yaml` that holds just one. It may be empty. */
export function readDocument(text: string): Document {
  const documents = readDocuments(text);
  return documents.find(({ root, problem }) => problem ?? !root.isUnset) ?? documents.at(-1) ?? reread('', text.length);
}

/** Only this one is parsed. */
export function documentAt(text: string, offset: number): Document | undefined {
  const select = (source: string, start: number): boolean => start <= offset && offset <= start + source.length;
  return readDocuments(text, { select }).at(-1);
}

/** Reads text that is known to be a single document, such as one that was just edited. */
export function reread(text: string, start: number): Document {
  return place(parseOnce(normalizeBreaks(text)), text, start);
}

/** The same document at another offset. */
export function placedAt({ tree, text }: Pick<Document, 'tree' | 'text'>, start: number): Document {
  return place(tree, text, start);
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

/** The lines of a block scalar, or the inside of a quoted one, are mostly YAML just as they stand in the file. */
export function documentsInPlace({ start, end }: Span, text: string): Document[] {
  const written = text.slice(start, end);
  if (/^["']/.test(written)) return [reread(written.slice(1, -1), start + 1)];
  let offset = start + (/^[|>].*\r?\n/.exec(written)?.[0].length ?? 0);
  const parts = text.slice(offset, end).split(/(^ *--- *\r?\n)/m);
  const documents = parts.map((part) => {
    const document = reread(part, offset);
    offset += part.length;
    return document;
  });
  return documents.filter(({ root }, index) => index % 2 === 0 && !root.isUnset);
}
