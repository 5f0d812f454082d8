// Whether a controller's selector finds the pods that it makes.
import { stringsOf } from '../../kubernetes/resource';
import { selects } from '../../kubernetes/selector';
import type { Value } from '../../yaml/value';
import { leavesOf } from '../../yaml/paths';
import { decision, set, show } from '../proposals';
import { type Fault, isKnownMap, removal, type SentObject, textOf } from './check';
import { ofExpressions } from './scheduling';

const MISMATCH = '`selector` does not match template `labels`';
const LABELS_OF_JOB = /^(?:batch\.kubernetes\.io\/)?(?:job-name|controller-uid)$/;

export function selectorOfController({ object, kind, pod }: SentObject): Fault[] {
  const selector = object.get('spec', 'selector');
  const labels = pod.metadata.get('labels');
  if (selector.kind !== 'map' || pod.metadata.kind === 'scalar' || !isKnownMap(labels)) return [];
  if (kind === 'ReplicationController') return unmatched(selector, labels);
  const manual = object.get('spec', 'manualSelector');
  if (kind === 'Job' && (manual.isUnset || manual.boolean === false)) return ofGeneratedSelector(selector);

  const [wanted, expressions] = [selector.get('matchLabels'), selector.get('matchExpressions')];
  const malformed = ofExpressions(selector);
  const faults = malformed.length > 0 ? malformed : unmatched(wanted, labels);
  if (faults.length > 0 || expressions.items.length === 0) return faults;
  if (!leavesOf(selector).every((leaf) => textOf(leaf) !== undefined)) return [];
  if (selects(selector, { known: stringsOf(labels) }) !== false) return [];
  const message = "The pod template's labels do not meet these expressions. Change the labels";
  return [{ field: expressions, lacks: labels, message, phrase: MISMATCH }];
}

/** A selector cannot be changed once it has been applied, so the advice is about the labels. */
function unmatched(wanted: Value, labels: Value): Fault[] {
  return (isKnownMap(wanted) ? wanted.entries : []).flatMap(([key, against]): Fault | [] => {
    const label = labels.get(key);
    const text = textOf(against);
    if (text === undefined) return [];
    if (label.kind === 'absent') {
      const message = `The pod template lacks this label of the selector. Add ${key}: ${show(against)} to its labels`;
      const proposal = decision(`Add the label ${key} to the pod template`, set(label, text));
      return { field: against, span: against.keySpan, lacks: label, message, phrase: MISMATCH, proposal };
    }
    if ((textOf(label) ?? text) === text) return [];
    const message = `The selector asks for ${key}: ${show(against)}. Set this label to the same`;
    return { field: label, against, message, phrase: MISMATCH };
  });
}

/** A Job that was read from a cluster shows the selector that it was given there. */
function ofGeneratedSelector(field: Value): Fault[] {
  const wanted = field.get('matchLabels');
  if (!isKnownMap(wanted) || wanted.keys.every((key) => LABELS_OF_JOB.test(key))) return [];
  const message = 'A Job gets its selector from the API server. Remove this one, or set manualSelector: true';
  return [{ field, message, phrase: '`selector` not auto-generated', proposal: removal(field) }];
}
