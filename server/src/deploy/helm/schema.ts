// Checks a release's values with the `values.schema.json` of its chart and subcharts. Helm is not asked to, since it
// would download whatever a `$ref` names.
import path from 'node:path';
import { dereference, type OutputUnit, validate, type Schema, type SchemaDraft } from '@cfworker/json-schema';
import { boundedRule, spend } from '../../expressions/bounded';
import { isDefined } from '../../util/collections';
import { readDocument } from '../../yaml/document';
import { type DataMap, isDataMap } from '../../yaml/node';
import type { Job } from '../tools/job';
import { unpackChart } from './archive';
import { CHART_FOLDER } from './job';
import { replacePatterns } from './schema-patterns';

/** A chart's files by their name within its folder. */
type ChartContent = ReadonlyMap<string, string | Uint8Array>;

const SCHEMA_FILE = 'values.schema.json';
const STEPS_PER_REFERENCE = 500;
const MAX_SUBCHART_DEPTH = 8;

/** One entry for each value that a schema refuses, naming the value and the schema's rule. */
export function schemaErrors(files: Job['files'], values: DataMap): string[] {
  return errorsOfChart(filesBelow(files, CHART_FOLDER), values, []);
}

function errorsOfChart(files: ChartContent, values: DataMap, prefix: readonly string[]): string[] {
  const own = errorsAgainst(textOf(files, SCHEMA_FILE), values).map((error) => [...prefix, error].join('/'));
  if (prefix.length >= MAX_SUBCHART_DEPTH) return own;
  const dependencies = readDocument(textOf(files, 'Chart.yaml')).root.get('dependencies').items;
  const below = subchartsIn(files).flatMap((subchart) => {
    const name = readDocument(textOf(subchart, 'Chart.yaml')).root.get('name').string ?? '';
    const aliases = dependencies
      .filter((entry) => entry.get('name').string === name)
      .map((entry) => entry.get('alias').string);
    return [name, ...aliases.filter(isDefined)].flatMap((key) => {
      const subValues = values[key];
      return isDataMap(subValues) ? errorsOfChart(subchart, subValues, [...prefix, key]) : [];
    });
  });
  return [...own, ...below];
}

function errorsAgainst(schemaText: string, values: DataMap): string[] {
  if (!schemaText) return [];
  const isRemoteReference = (key: string, value: unknown): boolean =>
    key === '$ref' && typeof value === 'string' && !value.startsWith('#');
  try {
    const schema = JSON.parse(schemaText, (key, value: unknown) =>
      isRemoteReference(key, value) ? undefined : value,
    ) as Schema;
    const errors = boundedRule(() => validateCounted(schema, values));
    // A failure is also reported for each map above the value, and the last of those says the most.
    return errors
      .map(({ instanceLocation, keywordLocation }) => `${instanceLocation.slice(2)} (${keywordLocation})`)
      .reverse();
  } catch {
    // A schema that cannot be used says nothing about an edit, since it fails before and after alike.
    return [];
  }
}

/** Only references and regular expressions can make a schema run for hours. */
function validateCounted(schema: Schema, values: DataMap): OutputUnit[] {
  const references = new Proxy(dereference(schema), {
    get(known, uri: string): Schema | boolean | undefined {
      spend(STEPS_PER_REFERENCE);
      return known[uri];
    },
  });
  const asWritten = replacePatterns(schema, values);
  const { errors } = validate(values, schema, draftOf(schema), references, false);
  return errors.map((error) => ({ ...error, keywordLocation: asWritten(error.keywordLocation) }));
}

function draftOf({ $schema = '' }: Schema): SchemaDraft {
  if ($schema.includes('draft-04')) return '4';
  return $schema.includes('draft-0') ? '7' : '2020-12';
}

/** Both the folders and the archives under `charts/`. */
function subchartsIn(files: ChartContent): ChartContent[] {
  return [...filesBelow(files, 'charts')].flatMap(([name, content]) => {
    if (/^[^/]+\/Chart\.yaml$/.test(name)) return [filesBelow(files, `charts/${path.posix.dirname(name)}`)];
    if (!/^[^/]+\.tgz$/.test(name)) return [];
    // Helm has loaded the same archive, so it is sound.
    return [unpackChart(Buffer.from(content))];
  });
}

function filesBelow(files: ChartContent, folder: string): ChartContent {
  const inside = [...files].filter(([name]) => name.startsWith(`${folder}/`));
  return new Map(inside.map(([name, content]) => [name.slice(folder.length + 1), content]));
}

function textOf(files: ChartContent, name: string): string {
  const content = files.get(name) ?? '';
  return typeof content === 'string' ? content : new TextDecoder().decode(content);
}
