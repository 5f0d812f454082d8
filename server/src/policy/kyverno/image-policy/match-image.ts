// What an ImageValidatingPolicy asks of one image.
import { boundedRule } from '../../../expressions/bounded';
import { evaluate, holds, type Activation } from '../../../expressions/cel';
import { regExpTest } from '../../../expressions/regexp';
import type { ImageSubject, MatchedRule } from '../../../images/requirement';
import type { ImageUse } from '../../../kubernetes/image-use';
import { constraintsMatch } from '../../../kubernetes/match-constraints';
import { CONTAINER_LISTS } from '../../../kubernetes/pod';
import {
  all,
  any,
  ExpressionFailure,
  isUnknown,
  not,
  orUnknown,
  type Tristate,
  unknownIn,
  withField,
} from '../../../kubernetes/tristate';
import type { Value } from '../../../yaml/value';
import { activationOf, conditionsHold, withVariables } from '../../activation';
import { labelOf, lineOf, type PolicySource } from '../../source';
import { exceptionsTo } from '../exceptions';
import { type ImageRequest, refusalFor, requestsOf, spell } from '../image-request';
import { mostCertain, reaches } from '../policy';
import { denies, isGeneratedFor } from '../switches';
import { Validations } from './validations';

/** A placeholder for the digest before the registry has been asked. Patterns do not depend on its digits. */
const SOME_DIGEST = `sha256:${'0'.repeat(64)}`;

export function matchRules(source: PolicySource, subject: ImageSubject): MatchedRule[] {
  const { own, job, pod } = requestsOf(subject);
  const generated = own.list && isGeneratedFor(source.resource.value.get('spec'), own.kind);
  const match = (request: ImageRequest, seen: ImageRequest): MatchedRule | undefined =>
    boundedRule(() => matchRule(source, subject, request, seen));
  const matchedRule = mostCertain(
    [
      match(own, own),
      pod && match(pod, pod),
      pod && generated ? match(own, pod) : undefined,
      job && match(job, pod && isGeneratedFor(source.resource.value.get('spec'), job.kind) ? pod : job),
    ].filter((candidate) => candidate !== undefined),
  );
  return matchedRule ? [matchedRule] : [];
}

/** `seen` is what the policy matches and reads. Its copy for controllers sees the pod template as a Pod. */
function matchRule(
  source: PolicySource,
  subject: ImageSubject,
  request: ImageRequest,
  seen: ImageRequest,
): MatchedRule | undefined {
  const { resource, project } = source;
  const { text, image } = subject;
  const spec = resource.value.get('spec');
  const matched = all([constraintsMatch(spec.get('matchConstraints'), seen), reaches(source, request)]);
  if (!matched) return undefined;

  const activation = activationOf(seen, project);
  const covers = (reference: string): Tristate =>
    coversReference(spec.get('matchImageReferences'), reference, activation);
  const isOn = (name: string): boolean => spec.get('validationConfigurations', name).boolean !== false;
  // The digest is added first, to Kyverno's spelling of the image. All else sees the text that results.
  const added = isOn('mutateDigest') && !image.digest && seen.list !== undefined && covers(spell(image)) === true;
  const textWith = (digest: string): string => (added ? `${spell(image)}@${digest}` : text);
  const lists = listsOf(spec, seen, subject, activation);
  const conditions = conditionsHold(spec.get('matchConditions'), activation);
  const failure = conditions instanceof ExpressionFailure ? conditions.why : undefined;
  const applies = all([
    matched,
    any([...lists.values()]),
    covers(textWith(SOME_DIGEST)),
    failure === undefined ? conditions : spec.get('failurePolicy').string !== 'Ignore',
    not(any(exceptionsTo(source, activationOf(request, project)).map(({ applies }) => applies))),
  ]);
  if (!applies) return undefined;

  const label = labelOf(resource);
  const trial = {
    spec,
    project,
    activation,
    lists: new Map([...lists].map(([name, member]) => [name, member !== false])),
  };
  return {
    label,
    source: lineOf(source, spec.get('validations', 0, 'expression'), label),
    isRendered: source.locate !== undefined,
    mode: denies(spec) ? 'enforce' : 'audit',
    unknown: unknownIn(applies),
    requirement:
      failure !== undefined
        ? refusalFor(failure)
        : {
            type: 'program',
            run: async (checkRequirement, inspected) =>
              new Validations(
                { ...trial, image: textWith(added ? await inspected.digest() : '') },
                checkRequirement,
              ).run(),
          },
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
    return withField(
      orUnknown(() => glob.string !== undefined && matchesGlob(glob.string, reference)),
      glob,
    );
  };
  return patterns.kind !== 'unknown' && (patterns.items.length === 0 || any(patterns.items.map(matches)));
}

/** The lists in `images`, and whether each has this image, be it from this container or from another. */
function listsOf(spec: Value, request: ImageRequest, use: ImageUse, activation: Activation): Map<string, Tristate> {
  const { text, workload } = use;
  const twins = workload?.pod?.containers.filter(({ value }) => value.get('image').string === text) ?? [];
  const holders = [request.list, ...twins.map(({ value }) => value.parent?.step)];
  const builtIn = request.list ? CONTAINER_LISTS.map((list) => [list, holders.includes(list)] as const) : [];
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
