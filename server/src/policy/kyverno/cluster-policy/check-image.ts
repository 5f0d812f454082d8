// What a rule of a ClusterPolicy or Policy asks of one image.
import { boundedWildcard } from '../../../expressions/bounded';
import { pass } from '../../../images/outcome';
import { allOf, type Requirement } from '../../../images/requirement';
import type { ImageReference } from '../../../kubernetes/image-reference';
import { all, any, isUnknown, not, orUnknown, type Tristate, unknownIn } from '../../../kubernetes/tristate';
import type { Value } from '../../../yaml/value';
import { InvalidPolicy, type PolicyReader, Templated } from '../../reader';
import type { PolicySource } from '../../source';
import { failsClosed } from '../../validations';
import { excused, type ImageTarget, type ImageTerms, refusalFor, spell } from '../matcher';
import { compileApplicability } from './applies';
import { patternsOf, requirementOf, switchOf } from './entry';
import { entriesOf } from './rules';
import { readerOf, scopeOf } from './scope';
import { statementChecks } from './statements';

/** To add a digest, Kyverno looks up even an image whose signatures it skips. */
const RESOLVES: Requirement = { type: 'program', run: (_, image) => image.digest().then(() => pass()) };

export function checkImage(source: PolicySource, rule: Value, target: ImageTarget): ImageTerms | undefined {
  const { subject, name = '', request, seen, isSample } = target;
  const { image } = subject;
  const scope = scopeOf(source, rule, seen, image);
  const reader = readerOf(source, scope);
  const coverage = (entry: Value): Tristate => covers(entry, image, reader) || isSample;
  const covering = entriesOf(rule).filter(coverage);
  if (covering.length === 0) return undefined;
  const verifying = covering.filter((entry) => skips(entry, image, reader) !== true);
  const applicability = compileApplicability({ source, rule, name });
  const conditions = applicability(request, scope, () => scopeOf(source, rule, request, image));
  const { failure } = conditions;
  const applies = all([
    any(covering.map(coverage)),
    ...verifying.map((entry) => not(skips(entry, image, reader))),
    conditions.applies,
    failure === undefined || failsClosed(source.resource.value.get('spec')),
  ]);
  if (!applies) return excused(conditions.excusedBy);

  const { tester, denial } = statementChecks(rule, scope);
  const requirements = [
    ...(failure === undefined ? [] : [refusalFor(failure)]),
    ...verifying.flatMap((entry) => requirementOf(entry, reader, tester) ?? []),
    ...verifying.flatMap(denial),
  ];
  // Each entry adds the digest to every image of the rule, but demands it only of its own.
  const added = entriesOf(rule).some((entry) => switchOf(entry, 'mutateDigest', reader));
  const required = covering.some((entry) => switchOf(entry, 'verifyDigest', reader));
  return {
    unknown: unknownIn(applies),
    requirement: requirements.length > 0 ? allOf(requirements) : added && !image.digest ? RESOLVES : undefined,
    needsSigner: verifying.some((entry) => switchOf(entry, 'required', reader)),
    digest: added ? 'added' : required ? 'required' : undefined,
    coversPinned: (digest) =>
      verifying.some(
        (entry) => covers(entry, { ...image, digest }, reader) && skips(entry, { ...image, digest }, reader) !== true,
      ),
  };
}

/**
 * Patterns that are missing or templated cover no image. Otherwise a half-written policy would make every image
 * `unknown`.
 */
function covers(entry: Value, image: ImageReference, reader: PolicyReader): Tristate {
  const patterns = orUnknown(() => patternsOf(entry, reader));
  if (patterns instanceof InvalidPolicy || patterns instanceof Templated) return false;
  return isUnknown(patterns)
    ? patterns
    : orUnknown(() => patterns.some((pattern) => boundedWildcard(pattern, spell(image))));
}

function skips(entry: Value, image: ImageReference, reader: PolicyReader): Tristate {
  return orUnknown(() =>
    reader.texts(entry.get('skipImageReferences')).some((pattern) => boundedWildcard(pattern, spell(image))),
  );
}
