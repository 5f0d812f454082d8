// From the project's Kyverno resources to the policies among them that verify images.
import { unsupported } from '../../images/outcome';
import { settled } from '../../images/requirement';
import { isPolicy } from '../../kubernetes/resource';
import type { Unknown } from '../../kubernetes/tristate';
import { compileClusterPolicy } from './cluster-policy';
import { tooLarge } from './fields';
import { compileImagePolicy } from './image-policy';
import { assumingDefault, labelOf, type Policy, type ProjectResource } from './policy';
import type { PolicyResources } from './resources';

export type CompiledPolicy = Policy & ProjectResource;

export function compileKyverno(resources: readonly ProjectResource[], project: PolicyResources): CompiledPolicy[] {
  const measured = resources
    .filter(({ resource }) => isPolicy(resource))
    .map((found) => ({ found, excess: tooLarge(found.resource) }));
  const exceptions = measured.flatMap(({ found, excess }) =>
    found.resource.kind === 'PolicyException' && !excess ? found : [],
  );
  return measured.flatMap(({ found, excess }) => {
    if (excess) return { ...found, ...unreadable(found, excess) };
    const compile = found.resource.kind.endsWith('ImageValidatingPolicy') ? compileImagePolicy : compileClusterPolicy;
    const policy = compile({ ...found, project, exceptions });
    return policy ? { ...found, ...policy, match: assumingDefault(policy.match) } : [];
  });
}

/** A policy that cannot be read might cover any image. */
function unreadable({ file, resource }: ProjectResource, unknown: Unknown): Policy {
  const label = labelOf(resource);
  const source = { file, span: resource.value.get('kind').focus, message: label };
  return {
    match: () => [{ label, source, mode: 'assumed', requirement: settled(unsupported(unknown)) }],
    extractsFrom: () => false,
    extractImages: () => [],
  };
}
