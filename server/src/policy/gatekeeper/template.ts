// What a ConstraintTemplate holds: the kind that it defines, the schema of its parameters, and its CEL or its Rego.
import type { Resource } from '../../kubernetes/resource';
import { weakMemo } from '../../util/memo';
import { asValue, mapAt } from '../../yaml/data';
import { type Data, isDataList, isDataMap } from '../../yaml/node';
import type { Value } from '../../yaml/value';
import { readRego, type Rego } from './rego/source';

export interface ConstraintTemplate {
  readonly kind: Value;
  readonly schema: Value;
  /** As in Gatekeeper, the Rego is not run where there is CEL. */
  readonly cel?: {
    readonly source: Value;
    /** Has the `variables`, with Gatekeeper's own before them. */
    readonly scope: Value;
  };
  /** The fields of the Rego: its own module, and then its libraries. */
  readonly modules: readonly Value[];
  /** Absent if there is CEL, or no rule `violation`. */
  readonly rego?: Rego;
}

const OWN_VARIABLES = [
  { name: 'anyObject', expression: 'object' },
  { name: 'params', expression: 'params' },
];

export const templateOf = weakMemo(({ value }: Resource): ConstraintTemplate => {
  const crd = value.get('spec', 'crd', 'spec');
  const target = value.get('spec', 'targets', 0);
  const sourceFor = (engine: string): Value | undefined =>
    target
      .get('code')
      .items.find((code) => code.get('engine').string === engine)
      ?.get('source');
  const head = { kind: crd.get('names', 'kind'), schema: crd.get('validation', 'openAPIV3Schema') };

  const cel = sourceFor('K8sNativeValidation');
  if (cel) {
    const variables = cel.get('variables').items.map((item) => item.toData() ?? {});
    const scope = asValue({ variables: [...OWN_VARIABLES, ...variables] }).remembering();
    return { ...head, cel: { source: cel, scope }, modules: [] };
  }
  // The older field wins over an entry of `code`.
  const source = target.get('rego').string ? target : (sourceFor('Rego') ?? target);
  const modules = [source.get('rego'), ...source.get('libs').items];
  const texts = modules.map(({ string = '' }) => string);
  return { ...head, modules, rego: readRego(texts, source.get('version').string === 'v1' ? 'v1' : 'v0') };
});

/** The data with the defaults of its schema, as the API server stores it. */
export function withSchemaDefaults(written: Data | undefined, schema: Value): Data | undefined {
  const data = written ?? (schema.get('default').isSet ? schema.get('default').toData() : undefined);
  if (isDataList(data)) return data.map((item) => withSchemaDefaults(item, schema.get('items')) ?? null);
  if (!isDataMap(data)) return data;
  const keys = new Set([...Object.keys(data), ...schema.get('properties').keys]);
  const entries = [...keys].flatMap((key) => {
    const child = withSchemaDefaults(mapAt(data)[key], schema.get('properties', key));
    return child === undefined ? [] : [[key, child] as const];
  });
  return Object.fromEntries(entries);
}
