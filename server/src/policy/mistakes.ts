// What a policy's own mistakes do to the policies in force.
import { IGNORE, silencer } from '../findings/ignore-comments';
import { unsupported } from '../images/outcome';
import { type ImagePolicy, settled } from '../images/requirement';
import type { Resource } from '../kubernetes/resource';
import { Unknown } from '../kubernetes/tristate';
import { policyInvalid } from '../rules/policy-invalid';
import { handlerOf, type KindHandler } from './engine';
import { tooLarge } from './fields';
import { sentenceOf, textOnly } from './lint';
import { InvalidPolicy, PolicyReader } from './reader';
import type { PolicyResources } from './resources';
import { isFragment, shapeProblems } from './shapes';
import { MatchesNothing } from './shapes/kind-names';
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
  handlers: readonly KindHandler[],
  project: PolicyResources,
): ReadonlyMap<ProjectResource, Mistaken> {
  const found = policies.flatMap((policy): Mistaken[] => {
    const handler = policy.isStored ? undefined : handlerOf(policy.resource, handlers);
    const mistake = handler && worstMistake(policy.resource, handler, project);
    return mistake ? [{ policy, mistake, why: sentenceOf(mistake), isDisabled: disables(mistake) }] : [];
  });
  return new Map(found.map((one) => [one.policy, one]));
}

/** The one that matters most. One that an ignore comment silences does not count. */
function worstMistake(resource: Resource, handler: KindHandler, project: PolicyResources): InvalidPolicy | undefined {
  const { document } = resource;
  const problems = [...shapeProblems(resource, handler, project)];
  if (handler.isRefusedForLint && !document.problem && !tooLarge(resource))
    handler.lint?.(resource, new PolicyReader(project, textOnly(resource, handler), (one) => problems.push(one)));
  const silences = silencer(document.text.includes(IGNORE) ? [document] : []);
  const mistakes = problems
    .filter((problem) => problem instanceof InvalidPolicy)
    .filter(({ isMissing }) => !(isMissing && isFragment(resource, handler)))
    .filter(({ span }) => !silences(policyInvalid.id, span));
  return mistakes.find(disables) ?? mistakes[0];
}

/** Whether the cluster cannot use any of a policy that has this mistake. */
function disables(mistake: InvalidPolicy): boolean {
  return !(mistake instanceof MatchesNothing);
}

/** A disabled policy judges no pod. The images that it names are `unknown`, so that none looks verified or uncovered. */
export function unlessDisabled(compiled: CompiledPolicy, mistaken: Mistaken | undefined): CompiledPolicy {
  if (!mistaken?.isDisabled) return compiled;
  const { images, regoProgram } = compiled;
  const { why, field } = mistaken.mistake;
  const requirement = settled(unsupported(new Unknown(why, field)));
  const match: ImagePolicy['match'] = (...args) =>
    images?.match(...args).map((rule) => ({ ...rule, requirement })) ?? [];
  return { images: images && { ...images, match, rewrite: undefined }, regoProgram };
}
