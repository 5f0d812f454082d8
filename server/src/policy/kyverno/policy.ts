// What the rest of the layer needs of either kind of Kyverno policy.
import type { ImageSubject, MatchedRule, Rewrite, RuleMatcher } from '../../images/requirement';
import { inNamespace, type AdmissionRequest } from '../../kubernetes/admission-request';
import type { Resource } from '../../kubernetes/resource';
import { all, type Tristate, Unknown } from '../../kubernetes/tristate';
import type { Value } from '../../yaml/value';
import type { PolicySource } from '../source';

/** A policy that verifies images, compiled. */
export interface Policy {
  readonly match: RuleMatcher;
  readonly extractsFrom: (kind: string) => boolean;
  readonly extractImages: (resource: Resource) => Value[];
  readonly rewrite?: Rewrite;
}

/** Kyverno's Helm chart leaves these alone unless told otherwise. */
const SYSTEM_NAMESPACES = ['kube-system', 'kube-public', 'kube-node-lease'];

/** Whether the policy is in force for a request at all, before any of its own matching. */
export function reaches({ resource }: PolicySource, request: AdmissionRequest): Tristate {
  const { kind, namespace, document, value } = resource;
  const namespaced = kind === 'Policy' || kind.startsWith('Namespaced');
  return all([
    // A policy with no namespace is applied together with the resources beside it.
    !namespaced || !namespace || inNamespace(request, [namespace], value.get('metadata', 'namespace')),
    !(document.templated || document.problem) || new Unknown('the policy is a template, or is not valid YAML'),
    !SYSTEM_NAMESPACES.includes(request.namespace ?? '') ||
      new Unknown(`Kyverno may be set to leave ${request.namespace} alone, as its Helm chart does by default`),
  ]);
}

/** A rule may match an image in several requests. This prefers a match that does not depend on anything unknown. */
export function mostCertain(matchedRules: readonly MatchedRule[]): MatchedRule | undefined {
  return matchedRules.find(({ unknown }) => !unknown) ?? matchedRules[0];
}

/**
 * A resource with no namespace goes to `default` unless someone says otherwise. A rule that holds there is made, as an
 * assumption. Without this, a policy that merely excludes kube-system could never fail such a resource.
 */
export function assumingDefault(match: RuleMatcher): RuleMatcher {
  return (subject: ImageSubject) => {
    const matchedRules = match(subject);
    if (subject.namespace || !matchedRules.some(({ unknown }) => unknown)) return matchedRules;
    const inDefault = match({ ...subject, namespace: 'default' });
    return matchedRules.map((matchedRule): MatchedRule => {
      const assumed =
        matchedRule.unknown && inDefault.find(({ label, unknown }) => label === matchedRule.label && !unknown);
      if (!assumed) return matchedRule;
      const mode = assumed.mode === 'audit' ? 'audit' : 'assumed';
      return { ...assumed, mode, label: `${matchedRule.label} (assuming the namespace default)` };
    });
  };
}
