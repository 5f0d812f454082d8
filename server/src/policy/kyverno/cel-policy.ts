// What the kinds of the group policies.kyverno.io share: when a policy applies, and what it does about a failure.
import { CONTROLLERS, pluralOf } from '../../kubernetes/kinds';
import { constraintsMatch } from '../../kubernetes/match-constraints';
import type { Value } from '../../yaml/value';
import type { AuditFields } from '../reader';
import type { PolicySource } from '../source';
import { modeOfActions } from '../validations';
import type { KyvernoRule } from './matcher';

export function ruleOf(source: PolicySource): KyvernoRule {
  const spec = source.resource.value.get('spec');
  const copies = new Map(CONTROLLERS.filter((kind) => isGeneratedFor(spec, kind)).map((kind) => [kind, {}]));
  return {
    source,
    line: spec.get('validations', 0, 'expression'),
    selects: (request) => constraintsMatch(spec.get('matchConstraints'), request),
    modeFor: () => (admits(spec) ? modeOfActions(spec.get('validationActions')) : 'audit'),
    copyFor: (kind) => copies.get(kind),
  };
}

/** Nothing unless the policy takes part in admission, and only audits there. */
export function auditFieldsOf(spec: Value): AuditFields | undefined {
  const actions = spec.get('validationActions');
  if (!admits(spec) || modeOfActions(actions) !== 'audit') return undefined;
  return { action: actions.get(0), failurePolicy: spec.get('failurePolicy') };
}

/** Whether the policy takes part in admission, and not only in background scans. */
function admits(spec: Value): boolean {
  return spec.get('evaluation', 'admission', 'enabled').boolean !== false;
}

/** Whether the policy is for Kubernetes objects, and not for any JSON that Kyverno's command line is given. */
export function isForKubernetes(spec: Value): boolean {
  return spec.get('evaluation', 'mode').string !== 'JSON';
}

/** Only a policy for all pods and nothing else is copied to their controllers. */
function isGeneratedFor(spec: Value, kind: string): boolean {
  const constraints = spec.get('matchConstraints');
  const [rule, ...others] = constraints.get('resourceRules').items;
  const only = (key: string, name: string): boolean =>
    rule?.get(key).items.length === 1 && rule.get(key, 0).string === name;
  const chosen = spec.get('autogen', 'podControllers', 'controllers');
  return (
    kind !== 'ReplicationController' &&
    (chosen.isUnset || chosen.items.some(({ string }) => string === pluralOf(kind))) &&
    others.length === 0 &&
    only('apiGroups', '') &&
    only('apiVersions', 'v1') &&
    only('resources', 'pods') &&
    !rule?.get('resourceNames').isSet &&
    constraints.get('objectSelector').keys.length + constraints.get('excludeResourceRules').items.length === 0
  );
}
