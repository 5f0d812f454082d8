import type { Value } from '../../../yaml/value';

/** Whether the policy takes part in admission, and not only in background scans. */
export function admits(spec: Value): boolean {
  return spec.get('evaluation', 'admission', 'enabled').boolean !== false;
}

/** With no actions, a policy denies. */
export function denies(spec: Value): boolean {
  const actions = spec.get('validationActions').items;
  return admits(spec) && (actions.length === 0 || actions.some(({ string }) => string === 'Deny'));
}

/** Whether the policy is for Kubernetes objects, and not for any JSON that Kyverno's command line is given. */
export function isForKubernetes(spec: Value): boolean {
  return spec.get('evaluation', 'mode').string !== 'JSON';
}
