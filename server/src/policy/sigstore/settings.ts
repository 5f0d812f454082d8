// How policy-controller is set up, as far as its ConfigMap and its webhook are in sight.
import type { Mode } from '../../findings/finding';
import { isCore } from '../../kubernetes/resource';
import { isUnknown, orUnknown } from '../../kubernetes/tristate';
import { asValue } from '../../yaml/data';
import type { Value } from '../../yaml/value';
import { dataOf, type PolicyResources } from '../resources';

const CONFIG_MAP = 'config-policy-controller';
const OPT_IN = asValue({ matchLabels: { 'policy.sigstore.dev/include': 'true' } });

export interface ControllerSettings {
  /** Where it runs, and so where its Secrets are. */
  readonly namespace: string;
  /** What becomes of an image that no policy matches. Nothing if it is admitted. */
  readonly unmatched?: Mode;
  /** It looks for legacy signatures among an image's referrers too. */
  readonly readsReferrers: boolean;
  readonly needsAuthorities: boolean;
}

export function settingsOf(project: PolicyResources): ControllerSettings {
  const found = project.find('ConfigMap', CONFIG_MAP).find((one) => isCore(one, 'ConfigMap'));
  const namespace = found?.namespace ?? 'cosign-system';
  // This ConfigMap is no input of a policy, so the keys that a policy reads say nothing about it.
  const data = orUnknown(() => dataOf({ find: project.find }, 'ConfigMap', namespace, CONFIG_MAP));
  if (isUnknown(data)) return { namespace, unmatched: 'assumed', readsReferrers: false, needsAuthorities: true };
  const action = data['no-match-policy'];
  return {
    namespace,
    unmatched: action === 'allow' ? undefined : action === 'warn' ? 'audit' : 'enforce',
    readsReferrers: /^(?:1|t|true)$/i.test(data['enable-oci11'] ?? ''),
    needsAuthorities: !/^(?:0|f|false)$/i.test(data['fail-on-empty-authorities'] ?? ''),
  };
}

/** It acts in a namespace that any of these selects. As it is shipped, a namespace must opt in. */
export function namespaceSelectorsOf(project: PolicyResources): Value[] {
  const webhooks = project
    .find('ValidatingWebhookConfiguration', 'policy.sigstore.dev')
    .flatMap(({ value }) => value.get('webhooks').items);
  const selectorOf = (webhook: Value): Value =>
    webhook.get('namespaceSelector').isSet ? webhook.get('namespaceSelector') : asValue({});
  return webhooks.length > 0 ? webhooks.map(selectorOf) : [OPT_IN];
}
