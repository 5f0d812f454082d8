// What a CustomResourceDefinition adds to its cluster's APIs.
import { readDocuments } from '../yaml/document';
import { resourcesOf } from './resource';

export const DEFINITION = 'CustomResourceDefinition';

/** Nearly all of a definition's text, and slow to parse. */
const SCHEMA = /^( *)openAPIV3Schema: *\r?\n(?:(?:\1 .*)?\r?\n)*/gm;

/** The APIs that the CustomResourceDefinitions in a text serve. */
export function apisDefinedIn(text: string): string[] {
  if (!text.includes(DEFINITION)) return [];
  return readDocuments(text.replace(SCHEMA, ''), { select: (document) => document.includes(DEFINITION) })
    .flatMap(resourcesOf)
    .filter(({ kind }) => kind === DEFINITION)
    .flatMap(({ value }) => {
      const spec = value.get('spec');
      const served = spec.get('versions').items.filter((version) => version.get('served').boolean !== false);
      const apis = served.map((version) => `${spec.get('group').string}/${version.get('name').string}`);
      return apis.flatMap((api) => [api, `${api}/${spec.get('names', 'kind').string}`]);
    })
    .filter((api) => /^[\w./-]+$/.test(api));
}
