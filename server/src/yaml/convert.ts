// From the `yaml` package's nodes to ours, which are smaller and resolve each alias once.
import { CST, isAlias, isMap, isPair, isSeq, type Pair as YamlPair, type ParsedNode, type Scalar } from 'yaml';
import {
  mergeSources,
  resolve,
  type AliasNode,
  type ListNode,
  type MapNode,
  type Node,
  type Pair,
  type Problem,
  type Resolved,
} from './node';
import { refusal } from './refusals';
import { fitsTag, isNotFinite, plainScalar, taggedScalar } from './scalar';
import type { Span } from './span';
import { PLACEHOLDER } from './template';

type Mutable<T> = { -readonly [K in keyof T]: T[K] };
type SourcePair = YamlPair<ParsedNode | null, ParsedNode | null>;
type Parent = MapNode | ListNode | undefined;

/** How many values the aliases of one document may stand for, all counted together. */
const MAX_ALIASED_VALUES = 100_000;

const MERGE_TAGS = [undefined, '!', 'tag:yaml.org,2002:merge'];

export class Converter {
  readonly aliases: AliasNode[] = [];
  readonly problems: Problem[] = [];
  /** `size` is the number of values in the node once its aliases are expanded. */
  private readonly anchors = new Map<string, { readonly node: Resolved; readonly size: number }>();
  private written = 0;
  private aliased = 0;

  constructor(private readonly text: string) {}

  /** Adds the entries of a block map or list that continues another. False if the source is no such thing. */
  extend(node: Mutable<MapNode> | Mutable<ListNode>, source: ParsedNode | null): boolean {
    if (node.type === 'list' && isSeq(source) && !source.flow) {
      const items = node.items as Node[];
      for (const item of source.items) items.push(this.node(item, node, undefined));
      node.end = items.at(-1)?.end ?? node.end;
      if (node.parent) Object.assign(node.parent, { end: node.end });
      return true;
    }
    if (node.type !== 'map' || !isMap(source) || source.flow) return false;
    node.pairs = [...node.pairs, ...source.items.map((pair) => this.pair(pair, node))];
    node.end = node.pairs.at(-1)?.value.end ?? node.end;
    return true;
  }

  node(source: ParsedNode | null, parent: Parent, keyEnd: number | undefined): Node {
    if (!source) return { type: 'scalar', start: keyEnd ?? 0, end: keyEnd ?? 0, parent, keyEnd, value: null };
    const [start, end] = source.range;
    if (isAlias(source)) return this.alias(source.source, { start, end, parent, keyEnd });

    // An anchor counts only once its node is complete: Kubernetes refuses one that contains itself.
    if (source.anchor) this.anchors.delete(source.anchor);
    const countedBefore = this.written + this.aliased;
    this.written++;
    let node: Resolved;
    if (isMap(source)) {
      node = this.map(source.items, { type: 'map', start, end, parent, keyEnd, flow: !!source.flow, pairs: [] });
    } else if (isSeq(source)) {
      node = this.list(source.items, { type: 'list', start, end, parent, keyEnd, flow: !!source.flow, items: [] });
    } else {
      node = this.scalar(source, parent, keyEnd);
    }
    if (source.anchor) this.anchors.set(source.anchor, { node, size: this.written + this.aliased - countedBefore });
    return node;
  }

  private alias(name: string, place: Omit<AliasNode, 'type' | 'name' | 'target'>): Node {
    const refuse = (message: string): Node => {
      this.problems.push({ start: place.start, end: place.end, message });
      return { type: 'unknown', ...place };
    };
    const anchor = this.anchors.get(name);
    if (!anchor) return refuse('An alias needs an anchor of its name that ends above it, in the same document');
    if (this.aliased + anchor.size > MAX_ALIASED_VALUES) {
      return refuse(`Its aliases stand for more than the limit of ${MAX_ALIASED_VALUES} values`);
    }
    this.aliased += anchor.size;
    const alias: AliasNode = { type: 'alias', ...place, name, target: anchor.node };
    this.aliases.push(alias);
    return alias;
  }

