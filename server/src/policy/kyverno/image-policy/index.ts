// ImageValidatingPolicy and its namespaced twin, of the group policies.kyverno.io.
import { compileCel } from '../../../expressions/cel';
import { pathsListed } from '../../../expressions/cel-syntax';
import type { ImagePolicy } from '../../../images/requirement';
import { select } from '../../../kubernetes/kinds';
import { namesKind } from '../../../kubernetes/match-constraints';
import { isUnknown } from '../../../kubernetes/tristate';
import type { CompiledPolicy, PolicySource } from '../../source';
import { isForKubernetes, ruleOf } from '../cel-policy';
import { matchAssumingDefault, toImageRule } from '../matcher';
import { checkImage } from './check-image';

/** Nothing for a policy that no object can match, such as a patch. */
export function compileImagePolicy(source: PolicySource): CompiledPolicy {
  const spec = source.resource.value.get('spec');
  const resourceRules = spec.get('matchConstraints', 'resourceRules').items;
  if (resourceRules.length === 0 || !isForKubernetes(spec)) return {};
  const paths = spec
    .get('images')
    .items.flatMap((extractor) => extractorPaths(extractor.get('expression').string ?? '') ?? []);
  const extractsFrom = (kind: string): boolean =>
    paths.length > 0 && resourceRules.some((rule) => namesKind(rule, kind));
  const rule = toImageRule(ruleOf(source), (target) => checkImage(source, target));
  const images: ImagePolicy = {
    match: (subject) => matchAssumingDefault(rule, subject),
    extractsFrom,
    extractImages: ({ kind, value }) =>
      extractsFrom(kind) ? paths.flatMap((path) => select(value, path)).filter(({ string }) => string) : [],
  };
  return { images };
}

/** Where an entry of `spec.images` finds images, by its expression's shape. Nothing if that is too complex. */
export function extractorPaths(expression: string): string[] | undefined {
  const compiled = compileCel(expression);
  return isUnknown(compiled) ? undefined : pathsListed(compiled.tree);
}
