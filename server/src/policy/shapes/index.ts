// The mistakes that a policy's shape shows.
import type { Resource } from '../../kubernetes/resource';
import type { Unknown } from '../../kubernetes/tristate';
import type { KindHandler } from '../engine';
import { tooLarge } from '../fields';
import type { PolicyResources } from '../resources';
import { checkShape, UnknownField } from './check';
import { each, type PolicyShape } from './shape';

/** A policy is checked again only if its shape is another, as a constraint's is once its template changes. */
const checked = new WeakMap<Resource, { readonly spec: PolicyShape; readonly problems: readonly Unknown[] }>();

/** Each `InvalidPolicy` and `UnknownField`, with those that count as missing. */
export function shapeProblems(resource: Resource, handler: KindHandler, project: PolicyResources): readonly Unknown[] {
  const spec = handler.shape?.(resource, project);
  if (!spec) return [];
  const known = checked.get(resource);
  const problems = known?.spec === spec ? known.problems : compare(resource, spec);
  checked.set(resource, { spec, problems });
  return problems;
}

function compare(resource: Resource, spec: PolicyShape): Unknown[] {
  if (resource.document.problem || tooLarge(resource)) return [];
  // An encrypted file has its values in other types.
  if (resource.value.get('sops').isSet) return [];
  const root = resource.value.remembering();
  const problems = checkShape(root, { ...each('any', 'apiVersion kind metadata status'), spec });
  // Tools keep keys of their own beside `spec`, as Podmit does to trace a rendering.
  return problems.filter((problem) => !(problem instanceof UnknownField && problem.field?.parent === root));
}

/** Whether something else may supply what the policy lacks: it is a template, has so little that it is a patch, or is a test's assertion. */
export function isFragment({ value, document }: Resource, { essentials = [] }: KindHandler): boolean {
  const lacksAll = essentials.length > 0 && essentials.every((key) => value.get('spec', key).isUnset);
  return lacksAll || value.get('status').isSet || document.templated;
}
