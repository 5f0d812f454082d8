// The objects that a policy's `paramRef` selects, as far as the project defines them.
import { selects } from '../kubernetes/selector';
import { toCel } from '../expressions/cel';
import type { AdmissionRequest } from '../kubernetes/admission-request';
import { type Resource, stringsOf } from '../kubernetes/resource';
import { Unknown } from '../kubernetes/tristate';
import type { Data } from '../yaml/node';
import type { Value } from '../yaml/value';
import { activationOf } from './activation';
import type { RuleOutcome } from './pod-rule';
import type { PolicyResources } from './resources';
import { type CelChecks, runValidations } from './validations';

/** Runs the validations once for each object that the reference selects, and once with none if the policy takes none. */
export function runWithParams(
  checks: CelChecks,
  paramRef: Value,
  request: AdmissionRequest,
  project: PolicyResources,
): RuleOutcome {
  const activation = activationOf(request, project);
  const paramKind = checks.spec.get('paramKind');
  const all = paramKind.isSet && paramRef.isSet ? paramsOf(paramKind, paramRef, request.namespace, project) : [null];
  return {
    violations: all.flatMap((params) => runValidations(checks, activation, { params: toCel(params) }).violations ?? []),
  };
}

/** Throws an `Unknown` unless the project has them. What it lacks, the cluster may still have. */
function paramsOf(
  paramKind: Value,
  paramRef: Value,
  requestNamespace: string | undefined,
  project: PolicyResources,
): Data[] {
  const kind = paramKind.get('kind').string ?? '';
  const name = paramRef.get('name').string;
  const namespace = paramRef.get('namespace').string || requestNamespace;
  const isSelected = ({ value }: Resource): boolean =>
    selects(paramRef.get('selector'), { known: stringsOf(value.get('metadata', 'labels')) }) === true;
  const candidates = project.find(kind, name).filter(isSelected);
  const exact = candidates.filter((resource) => resource.namespace === namespace);
  // A resource that names no namespace is of a kind that has none, or may be applied to any.
  const found = exact.length > 0 ? exact : candidates.filter((resource) => !resource.namespace);
  const what = `its parameters, ${name ? `the ${kind} ${name}` : `a ${kind}`},`;
  if (found.length === 0) throw new Unknown(`${what} were not found in the project`, paramRef);
  for (const resource of found) project.assertReadable?.(resource);

  return found.map(({ value }) => {
    const data = value.get('sops').isSet ? undefined : value.toData();
    if (data === undefined) throw new Unknown(`${what} cannot be read`, paramRef);
    return data;
  });
}
