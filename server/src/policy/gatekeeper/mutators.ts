// Gatekeeper's mutators: Assign, AssignMetadata, AssignImage and ModifySet.
import { isDeepStrictEqual } from 'node:util';
import { examine } from '../../expressions/bounded';
import type { AdmissionRequest } from '../../kubernetes/admission-request';
import type { Resource } from '../../kubernetes/resource';
import { all, ExpressionFailure, isUnknown, not, orUnknown, Unknown, unknownIn } from '../../kubernetes/tristate';
import { lazy } from '../../util/memo';
import { listAt, mapAt, stringAt } from '../../yaml/data';
import type { Data, DataMap } from '../../yaml/node';
import type { Value } from '../../yaml/value';
import { outcomeOfError, type PodRule, type RuleMatch, type RuleOutcome } from '../pod-rule';
import { InvalidPolicy, type LintResult, type PolicyReader, written } from '../reader';
import { type CompiledPolicy, nameRule, type PolicySource } from '../source';
import { writesOfMutator } from '../writes';
import { type LocatedChange, changed, type LocationStep, stepsOf } from './location';
import { isExempt, matches } from './match';

/** Gives the new value of the field at the location. Nothing leaves it as it is. */
type Mutator = (old: Data | undefined, object: DataMap) => Data | undefined;

/** Each kind reads its `parameters`, and throws an `Unknown` if they cannot be used. */
const MUTATORS: Readonly<Record<string, (parameters: Value) => Mutator>> = {
  Assign: assign,
  AssignMetadata: assign,
  AssignImage: assignImage,
  ModifySet: modifySet,
};

export function compileMutator(source: PolicySource): CompiledPolicy {
  const { resource } = source;
  const spec = resource.value.get('spec');
  const read = lazy(() => orUnknown(() => readMutator(resource)));
  const run = (request: AdmissionRequest): RuleOutcome => {
    const mutator = read();
    if (isUnknown(mutator)) throw mutator;
    const object = request.object();
    const mutated = orUnknown(() => changed(object, { ...mutator, set: (old) => mutator.set(old, object) }));
    // The webhook answers with a refusal, which no failurePolicy excuses.
    if (mutated instanceof ExpressionFailure) return outcomeOfError(mutated, true, []);
    if (isUnknown(mutated)) throw mutated;
    examine(mutated);
    return mutated === undefined ? {} : { mutated: mapAt(mutated) };
  };
  const rule: PodRule = {
    ...nameRule(source, spec.get('location')),
    stage: 'mutate',
    phase: 'gatekeeper',
    writes: writesOfMutator(spec),
    match(request): RuleMatch | undefined {
      const isForKind =
        resource.kind === 'AssignMetadata' || spec.get('applyTo').items.some((one) => names(one, request));
      const applies =
        isForKind && all([matches(spec.get('match'), request), not(isExempt(source, request, 'mutation-webhook'))]);
      return applies ? { unknown: unknownIn(applies), mode: 'enforce', run } : undefined;
    },
  };
  return { podRules: [rule] };
}

export function lintMutator(resource: Resource, reader: PolicyReader): LintResult {
  const spec = resource.value.get('spec');
  reader.attempt(() => readMutator(resource));
  return { fragment: spec.get('location').isUnset };
}

/** Whether an item of `applyTo` is for the request. It takes no wildcard for a kind. */
function names(applyTo: Value, { group, version, kind }: AdmissionRequest): boolean {
  const has = (key: string, name: string): boolean => applyTo.get(key).strings.includes(name);
  const isForCreation =
    applyTo.get('operations').items.length === 0 || has('operations', 'CREATE') || has('operations', '*');
  return isForCreation && has('groups', group) && has('versions', version) && has('kinds', kind);
}

