// How far each base or patch goes along the path to a rendered field.
import type { Value } from '../../yaml/value';
import { isOperations, pointerOf, type Layer } from './layer';

export interface LayerMatch {
  readonly layer: Layer;
  /** The last value on the path that the layer has. For an operation that removes, its path. */
  readonly value: Value;
  /** How many links of the path that covers. */
  readonly depth: number;
  /** The layer throws away what earlier ones said about the field. */
  readonly erases: boolean;
  readonly operation?: Value;
  /** The operation's index differs from that of the rendered item. A later patch may have changed the list. */
  readonly doubtful?: boolean;
}

/** Ports merge by their number, and the other lists that matter here by name. */
const MERGE_KEYS = ['containerPort', 'name'];

/** `chain` leads from the rendered resource to the field. Kustomize merges lists only in kinds whose schema it has. */
export function matchesIn(layer: Layer, chain: readonly Value[], mergesLists: boolean): LayerMatch[] {
  if (isOperations(layer)) return layer.value.items.flatMap((operation) => matchOfOperation(layer, operation, chain));
  const trail = follow(layer.value, chain);
  const erases = trail.some(
    (value) => value.kind === 'null' || hasDirective(value) || (value.kind === 'list' && !mergesLists),
  );
  return [{ layer, value: trail.at(-1) ?? layer.value, depth: trail.length, erases }];
}

export function isRemoval({ operation }: LayerMatch): boolean {
  return operation?.get('op').string === 'remove';
}

function matchOfOperation(layer: Layer, operation: Value, chain: readonly Value[]): LayerMatch[] {
  const pointer = pointerOf(operation);
  const written = operation.get('value');
  const op = operation.get('op').string;
  let doubtful = false;
  for (const [index, step] of pointer.entries()) {
    const link = chain[index];
    if (!link) return [];
    if (typeof link.step !== 'number') {
      if (link.step !== step) return [];
    } else if (index < pointer.length - 1) {
      doubtful ||= String(link.step) !== step;
    } else if (!isSameItem(written, link)) {
      return [];
    }
  }
  const match = { layer, operation, doubtful, erases: true };
  if (op === 'remove') return [{ ...match, value: operation.get('path'), depth: pointer.length }];
  if (op !== 'add' && op !== 'replace') return [];
  const trail = follow(written, chain.slice(pointer.length));
  return [{ ...match, value: trail.at(-1) ?? written, depth: pointer.length + trail.length }];
}

function follow(top: Value, chain: readonly Value[]): Value[] {
  const trail: Value[] = [];
  for (const link of chain) {
    const parent = trail.at(-1) ?? top;
    const { step = '' } = link;
    const next = typeof step === 'number' ? parent.items.find((item) => isSameItem(item, link)) : parent.get(step);
    if (!next || next.kind === 'absent') break;
    trail.push(next);
  }
  return trail;
}

/** Merging reorders lists, so a position counts only for items with nothing else to tell them by. */
function isSameItem(item: Value, rendered: Value): boolean {
  if (rendered.kind !== 'map') return item.isSet && String(item.scalar) === String(rendered.scalar);
  const key = MERGE_KEYS.find((candidate) => rendered.get(candidate).isSet);
  return key ? item.get(key).scalar === rendered.get(key).scalar : item.step === rendered.step;
}

function hasDirective(value: Value): boolean {
  return (
    [value, ...value.items].some((part) => part.get('$patch').string === 'replace') ||
    value.get('$patch').string === 'delete'
  );
}
