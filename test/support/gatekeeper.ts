// Builders of Gatekeeper's templates and constraints.

export const template = (kind: string, target: object, schema?: object) => ({
  apiVersion: 'templates.gatekeeper.sh/v1',
  kind: 'ConstraintTemplate',
  metadata: { name: kind.toLowerCase() },
  spec: {
    crd: { spec: { names: { kind }, ...(schema && { validation: { openAPIV3Schema: schema } }) } },
    targets: [{ target: 'admission.k8s.gatekeeper.sh', ...target }],
  },
});

/** It is for Pods unless its `match` says otherwise. */
export const constraint = (kind: string, { match, ...spec }: { match?: object; [key: string]: unknown } = {}) => ({
  apiVersion: 'constraints.gatekeeper.sh/v1beta1',
  kind,
  metadata: { name: kind.toLowerCase() },
  spec: { match: { kinds: [{ apiGroups: [''], kinds: ['Pod'] }], ...match }, ...spec },
});

/** The target of a template with one rule, whose lines set `msg`. */
export const rego = (...lines: string[]) => ({
  rego: `package house\n\nviolation[{"msg": msg}] {\n${lines.map((line) => `  ${line}\n`).join('')}}\n`,
});

export const cel = (expression: string, source: object = {}) => ({
  code: [{ engine: 'K8sNativeValidation', source: { validations: [{ expression }], ...source } }],
});
