// Kyverno makes a rule's copy for controllers by replacing text. An expression that reaches a field in another way, such
// as `object.?spec`, therefore reads the controller and not its template.
import { reread } from '../../yaml/document';
import type { Path, Value } from '../../yaml/value';

/** The same fields for a controller whose pod template is at the path. `reads` matches what is sent to the template. */
export function forTemplate(value: Value, template: Path, reads: RegExp): Value {
  const text = JSON.stringify(value.toData() ?? {});
  const rewritten = text.replace(reads, `$&${template.join('.')}.`);
  return rewritten === text ? value : reread(rewritten, 0).root.remembering();
}
