// What the description of an operator is given, and the builders that the descriptions share.
import { asValue, mapAt } from '../../yaml/data';
import type { Value } from '../../yaml/value';
import type { Container, Pod } from '../pod';
import type { Resource } from '../resource';
import { ABSENT, agreedIn, type OperatorFact } from './facts';
import type { MadePod, WrittenPart, PodPart } from './made-pod';

/** One place for a pod in a resource. */
export interface PodSite {
  readonly resource: Resource;
  readonly pod: Pod;
  readonly namespace?: string;
  readonly facts: readonly OperatorFact[];
}

/** What is left out is as the resource writes it. */
export type Description = Partial<MadePod>;

export const NO_PRIVILEGES = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
export const SECCOMP = { seccompProfile: { type: 'RuntimeDefault' } };
export const HARDENED = asValue({ ...NO_PRIVILEGES, ...SECCOMP, runAsNonRoot: true });

export function partOf({ securityContext }: Container, ...merged: Value[]): WrittenPart {
  return { field: securityContext, merged };
}

/** The containers of a template that the resource refers to, and that is not in the project. */
export function unseenTemplate(noun: string): PodPart {
  const cure = `Add that ${noun} to the project, in the same namespace, to have it checked.`;
  return { label: `The containers of the ${noun} that it refers to`, cure };
}

/** The operator's own settings. Nothing is known of them if the project has several that differ. */
export function settingsOf({ facts }: PodSite, about: OperatorFact['about']): Value {
  return agreedIn(facts.filter((fact) => fact.about === about));
}

/** The facts about resources that may be in the site's namespace. */
export function besideIt({ facts, namespace }: PodSite, about: OperatorFact['about']): OperatorFact[] {
  return facts.filter((fact) => fact.about === about && (!namespace || (fact.namespace ?? namespace) === namespace));
}

export function firstSet(...values: Value[]): Value {
  return values.find(({ isUnset }) => !isUnset) ?? ABSENT;
}

/** One map with the keys of all. The earlier wins. */
export function merge(...maps: Value[]): Value {
  const entries = maps.toReversed().flatMap((map) => Object.entries(mapAt(map.toData())));
  return maps.some(({ isSet }) => isSet) ? asValue(Object.fromEntries(entries)) : ABSENT;
}
