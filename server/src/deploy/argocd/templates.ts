// Fills in the strings of an ApplicationSet's template, in either of its two syntaxes.
import { allEntriesOf, listAt, mapStrings, stringAt } from '../../yaml/data';
import type { Data, DataMap } from '../../yaml/node';
import { evaluate, partialName } from '../helm/engine';
import { NotRendered, orReason, ToolError } from '../not-rendered';
import type { RunJob } from '../tools/job';

/** One result for each set of parameters. */
export type TemplateFiller = (template: Data, parameters: readonly DataMap[]) => Promise<Data[]>;

export const GENERATE_CURE = 'Pipe the YAML of "argocd appset generate" to "podmit check -".';

/** Keys are templates too. */
const IN_KEYS = { inKeys: true };
const ACTION = /\{\{(.*?)\}\}/gs;
/** In a Go action: a quoted string, or a variable or nothing and then fields, as in `$app.path.basename`. */
const STRING_OR_FIELDS = /"(?:\\.|[^"\\])*"|`[^`]*`|(?<![\w.$)])(\$\w*|)((?:\.[A-Za-z_]\w*)+)/g;

/** The older syntax: `{{path.basename}}` names a parameter, and one that is not there stays as it is. */
export const fillPlainly: TemplateFiller = (template, parameters) => {
  const fill = (one: DataMap): Data =>
    mapStrings(
      template,
      (text) => text.replace(ACTION, (whole, name: string) => stringAt(one, name.trim()) ?? whole),
      IN_KEYS,
    );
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

/** Helm has no `normalize`. Nor has it maps of strings, in which `index` gives an empty one for a key that is missing. */
function inHelmsTerms(action: string): string {
  return action
    .replace(/(?<![\w.$"])normalize\b/g, 'include "normalize"')
    .replace(/\bindex (\.metadata\.(?:labels|annotations)) /g, 'get ($1 | default dict) ');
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

/** Go templates with the Sprig functions. Helm has the same engine, so each string becomes a template of a small chart. */
export function goTemplateFiller(run: RunJob, options: readonly string[]): TemplateFiller {
  const needsParents = options.some((option) => /^missingkey=(?:error|zero)$/.test(option));
  return async (template, parameters) => {
    const texts = textsIn(template);
    if (texts.length === 0 || parameters.length === 0) return parameters.map(() => template);

    const forHelm = (text: string): string =>
      text.replace(ACTION, (action) =>
        needsParents ? inHelmsTerms(action) : withOptionalParents(inHelmsTerms(action)),
      );
    const row = texts.map((_, index) => `(include "${partialName(index)}" .)`).join(' ');
    const main = `{{ $result := list }}{{ range .Values.parameters }}{{ $result = append $result (list ${row}) }}{{ end }}`;
    const program = { partials: [...texts.map(forHelm), NORMALIZE], main, values: { parameters } };
    const rows = await orReason(() => evaluate(program, run));
    if (rows instanceof NotRendered) throw rows instanceof ToolError ? whyNotFilled(rows, texts) : rows;
    return listAt(rows).map((filled) =>
      mapStrings(template, (text) => stringAt(filled, texts.indexOf(text)) ?? text, IN_KEYS),
    );
  };
}

/** Helm's message is about a chart that the user has never seen. Only its end is about their text. */
function whyNotFilled({ message }: ToolError, texts: readonly string[]): NotRendered {
  const text = texts.find((_, index) => message.includes(`${partialName(index)}:`));
  const fault = message.replace(/^.*(?:_\d+\.tpl|filled\.yaml)(?:[:\d]+\)?:?|")\s*/s, '');
  const subject = text === undefined || text.includes('\n') ? 'its template' : `its template ${text}`;
  return new NotRendered(
    `${subject} cannot be filled in: ${fault}`,
    undefined,
    `If Argo CD accepts it: ${GENERATE_CURE}`,
  );
}
