// What a policy's own mistakes do to the policies in force.
import { unsupported } from '../images/outcome';
import { type ImagePolicy, settled } from '../images/requirement';
import { Unknown } from '../kubernetes/tristate';
import { sentenceOf } from './lint';
import type { InvalidPolicy } from './reader';
import type { PolicyResources } from './resources';
import { disables, worstMistake } from './shapes';
import type { CompiledPolicy, ProjectResource } from './source';

export interface Mistaken {
  readonly policy: ProjectResource;
  readonly mistake: InvalidPolicy;
  /** With its last mark. */
  readonly why: string;
  /** The cluster cannot use any of it. Otherwise a part of it matches nothing. */
  readonly isDisabled: boolean;
}

/** A cluster has accepted those of its snapshot, whatever Podmit makes of them. */
export function mistakesAmong(
  policies: readonly ProjectResource[],
  project: PolicyResources,
): ReadonlyMap<ProjectResource, Mistaken> {
  const found = policies.flatMap((policy): Mistaken[] => {
    const mistake = policy.isStored ? undefined : worstMistake(policy.resource, project);
    return mistake ? [{ policy, mistake, why: sentenceOf(mistake), isDisabled: disables(mistake) }] : [];
  });
  return new Map(found.map((one) => [one.policy, one]));
}

/** A disabled policy judges no pod. The images that it names are `unknown`, so that none looks verified or uncovered. */
export function unlessDisabled(compiled: CompiledPolicy, mistaken: Mistaken | undefined): CompiledPolicy {
  if (!mistaken?.isDisabled) return compiled;
  const { images } = compiled;
  const { why, field } = mistaken.mistake;
  const requirement = settled(unsupported(new Unknown(why, field)));
  const match: ImagePolicy['match'] = (...args) =>
    images?.match(...args).map((rule) => ({ ...rule, requirement })) ?? [];
  return { images: images && { ...images, match, rewrite: undefined } };
}
