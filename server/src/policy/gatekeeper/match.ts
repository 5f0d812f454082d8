// Which requests Gatekeeper looks at, and which of those the `match` of a constraint or a mutator selects.
import { type AdmissionRequest, inNamespace } from '../../kubernetes/admission-request';
import { POLICY_KINDS } from '../../kubernetes/policy-kinds';
import { isPlaceholder } from '../../kubernetes/resource';
import { selects, selectsNamespace } from '../../kubernetes/selector';
import { all, any, not, type Tristate, Unknown } from '../../kubernetes/tristate';
import { matchesStars } from '../../util/wildcard';
import type { Value } from '../../yaml/value';
import type { PolicySource } from '../source';

/** What is sent to the API server is `Original`. What an ExpansionTemplate makes of it is `Generated`. */
export type ObjectSource = 'Original' | 'Generated';

/** As Gatekeeper is installed, its webhooks pass over its own namespace and any that has this label. */
const IGNORE_LABEL = 'admission.gatekeeper.sh/ignore';
const OWN_NAMESPACE = 'gatekeeper-system';

/** An unset `match` selects everything. Every request that Podmit makes is for an object in a namespace. */
export function matches(match: Value, request: AdmissionRequest, source: ObjectSource = 'Original'): Tristate {
  const kinds = match.get('kinds').items;
  const fits = (entry: Value): Tristate =>
    all([allows(entry.get('kinds'), request.kind), allows(entry.get('apiGroups'), request.group)]);
  const isOfKind = kinds.length === 0 || any(kinds.map(fits));
  if (!isOfKind) return false;
  const [namespaces, name] = [match.get('namespaces'), match.get('name')];
  return all([
    isOfKind,
    match.get('scope').string !== 'Cluster',
    ['All', source].includes(match.get('source').string || 'All'),
    namespaces.items.length === 0 || isIn(namespaces, request),
    not(isIn(match.get('excludedNamespaces'), request)),
    selects(match.get('labelSelector'), request.labels),
    selectsNamespace(match.get('namespaceSelector'), request.namespaceLabels),
    !name.string || matchesStars(name.string, request.name) || variableAmong([name]),
  ]);
}

/** Whether the request is kept from one of Gatekeeper's two webhooks, by its namespace's label or by the Config. */
export function isExempt(
  { others }: Pick<PolicySource, 'others'>,
  request: AdmissionRequest,
  webhook: 'webhook' | 'mutation-webhook',
): Tristate {
  if (request.namespace === OWN_NAMESPACE) return true;
  if (request.namespaceLabels.every(({ known }) => known.has(IGNORE_LABEL))) return true;
  // Gatekeeper reads only the Config of this name.
  const configs = others(POLICY_KINDS.gatekeeperConfig).filter(({ resource }) => resource.name === 'config');
  const excludes = (entry: Value): Tristate =>
    entry.get('processes').strings.some((process) => process === '*' || process === webhook) &&
    isIn(entry.get('excludedNamespaces'), request);
  const answers = configs.map(({ resource }) => any(resource.value.get('spec', 'match').items.map(excludes)));
  return configs.length > 0 && all(answers);
}

function allows({ items }: Value, name: string): Tristate {
  return items.length === 0 || items.some(({ string }) => string === '*' || string === name) || variableAmong(items);
}

function isIn(list: Value, request: AdmissionRequest): Tristate {
  return list.items.length > 0 && any([inNamespace(request, list.strings, list), variableAmong(list.items)]);
}

/** A variable that nothing sets may come to be any name. */
function variableAmong(names: readonly Value[]): Tristate {
  const variable = names.find(isPlaceholder);
  return variable !== undefined && new Unknown('a variable stands for a name in its match', variable);
}
