// The parsed form of one document. Offsets count from the document's start, so a tree outlives edits above it.
import { setOwn } from '../util/collections';
import type { Span } from './span';

export type Scalar = string | number | boolean;
export type Data = Scalar | null | readonly Data[] | DataMap;
export interface DataMap {
  readonly [key: string]: Data;
}

/** The span leaves out anchors and tags, and a block collection ends with its last leaf. */
interface NodeBase extends Span {
  readonly parent?: MapNode | ListNode;
  /** Where the key of this value ends, if it has one. */
  readonly keyEnd?: number;
}

export interface MapNode extends NodeBase {
  readonly type: 'map';
  readonly flow: boolean;
  readonly pairs: readonly Pair[];
}

export interface ListNode extends NodeBase {
  readonly type: 'list';
  readonly flow: boolean;
  readonly items: readonly Node[];
}

export interface ScalarNode extends NodeBase {
  readonly type: 'scalar';
  readonly value: Scalar | null;
}

export interface AliasNode extends NodeBase {
  readonly type: 'alias';
  readonly name: string;
  /** Always complete before the alias begins, so following aliases cannot loop. */
  readonly target: Resolved;
}

/** What a template action or a dangling alias stands for. */
export interface UnknownNode extends NodeBase {
  readonly type: 'unknown';
}

export type Resolved = MapNode | ListNode | ScalarNode | UnknownNode;
export type Node = Resolved | AliasNode;

export interface Pair {
  readonly key: string;
  readonly keySpan: Span;
  readonly value: Node;
  /** A plain `<<`. In quotes it is an ordinary key. */
  readonly merge: boolean;
}

export interface Problem extends Span {
  readonly message: string;
  /** Only kubectl refuses it. The tree is sound, so a file that never goes to a cluster can still be used. */
  readonly isValidYaml?: boolean;
}

/** The first problem, or the first that makes the tree guesswork if there is one. */
export function gravest(problems: readonly (Problem | undefined)[]): Problem | undefined {
  return problems.find((problem) => problem && !problem.isValidYaml) ?? problems.find((problem) => problem);
}

export interface Tree {
  /** The text that was parsed. */
  readonly text: string;
  readonly root: Node;
  /** The first thing that stops the document from being read. What follows it in the tree is guesswork. */
  readonly problem?: Problem;
  /** A template action stands outside any scalar. */
  readonly templated: boolean;
  readonly comments: readonly Span[];
  readonly aliases: readonly AliasNode[];
}

export function resolve(node: Node): Resolved {
  return node.type === 'alias' ? node.target : node;
}

const SMALL_MAP = 32;
const pairsByMap = new WeakMap<MapNode, Map<string, Pair>>();

/** The pairs that Kubernetes sees: a later entry beats an earlier one, merges included. */
export function effectivePairs(map: MapNode): ReadonlyMap<string, Pair> {
  let pairs = pairsByMap.get(map);
  if (!pairs) {
    pairs = new Map();
    for (const pair of map.pairs.some(({ merge }) => merge) ? candidatePairs(map) : map.pairs)
      pairs.set(pair.key, pair);
    pairsByMap.set(map, pairs);
  }
  return pairs;
}

/** Most maps are small and merge nothing, and searching those is quicker than indexing them. */
export function effectivePair(map: MapNode, key: string): Pair | undefined {
  if (map.pairs.length > SMALL_MAP) return effectivePairs(map).get(key);
  for (let at = map.pairs.length - 1; at >= 0; at--) {
    const pair = map.pairs[at];
    if (pair?.merge) return effectivePairs(map).get(key);
    if (pair?.key === key) return pair;
  }
  return undefined;
}

/** The same as `effectivePairs`, in order. Most maps write each key once, and then need no index. */
export function pairsInEffect(map: MapNode): readonly Pair[] {
  const { pairs } = map;
  const isPlain =
    pairs.length <= SMALL_MAP && pairs.every((pair) => !pair.merge && effectivePair(map, pair.key) === pair);
  return isPlain ? pairs : [...effectivePairs(map).values()];
}

/** Every pair that the map has or merges, from the weakest to the strongest. Within `<<: [a, b]` the first wins. */
export function candidatePairs(map: MapNode): Pair[] {
  const strongestFirst: Pair[] = [];
  const merged = new Set<MapNode>();
  const pending: (Pair | MapNode)[] = [...map.pairs];
  for (let next = pending.pop(); next; next = pending.pop()) {
    if ('pairs' in next) {
      if (!merged.has(next)) for (const pair of next.pairs) pending.push(pair);
      merged.add(next);
    } else if (next.merge) {
      for (const source of mergeSources(next).reverse()) if (source.type === 'map') pending.push(source);
    } else {
      strongestFirst.push(next);
    }
  }
  return strongestFirst.reverse();
}

export function mergeSources({ value }: Pair): Resolved[] {
  return value.type === 'list' ? value.items.map(resolve) : [resolve(value)];
}

export const MAX_DEPTH = 200;

export function tooDeep(offset: number): Problem {
  return { start: offset, end: offset, message: `It is nested deeper than the limit of ${MAX_DEPTH} levels` };
}

const MAX_EXPANDED_NODES = 200_000;

/** The plain data of a node, or nothing if part of it is unknown or its aliases expand beyond reason. */
export function dataOf(root: Node): Data | undefined {
  let budget = MAX_EXPANDED_NODES;
  const expand = (from: Node, depth: number): Data => {
    const node = resolve(from);
    if (node.type === 'unknown' || depth > MAX_DEPTH) budget = 0;
    if (--budget < 0 || node.type === 'unknown') return null;
    if (node.type === 'scalar') return node.value;
    if (node.type === 'list') return node.items.map((item) => expand(item, depth + 1));
    const map: Record<string, Data> = {};
    for (const { key, value } of pairsInEffect(node)) setOwn(map, key, expand(value, depth + 1));
    return map;
  };
  const data = expand(root, 0);
  return budget < 0 ? undefined : data;
}

export function isDataList(data: Data | undefined): data is readonly Data[] {
  return Array.isArray(data);
}

export function isDataMap(data: Data | undefined): data is DataMap {
  return typeof data === 'object' && data !== null && !isDataList(data);
}
