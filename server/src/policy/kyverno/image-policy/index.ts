// ImageValidatingPolicy and its namespaced twin, of the group policies.kyverno.io.
import { select } from '../../../kubernetes/kinds';
import { namesKind } from '../../../kubernetes/match-constraints';
import type { PolicySource } from '../../source';
import type { Policy } from '../policy';
import { extractorPaths } from './extractors';
import { matchRules } from './match-image';
import { isForKubernetes } from '../switches';

/** Nothing for a policy that no object can match, such as a patch. */
export function compileImagePolicy(source: PolicySource): Policy | undefined {
  const spec = source.resource.value.get('spec');
  const resourceRules = spec.get('matchConstraints', 'resourceRules').items;
  if (resourceRules.length === 0 || !isForKubernetes(spec)) return undefined;
  const paths = spec
    .get('images')
    .items.flatMap((extractor) => extractorPaths(extractor.get('expression').string ?? '') ?? []);
  const extractsFrom = (kind: string): boolean =>
    paths.length > 0 && resourceRules.some((rule) => namesKind(rule, kind));
  return {
    match: (subject) => matchRules(source, subject),
    extractsFrom,
    extractImages: ({ kind, value }) =>
      extractsFrom(kind) ? paths.flatMap((path) => select(value, path)).filter(({ string }) => string) : [],
  };
}
