// What the rest of the layer needs of either kind of Kyverno policy.
import type { RelatedLocation } from '../../kubernetes/image-verdict';
import type { Resource } from '../../kubernetes/resource';
import type { Value } from '../../yaml/value';
import type { ProjectResource } from '../contract';
import type { Claim, Gate, Rewrite, Subject } from '../model';
import { all, Doubt, isDoubt, type Truth } from '../truth';
import type { Project } from './project';
import { inNamespace, type Request } from './request';

/** The part of a policy that is needed without judging any image. It loads neither language. */
export interface Policy {
  readonly gate: Gate;
  readonly extractsFrom: (kind: string) => boolean;
  readonly extractImages: (resource: Resource) => Value[];
  readonly rewrite?: Rewrite;
}

/** A policy with all that bears on it. */
export interface Source extends ProjectResource {
  readonly project: Project;
  readonly exceptions: readonly ProjectResource[];
}

/** Kyverno's Helm chart leaves these alone unless told otherwise. */
const SYSTEM_NAMESPACES = ['kube-system', 'kube-public', 'kube-node-lease'];

export function labelOf({ kind, name }: Resource): string {
  return `${kind} "${name}"`;
}

export function locate({ file }: Source, field: Value, message: string): RelatedLocation {
  return { file, span: field.focus, message };
}

/** Whether the policy is in force for a request at all, before any of its own matching. */
export function reaches({ resource }: Source, request: Request): Truth {
  const { kind, namespace, document, value } = resource;
  const field = value.get('metadata', 'namespace');
  const namespaced = kind === 'Policy' || kind.startsWith('Namespaced');
  return all([
    // A policy with no namespace is applied together with the resources beside it.
    !namespaced || !namespace || inNamespace(request, [namespace], field),
    !(document.templated || document.problem) || new Doubt('the policy is a template, or is not valid YAML'),
    !SYSTEM_NAMESPACES.includes(request.namespace ?? '') ||
      new Doubt(`Kyverno may be set to leave ${request.namespace} alone, as its Helm chart does by default`),
  ]);
}

/** Of the ways in which one rule can meet an image, a certain one if there is any. */
export function surest(claims: readonly Claim[]): Claim | undefined {
  return claims.find(({ doubt }) => !doubt) ?? claims[0];
}

export function doubtIn(truth: Truth): Doubt | undefined {
  return isDoubt(truth) ? truth : undefined;
}

/**
 * A resource with no namespace goes to `default` unless someone says otherwise. A claim that holds there is made, as an
 * assumption. Without this, a policy that merely excludes kube-system could never fail such a resource.
 */
export function assumingDefault(gate: Gate): Gate {
  return async (subject: Subject) => {
    const claims = await gate(subject);
    if (subject.namespace || !claims.some(({ doubt }) => doubt)) return claims;
    const inDefault = await gate({ ...subject, namespace: 'default' });
    return claims.map((claim): Claim => {
      const assumed = claim.doubt && inDefault.find(({ label, doubt }) => label === claim.label && !doubt);
      if (!assumed) return claim;
      const mode = assumed.mode === 'audit' ? 'audit' : 'assumed';
      return { ...assumed, mode, label: `${claim.label} (assuming the namespace default)` };
    });
  };
}
