// Builders of policies for pods, and the way to judge a workload by them.
import { requestAfter, requestFor, type AdmissionRequest } from '../../server/src/kubernetes/admission-request';
import { toNamespace } from '../../server/src/kubernetes/namespace';
import { resourcesOf } from '../../server/src/kubernetes/resource';
import { groupBy } from '../../server/src/util/collections';
import { readDocuments } from '../../server/src/yaml/document';
import { analysed, textOf, type Context, type Source } from './engine';
import { compiled } from './policy';
import { pods, resourceRule } from './policy-builders';

/** A ClusterPolicy that enforces. Each rule is for Pods unless it says otherwise. */
export const house = (rules: object | object[], spec: object = {}, name = 'house') => ({
  apiVersion: 'kyverno.io/v1',
  kind: 'ClusterPolicy',
  metadata: { name },
  spec: {
    validationFailureAction: 'Enforce',
    background: false,
    rules: [rules].flat().map((rule, index) => ({ name: `rule-${index}`, match: pods(), ...rule })),
    ...spec,
  },
});

export const inSpec = (spec: object) => ({ validate: { pattern: { spec } } });
export const inContainers = (container: object) => inSpec({ containers: [container] });
export const merging = (spec: object) => ({ mutate: { patchStrategicMerge: { spec } } });
export const patching = (...operations: object[]) => ({ mutate: { patchesJson6902: JSON.stringify(operations) } });
export const denying = (...all: object[]) => ({ deny: { conditions: { all } } });

export const READ_ONLY = inContainers({ securityContext: { readOnlyRootFilesystem: true } });

const celSpec = (expression: string, spec: object) => ({
  matchConstraints: { resourceRules: [resourceRule('pods')] },
  validations: [{ expression }],
  ...spec,
});

export const validatingPolicy = (expression: string, spec: object = {}, name = 'house') => ({
  apiVersion: 'policies.kyverno.io/v1',
  kind: 'ValidatingPolicy',
  metadata: { name },
  spec: { validationActions: ['Deny'], ...celSpec(expression, spec) },
});

/** The policy and its binding. */
export const admissionPolicy = (expression: string, spec: object = {}, binding: object = {}, name = 'house') =>
  [
    { kind: 'ValidatingAdmissionPolicy', spec: celSpec(expression, spec) },
    { kind: 'ValidatingAdmissionPolicyBinding', spec: { policyName: name, validationActions: ['Deny'], ...binding } },
  ].map((resource) => ({ apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name }, ...resource }));

/** The environment of a project that is one file. Pod Security admits everything unless `more` says otherwise. */
export function under(project: Source, more: Context = {}): Context {
  const resources = readDocuments(textOf(project)).flatMap(resourcesOf);
  const namespaces = groupBy(
    resources.flatMap((resource) => toNamespace(resource) ?? []),
    ({ name }) => name,
  );
  return {
    policies: compiled(project),
    namespaces,
    config: { level: 'privileged' },
    defaultNamespace: 'shop',
    ...more,
  };
}

/** `fail`, `unknown` or `pass`. */
export const resultOf = (workload: Source, context: Context) =>
  analysed(workload, context)
    .workloads.flatMap(({ policies }) => policies.map(({ result }) => result))
    .sort()[0] ?? 'pass';

/** The objects that a workload causes, as Kyverno's webhook gets them. Its chart filters out ReplicaSets. */
export function objectsOf(workload: object) {
  const found = analysed(workload).workloads[0]!.workload;
  const objects = [];
  let request: AdmissionRequest | undefined = requestFor({
    resource: found.resource,
    workload: found,
    namespace: 'shop',
    definitions: [],
  });
  for (; request; request = requestAfter(request))
    if (request.kind !== 'ReplicaSet') objects.push(request.object() as { metadata: { name: string } });
  return objects;
}
