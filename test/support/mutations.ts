// Builders of mutating policies in CEL, and the way to see what they make of a workload.
import { sendThrough } from '../../server/src/kubernetes/admission-request';
import { analysed, type Source } from './engine';
import { compiled } from './policy';
import { resourceRule } from './policy-builders';

/** An expression that makes a JSONPatch is a JSON patch, and any other an apply configuration. */
const specOf = (expressions: string | string[], spec: object) => ({
  matchConstraints: { resourceRules: [resourceRule('pods')] },
  mutations: [expressions]
    .flat()
    .map((expression) =>
      expression.includes('JSONPatch')
        ? { patchType: 'JSONPatch', jsonPatch: { expression } }
        : { patchType: 'ApplyConfiguration', applyConfiguration: { expression } },
    ),
  ...spec,
});

export const mutatingPolicy = (expressions: string | string[], spec: object = {}, name = 'defaults') => ({
  apiVersion: 'policies.kyverno.io/v1',
  kind: 'MutatingPolicy',
  metadata: { name },
  spec: specOf(expressions, spec),
});

/** The policy and its binding. */
export const mutatingAdmissionPolicy = (
  expressions: string | string[],
  spec: object = {},
  binding: object = {},
  name = 'defaults',
) =>
  [
    { kind: 'MutatingAdmissionPolicy', spec: specOf(expressions, { reinvocationPolicy: 'Never', ...spec }) },
    { kind: 'MutatingAdmissionPolicyBinding', spec: { policyName: name, ...binding } },
  ].map((resource) => ({ apiVersion: 'admissionregistration.k8s.io/v1beta1', metadata: { name }, ...resource }));

/** An apply configuration with these fields in its `spec`. */
export const applying = (fields: string) => `Object{spec: Object.spec{${fields}}}`;

export interface Mutated {
  metadata: { labels?: object };
  spec: {
    hostname?: string;
    containers: { image: string; args?: string[]; securityContext?: { runAsUser?: number } }[];
  };
}

/** The workload's own object and its Pod as the mutations leave them, and `fail`, `unknown` or `pass`. */
export function afterMutations(written: Source, project: Source) {
  const { workload } = analysed(written).workloads[0]!;
  const applied = {
    resource: workload.resource,
    workload,
    namespace: workload.resource.namespace ?? 'shop',
    definitions: [],
  };
  const plugins = compiled(project).pluginsFor(workload, applied);
  const objects = sendThrough([plugins?.mutate ?? ((request) => request)], workload, applied).map(
    (request) => request.object() as unknown as Mutated,
  );
  const results = plugins?.report().results.map(({ result }) => result) ?? [];
  return { object: objects[0]!, pod: objects.at(-1)!, result: results.sort()[0] ?? 'pass', report: plugins?.report() };
}
