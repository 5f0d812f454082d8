import {
  dataOf,
  effectivePair,
  pairsInEffect,
  resolve,
  type Data,
  type Node,
  type Pair,
  type Resolved,
  type Scalar,
} from './node';
import type { Span } from './span';

export type Path = readonly (string | number)[];

/** `absent` is certainly not there. `unknown` is written by a template action, or lies below one. */
export type ValueKind = 'map' | 'list' | 'scalar' | 'null' | 'absent' | 'unknown';

/**
 * A place in a document, as Kubernetes reads it: aliases followed, merges applied, the last duplicate winning. Every
 * path leads to a value, so a rule can walk to a field that is not there and still say where it belongs.
 */
export class Value {
  /** Set for a value that is read again and again. Each path below it then gives the same object every time. */
  private memo?: { readonly children: Map<string | number, Value>; items?: Value[]; data?: Data };
  private knownPath?: Path;
  readonly kind: ValueKind;

  private constructor(
    private readonly node: Resolved | undefined,
    private readonly offset: number,
    readonly parent?: Value,
    /** The key or index that leads here from the parent. */
    readonly step?: string | number,
    private readonly pair?: Pair,
  ) {
    if (node) this.kind = node.type === 'scalar' && node.value === null ? 'null' : node.type;
    else this.kind = parent?.kind === 'unknown' ? 'unknown' : 'absent';
  }

  static root(node: Node, offset: number): Value {
    return new Value(resolve(node), offset);
  }

  /** The same value, which remembers what has been read from it. */
  remembering(): Value {
    const copy = new Value(this.node, this.offset, this.parent, this.step, this.pair);
    copy.memo = { children: new Map() };
    return copy;
  }

  /** Kubernetes takes a null for a field that is not set. An unknown value is neither set nor unset. */
  get isUnset(): boolean {
    return this.kind === 'absent' || this.kind === 'null';
  }

  get isSet(): boolean {
    return !this.isUnset && this.kind !== 'unknown';
  }

  get scalar(): Scalar | undefined {
    return this.node?.type === 'scalar' ? (this.node.value ?? undefined) : undefined;
  }

  get string(): string | undefined {
    return typeof this.scalar === 'string' ? this.scalar : undefined;
  }

  get boolean(): boolean | undefined {
    return typeof this.scalar === 'boolean' ? this.scalar : undefined;
  }

  get number(): number | undefined {
    return typeof this.scalar === 'number' ? this.scalar : undefined;
  }

  get path(): Path {
    return (this.knownPath ??= this.parent && this.step !== undefined ? [...this.parent.path, this.step] : []);
  }

  /** The whole value, where it is written: for an alias, at its anchor. Without a value, the nearest one above. */
  get span(): Span {
    return this.node ? this.inFile(this.node) : (this.parent?.span ?? this.inFile({ start: 0, end: 0 }));
  }

  get keySpan(): Span | undefined {
    return this.pair && this.inFile(this.pair.keySpan);
  }

  /** What to underline: a scalar itself, otherwise its key, or failing that the nearest such thing. */
  get focus(): Span {
    const { node } = this;
    if (node && node.end > node.start && (node.type === 'scalar' || node.type === 'unknown')) return this.span;
    const firstKey = node?.type === 'map' ? node.pairs[0]?.keySpan : undefined;
    return this.keySpan ?? (firstKey && this.inFile(firstKey)) ?? this.parent?.focus ?? this.span;
  }

  get(...path: Path): Value {
    const only = path[0];
    if (path.length === 1 && only !== undefined) return this.child(only);
    return path.reduce<Value>((value, step) => value.child(step), this);
  }

  /** The items of a list; nothing for any other value. */
  get items(): Value[] {
    if (this.node?.type !== 'list') return [];
    const items = this.memo?.items ?? this.node.items.map((_, index) => this.child(index));
    if (this.memo) this.memo.items = items;
    return items;
  }

  /** The items of a list that are strings. */
  get strings(): string[] {
    return this.items.map(({ string }) => string).filter((item) => item !== undefined);
  }

  /** The keys of a map; nothing for any other value. */
  get keys(): string[] {
    return this.node?.type === 'map' ? pairsInEffect(this.node).map(({ key }) => key) : [];
  }

  get entries(): [key: string, value: Value][] {
    return this.keys.map((key) => [key, this.child(key)]);
  }

  /** Plain data. Nothing if the value is absent, partly unknown, or too large with its aliases expanded. */
  toData(): Data | undefined {
    const data = this.memo?.data ?? (this.node && dataOf(this.node));
    if (this.memo) this.memo.data = data;
    return data;
  }

  private child(step: string | number): Value {
    const { memo } = this;
    if (!memo) return this.readChild(step);
    const known = memo.children.get(step);
    if (known) return known;
    const child = this.readChild(step).remembering();
    memo.children.set(step, child);
    return child;
  }

  private readChild(step: string | number): Value {
    const { node } = this;
    const pair = node?.type === 'map' ? effectivePair(node, String(step)) : undefined;
    const child = node?.type === 'list' && typeof step === 'number' ? node.items[step] : pair?.value;
    return new Value(child && resolve(child), this.offset, this, step, pair);
  }

  private inFile({ start, end }: Span): Span {
    return { start: start + this.offset, end: end + this.offset };
  }
}

export function startsWith(path: Path, prefix: Path): boolean {
  return prefix.length <= path.length && prefix.every((step, index) => step === path[index]);
}

/** As Kubernetes prints it: `spec.containers[0].image`. */
export function formatPath(path: Path): string {
  return path.map((step, index) => (typeof step === 'number' ? `[${step}]` : index > 0 ? `.${step}` : step)).join('');
}
