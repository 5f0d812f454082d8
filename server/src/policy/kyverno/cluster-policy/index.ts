// ClusterPolicy and Policy, of the group kyverno.io.
import { isDoubt, Doubt, orDoubt, placed } from '../../truth';
import type { Policy, Source } from '../policy';
import { extract, extractorFor, extractorsOf } from './extractors';
import { imageRules } from './rules';

/** Nothing for a policy that verifies no images. */
export function compileClusterPolicy(source: Source): Policy | undefined {
  const rules = imageRules(source.resource);
  if (rules.length === 0) return undefined;
  const kinds = new Set(rules.flatMap((rule) => rule.get('imageExtractors').keys));
  return {
    gate: async (subject) => (await import('./claims')).claimsOf(source, subject),
    extractsFrom: (kind) => kinds.has(kind),
    extractImages: (resource) =>
      rules.flatMap((rule) => extractorsOf(rule, resource.kind)).flatMap((extractor) => extract(extractor, resource)),
    async rewrite(use) {
      const field = rules.map((rule) => extractorFor(rule, use)?.get('jmesPath')).find((path) => path?.string);
      if (!field) return undefined;
      const { search } = await import('../../expressions/jmespath');
      const result = placed(
        orDoubt(() => search(field.string ?? '', use.text)),
        field,
      );
      return typeof result === 'string' || isDoubt(result) ? result : new Doubt('an extractor gives no text', field);
    },
  };
}
