// What a ClusterPolicy or Policy asks of one image.
import type { ImageReference } from '../../../kubernetes/image-reference';
import type { DataMap } from '../../../yaml/node';
import type { Value } from '../../../yaml/value';
import { evaluateConditions } from '../../expressions/conditions';
import { allOf, type Claim, type Subject } from '../../model';
import { all, any, filed, isDoubt, not, orDoubt, type Truth } from '../../truth';
import { matchesWildcard } from '../../wildcard';
import { activationOf, conditionsHold } from '../activation';
import { doubtIn, labelOf, locate, reaches, surest, type Source } from '../policy';
import { Deferred, Mistake, type Reader } from '../reader';
import { requestsOf, spell, type Request } from '../request';
import { generatedName } from './autogen';
import { demandOf, patternsOf, switchOf } from './entry';
import { extractorFor, extractorsOf } from './extractors';
import { blockMatches, ruleMatches } from './match';
import { entriesOf, imageRules, modeOf, stringsIn } from './rules';
import { readerOf, scopeOf } from './scope';
import { statementChecks } from './statements';

/** One way in which a rule meets the image. */
interface Encounter {
  /** The rule's name, or that of its copy for controllers. */
  readonly name: string;
  readonly request: Request;
  /** What the rule matches and reads. A copy for controllers sees the pod template as a Pod. */
  readonly seen: Request;
}

export function claimsOf(source: Source, subject: Subject): Claim[] {
  const { resource } = source;
  const onlyFirst = resource.value.get('spec', 'applyRules').string === 'One';
  const claims: Claim[] = [];
  for (const rule of imageRules(resource)) {
    const claim = surest(
      encountersOf(source, rule, subject).flatMap((encounter) => claimOf(source, rule, subject, encounter) ?? []),
    );
    if (!claim) continue;
    claims.push(onlyFirst ? { ...claim, doubt: claim.doubt ?? claims[0]?.doubt } : claim);
    if (onlyFirst && !claim.doubt) break;
  }
  return claims;
}

function encountersOf({ resource }: Source, rule: Value, subject: Subject): Encounter[] {
  const { own, pod } = requestsOf(subject);
  const name = rule.get('name').string ?? '';
  const found = extractorsOf(rule, own.kind).length > 0 ? extractorFor(rule, subject.use) : own.list;
  const generated = own.list && generatedName(resource, rule, own.kind);
  return [
    ...(found ? [{ name, request: own, seen: own }] : []),
    ...(pod ? [{ name, request: pod, seen: pod }] : []),
    ...(pod && generated ? [{ name: generated, request: own, seen: pod }] : []),
  ];
}

function claimOf(source: Source, rule: Value, subject: Subject, encounter: Encounter): Claim | undefined {
  const { image } = subject;
  const { request, seen } = encounter;
  const spec = source.resource.value.get('spec');
  const matched = all([ruleMatches(rule, seen), reaches(source, request)]);
  if (!matched) return undefined;

  const scope = scopeOf(source, rule, seen, image);
  const reader = readerOf(source, scope);
  const covering = entriesOf(rule).filter((entry) => covers(entry, image, reader));
  if (covering.length === 0) return undefined;
  const verifying = covering.filter((entry) => skips(entry, image, reader) !== true);
  const applies = all([
    matched,
    any(covering.map((entry) => covers(entry, image, reader))),
    ...verifying.map((entry) => not(skips(entry, image, reader))),
    conditionsHold(spec.get('webhookConfiguration', 'matchConditions'), activationOf(request, subject, source.project)),
    evaluateConditions(rule.get('preconditions'), scope).truth,
    not(isExcepted(source, encounter, () => scopeOf(source, rule, request, image))),
  ]);
  if (!applies) return undefined;

  const { tester, denial } = statementChecks(rule, scope);
  const demands = [
    ...verifying.flatMap((entry) => demandOf(entry, reader, tester) ?? []),
    ...verifying.flatMap(denial),
  ];
  const label = `${labelOf(source.resource)}, rule "${encounter.name}"`;
  // Each entry adds the digest to every image of the rule, but demands it only of its own.
  const added = entriesOf(rule).some((entry) => switchOf(entry, 'mutateDigest', reader));
  const required = covering.some((entry) => switchOf(entry, 'verifyDigest', reader));
  return {
    label,
    source: locate(source, rule.get('name'), label),
    mode: modeOf(spec, rule, request),
    doubt: doubtIn(applies),
    demand: demands.length > 0 ? allOf(demands) : undefined,
    needsSigner: verifying.some((entry) => switchOf(entry, 'required', reader)),
    digest: added ? 'added' : required ? 'required' : undefined,
    coversPinned: (digest) =>
      verifying.some(
        (entry) => covers(entry, { ...image, digest }, reader) && skips(entry, { ...image, digest }, reader) !== true,
      ),
  };
}

/** Patterns that are missing or that a template writes cover nothing, or a half-written policy would cloud every image. */
function covers(entry: Value, image: ImageReference, reader: Reader): Truth {
  const patterns = orDoubt(() => patternsOf(entry, reader));
  if (patterns instanceof Mistake || patterns instanceof Deferred) return false;
  return isDoubt(patterns) ? patterns : patterns.some((pattern) => matchesWildcard(pattern, spell(image)));
}

function skips(entry: Value, image: ImageReference, reader: Reader): Truth {
  return orDoubt(() =>
    reader.texts(entry.get('skipImageReferences')).some((pattern) => matchesWildcard(pattern, spell(image))),
  );
}

function isExcepted(
  { resource: policy, exceptions }: Source,
  { name, request }: Encounter,
  scope: () => DataMap,
): Truth {
  const policyName = policy.kind === 'Policy' ? `${policy.namespace ?? request.namespace}/${policy.name}` : policy.name;
  const namesRule = (item: Value): boolean =>
    item.get('policyName').string === policyName &&
    stringsIn(item.get('ruleNames')).some((pattern) => matchesWildcard(pattern, name));
  const truths = exceptions.map(({ file, resource }) => {
    const spec = resource.value.get('spec');
    if (!spec.get('exceptions').items.some(namesRule)) return false;
    const { truth, failure } = evaluateConditions(spec.get('conditions'), scope());
    return filed(all([blockMatches(spec.get('match'), request), !failure && truth]), file);
  });
  return any(truths);
}
