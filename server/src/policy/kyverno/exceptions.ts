// PolicyExceptions: what both of their forms share, and the form in CEL.
import type { Activation } from '../../expressions/cel';
import { POLICY_KINDS, type PolicyKinds } from '../../kubernetes/policy-kinds';
import { all, isUnknown, type Tristate, Unknown, withFile } from '../../kubernetes/tristate';
import type { Value } from '../../yaml/value';
import { conditionsHold } from '../activation';
import type { PolicySource } from '../source';
import { installationOf } from './installation';

/** An exception that names the policy, and is not known to leave the request out. */
export interface MatchedException {
  readonly spec: Value;
  readonly label: string;
  readonly applies: Tristate;
}

/** The labels of those that certainly apply. */
export function excusesAmong(exceptions: readonly MatchedException[]): string[] {
  return exceptions.filter(({ applies }) => applies === true).map(({ label }) => label);
}

/** An exception that lists images or values excuses nothing by itself. The policy's expressions read those lists. */
export function isWhole({ spec }: MatchedException): boolean {
  return ['images', 'allowedValues'].every((key) => spec.get(key).items.length === 0);
}

/** Those lists, as the variable `exceptions` holds them. */
export function allowancesOf(matched: readonly MatchedException[]): object {
  const listed = (key: string): string[] => matched.flatMap(({ spec }) => spec.get(key).strings);
  return { allowedImages: listed('images'), allowedValues: listed('allowedValues') };
}

/** For a policy of the group policies.kyverno.io. */
export function exceptionsTo(source: PolicySource, activation: Activation): MatchedException[] {
  const { name, kind } = source.resource;
  const namesPolicy = (reference: Value): boolean =>
    reference.get('name').string === name && reference.get('kind').string === kind;
  return matchingExceptions(source, POLICY_KINDS.celException, (spec) => {
    const expired = Date.parse(spec.get('expiresAt').string ?? '') < Date.now();
    return (
      !expired &&
      spec.get('policyRefs').items.some(namesPolicy) &&
      conditionsHold(spec.get('matchConditions'), activation)
    );
  });
}

export function matchingExceptions(
  { others, project }: PolicySource,
  kinds: PolicyKinds,
  test: (spec: Value) => Tristate,
): MatchedException[] {
  return others(kinds).flatMap(({ file, resource, locate }) => {
    const spec = resource.value.get('spec');
    // Someone who writes an exception is taken to have turned them on, unless Kyverno's Deployment shows otherwise.
    const isHeeded = installationOf(project).heeds(resource);
    const applies = isHeeded !== false && all([test(spec), isHeeded ?? true]);
    if (!applies) return [];
    const name = [resource.namespace, resource.name].filter(Boolean).join('/');
    const label = `PolicyException ${name}${isHeeded ? '' : ' (if Kyverno has exceptions turned on)'}`;
    // The fields of a rendered exception are in no file.
    return { spec, label, applies: locate && isUnknown(applies) ? new Unknown(applies.why) : withFile(applies, file) };
  });
}
