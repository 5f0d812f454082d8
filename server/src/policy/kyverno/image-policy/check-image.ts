// What an ImageValidatingPolicy asks of one image.
import { evaluate, holds, type Activation } from '../../../expressions/cel';
import { regExpTest } from '../../../expressions/regexp';
import type { Requirement } from '../../../images/requirement';
import { CONTAINER_LISTS } from '../../../kubernetes/pod';
import {
  all,
  any,
  atField,
  ExpressionFailure,
  isUnknown,
  not,
  orUnknown,
  type Tristate,
  unknownIn,
} from '../../../kubernetes/tristate';
import type { Value } from '../../../yaml/value';
import { activationOf, conditionsHold, withVariables } from '../../activation';
import type { PolicySource } from '../../source';
import { failsClosed } from '../../validations';
import { exceptionsTo, excusesAmong } from '../exceptions';
import { excused, type ImageTarget, type ImageTerms, refusalFor, spell } from '../matcher';
import { Validations } from './validations';

/** A placeholder for the digest before the registry has been asked. Patterns do not depend on its digits. */
const SOME_DIGEST = `sha256:${'0'.repeat(64)}`;

export function checkImage(source: PolicySource, target: ImageTarget): ImageTerms | undefined {
  const { resource, project } = source;
  const { subject, request, seen, list } = target;
  const { text, image } = subject;
  const spec = resource.value.get('spec');
  const activation = activationOf(seen, project);
  const covers = (reference: string): Tristate =>
    coversReference(spec.get('matchImageReferences'), reference, activation);
  const isOn = (name: string): boolean => spec.get('validationConfigurations', name).boolean !== false;
  // The digest is added first, to Kyverno's spelling of the image. All else sees the text that results.
  const added = isOn('mutateDigest') && !image.digest && list !== undefined && covers(spell(image)) === true;
  const textWith = (digest: string): string => (added ? `${spell(image)}@${digest}` : text);
  const lists = listsOf(spec, target, activation);
  const conditions = conditionsHold(spec.get('matchConditions'), activation);
  const failure = conditions instanceof ExpressionFailure ? conditions.why : undefined;
  const isCovered = all([
    any([...lists.values()]),
    covers(textWith(SOME_DIGEST)),
    failure === undefined ? conditions : failsClosed(spec),
  ]);
  if (!isCovered) return undefined;
  const exceptions = exceptionsTo(source, activationOf(request, project));
  const applies = all([isCovered, not(any(exceptions.map((exception) => exception.applies)))]);
  if (!applies) return excused(excusesAmong(exceptions));

  const input = {
    spec,
    project,
    request: seen,
    lists: new Map([...lists].map(([name, has]) => [name, has !== false])),
  };
  const validations: Requirement = {
    type: 'program',
    run: async (checkRequirement, inspected) =>
      new Validations({ ...input, image: textWith(added ? await inspected.digest() : '') }, checkRequirement).run(),
  };
  return {
    unknown: unknownIn(applies),
    requirement: failure === undefined ? validations : refusalFor(failure),
    sharesSigners: true,
    needsSigner: isOn('required'),
    digest: added ? 'added' : isOn('verifyDigest') ? 'required' : undefined,
    coversPinned: (digest) => covers(`${text}@${digest}`) !== false,
  };
}

/** With no patterns, the policy covers every image. Those that a template writes cover none. */
function coversReference(patterns: Value, reference: string, { host }: Activation): Tristate {
  const matches = (pattern: Value): Tristate => {
    const glob = pattern.get('glob');
    const expression = pattern.get('expression');
    if (expression.isSet) return holds(expression, { host, variables: { ref: reference } });
    return orUnknown(() => atField(glob, () => glob.string !== undefined && matchesGlob(glob.string, reference)));
  };
  return patterns.kind !== 'unknown' && (patterns.items.length === 0 || any(patterns.items.map(matches)));
}

/** The lists in `images`, and whether each has this image, be it from this container or from another. */
function listsOf(spec: Value, { subject, list }: ImageTarget, activation: Activation): Map<string, Tristate> {
  const { text, workload } = subject;
  const twins = workload?.pod?.containers.filter(({ value }) => value.get('image').string === text) ?? [];
  const holders = [list, ...twins.map(({ value }) => value.parent?.step)];
  const builtIn = list ? CONTAINER_LISTS.map((name) => [name, holders.includes(name)] as const) : [];
  const custom = spec.get('images').items.map((extractor) => {
    const images = orUnknown(() => evaluate(extractor.get('expression'), withVariables(spec, activation)));
    return [
      extractor.get('name').string ?? '',
      isUnknown(images) ? images : Array.isArray(images) && images.includes(text),
    ] as const;
  });
  return new Map([...builtIn, ...custom]);
}

const TOKEN = /\\(.)|\[(!?)([^\]]+)\]|(\*+)|./gs;

/** The globs of `matchImageReferences`: `*` (which crosses `/`), `?`, `[a-z]`, `[!a-z]` and `{a,b}`. */
function matchesGlob(glob: string, text: string): boolean {
  let depth = 0;
  const literal = (character: string): string => character.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const translate = (token: string, escaped?: string, negated?: string, members?: string, stars?: string): string => {
    if (members) return `[${negated ? '^' : ''}${literal(members)}]`;
    if (stars) return '.*';
    if (token === '?') return '.';
    if (token === '{' || (token === '}' && depth > 0)) depth += token === '{' ? 1 : -1;
    else return token === ',' && depth > 0 ? '|' : literal(escaped ?? token);
    return token === '{' ? '(?:' : ')';
  };
  return regExpTest(`^${glob.replace(TOKEN, translate)}$`)(text);
}
