// The policy layer's entry point.
import type { Finding } from '../findings/finding';
import type { ImageRules } from '../images/verifier';
import type { Resource } from '../kubernetes/resource';
import { isDefined, uniqueBy } from '../util/collections';
import type { Value } from '../yaml/value';
import { compileKyverno } from './kyverno/compile';
import { lint } from './kyverno/lint';
import type { ProjectResource } from './kyverno/policy';
import type { PolicyResources } from './kyverno/resources';

/** Every policy that is in force, compiled. */
export interface PolicySet extends ImageRules {
  /** The policies that verify images, for the summary. */
  readonly inForce: readonly { readonly kind: string; readonly name: string; readonly file: string }[];
  /** Whether a policy finds images in this kind, which then cannot be skipped. */
  extractsFrom(kind: string): boolean;
  /** The images that a policy's extractors find in the resource. */
  extractImages(resource: Resource): readonly Value[];
  /** What is wrong with a resource that is itself a policy. */
  lint(resource: Resource): readonly Finding[];
}

/** `resources` are Kyverno's policies and exceptions. */
export function compilePolicies(resources: readonly ProjectResource[], project: PolicyResources): PolicySet {
  const policies = compileKyverno(resources, project);
  return {
    inForce: policies.map(({ file, resource: { kind, name } }) => ({ kind, name, file })),
    matchers: policies.map(({ match }) => match),
    rewrites: policies.map(({ rewrite }) => rewrite).filter(isDefined),
    extractsFrom: (kind) => policies.some(({ extractsFrom }) => extractsFrom(kind)),
    extractImages(resource) {
      const values = policies.flatMap(({ extractImages }) => extractImages(resource));
      return uniqueBy(values, (value) => JSON.stringify(value.path));
    },
    lint: (resource) => lint(resource, project),
  };
}
