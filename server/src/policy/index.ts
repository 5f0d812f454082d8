// The policy layer's entry point. The expression languages load only when an image meets a Kyverno policy.
import type { PolicyInput, PolicySet } from './contract';
import { Judge } from './judge';
import { advise } from './kyverno/advice';
import { compileKyverno } from './kyverno/compile';
import { trustGate } from './trust';

export function compilePolicies(input: PolicyInput): PolicySet {
  const { images, namespaces, find } = input;
  const project = { find, hasTrustedRoot: images.trustedRoot !== undefined };
  const policies = compileKyverno(input.policies, project);

  const judge = new Judge({
    images,
    namespaces,
    gates: [trustGate(images.trust), ...policies.map(({ gate }) => gate)],
    rewrites: policies.flatMap(({ rewrite }) => rewrite ?? []),
    uncovered: images.uncovered ?? (policies.length > 0 ? 'audit' : 'assumed'),
  });
  return {
    inForce: policies.map(({ file, resource: { kind, name } }) => ({ kind, name, file })),
    judge: (use, options) => judge.judge(use, options),
    extractsFrom: (kind) => policies.some(({ extractsFrom }) => extractsFrom(kind)),
    extractImages(resource) {
      const values = policies.flatMap(({ extractImages }) => extractImages(resource));
      return [...new Map(values.map((value) => [JSON.stringify(value.path), value])).values()];
    },
    advise: (resource) => advise(resource, project),
  };
}
