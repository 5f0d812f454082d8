// A ResourceSet has Go templates between `<<` and `>>`. They are respelled for Helm, which has the same engine.
import type { DataMap } from '../../yaml/node';
import { evaluate, partialName } from '../helm/engine';
import { NotRendered, orReason, ToolError } from '../not-rendered';
import type { Origin } from '../origin';
import type { RunJob } from '../tools/job';

export interface SetTemplate {
  readonly origin: Origin;
  readonly text: string;
}

/** An action, or a brace that Helm could take for the start of one. */
const TOKEN = /<<((?:"(?:\\.|[^"\\])*"|`[^`]*`|[^"`])*?)>>|\{(?=\{|<<)/gs;
/** A string, which stays as it is, `slugify`, or `inputs` with the keys that follow it. */
const WORD = /"(?:\\.|[^"\\])*"|`[^`]*`|(?<![\w.$])(?:slugify\b|inputs\b((?:\.\w+)*))/g;
/** The operator's function of that name, which Helm lacks. */
const SLUGIFY = `{{ define "slugify" }}
  {{- $words := lower . | replace "&" "and" | replace "@" "at" | replace "'" "" | replace "\\"" "" }}
  {{- $slug := regexReplaceAll "[^a-z0-9_]+" $words "-" | trimAll "-_" }}
  {{- if gt (len $slug) 63 }}{{ $slug = regexReplaceAll "-[^-]*$" (trunc 64 $slug) "" }}{{ end }}
  {{- trunc 63 $slug }}{{ end }}`;
const MISSING_KEY = /podmit lacks ([\w.]+)/;
const BUILD_CURE = 'Pipe "flux-operator build resourceset -f FILE" to "podmit check -".';

/** Each template with each set of inputs, in that order. */
export async function fillTemplates(
  templates: readonly SetTemplate[],
  sets: readonly DataMap[],
  run: RunJob,
): Promise<SetTemplate[]> {
  const partials = [...templates.map(({ text }) => forHelm(text)), SLUGIFY];
  const steps = templates.map(
    (_, index) => `{{ range .Values.sets }}{{ $result = append $result (include "${partialName(index)}" .) }}{{ end }}`,
  );
  const main = ['{{ $result := list }}', ...steps].join('');
  const filled = await orReason(() => evaluate({ partials, main, values: { sets } }, run));
  if (filled instanceof NotRendered) throw filled instanceof ToolError ? explained(filled, templates) : filled;
  const texts = filled as string[];
  return templates
    .flatMap(({ origin }) => sets.map(() => origin))
    .map((origin, index) => ({ origin, text: texts[index] ?? '' }));
}

function forHelm(text: string): string {
  return text.replace(TOKEN, (_, action: string | undefined) =>
    action === undefined ? '{{ "{" }}' : `{{${action.replace(WORD, wordForHelm)}}}`,
  );
}

/** The inputs are the template's data. A key that they lack is an error, where Helm would print nothing. */
function wordForHelm(word: string, keys: string | undefined): string {
  if (keys === undefined) return word === 'slugify' ? 'include "slugify"' : word;
  if (keys === '') return '$';
  const cut = keys.lastIndexOf('.');
  const [holder, key] = [`$${keys.slice(0, cut)}`, keys.slice(cut + 1)];
  return `(index ${holder} (hasKey ${holder} "${key}" | ternary "${key}" "" | required "podmit lacks ${word}"))`;
}

function explained({ message }: NotRendered, templates: readonly SetTemplate[]): NotRendered {
  const missing = MISSING_KEY.exec(message)?.[1];
  const template = templates.find(({ text }, index) =>
    missing ? text.includes(missing) : message.includes(`${partialName(index)}:`),
  );
  const detail = message.replace(/^.*(?:\.tpl|\.yaml):\d+(?::\d+)?\)?:?\s*/s, '');
  const reason = missing
    ? new ToolError(`a set of its inputs lacks ${missing}`, undefined, 'Add it there, or read it with "get".')
    : new ToolError(`its templates could not be filled: ${detail}`, undefined, BUILD_CURE);
  return template ? reason.about(template.origin) : reason;
}
