// The variables of a rule: the request, the image, and the rule's `context`.
import { allocateItems, examineText, spend } from '../../../expressions/bounded';
import { search, substitute } from '../../../expressions/jmespath';
import { unmasked } from '../../../expressions/masked';
import { asText } from '../../../expressions/operators';
import { watched } from '../../../expressions/reads';
import { regExpTest } from '../../../expressions/regexp';
import { extend } from '../../../expressions/scope';
import {
  lazyRequestFields,
  plainRequestFields,
  unknownSender,
  type AdmissionRequest,
} from '../../../kubernetes/admission-request';
import { parseImageReference, type ImageReference } from '../../../kubernetes/image-reference';
import { CONTAINER_LISTS } from '../../../kubernetes/pod';
import type { Resource } from '../../../kubernetes/resource';
import { atField, ExpressionFailure, isUnknown, orUnknown, Unknown } from '../../../kubernetes/tristate';
import { lazy, weakMemo } from '../../../util/memo';
import { isDataList, isDataMap, type Data, type DataMap } from '../../../yaml/node';
import type { Value } from '../../../yaml/value';
import type { PolicySource } from '../../source';
import { spell } from '../matcher';
import { PolicyReader, type Languages } from '../../reader';
import { dataOf } from '../../resources';

/** What it takes to add variables to a scope. */
const STEPS_PER_SCOPE = 50;

export function scopeOf(source: PolicySource, rule: Value, request: AdmissionRequest, image?: ImageReference): DataMap {
  const builtIn = builtInScope(request);
  return withContext(source, rule, image ? extend(builtIn, [['image', () => imageVariable(image)]]) : builtIn);
}

const builtInScope = weakMemo((request: AdmissionRequest) => {
  const object = lazy(() => watched(request.object()));
  const requestMap = lazy(() =>
    extend<Data>({ ...plainRequestFields(request), subResource: '' }, [
      ...lazyRequestFields(request),
      ['object', object],
    ]),
  );
  return extend<Data>({}, [
    ['request', requestMap],
    // This one is not kept, so that each expression which reads it is seen to read the images.
    ['images', () => imagesVariable(object())],
    ['serviceAccountName', unknownSender],
    ['serviceAccountNamespace', unknownSender],
  ]);
});

export interface LoopPlace {
  readonly source: PolicySource;
  /** How many loops are around it. */
  readonly depth: number;
}

/** The scope within a `foreach`, for one element. */
export function elementScope(loop: Value, place: LoopPlace, outer: DataMap, element: Data, index: number): DataMap {
  const { source, depth } = place;
  spend(STEPS_PER_SCOPE * (1 + loop.get('context').items.length));
  const scope = extend(outer, [
    ['element', () => element],
    ['elementIndex', () => index],
    [`element${depth}`, () => element],
    [`elementIndex${depth}`, () => index],
  ]);
  return withContext(source, loop, scope);
}

/** The elements that a `foreach` goes through, each with its index. Throws an `Unknown` if they cannot be listed. */
export function elementsOf(loop: Value, scope: DataMap): { element: Data; index: number }[] {
  const list = search(asText(substitute(loop.get('list').string ?? '', scope)).trim(), scope);
  const items = isDataList(list) ? list : [list];
  spend(1 + items.length);
  allocateItems(items.length);
  const elements = items.map((element, index) => ({ element, index }));
  return elements.filter(({ element }) => element !== null);
}

/** Adds the `context` of a rule or a loop. An entry sees only those before it, so none can depend on itself. */
function withContext(source: PolicySource, holder: Value, outer: DataMap): DataMap {
  return holder.get('context').items.reduce((scope, entry) => {
    const load = (): Data => atField(entry.get('name'), () => loadEntry(source, entry, scope));
    return extend(scope, [[entry.get('name').string ?? '', lazy(load)]]);
  }, outer);
}

export function readerOf({ project }: PolicySource, scope: DataMap): PolicyReader {
  const languages: Languages = { expand: (text) => asText(substitute(text, scope)), regExp: regExpTest };
  return new PolicyReader(project, languages);
}

function loadEntry(source: PolicySource, entry: Value, scope: DataMap): Data {
  const remote = remoteSource(entry);
  if (remote) throw remote;
  if (entry.get('configMap').isSet) return configMapOf(entry, source.resource, readerOf(source, scope));

  const [value, path, fallback] = ['value', 'jmesPath', 'default'].map((key) => {
    const data = unmasked(entry.get('variable', key)).toData() ?? null;
    return substitute(data, scope);
  });
  const result = typeof path === 'string' && path ? orUnknown(() => search(path.trim(), value ?? scope)) : value;
  if (isUnknown(result) && !(result instanceof ExpressionFailure && fallback !== null)) throw result;
  const data = (isUnknown(result) ? null : result) ?? fallback ?? null;
  if (data === null) throw new ExpressionFailure('a variable of the context has no value');
  return data;
}

function imageVariable(image: ImageReference): DataMap {
  const { registry, path, digest = '', tag = digest ? '' : 'latest' } = image;
  const name = path.slice(path.lastIndexOf('/') + 1);
  return { registry, path, name, tag, digest, reference: spell(image), referenceWithTag: `${registry}/${path}:${tag}` };
}

function imagesVariable(object: DataMap): DataMap {
  const spec = search('spec.jobTemplate.spec.template.spec || spec.template.spec || spec', object);
  const byName = (containers: readonly Data[]): DataMap =>
    Object.fromEntries(
      containers.filter(isDataMap).flatMap(({ name = '', image = '' }) => {
        spend(STEPS_PER_SCOPE);
        examineText(image);
        const reference = parseImageReference(asText(image));
        return reference ? [[asText(name), imageVariable(reference)]] : [];
      }),
    );
  const lists = CONTAINER_LISTS.flatMap((list) => {
    const containers = isDataMap(spec) ? spec[list] : undefined;
    return isDataList(containers) ? [[list, byName(containers)] as const] : [];
  });
  return Object.fromEntries(lists);
}

// The entries of a rule's `context` that come from outside the policy.

export const REMOTE: Readonly<Record<string, string>> = {
  apiCall: 'an API call',
  imageRegistry: "a look-up of an image's metadata",
  globalReference: "Kyverno's global context",
};

/** Why Podmit can never resolve this entry, such as an API call. Nothing if it may. */
export function remoteSource(entry: Value): Unknown | undefined {
  const [key, what] = Object.entries(REMOTE).find(([name]) => entry.get(name).isSet) ?? [];
  return key ? new Unknown(`the variable ${entry.get('name').string} comes from ${what}`, entry.get(key)) : undefined;
}

/** Throws an `Unknown` unless the project has it. */
export function configMapOf(entry: Value, policy: Resource, reader: PolicyReader): DataMap {
  const name = reader.text(entry.get('configMap', 'name'));
  const ownNamespace = policy.kind === 'Policy' ? policy.namespace : undefined;
  const namespace = reader.text(entry.get('configMap', 'namespace')) || (ownNamespace ?? 'default');
  return { data: dataOf(reader.project, 'ConfigMap', namespace, name), metadata: { name, namespace } };
}
