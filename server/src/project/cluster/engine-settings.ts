// What a snapshot keeps of how Kyverno, Gatekeeper and policy-controller are set up.
import { listAt, mapAt, stringAt, valuesUnder } from '../../yaml/data';
import type { Data, DataMap } from '../../yaml/node';
import { storedObject, toStored } from './redact';

/** No policies, but they say what the policies of their engine do and where. */
export const SETTINGS_RESOURCES = [
  'constrainttemplates.templates.gatekeeper.sh',
  'configs.config.gatekeeper.sh',
  'expansiontemplate.expansion.gatekeeper.sh',
  'trustroots.policy.sigstore.dev',
];

const KYVERNO_FLAG = /^--?(?:enablePolicyException|exceptionNamespace|forceFailurePolicyIgnore)(?:=|$)/;
/** The variable that names Kyverno's ConfigMap. */
const KYVERNO_CONFIG = 'INIT_CONFIG';
const KYVERNO_KEYS = [
  'defaultRegistry',
  'enableDefaultRegistryMutation',
  'excludeClusterRoles',
  'excludeGroups',
  'excludeRoles',
  'excludeUsernames',
  'matchConditions',
  'resourceFilters',
  'webhooks',
];

/** Some keys of one ConfigMap. */
export interface SettingsQuery {
  readonly namespace: string;
  readonly name: string;
  readonly keys: readonly string[];
}

/** A template counts only for a constraint of its kind among the `policies`. */
export function storedSettings(objects: readonly DataMap[], policies: readonly DataMap[]): DataMap[] {
  const kinds = new Set(policies.map(({ kind }) => kind));
  return objects
    .filter((object) => object.kind !== 'ConstraintTemplate' || kinds.has(kindDefinedBy(object)))
    .map(storedObject);
}

export function kindDefinedBy(template: DataMap): string | undefined {
  return stringAt(template, 'spec', 'crd', 'spec', 'names', 'kind');
}

/** Where an engine runs: the namespace of the Service that its webhook configuration calls. */
export function namespaceBehind(configurations: readonly DataMap[], name: string): string | undefined {
  const configuration = configurations.find((one) => stringAt(one, 'metadata', 'name') === name);
  return stringAt(configuration, 'webhooks', 0, 'clientConfig', 'service', 'namespace');
}

/** Kyverno's admission controller among the Deployments of its namespace, with just its settings, and its ConfigMap. */
export function kyvernoAmong(deployments: readonly DataMap[]): { deployment: DataMap; config: SettingsQuery }[] {
  return deployments.flatMap((deployment) => {
    const containers = listAt(deployment, 'spec', 'template', 'spec', 'containers');
    const container = containers.find((one) => stringAt(one, 'name') === 'kyverno');
    if (!container) return [];
    const variable = listAt(container, 'env').find((one) => stringAt(one, 'name') === KYVERNO_CONFIG);
    const name = stringAt(variable, 'value') ?? 'kyverno';
    const kept = { name: 'kyverno', args: settingsAmong(container), env: [{ name: KYVERNO_CONFIG, value: name }] };
    return {
      deployment: { ...toStored(deployment, { labels: false }), spec: { template: { spec: { containers: [kept] } } } },
      config: { namespace: stringAt(deployment, 'metadata', 'namespace') ?? '', name, keys: KYVERNO_KEYS },
    };
  });
}

/** The value of a flag may be the next argument. */
function settingsAmong(container: Data): string[] {
  const args = [...listAt(container, 'command'), ...listAt(container, 'args')].filter((arg) => typeof arg === 'string');
  return args.filter((arg, index) => KYVERNO_FLAG.test(arg) || /^--?exceptionNamespace$/.test(args[index - 1] ?? ''));
}

/** What policy-controller does with an image that no policy matches, and the conditions that its policies refer to. */
export function policyControllerSettings(namespace: string, policies: readonly DataMap[]): SettingsQuery[] {
  const references = policies
    .filter(({ kind }) => kind === 'ClusterImagePolicy')
    .flatMap(({ spec = null }) => valuesUnder(spec, 'configMapRef'))
    .map((reference) => mapAt(reference));
  return [{ name: 'config-policy-controller', key: 'no-match-policy' }, ...references].flatMap(({ name, key }) =>
    typeof name === 'string' && typeof key === 'string' ? { namespace, name, keys: [key] } : [],
  );
}
