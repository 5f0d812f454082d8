// A rule's `mutate`, with its loops.
import { examine } from '../../../expressions/bounded';
import { evaluateConditions } from '../../../expressions/conditions';
import { asText } from '../../../expressions/operators';
import { isUnknown } from '../../../kubernetes/tristate';
import { mapAt, withMapAt } from '../../../yaml/data';
import type { DataMap } from '../../../yaml/node';
import type { Path, Value } from '../../../yaml/value';
import { jsonPatch } from './json-patch';
import { elementScope, elementsOf, type LoopPlace } from './scope';
import { strategicMerge } from './strategic-merge';
import { expanded, unlessFailed } from './validate';

interface MutationPlace extends LoopPlace {
  /** The variables, for the object as it stands by then. */
  readonly scopeFor: (object: DataMap) => DataMap;
  /** Where a strategic merge starts. For a rule's copy, that is the controller's template. */
  readonly path: Path;
}

/** `mutation` is a rule's `mutate`, or one item of a `foreach`. Throws an `Unknown` when there is no answer. */
export function mutatedBy(mutation: Value, object: DataMap, place: MutationPlace): DataMap {
  const { scopeFor, path } = place;
  const loops = mutation.get('foreach').items;
  if (loops.length > 0) return loops.reduce((current, loop) => mutatedInLoop(loop, current, place), object);

  const merge = mutation.get('patchStrategicMerge');
  if (merge.isSet) {
    const patch = mapAt(expanded(merge, scopeFor(object), path));
    const merged = withMapAt(object, path, strategicMerge(mapAt(object, ...path), patch));
    // A loop can add to the object again and again.
    examine(merged);
    return merged;
  }
  const operations = mutation.get('patchesJson6902');
  return operations.isSet ? jsonPatch(object, asText(expanded(operations, scopeFor(object)))) : object;
}

/** All elements of one loop see the object as it was before that loop. */
function mutatedInLoop(loop: Value, object: DataMap, place: MutationPlace): DataMap {
  const outer = place.scopeFor(object);
  const elements = elementsOf(loop, outer);
  // A merge puts the item that it names first, so going backwards keeps the order.
  const order = loop.get('order').string ?? (loop.get('patchStrategicMerge').isSet ? 'Descending' : 'Ascending');

  return (order === 'Descending' ? elements.toReversed() : elements).reduce((current, { element, index }) => {
    const scope = elementScope(loop, place, outer, element, index);
    const { truth } = unlessFailed(evaluateConditions(loop.get('preconditions'), scope));
    if (isUnknown(truth)) throw truth;
    return truth ? mutatedBy(loop, current, { ...place, scopeFor: () => scope, depth: place.depth + 1 }) : current;
  }, object);
}