function readMutator({ kind, value }: Resource): Omit<LocatedChange, 'set'> & { readonly set: Mutator } {
  const [location, parameters] = [value.get('spec', 'location'), value.get('spec', 'parameters')];
  const read = Object.hasOwn(MUTATORS, kind) ? MUTATORS[kind] : undefined;
  if (!read) throw new Unknown(`Podmit does not know the mutator ${kind}`, value.get('kind'));
  const steps = stepsOf(written(location));
  const [first, second] = steps.map(({ name }) => name);
  if (kind === 'AssignMetadata') {
    if (steps.length !== 3 || first !== 'metadata' || (second !== 'labels' && second !== 'annotations')) {
      throw new InvalidPolicy('AssignMetadata sets only one label or annotation', location);
    }
    const given = written(parameters.get('assign', 'value'));
    if (given.isSet && given.string === undefined)
      throw new InvalidPolicy('the value of a label or annotation must be a string. Put it in quotes', given);
    // It never replaces one.
    return { steps, tests: new Map([[2, false]]), set: read(parameters) };
  }
  if (first === 'metadata') throw new InvalidPolicy('only AssignMetadata may change metadata', location);
  const last = steps.at(-1);
  if (
    last?.item &&
    (kind !== 'Assign' || parameters.get('assign', 'value', last.name).toData() !== (last.item.id ?? null))
  ) {
    throw new InvalidPolicy('a location that ends in an item needs an Assign whose value has the same key', location);
  }
  return {
    steps,
    tests: new Map(parameters.get('pathTests').items.map((test) => testOf(test, steps))),
    set: read(parameters),
  };
}

function testOf(test: Value, location: readonly LocationStep[]): [depth: number, mustExist: boolean] {
  const [subPath, condition] = [test.get('subPath'), test.get('condition')];
  const steps = stepsOf(written(subPath));
  if (!isDeepStrictEqual(steps, location.slice(0, steps.length))) {
    throw new InvalidPolicy('a subPath must be the start of the location', subPath);
  }
  if (written(condition).string !== 'MustExist' && condition.string !== 'MustNotExist') {
    throw new InvalidPolicy('a condition is MustExist or MustNotExist', condition);
  }
  return [steps.length - 1, condition.string === 'MustExist'];
}

function assign(parameters: Value): Mutator {
  const given = parameters.get('assign');
  if (given.get('externalData').isSet)
    throw new Unknown('it asks a provider of external data', given.get('externalData'));
  const field = given.get('fromMetadata', 'field').string;
  if (field) return (_, object) => stringAt(object, 'metadata', field) ?? '';
  const value = written(given.get('value')).toData();
  if (value === undefined) throw new InvalidPolicy('assign needs a value, fromMetadata or externalData', given);
  return () => value;
}

/** A first part is a registry if it has a dot or a port, or is `localhost`. */
const IMAGE_PARTS = /^(?:([^/]*[.:][^/]*|localhost)\/)?([^:@]*)(.*)$/s;
const REGISTRY = /^(?:\w[\w-]*\.[\w.-]*\w|localhost)(?::\d+)?$/;

function assignImage(parameters: Value): Mutator {
  const [domain, path, tag] = ['assignDomain', 'assignPath', 'assignTag'].map(
    (key) => written(parameters.get(key)).string,
  );
  if (!domain && !path && !tag) throw new InvalidPolicy('it needs assignDomain, assignPath or assignTag', parameters);
  if (domain && !REGISTRY.test(domain))
    throw new InvalidPolicy(
      'assignDomain must be a host with a dot in its name, and no path',
      parameters.get('assignDomain'),
    );
  if (!domain && IMAGE_PARTS.exec(path ?? '')?.[1])
    throw new InvalidPolicy(
      'assignPath starts with a registry. Put that in assignDomain',
      parameters.get('assignPath'),
    );
  if (tag && !/^[:@]/.test(tag)) throw new InvalidPolicy('assignTag starts with : or @', parameters.get('assignTag'));
  return (old) => {
    const [, ownDomain, ownPath, ownTag] = IMAGE_PARTS.exec(stringAt(old) ?? '') ?? [];
    const registry = domain || ownDomain;
    return `${registry ? `${registry}/` : ''}${path || ownPath}${tag || ownTag}`;
  };
}

function modifySet(parameters: Value): Mutator {
  const operation = written(parameters.get('operation')).string ?? 'merge';
  if (operation !== 'merge' && operation !== 'prune') {
    throw new InvalidPolicy('an operation is merge or prune', parameters.get('operation'));
  }
  const values = listAt(written(parameters.get('values', 'fromList')).toData());
  const without = (items: readonly Data[], others: readonly Data[]): Data[] =>
    items.filter((item) => {
      examine(others);
      return !others.some((other) => isDeepStrictEqual(item, other));
    });
  if (operation === 'prune') return (old) => (old === undefined ? undefined : without(listAt(old), values));
  return (old) => [...listAt(old), ...without(values, listAt(old))];
}