  private map(sources: readonly SourcePair[], map: Mutable<MapNode>): MapNode {
    map.pairs = sources.map((source) => this.pair(source, map));
    if (!map.flow) {
      map.start = map.pairs[0]?.keySpan.start ?? map.start;
      map.end = map.pairs.at(-1)?.value.end ?? map.end;
    }
    return map;
  }

  private list(sources: readonly (ParsedNode | SourcePair)[], list: Mutable<ListNode>): ListNode {
    list.items = sources.map((source) => this.node(isPair(source) ? null : source, list, undefined));
    if (!list.flow) list.end = list.items.at(-1)?.end ?? list.end;
    return list;
  }

  private pair(source: SourcePair, map: MapNode): Pair {
    const keyNode = this.node(source.key, map, undefined);
    const named = resolve(keyNode);
    const key = named.type === 'scalar' ? String(named.value) : PLACEHOLDER;
    const keySpan = { start: keyNode.start, end: keyNode.end };
    if (named.type === 'scalar' ? named.value === null : named.type !== 'unknown') {
      this.refuse(keySpan, 'kubectl takes no null, map or list as a key. Put it in quotes');
    }
    const merge = key === '<<' && this.text[keySpan.start] === '<' && MERGE_TAGS.includes(source.key?.tag);
    const pair = { key, keySpan, merge, value: this.node(source.value, map, keySpan.end) };
    if (merge && mergeSources(pair).some(({ type }) => type === 'scalar' || type === 'list')) {
      this.problems.push({ ...keySpan, message: 'The merge key << needs a map or a list of maps' });
    }
    return pair;
  }

  private scalar(source: Scalar.Parsed, parent: Parent, keyEnd: number | undefined): Resolved {
    const { tag, type } = source;
    const text = type === 'QUOTE_DOUBLE' ? this.unquoted(source) : source.source;
    let [start, end] = source.range;
    if (start === end) start = end = this.placeOfEmpty(start, keyEnd);
    else if (this.text[end - 1] === '\n') end -= this.text[end - 2] === '\r' ? 2 : 1; // A block scalar owns its break.
    if (text.includes(PLACEHOLDER)) return { type: 'unknown', start, end, parent, keyEnd };
    const value = tag ? taggedScalar(text, tag) : type === 'PLAIN' ? plainScalar(text) : text;
    if (tag && !fitsTag(text, tag)) this.refuse({ start, end }, 'This value is not of the type that its tag names');
    const isKey = parent?.type === 'map' && keyEnd === undefined;
    if (type === 'PLAIN' && !tag && !isKey && isNotFinite(text)) {
      this.refuse({ start, end }, 'kubectl takes only finite numbers. Put it in quotes');
    }
    return { type: 'scalar', start, end, parent, keyEnd, value };
  }

  /** Unlike the package, kubectl has the escape `\'`, and keeps each blank line after an escaped line break. */
  private unquoted({ range: [start, end], source: text }: Scalar.Parsed): string {
    const written = this.text.slice(start, end);
    if (!/\\['\r\n]/.test(written)) return text;
    const source = written.replace(/\\(?:\r?\n((?:[ \t]*\r?\n)+)[ \t]*|[^])/g, (escape, blankLines?: string) => {
      if (blankLines) return blankLines.replace(/[^\n]*\n/g, '\\n');
      return escape === "\\'" ? "'" : escape;
    });
    return CST.resolveAsScalar({ type: 'double-quoted-scalar', source, offset: 0, indent: 0 }, false, () => {}).value;
  }

  private refuse({ start, end }: Span, message: string): void {
    this.problems.push(refusal(start, end - start, message));
  }

  /** Right after the colon and any anchor or tag, where a value would be typed. */
  private placeOfEmpty(offset: number, keyEnd: number | undefined): number {
    if (keyEnd === undefined) return offset;
    return keyEnd + (/^[ \t]*:(?:[ \t]+[&!][^\s,\]}]*)*/.exec(this.text.slice(keyEnd, keyEnd + 500))?.[0].length ?? 0);
  }
}
