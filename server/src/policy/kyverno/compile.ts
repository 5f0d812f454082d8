// From the project's Kyverno resources to the policies among them that verify images.
import { isPolicy } from '../../kubernetes/resource';
import type { ProjectResource } from '../contract';
import { settled } from '../model';
import { doubtful } from '../outcome';
import type { Doubt } from '../truth';
import { compileClusterPolicy } from './cluster-policy';
import { tooLarge } from './fields';
import { compileImagePolicy } from './image-policy';
import { assumingDefault, labelOf, type Policy } from './policy';
import type { Project } from './project';

export type CompiledPolicy = Policy & ProjectResource;

export function compileKyverno(resources: readonly ProjectResource[], project: Project): CompiledPolicy[] {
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
    return policy ? { ...found, ...policy, gate: assumingDefault(policy.gate) } : [];
  });
}

/** It may say anything about any image. */
function unreadable({ file, resource }: ProjectResource, doubt: Doubt): Policy {
  const label = labelOf(resource);
  const source = { file, span: resource.value.get('kind').focus, message: label };
  return {
    gate: async () => [{ label, source, mode: 'assumed', demand: settled(doubtful(doubt)) }],
    extractsFrom: () => false,
    extractImages: () => [],
  };
}
