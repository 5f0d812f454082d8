// From the `yaml` package's nodes to ours, which are smaller and resolve each alias once.
import { isAlias, isMap, isPair, isSeq, type Pair as YamlPair, type ParsedNode, type Scalar } from 'yaml';
import { mergeSources, resolve, type AliasNode, type ListNode, type MapNode } from './node';
import type { Node, Pair, Resolved } from './node';
import { plainScalar, taggedScalar } from './scalar';
import type { Span } from './span';
import { PLACEHOLDER } from './template';

type Mutable<T> = { -readonly [K in keyof T]: T[K] };
type SourcePair = YamlPair<ParsedNode | null, ParsedNode | null>;
type Parent = MapNode | ListNode | undefined;
type Report = (span: Span, message: string) => void;

export function convert(root: ParsedNode | null, text: string, report: Report): { root: Node; aliases: AliasNode[] } {
  const converter = new Converter(text, report);
  return { root: converter.node(root, undefined, undefined), aliases: converter.aliases };
}

class Converter {
  readonly aliases: AliasNode[] = [];
  private readonly anchors = new Map<string, Resolved>();

  constructor(
    private readonly text: string,
    private readonly report: Report,
  ) {}

  node(source: ParsedNode | null, parent: Parent, keyEnd: number | undefined): Node {
    if (!source) return { type: 'scalar', start: keyEnd ?? 0, end: keyEnd ?? 0, parent, keyEnd, value: null };
    const [start, end] = source.range;
    if (isAlias(source)) return this.alias(source.source, { start, end, parent, keyEnd });

    // An anchor counts only once its node is complete: Kubernetes refuses one that contains itself.
    if (source.anchor) this.anchors.delete(source.anchor);
    let node: Resolved;
    if (isMap(source)) {
      node = this.map(source.items, { type: 'map', start, end, parent, keyEnd, flow: !!source.flow, pairs: [] });
    } else if (isSeq(source)) {
      node = this.list(source.items, { type: 'list', start, end, parent, keyEnd, flow: !!source.flow, items: [] });
    } else {
      node = this.scalar(source, parent, keyEnd);
    }
    if (source.anchor) this.anchors.set(source.anchor, node);
    return node;
  }

  private alias(name: string, place: Omit<AliasNode, 'type' | 'name' | 'target'>): Node {
    const target = this.anchors.get(name);
    if (!target) {
      const message = `The alias *${name} needs an anchor &${name} that ends above it, in the same document`;
      this.report({ start: place.start, end: place.end }, message);
      return { type: 'unknown', ...place };
    }
    const alias: AliasNode = { type: 'alias', ...place, name, target };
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
    const merge = key === '<<' && this.text[keySpan.start] === '<';
    const pair = { key, keySpan, merge, value: this.node(source.value, map, keySpan.end) };
    if (merge && mergeSources(pair).some(({ type }) => type === 'scalar' || type === 'list')) {
      this.report(keySpan, 'The merge key << needs a map or a list of maps');
    }
    return pair;
  }

  private scalar(source: Scalar.Parsed, parent: Parent, keyEnd: number | undefined): Resolved {
    const { source: text, tag, type } = source;
    let [start, end] = source.range;
    if (start === end) start = end = this.placeOfEmpty(start, keyEnd);
    else if (this.text[end - 1] === '\n') end -= this.text[end - 2] === '\r' ? 2 : 1; // A block scalar owns its break.
    if (text.includes(PLACEHOLDER)) return { type: 'unknown', start, end, parent, keyEnd };
    const value = tag ? taggedScalar(text, tag) : type === 'PLAIN' ? plainScalar(text) : text;
    return { type: 'scalar', start, end, parent, keyEnd, value };
  }

  /** Right after the colon and any anchor or tag, where a value would be typed. */
  private placeOfEmpty(offset: number, keyEnd: number | undefined): number {
    if (keyEnd === undefined) return offset;
    return keyEnd + (/^[ \t]*:(?:[ \t]+[&!][^\s,\]}]*)*/.exec(this.text.slice(keyEnd, keyEnd + 500))?.[0].length ?? 0);
  }
}
