// Where an ImageValidatingPolicy finds images in kinds that Kyverno does not know.
import { compileCel } from '../../../expressions/cel';
import { pathsListed } from '../../../expressions/cel-syntax';
import { isUnknown } from '../../../kubernetes/tristate';

/**
 * The paths at which an entry of `spec.images` finds images. Its expression gives texts and not places, so the places
 * are read from the expression's shape. Nothing if the shape is too complex for that.
 */
export function extractorPaths(expression: string): string[] | undefined {
  const compiled = compileCel(expression);
  return isUnknown(compiled) ? undefined : pathsListed(compiled.tree);
}
