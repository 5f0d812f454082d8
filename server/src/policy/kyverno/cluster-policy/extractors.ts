// `imageExtractors`: where a rule finds images in kinds that Kyverno does not know.
import type { ImageUse } from '../../../kubernetes/image-use';
import type { Resource } from '../../../kubernetes/resource';
import { startsWith, type Value } from '../../../yaml/value';

/** A rule's extractors for a kind replace Kyverno's own. */
export function extractorsOf(rule: Value, kind: string): Value[] {
  return rule.get('imageExtractors', kind).items;
}

export function extract(extractor: Value, { value: root }: Resource): Value[] {
  const steps = `${extractor.get('path').string ?? ''}/${extractor.get('value').string ?? ''}`.split('/');
  const descend = (values: Value[], step: string): Value[] =>
    values.flatMap((value) =>
      step === '*' ? [...value.items, ...value.entries.map(([, entry]) => entry)] : value.get(step),
    );
  return steps
    .map((step) => step.trim())
    .filter(Boolean)
    .reduce(descend, [root])
    .filter(({ string }) => string);
}

/** The extractor that finds this use. */
export function extractorFor(rule: Value, { resource, value }: ImageUse): Value | undefined {
  return extractorsOf(rule, resource.kind).find((extractor) =>
    extract(extractor, resource).some(({ path }) => startsWith(path, value.path)),
  );
}
