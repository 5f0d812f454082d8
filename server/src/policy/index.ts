// The policy layer's entry point. The expression languages load only when an image meets a Kyverno policy.
import { isPolicy } from '../kubernetes/resource';
import type { PolicyInput, PolicySet } from './contract';
import { Judge } from './judge';
import { advise } from './kyverno/advice';
import { compileClusterPolicy } from './kyverno/cluster-policy';
import { compileImagePolicy } from './kyverno/image-policy';
import { assumingDefault } from './kyverno/policy';
import { trustGate } from './trust';

export function compilePolicies(input: PolicyInput): PolicySet {
  const { images, namespaces, find } = input;
  const project = { find, hasTrustedRoot: images.trustedRoot !== undefined };
  const resources = input.policies.filter(({ resource }) => isPolicy(resource));
  const exceptions = resources.filter(({ resource }) => resource.kind === 'PolicyException');
  const policies = resources.flatMap(({ file, resource }) => {
    const { kind, name } = resource;
    const compile = kind.endsWith('ImageValidatingPolicy') ? compileImagePolicy : compileClusterPolicy;
    const policy = compile({ file, resource, project, exceptions });
    return policy ? [{ ...policy, summary: { kind, name, file } }] : [];
  });

  const judge = new Judge({
    images,
    namespaces,
    gates: [trustGate(images.trust), ...policies.map(({ gate }) => assumingDefault(gate))],
    rewrites: policies.flatMap(({ rewrite }) => rewrite ?? []),
    uncovered: images.uncovered ?? (policies.length > 0 ? 'audit' : 'assumed'),
  });
  return {
    inForce: policies.map(({ summary }) => summary),
    judge: (use, options) => judge.judge(use, options),
    extractsFrom: (kind) => policies.some(({ extractsFrom }) => extractsFrom(kind)),
    extractImages(resource) {
      const values = policies.flatMap(({ extractImages }) => extractImages(resource));
      return [...new Map(values.map((value) => [JSON.stringify(value.path), value])).values()];
    },
    advise: (resource) => advise(resource, project),
  };
}
