// The policy layer's entry point. The expression languages load only when an image meets a Kyverno policy.
import { trustRuleMatcher } from '../images/trust';
import { ImageVerifier } from '../images/verifier';
import type { PolicyInput, PolicySet } from './contract';
import { compileKyverno } from './kyverno/compile';
import { lint } from './kyverno/lint';

export function compilePolicies(input: PolicyInput): PolicySet {
  const { images, find } = input;
  const project = { find, hasTrustedRoot: images.trustedRoot !== undefined };
  const policies = compileKyverno(input.policies, project);

  const judge = new ImageVerifier({
    images,
    matchers: [trustRuleMatcher(images.trust), ...policies.map(({ match }) => match)],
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
    lint: (resource) => lint(resource, project),
  };
}
