// What a ClusterPolicy or Policy asks of one image.
import { boundedRule, boundedWildcard } from '../../../expressions/bounded';
import { evaluateConditions } from '../../../expressions/conditions';
import { pass } from '../../../images/outcome';
import { allOf, type ImageSubject, type MatchedRule, type Requirement } from '../../../images/requirement';
import type { ImageReference } from '../../../kubernetes/image-reference';
import { all, any, isUnknown, not, orUnknown, type Tristate, unknownIn } from '../../../kubernetes/tristate';
import type { Value } from '../../../yaml/value';
import { activationOf, conditionsHold } from '../../activation';
import { labelOf, lineOf, type PolicySource } from '../../source';
import { exceptionsToRule } from '../exceptions';
import { type ImageRequest, refusalFor, requestsOf, spell } from '../image-request';
import { mostCertain, reaches } from '../policy';
import { InvalidPolicy, Templated, type PolicyReader } from '../../reader';
import { generatedName } from './autogen';
import { patternsOf, requirementOf, switchOf } from './entry';
import { compileMatch } from './match';
import { compileMode, entriesOf, extractorFor, extractorsOf, failsClosed, imageRules } from './rules';
import { readerOf, scopeOf } from './scope';
import { statementChecks } from './statements';

/** One admission request in which a rule may match the image. */
interface RuleTarget {
  /** The rule's name, or that of its copy for controllers. */
  readonly name: string;
  readonly request: ImageRequest;
  /** What the rule matches and reads. A copy for controllers sees the pod template as a Pod. */
  readonly seen: ImageRequest;
}

/** To add a digest, Kyverno looks up even an image whose signatures it skips. */
const RESOLVES: Requirement = { type: 'program', run: (_, image) => image.digest().then(() => pass()) };

export function matchRules(source: PolicySource, subject: ImageSubject): MatchedRule[] {
  const { resource } = source;
  const onlyFirst = resource.value.get('spec', 'applyRules').string === 'One';
  const matchedRules: MatchedRule[] = [];
  for (const rule of imageRules(resource)) {
    const matchedRule = mostCertain(
      targetsOf(source, rule, subject).flatMap(
        (target) => boundedRule(() => matchRule(source, rule, subject, target)) ?? [],
      ),
    );
    if (!matchedRule) continue;
    matchedRules.push(
      onlyFirst ? { ...matchedRule, unknown: matchedRule.unknown ?? matchedRules[0]?.unknown } : matchedRule,
    );
    if (onlyFirst && !matchedRule.unknown) break;
  }
  return matchedRules;
}

function targetsOf({ resource }: PolicySource, rule: Value, subject: ImageSubject): RuleTarget[] {
  const { own, job, pod } = requestsOf(subject);
  const name = rule.get('name').string ?? '';
  const found = extractorsOf(rule, own.kind).length > 0 ? extractorFor(rule, subject) : own.list;
  const generated = own.list && generatedName(resource, rule, own.kind);
  const forJob = job && generatedName(resource, rule, job.kind);
  return [
    ...(found ? [{ name, request: own, seen: own }] : []),
    ...(pod ? [{ name, request: pod, seen: pod }] : []),
    ...(pod && generated ? [{ name: generated, request: own, seen: pod }] : []),
    ...(job ? [{ name, request: job, seen: job }] : []),
    ...(job && pod && forJob ? [{ name: forJob, request: job, seen: pod }] : []),
  ];
}

function matchRule(
  source: PolicySource,
  rule: Value,
  subject: ImageSubject,
  target: RuleTarget,
): MatchedRule | undefined {
  const { image } = subject;
  const { request, seen } = target;
  const spec = source.resource.value.get('spec');
  const matched = all([compileMatch(rule)(seen), reaches(source, request)]);
  if (!matched) return undefined;

  const scope = scopeOf(source, rule, seen, image);
  const reader = readerOf(source, scope);
  const covering = entriesOf(rule).filter((entry) => covers(entry, image, reader));
  if (covering.length === 0) return undefined;
  const verifying = covering.filter((entry) => skips(entry, image, reader) !== true);
  const exceptions = exceptionsToRule(source, target.name, request, () => scopeOf(source, rule, request, image));
  const preconditions = evaluateConditions(rule.get('preconditions'), scope);
  const { truth } = preconditions;
  const failure = truth === false ? preconditions.reachedFailure : preconditions.failure;
  const applies = all([
    matched,
    any(covering.map((entry) => covers(entry, image, reader))),
    ...verifying.map((entry) => not(skips(entry, image, reader))),
    conditionsHold(spec.get('webhookConfiguration', 'matchConditions'), activationOf(request, source.project)),
    failure === undefined ? truth : failsClosed(spec),
    not(any(exceptions.map((exception) => exception.applies))),
  ]);
  if (!applies) return undefined;

  const { tester, denial } = statementChecks(rule, scope);
  const requirements = [
    ...(failure === undefined ? [] : [refusalFor(failure)]),
    ...verifying.flatMap((entry) => requirementOf(entry, reader, tester) ?? []),
    ...verifying.flatMap(denial),
  ];
  const label = `${labelOf(source.resource)}, rule "${target.name}"`;
  // Each entry adds the digest to every image of the rule, but demands it only of its own.
  const added = entriesOf(rule).some((entry) => switchOf(entry, 'mutateDigest', reader));
  const required = covering.some((entry) => switchOf(entry, 'verifyDigest', reader));
  return {
    label,
    source: lineOf(source, rule.get('name'), label),
    isRendered: source.locate !== undefined,
    mode: compileMode(spec, rule)(request),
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
