// Decides which written nodes to touch for a patch. With anchors and merges there is more than one answer.
import {
  candidatePairs,
  dataOf,
  effectivePairs,
  isDataMap,
  type AliasNode,
  type Data,
  type ListNode,
  type MapNode,
  type Node,
  type Pair,
  type Tree,
} from '../node';
import { novel, patched, type Patch } from './change';

/**
 * - `through` edits a shared value at its anchor, which is right when all its users want the change.
 * - `override` leaves the anchor alone and overrides it where it is used.
 * - `detach` edits as `override` does, and gives every other user of an edited anchor its own copy.
 */
export type Sharing = 'through' | 'override' | 'detach';

export interface NodeEdit {
  /** The new value. With `merging`, a map that starts with `<<: *merging`. */
  replacement?: { readonly data: Data; readonly merging?: string };
  /** Values of pairs, or items. */
  readonly remove: Set<Node>;
  readonly rename: Map<Pair, string>;
  readonly add: Map<string, Data>;
  append: readonly Data[];
}

/** Nothing if the document's shape does not allow the patch. */
export function plan(tree: Tree, patch: Patch, sharing: Sharing): ReadonlyMap<Node, NodeEdit> | undefined {
  const planner = new Planner(sharing);
  planner.node(tree.root, patch);
  if (sharing === 'detach') planner.detach(tree.aliases);
  return planner.possible ? planner.edits : undefined;
}

class Planner {
  readonly edits = new Map<Node, NodeEdit>();
  possible = true;

  constructor(private readonly sharing: Sharing) {}

  node(node: Node, patch: Patch): void {
    if (node.type === 'alias' && this.sharing === 'through') this.node(node.target, patch);
    else if (patch.set !== undefined) this.replace(node, patch);
    else if (patch.children.size === 0 && patch.append.length === 0) return;
    else if (node.type === 'alias') this.alias(node, patch);
    else if (node.type === 'map' && node.pairs.length > 0) this.map(node, patch);
    else if (node.type === 'list' && node.items.length > 0) this.list(node, patch);
    else if (node.type === 'scalar' && node.value !== null) this.possible = false;
    else this.replace(node, patch);
  }

  detach(aliases: readonly AliasNode[]): void {
    const touched = new Set<Node>();
    const touch = (from: Node): void => {
      for (let node: Node | undefined = from; node; node = node.parent) touched.add(node);
    };
    for (const node of this.edits.keys()) touch(node);
    for (const alias of aliases) {
      if (touched.has(alias.target)) this.edit(alias).replacement ??= { data: this.data(alias) };
    }
  }

  private replace(node: Node, patch: Patch): void {
    const edit = this.edit(node);
    const before = patch.set === undefined ? (edit.replacement?.data ?? this.data(node)) : undefined;
    edit.replacement = { data: patched(before, patch) };
  }

  private alias(alias: AliasNode, patch: Patch): void {
    const data = patched(this.data(alias), patch);
    // A merge can add and override keys, but not take one away.
    const onlyAdds = [...patch.children.values()].every((child) => !child.remove && !child.rename);
    if (this.sharing === 'override' && alias.target.type === 'map' && isDataMap(data) && onlyAdds) {
      const overrides = Object.entries(data).filter(([key]) => patch.children.has(key));
      this.edit(alias).replacement = { data: Object.fromEntries(overrides), merging: alias.name };
    } else {
      this.edit(alias).replacement = { data };
    }
  }

  private map(map: MapNode, patch: Patch): void {
    if (patch.append.length > 0) this.possible = false;
    for (const [step, child] of patch.children) {
      const key = String(step);
      const pair = effectivePairs(map).get(key);
      if (child.remove) {
        this.removeKey(map, key);
      } else if (!pair) {
        this.add(map, key, undefined, child);
      } else if (pair.value.parent === map || this.sharing === 'through') {
        if (child.rename && pair.value.parent) this.edit(pair.value.parent).rename.set(pair, child.rename);
        this.node(pair.value, child);
      } else {
        // The merged value won, so an own key above the merge is dead and would become a duplicate.
        for (const own of map.pairs) if (own.key === key) this.edit(map).remove.add(own.value);
        this.add(map, key, this.data(pair.value), child);
      }
    }
  }

  private add(map: MapNode, key: string, before: Data | undefined, patch: Patch): void {
    const { add } = this.edit(map);
    add.set(key, patched(add.get(key) ?? before, patch));
  }

  /** Removing only the strongest pair would expose a duplicate or a merged one. A null hides what must stay. */
  private removeKey(map: MapNode, key: string): void {
    for (const { key: candidate, value } of candidatePairs(map)) {
      if (candidate !== key || !value.parent) continue;
      if (value.parent === map || this.sharing === 'through') this.edit(value.parent).remove.add(value);
      else this.edit(map).add.set(key, null);
    }
  }

  private list(list: ListNode, patch: Patch): void {
    if (patch.append.length > 0) this.edit(list).append = novel(patch.append, list.items.map(dataOf));
    for (const [step, child] of patch.children) {
      const item = typeof step === 'number' ? list.items[step] : undefined;
      if (!item) this.possible = false;
      else if (child.remove) this.edit(list).remove.add(item);
      else this.node(item, child);
    }
  }

  private data(node: Node): Data {
    const data = dataOf(node);
    if (data === undefined) this.possible = false;
    return data ?? null;
  }

  private edit(node: Node): NodeEdit {
    const edit = this.edits.get(node) ?? { remove: new Set(), rename: new Map(), add: new Map(), append: [] };
    this.edits.set(node, edit);
    return edit;
  }
}
