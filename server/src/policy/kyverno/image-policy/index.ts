// ImageValidatingPolicy and its namespaced twin, of the group policies.kyverno.io.
import { select } from '../../../kubernetes/kinds';
import type { Policy, Source } from '../policy';
import { isForKubernetes } from './actions';
import { pathsRead } from './extractors';
import { namesKind } from './match';

/** Nothing for a policy that no object can match, such as a patch. */
export function compileImagePolicy(source: Source): Policy | undefined {
  const spec = source.resource.value.get('spec');
  const resourceRules = spec.get('matchConstraints', 'resourceRules').items;
  if (resourceRules.length === 0 || !isForKubernetes(spec)) return undefined;
  const paths = spec
    .get('images')
    .items.flatMap((extractor) => pathsRead(extractor.get('expression').string ?? '') ?? []);
  const extractsFrom = (kind: string): boolean =>
    paths.length > 0 && resourceRules.some((rule) => namesKind(rule, kind));
  return {
    gate: async (subject) => (await import('./claims')).claimsOf(source, subject),
    extractsFrom,
    extractImages: ({ kind, value }) =>
      extractsFrom(kind) ? paths.flatMap((path) => select(value, path)).filter(({ string }) => string) : [],
  };
}
