// From the project's Kyverno resources to the policies among them that verify images.
import { unsupported } from '../../images/outcome';
import { settled } from '../../images/requirement';
import type { Unknown } from '../../kubernetes/tristate';
import { labelOf, type PolicySource, type ProjectResource } from '../source';
import { compileClusterPolicy } from './cluster-policy';
import { tooLarge } from '../fields';
import { compileImagePolicy } from './image-policy';
import { assumingDefault, type Policy } from './policy';

export type CompiledPolicy = Policy & ProjectResource;

export function compileImagePolicies(sources: readonly PolicySource[]): CompiledPolicy[] {
  return sources
    .filter(({ resource }) => resource.group?.endsWith('kyverno.io'))
    .flatMap((source) => {
      const excess = tooLarge(source.resource);
      if (excess) return { ...source, ...unreadable(source, excess) };
      const compile = source.resource.kind.endsWith('ImageValidatingPolicy')
        ? compileImagePolicy
        : compileClusterPolicy;
      const policy = compile(source);
      return policy ? { ...source, ...policy, match: assumingDefault(policy.match) } : [];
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
