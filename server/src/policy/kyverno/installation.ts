// How Kyverno is set up: which requests reach its policies, and which exceptions it heeds.
import type { AdmissionRequest } from '../../kubernetes/admission-request';
import { STAND_IN } from '../../kubernetes/controllers';
import { isCore, type Resource } from '../../kubernetes/resource';
import { selects, selectsNamespace } from '../../kubernetes/selector';
import { all, any, isUnknown, not, orUnknown, type Tristate, Unknown } from '../../kubernetes/tristate';
import { attempt } from '../../util/attempt';
import { weakMemo } from '../../util/memo';
import { matchesWildcard } from '../../util/wildcard';
import { asValue, mapAt } from '../../yaml/data';
import { type Data, isDataList } from '../../yaml/node';
import type { Value } from '../../yaml/value';
import { written } from '../reader';
import type { PolicyResources } from '../resources';
import { kindPatternOf } from './cluster-policy/match';

export interface Installation {
  /** Whether the webhook hands the request to the policies. `isCopy` asks for a rule's copy for controllers. */
  readonly receives: (request: AdmissionRequest, isCopy: boolean) => Tristate;
  /** Nothing if its Deployment is not in sight. */
  readonly heeds: (exception: Resource) => Tristate | undefined;
}

/** Its admission controller. */
interface Controller {
  readonly namespace?: string;
  readonly container: Value;
}

export function installationOf({ find }: PolicyResources): Installation {
  return installationIn(find);
}

const installationIn = weakMemo((find: PolicyResources['find']): Installation => {
  const controllers = find('Deployment').flatMap(controllerIn);
  const configs = configMapsOf(controllers, find).flatMap((data) => compileConfig(data) ?? []);
  const namespaces = controllers.length > 0 ? controllers.map(({ namespace }) => namespace ?? 'kyverno') : ['kyverno'];
  const byRequest = weakMemo(
    (request: AdmissionRequest) => agreed(configs.map((receives) => receives(request))) ?? false,
  );
  return {
    receives: (request, isCopy) =>
      configs.length > 0 ? byRequest(request) : receivesByDefault(request, isCopy, namespaces),
    heeds: (exception) => agreed(controllers.map(({ container }) => orUnknown(() => heeds(container, exception)))),
  };
});

/** Nothing if there is no answer. The fields of Kyverno's own resources are no place for a note on a policy. */
function agreed(answers: readonly Tristate[]): Tristate | undefined {
  const unknown = answers.find(isUnknown);
  if (unknown) return new Unknown(`Kyverno's settings decide, and ${unknown.why}`);
  return new Set(answers).size > 1 ? new Unknown("the definitions of Kyverno's settings differ") : answers[0];
}

function controllerIn({ namespace, value }: Resource): Controller[] {
  return value
    .get('spec', 'template', 'spec', 'containers')
    .items.filter((container) => container.get('name').string === 'kyverno')
    .filter((container) => configNameIn(container) ?? container.get('image').string?.includes('kyverno'))
    .map((container) => ({ namespace, container }));
}

function configNameIn(container: Value): string | undefined {
  const variable = container.get('env').items.find((one) => one.get('name').string === 'INIT_CONFIG');
  return variable?.get('value').string;
}

/** The `data` of each definition of its ConfigMap. */
function configMapsOf(controllers: readonly Controller[], find: PolicyResources['find']): Value[] {
  const named = ({ namespace, container }: Controller): Resource[] =>
    find('ConfigMap', configNameIn(container) ?? 'kyverno').filter(
      (one) => !one.namespace || !namespace || one.namespace === namespace,
    );
  return (controllers.length > 0 ? controllers.flatMap(named) : find('ConfigMap', 'kyverno'))
    .filter((one) => isCore(one, 'ConfigMap'))
    .map(({ value }) => value.get('data'))
    .filter((data) => ['resourceFilters', 'webhooks'].some((key) => !data.get(key).isUnset));
}

