// What an ImageValidatingPolicy asks of one image.
import type { ImageUse } from '../../../kubernetes/image-use';
import type { Value } from '../../../yaml/value';
import { evaluate, holds, type Activation } from '../../expressions/cel';
import type { Claim, Subject } from '../../model';
import { all, any, filed, isDoubt, not, orDoubt, placed, type Truth } from '../../truth';
import { activationOf, conditionsHold } from '../activation';
import { doubtIn, labelOf, locate, reaches, surest, type Source } from '../policy';
import { CONTAINER_LISTS, requestsOf, spell, type Request } from '../request';
import { denies } from './actions';
import { matchesGlob } from './glob';
import { constraintsMatch, isGeneratedFor } from './match';
import { Validations, withVariables } from './validations';

/** Stands for the digest before the registry has been asked. No sensible pattern depends on its digits. */
const SOME_DIGEST = `sha256:${'0'.repeat(64)}`;

export function claimsOf(source: Source, subject: Subject): Claim[] {
  const { own, pod } = requestsOf(subject);
  const generated = own.list && isGeneratedFor(source.resource.value.get('spec'), own.kind);
  const claim = surest(
    [
      claimOf(source, subject, own, own),
      pod && claimOf(source, subject, pod, pod),
      pod && generated ? claimOf(source, subject, own, pod) : undefined,
    ].filter((candidate) => candidate !== undefined),
  );
  return claim ? [claim] : [];
}

/** `seen` is what the policy matches and reads. Its copy for controllers sees the pod template as a Pod. */
function claimOf(source: Source, subject: Subject, request: Request, seen: Request): Claim | undefined {
  const { resource, project } = source;
  const { use, image } = subject;
  const spec = resource.value.get('spec');
  const matched = all([constraintsMatch(spec.get('matchConstraints'), seen), reaches(source, request)]);
  if (!matched) return undefined;

  const activation = activationOf(seen, subject, project);
  const covers = (reference: string): Truth => coversReference(spec.get('matchImageReferences'), reference, activation);
  const isOn = (name: string): boolean => spec.get('validationConfigurations', name).boolean !== false;
  // The digest is added first, to Kyverno's spelling of the image. All else sees the text that results.
  const added = isOn('mutateDigest') && !image.digest && seen.list !== undefined && covers(spell(image)) === true;
  const textWith = (digest: string): string => (added ? `${spell(image)}@${digest}` : use.text);
  const lists = listsOf(spec, seen, use, activation);
  const applies = all([
    matched,
    any([...lists.values()]),
    covers(textWith(SOME_DIGEST)),
    conditionsHold(spec.get('matchConditions'), activation),
    not(isExcepted(source, activationOf(request, subject, project))),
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
    source: locate(source, spec.get('validations', 0, 'expression'), label),
    mode: denies(spec) ? 'enforce' : 'audit',
    doubt: doubtIn(applies),
    demand: {
      type: 'program',
      run: async (meet, digest) =>
        new Validations({ ...trial, image: textWith(added ? await digest() : '') }, meet).run(),
    },
    sharesSigners: true,
    needsSigner: isOn('required'),
    digest: added ? 'added' : isOn('verifyDigest') ? 'required' : undefined,
    coversPinned: (digest) => covers(`${use.text}@${digest}`) !== false,
  };
}

/** With no patterns, the policy covers every image. Those that a template writes cover none. */
function coversReference(patterns: Value, reference: string, { host }: Activation): Truth {
  const matches = (pattern: Value): Truth => {
    const [glob, expression] = [pattern.get('glob'), pattern.get('expression')];
    if (expression.isSet) return holds(expression, { host, variables: { ref: reference } });
    return placed(
      orDoubt(() => glob.string !== undefined && matchesGlob(glob.string, reference)),
      glob,
    );
  };
  return patterns.kind !== 'unknown' && (patterns.items.length === 0 || any(patterns.items.map(matches)));
}

/** The lists in `images`, and whether each has this image, be it from this container or from another. */
function listsOf(spec: Value, request: Request, use: ImageUse, activation: Activation): Map<string, Truth> {
  const { text, workload } = use;
  const twins = workload?.pod?.containers.filter(({ value }) => value.get('image').string === text) ?? [];
  const holders = [request.list, ...twins.map(({ value }) => value.parent?.step)];
  const builtIn = request.list ? CONTAINER_LISTS.map((list) => [list, holders.includes(list)] as const) : [];
  const custom = spec.get('images').items.map((extractor) => {
    const images = orDoubt(() => evaluate(extractor.get('expression'), withVariables(spec, activation)));
    return [
      extractor.get('name').string ?? '',
      isDoubt(images) ? images : Array.isArray(images) && images.includes(text),
    ] as const;
  });
  return new Map([...builtIn, ...custom]);
}

function isExcepted({ resource: policy, exceptions }: Source, activation: Activation): Truth {
  const namesPolicy = (reference: Value): boolean =>
    reference.get('name').string === policy.name && reference.get('kind').string === policy.kind;
  const truths = exceptions.map(({ file, resource }) => {
    const spec = resource.value.get('spec');
    const expired = Date.parse(spec.get('expiresAt').string ?? '') < Date.now();
    return (
      !expired &&
      spec.get('policyRefs').items.some(namesPolicy) &&
      filed(conditionsHold(spec.get('matchConditions'), activation), file)
    );
  });
  return any(truths);
}
