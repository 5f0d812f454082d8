// Runs a template's Rego on a request, with the input that Gatekeeper would give it.
import { examine } from '../../expressions/bounded';
import { noteText } from '../../expressions/reads';
import { type AdmissionRequest, plainRequestFields } from '../../kubernetes/admission-request';
import { Unknown } from '../../kubernetes/tristate';
import { weakMemo } from '../../util/memo';
import { mapAt } from '../../yaml/data';
import { type Data, type DataMap, isDataList } from '../../yaml/node';
import { activationOf } from '../activation';
import type { RuleRun } from '../pod-rule';
import type { PolicyResources } from '../resources';
import { located } from './locate';
import { regoModuleOf } from './rego/module';
import type { Rego } from './rego/source';

/** The keys of these maps are the user's, so a rule can read them without naming them. */
const FREE_MAPS = new Set(['labels', 'annotations', 'nodeSelector', 'limits', 'requests']);
/** With these functions it can read any field. */
const READ_ALL = ['walk', 'marshal'];

/** Every constraint reads the same object, so it is written out once. */
const jsonOf = weakMemo((object: DataMap) => JSON.stringify(object));

export function regoRun({ words }: Rego, wasm: Uint8Array, parameters: Data, project: PolicyResources): RuleRun {
  const parametersText = JSON.stringify(parameters);
  const parameterWords = new Set(parametersText.match(/\w+/g));
  const mentions = (word: string): boolean => words.has(word) || parameterWords.has(word);
  const readsAll = READ_ALL.some((name) => words.has(name));

  return (request) => {
    const object = request.object();
    const review = JSON.stringify(reviewOf(request, words, project), mapsAsObjects).slice(1);
    const judge = (variant: DataMap): string[] =>
      regoModuleOf(wasm)(`{"parameters":${parametersText},"review":{"object":${jsonOf(variant)},${review}}`);
    const messages = judge(object);
    if (readsAll) examine(object);
    else noteReadable(object, mentions, false);
    return { violations: located(messages, object, request.template, { judge, mentions }) };
  };
}

/** All but the object. What may be unknown is asked for only if the Rego has a word for it. */
function reviewOf(request: AdmissionRequest, words: ReadonlySet<string>, project: PolicyResources): object {
  const { namespace } = request;
  if (namespace === undefined && words.has('namespace')) throw new Unknown('the resource names no namespace');
  const needsNamespace = words.has('namespaceObject') || words.has('_unstable');
  const namespaceObject = needsNamespace ? activationOf(request, project).variables.namespaceObject : undefined;
  const ofNamespace = needsNamespace ? { namespaceObject, _unstable: { namespace: namespaceObject } } : {};
  return { ...plainRequestFields(request), namespace, ...ofNamespace };
}

/** The API server leaves out a map that is empty. */
function mapsAsObjects(_key: string, value: unknown): unknown {
  if (!(value instanceof Map)) return value;
  return value.size > 0 ? Object.fromEntries(value) : undefined;
}

/** Notes each text that the Rego may have read, since a result that rests on a variable or a generated name is in doubt. */
function noteReadable(data: Data, mentions: (word: string) => boolean, isFreeMap: boolean): void {
  if (typeof data === 'string') noteText(data);
  else if (isDataList(data)) for (const item of data) noteReadable(item, mentions, false);
  else
    for (const [key, child] of Object.entries(mapAt(data))) {
      if (isFreeMap || mentions(key)) noteReadable(child, mentions, FREE_MAPS.has(key));
    }
}
