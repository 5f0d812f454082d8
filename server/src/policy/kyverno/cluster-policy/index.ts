// ClusterPolicy and Policy, of the group kyverno.io.
import { search } from '../../../expressions/jmespath';
import { isUnknown, orUnknown, Unknown, withField } from '../../../kubernetes/tristate';
import type { PolicySource } from '../../source';
import type { Policy } from '../policy';
import { matchRules } from './match-image';
import { extract, extractorFor, extractorsOf, imageRules } from './rules';

/** Nothing for a policy that verifies no images. */
export function compileClusterPolicy(source: PolicySource): Policy | undefined {
  const rules = imageRules(source.resource);
  if (rules.length === 0) return undefined;
  const kinds = new Set(rules.flatMap((rule) => rule.get('imageExtractors').keys));
  return {
    match: (subject) => matchRules(source, subject),
    extractsFrom: (kind) => kinds.has(kind),
    extractImages: (resource) =>
      rules.flatMap((rule) => extractorsOf(rule, resource.kind)).flatMap((extractor) => extract(extractor, resource)),
    rewrite(use) {
      const field = rules.map((rule) => extractorFor(rule, use)?.get('jmesPath')).find((path) => path?.string);
      if (!field) return undefined;
      const result = withField(
        orUnknown(() => search(field.string ?? '', use.text)),
        field,
      );
      return typeof result === 'string' || isUnknown(result)
        ? result
        : new Unknown('an extractor gives no text', field);
    },
  };
}
