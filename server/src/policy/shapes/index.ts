// The mistakes that a policy's shape shows.
import { IGNORE, silencer } from '../../findings/ignore-comments';
import type { Resource } from '../../kubernetes/resource';
import type { Unknown } from '../../kubernetes/tristate';
import { policyInvalid } from '../../rules/policy-invalid';
import { weakMemo } from '../../util/memo';
import { tooLarge } from '../fields';
import { InvalidPolicy } from '../reader';
import type { PolicyResources } from '../resources';
import { CEL_EXCEPTION, IMAGE_VALIDATING_POLICY, MUTATING_POLICY, VALIDATING_POLICY } from './cel-policies';
import { checkShape, UnknownField } from './check';
import { CLUSTER_POLICY, EXCEPTION } from './cluster-policy';
import { ASSIGN, ASSIGN_IMAGE, ASSIGN_METADATA, constraintOf, MODIFY_SET, TEMPLATE } from './gatekeeper';
import { MatchesNothing } from './kind-names';
import {
  MUTATING_ADMISSION_POLICY,
  MUTATING_BINDING,
  VALIDATING_ADMISSION_POLICY,
  VALIDATING_BINDING,
} from './kubernetes';
import { CLUSTER_IMAGE_POLICY } from './policy-controller';
import { each, type PolicyShape } from './shape';

const CONSTRAINTS = 'constraints.gatekeeper.sh';

/** The shape of `spec`, by group and kind. Then the keys of which even a beginner writes one, so that only a patch has none. */
const SHAPES: Readonly<Record<string, readonly [spec: PolicyShape, ...essentials: string[]]>> = {
  'kyverno.io/ClusterPolicy': [CLUSTER_POLICY, 'rules'],
  'kyverno.io/Policy': [CLUSTER_POLICY, 'rules'],
  'kyverno.io/PolicyException': [EXCEPTION, 'exceptions'],
  'policies.kyverno.io/ValidatingPolicy': [VALIDATING_POLICY, 'validations'],
  'policies.kyverno.io/MutatingPolicy': [MUTATING_POLICY, 'mutations'],
  'policies.kyverno.io/ImageValidatingPolicy': [IMAGE_VALIDATING_POLICY, 'validations'],
  'policies.kyverno.io/PolicyException': [CEL_EXCEPTION, 'policyRefs'],
  'admissionregistration.k8s.io/ValidatingAdmissionPolicy': [
    VALIDATING_ADMISSION_POLICY,
    'validations',
    'auditAnnotations',
  ],
  'admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding': [VALIDATING_BINDING, 'policyName'],
  'admissionregistration.k8s.io/MutatingAdmissionPolicy': [MUTATING_ADMISSION_POLICY, 'mutations'],
  'admissionregistration.k8s.io/MutatingAdmissionPolicyBinding': [MUTATING_BINDING, 'policyName'],
  'templates.gatekeeper.sh/ConstraintTemplate': [TEMPLATE, 'crd'],
  'mutations.gatekeeper.sh/Assign': [ASSIGN, 'location'],
  'mutations.gatekeeper.sh/AssignMetadata': [ASSIGN_METADATA, 'location'],
  'mutations.gatekeeper.sh/AssignImage': [ASSIGN_IMAGE, 'location'],
  'mutations.gatekeeper.sh/ModifySet': [MODIFY_SET, 'location'],
  'policy.sigstore.dev/ClusterImagePolicy': [CLUSTER_IMAGE_POLICY, 'images'],
};

function rowOf({ group, kind }: Resource): (typeof SHAPES)[string] | undefined {
  return SHAPES[`${group}/${kind.replace(/^Namespaced/, '')}`];
}

/** Each `InvalidPolicy` and `UnknownField`, with those that count as missing. */
export function shapeProblems(resource: Resource, project: PolicyResources): readonly Unknown[] {
  if (resource.group !== CONSTRAINTS) return ofFixedShape(resource);
  const [template, ...others] = project.find('ConstraintTemplate', resource.kind.toLowerCase());
  return compare(resource, constraintOf(others.length === 0 ? template : undefined));
}

const ofFixedShape = weakMemo((resource: Resource): Unknown[] => compare(resource, rowOf(resource)?.[0] ?? 'any'));

function compare(resource: Resource, spec: PolicyShape): Unknown[] {
  if (spec === 'any' || resource.document.problem || tooLarge(resource)) return [];
  // An encrypted file has its values in other types.
  if (resource.value.get('sops').isSet) return [];
  const root = resource.value.remembering();
  const problems = checkShape(root, { ...each('any', 'apiVersion kind metadata status'), spec });
  // Tools keep keys of their own beside `spec`, as Podmit does to trace a rendering.
  return problems.filter((problem) => !(problem instanceof UnknownField && problem.field?.parent === root));
}

/** Whether something else may supply what the policy lacks: it is a template, has so little that it is a patch, or is a test's assertion. */
export function isFragment(resource: Resource): boolean {
  const [, ...essentials] = rowOf(resource) ?? [];
  const lacksAll = essentials.length > 0 && essentials.every((key) => resource.value.get('spec', key).isUnset);
  return lacksAll || resource.value.get('status').isSet || resource.document.templated;
}

/** The mistake that matters most to a policy which is in force. One that an ignore comment silences does not count. */
export function worstMistake(resource: Resource, project: PolicyResources): InvalidPolicy | undefined {
  const { document } = resource;
  const silences = silencer(document.text.includes(IGNORE) ? [document] : []);
  const mistakes = shapeProblems(resource, project)
    .filter((problem) => problem instanceof InvalidPolicy)
    .filter(({ isMissing }) => !(isMissing && isFragment(resource)))
    .filter(({ span }) => !silences(policyInvalid.id, span));
  return mistakes.find(disables) ?? mistakes[0];
}

/** Whether the cluster cannot use any of a policy that has this mistake. */
export function disables(mistake: InvalidPolicy | undefined): boolean {
  return mistake !== undefined && !(mistake instanceof MatchesNothing);
}
