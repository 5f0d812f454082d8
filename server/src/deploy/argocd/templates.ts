// Fills in the strings of an ApplicationSet's template, in either of its two syntaxes.
import { NEWEST_KNOWN_VERSION } from '../../kubernetes/standard';
import { stringAt } from '../../yaml/data';
import { type Data, type DataMap, isDataList, isDataMap } from '../../yaml/node';
import { allEntriesOf } from '../helm/data';
import { CHART_FOLDER, jobFor } from '../helm/job';
import type { RunJob } from '../tools/job';

/** One result for each set of parameters. */
export type TemplateFiller = (template: Data, parameters: readonly DataMap[]) => Promise<Data[]>;

const ACTION = /\{\{(.*?)\}\}/gs;
/** In a Go action: a quoted string, or a variable or nothing and then fields, as in `$app.path.basename`. */
const STRING_OR_FIELDS = /"(?:\\.|[^"\\])*"|`[^`]*`|(?<![\w.$)])(\$\w*|)((?:\.[A-Za-z_]\w*)+)/g;

/** The older syntax: `{{path.basename}}` names a parameter, and one that is not there stays as it is. */
export const fillPlainly: TemplateFiller = (template, parameters) => {
  const fill = (one: DataMap): Data =>
    mapStrings(template, (text) => text.replace(ACTION, (whole, name: string) => stringAt(one, name.trim()) ?? whole));
  return Promise.resolve(parameters.map(fill));
};

/** What is between double braces, in any string or key. */
export function actionsIn(template: Data): string[] {
  return textsIn(template).flatMap((text) => Array.from(text.matchAll(ACTION), ([, action = '']) => action));
}

/** The parameters that a text reads, by their names with dots. */
export function namesIn(text: string, isGo: boolean): string[] {
  const fieldsIn = (action: string): string[] =>
    [...action.matchAll(STRING_OR_FIELDS)].flatMap(([, variable, fields]) =>
      fields && !/\w/.test(variable ?? '') ? fields.slice(1) : [],
    );
  return actionsIn(text).flatMap((action) => (isGo ? fieldsIn(action) : action.trim()));
}

/** Whether the text is a parameter and no more. */
export function isBareName(text: string): boolean {
  return /^\{\{ *[\w.[\]/-]+ *\}\}$/.test(text);
}

function textsIn(template: Data): string[] {
  const strings = allEntriesOf({ template }).flatMap(({ path: at, data }) => [at.at(-1), data]);
  return [...new Set(strings.filter((one) => typeof one === 'string'))].filter((text) => text.includes('{{'));
}

/** Helm fails on `.a.b` where there is no `a`, and Argo CD does not. Neither fails on `(.a).b`. */
function withOptionalParents(action: string): string {
  return action.replace(STRING_OR_FIELDS, (whole, variable: string, fields?: string) => {
    const [, first, ...rest] = fields?.split('.') ?? [];
    return fields ? rest.reduce((parent, name) => `(${parent}).${name}`, `${variable}.${first}`) : whole;
  });
}

/** Argo CD's function of that name, which Helm lacks. */
const NORMALIZE =
  '{{ define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}';
const PRINTED = /^filled: (.*)/m;

/** Go templates with the Sprig functions. Helm has the same engine, so each string becomes a template of a small chart. */
export function goTemplateFiller(run: RunJob, options: readonly string[]): TemplateFiller {
  const needsParents = options.some((option) => /^missingkey=(?:error|zero)$/.test(option));
  return async (template, parameters) => {
    const texts = textsIn(template);
    if (texts.length === 0 || parameters.length === 0) return parameters.map(() => template);

    const forHelm = (text: string): string =>
      text.replace(ACTION, (action) =>
        (needsParents ? action : withOptionalParents(action)).replace(
          /(?<![\w.$"])normalize\b/g,
          'include "normalize"',
        ),
      );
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
export function mapStrings(data: Data, change: (text: string) => string): Data {
  if (typeof data === 'string') return change(data);
  if (isDataList(data)) return data.map((item) => mapStrings(item, change));
  if (!isDataMap(data)) return data;
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [change(key), mapStrings(value, change)]));
}