const SYSTEM_NAMESPACES = ['kube-system', 'kube-public', 'kube-node-lease'];

/** What the Helm chart leaves alone is unknown, since its values may say otherwise. */
function receivesByDefault(request: AdmissionRequest, isCopy: boolean, ownNamespaces: readonly string[]): Tristate {
  const { kind, owner, namespace = '' } = request;
  const mayLeave = (what: string): Unknown =>
    new Unknown(`Kyverno may be set to leave ${what} alone, as its Helm chart does by default`);
  // A rule for Pods still meets the Pod.
  if (kind === 'ReplicaSet' && (isCopy || owner)) return false;
  if (SYSTEM_NAMESPACES.includes(namespace) || ownNamespaces.includes(namespace)) return mayLeave(namespace);
  return kind !== 'ReplicaSet' || mayLeave('ReplicaSets');
}

/** Nothing if a template, a variable or a snapshot's mask hides a part, which is as good as not being in sight. */
function compileConfig(data: Value): ((request: AdmissionRequest) => Tristate) | undefined {
  const texts = orUnknown(() => ['resourceFilters', 'webhooks'].map((key) => written(data.get(key)).string ?? ''));
  if (isUnknown(texts)) return undefined;
  const [listed = '', json = ''] = texts;
  const filters = Array.from(listed.matchAll(/\[([^[\]]*)\]/g), ([, filter = '']) => compileFilter(filter));
  // Kyverno passes over a text that is no JSON. Older versions take a list.
  const parsed = attempt(() => JSON.parse(json) as Data)?.value;
  const webhook = asValue(mapAt(isDataList(parsed) ? parsed[0] : parsed));
  return (request) =>
    all([
      not(any(filters.map((isFiltered) => isFiltered(request)))),
      // A resource that names no namespace is not taken to go to one that is left alone.
      !request.namespace || selectsNamespace(webhook.get('namespaceSelector'), request.namespaceLabels),
      selects(webhook.get('objectSelector'), request.labels),
    ]);
}

/** A filter is `[kind,namespace,name]`. A part that is left out matches only an empty text. */
function compileFilter(text: string): (request: AdmissionRequest) => Tristate {
  const [kinds = '', namespace = '', name = ''] = text.split(',');
  // A star for the subresource also matches the object itself.
  const [ofKind] = kindPatternOf(kinds.replace(/\/\*$/, ''));
  if (!ofKind) return () => false;
  const patterns = [...ofKind, namespace, name];
  return (request) => {
    const parts = [request.group, request.version, request.kind, request.namespace ?? '', request.name];
    if (!patterns.every((pattern, index) => matchesWildcard(pattern, parts[index] ?? ''))) return false;
    // An object with a generated name has none yet when it is mutated.
    return name === '*' || !request.name.includes(STAND_IN) || new Unknown('the cluster generates the name');
  };
}

function heeds(container: Value, { group, namespace }: Resource): Tristate {
  const args = ['command', 'args'].flatMap((key) => container.get(key).items);
  const isOn = flagIn(args, 'enablePolicyException', () => 'true');
  if (!/^(?:1|t|true)$/i.test(isOn)) return false;
  const only = flagIn(args, 'exceptionNamespace', (next) => next);
  // With no namespace, only the newer kind of exception is read.
  if (only === '') return group !== 'kyverno.io';
  return only === '*' || (namespace ? namespace === only : new Unknown('the PolicyException names no namespace'));
}

/** The last value of a flag, or an empty text. `bare` gives it for a flag with no `=`, from the next argument. */
function flagIn(args: readonly Value[], name: string, bare: (next: string) => string): string {
  const index = args.findLastIndex(({ string = '' }) => new RegExp(`^--?${name}(?:=|$)`).test(string));
  const text = args[index]?.string;
  if (text === undefined) return '';
  const value = text.includes('=') ? text.slice(text.indexOf('=') + 1) : bare(args[index + 1]?.string ?? '');
  if (value.includes('$')) throw new Unknown(`a variable stands for --${name}`);
  return value;
}
