// Fills in the strings of an ApplicationSet's template, in either of its two syntaxes.
import { NEWEST_KNOWN_VERSION } from '../../kubernetes/standard';
import { type Data, type DataMap, isDataList, isDataMap } from '../../yaml/node';
import { allEntriesOf } from '../helm/data';
import { CHART_FOLDER, jobFor } from '../helm/job';
import type { RunJob } from '../tools/job';

/** One result for each set of parameters. */
export type TemplateFiller = (template: Data, parameters: readonly DataMap[]) => Promise<Data[]>;

/** The older syntax: `{{path.basename}}` names a parameter, and one that is not there stays as it is. */
export const fillPlainly: TemplateFiller = (template, parameters) => {
  const fill = (one: DataMap): Data => {
    const flat = flattened(one);
    return mapStrings(template, (text) =>
      text.replace(/\{\{([^{}]*)\}\}/g, (whole, name: string) => flat.get(name.trim()) ?? whole),
    );
  };
  return Promise.resolve(parameters.map(fill));
};

/** In the older syntax `path` is the folder itself, and `path[1]` a segment of it. */
export function flattened(parameters: DataMap): Map<string, string> {
  const flat = new Map<string, string>();
  for (const { path: at, data } of allEntriesOf(parameters)) {
    if (typeof data === 'object') continue;
    const name = at.join('.');
    flat.set(name, String(data));
    flat.set(name.replace(/(?<=\bpath)\.path$/, '').replace(/(?<=\bpath)\.segments\.(\d+)$/, '[$1]'), String(data));
  }
  return flat;
}

/** Argo CD's function of that name, which Helm lacks. */
const NORMALIZE =
  '{{ define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}';
const PRINTED = /^filled: (.*)/m;

/** Go templates with the Sprig functions. Helm has the same engine, so each string becomes a template of a small chart. */
export function goTemplateFiller(run: RunJob): TemplateFiller {
  return async (template, parameters) => {
    const strings = allEntriesOf({ template }).flatMap(({ path: at, data }) => [at.at(-1), data]);
    const texts = [...new Set(strings.filter((one) => typeof one === 'string'))].filter((text) => text.includes('{{'));
    if (texts.length === 0 || parameters.length === 0) return parameters.map(() => template);

    const forHelm = (text: string): string =>
      text.replace(/\{\{.*?\}\}/gs, (action) => action.replace(/(?<![\w.$"])normalize\b/g, 'include "normalize"'));
    const definitions = texts.map((text, index) => `{{ define "text${index}" }}${forHelm(text)}{{ end }}`);
    const row = texts.map((_, index) => `(include "text${index}" .)`).join(' ');
    const main = `{{ $rows := list }}{{ range .Values.parameters }}{{ $rows = append $rows (list ${row}) }}{{ end }}`;
    const files = new Map([
      [`${CHART_FOLDER}/Chart.yaml`, 'apiVersion: v2\nname: template\nversion: 1.0.0\n'],
      [`${CHART_FOLDER}/templates/_template.tpl`, [NORMALIZE, ...definitions].join('\n')],
      [`${CHART_FOLDER}/templates/filled.yaml`, `${main}\nkind: Filled\nfilled: {{ toJson $rows | b64enc }}\n`],
    ]);
    const printed = await run(jobFor(files, [JSON.stringify({ parameters })], { kubeVersion: NEWEST_KNOWN_VERSION }));
    const rows = JSON.parse(Buffer.from(PRINTED.exec(printed)?.[1] ?? '', 'base64').toString()) as string[][];
    return rows.map((filled) => mapStrings(template, (text) => filled[texts.indexOf(text)] ?? text));
  };
}

/** Keys are templates too. */
function mapStrings(data: Data, change: (text: string) => string): Data {
  if (typeof data === 'string') return change(data);
  if (isDataList(data)) return data.map((item) => mapStrings(item, change));
  if (!isDataMap(data)) return data;
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [change(key), mapStrings(value, change)]));
}
