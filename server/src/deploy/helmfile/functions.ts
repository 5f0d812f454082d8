// Helmfile's template functions that Helm lacks or has in another form, written as Helm's templates.
// Each gets a dict with `args`, the `mark` of its place, and the `log` of marks. It sets `value` in that dict.
import { type Data, isDataList, isDataMap } from '../../yaml/node';
import { UNKNOWN_MARK } from '../listed/unknowns';

/** What a template may learn of a path. */
export type FileFacts = Readonly<Record<'isFile' | 'isDir', boolean>> & Readonly<Record<string, Data>>;

/** The error with which a template asks for a file. Its group is the name, in hexadecimal. */
export const WANTED_FILE = /podmit wants the file <([\da-f]*)>/;

/** The log has this key once a template has asked for a value that is not set. */
export const MISSED = 'missed';

const MISS = `{{ $_ := set $.log "${MISSED}" true }}`;
const give = (value: string): string => `{{ $_ := set $ "value" (${value}) }}`;
/** The log has `made` for a mark that a template got, and `decides` for one that a choice depended on. */
const log = (mark: string, event: string): string =>
  `{{ if ne (get $.log ${mark}) "decides" }}{{ $_ := set $.log ${mark} "${event}" }}{{ end }}`;
const GIVE_MARK = `${log('$.mark', 'made')}${give('$.mark')}`;
const logIfMarked = (value: string, event = 'decides'): string =>
  `{{ if kindIs "string" ${value} }}{{ range regexFindAll "${UNKNOWN_MARK}[0-9a-f]{8}" ${value} -1 }}${log('.', event)}{{ end }}{{ end }}`;

/** Follows the path in the first argument through the last. */
const walk = (otherwise: string): string =>
  `{{ $at := last .args }}{{ $found := true }}${logIfMarked('(first .args)')}
  {{ range splitList "." (first .args) | compact }}
    {{ if and $found (kindIs "map" $at) }}{{ $found = hasKey $at . }}{{ $at = index $at . }}
    {{ else }}${logIfMarked('$at')}{{ $found = false }}{{ end }}
  {{ end }}
  {{ if $found }}${logIfMarked('$at', 'made')}${give('$at')}{{ else }}${otherwise}{{ end }}`;

const aboutFile = (fact: string): string =>
  `{{ $all := dict }}{{ $_ := include "podmit files" $all }}{{ $name := first .args }}
  {{ if not (hasKey $all.files $name) }}{{ fail (printf "podmit wants the file <%x>" $name) }}{{ end }}
  {{ $facts := index $all.files $name }}
  {{ if not (hasKey $facts "${fact}") }}{{ fail (printf "${fact} cannot read %s" $name) }}{{ end }}${give(`$facts.${fact}`)}`;

const FUNCTIONS: Readonly<Record<string, string>> = {
  get: walk(`{{ if eq (len .args) 3 }}${MISS}${give('index .args 1')}{{ else }}${GIVE_MARK}{{ end }}`),
  getOrNil: walk(MISS),
  hasKey: `{{ $has := hasKey (first .args) (last .args) }}{{ if not $has }}${MISS}{{ end }}${give('$has')}`,
  sprigGet: give('get (first .args) (last .args)'),
  setValueAtPath: `{{ $at := last .args }}{{ $keys := splitList "." (first .args) }}
    {{ range initial $keys }}{{ $at = index $at . }}{{ end }}{{ $_ := set $at (last $keys) (index .args 1) }}${give('last .args')}`,
  toYaml: give('printf "%s\\n" (toYaml (first .args))'),
  fromYaml: `${logIfMarked('(first .args)')}${give('fromYaml (first .args)')}`,
  tpl: `{{ $all := dict }}{{ $_ := include "podmit files" $all }}{{ $name := get $all.templates (first .args) }}
    {{ if $name }}${give('include $name (last .args)')}{{ else }}${give('tpl (first .args) (last .args)')}{{ end }}`,
  ...Object.fromEntries(['readFile', 'isFile', 'isDir', 'readDir'].map((name) => [name, aboutFile(name)])),
};

/** Podmit's own: a value that cannot be known, a variable that is taken as unset, and a value that a choice depends on. */
const OWN_FUNCTIONS = {
  unknown: GIVE_MARK,
  unset: give('""'),
  deciding: `${logIfMarked('(first .args)')}${give('first .args')}`,
};

export function isHelmfileFunction(name: string): boolean {
  return Object.hasOwn(FUNCTIONS, name);
}

/** A template can only return text, so the value comes back in the dict. It then keeps its type. */
export function call(name: string, args: readonly string[], mark = ''): string {
  const given = `dict "log" $podmitLog "mark" "${mark}" "args" (list ${args.join(' ')})`;
  return `(index (list ($podmitCall := ${given}) (include "podmit ${name}" $podmitCall)) 0 "value")`;
}

/** `templates` has the names of the partials that stand for texts which are given to `tpl`. */
export function definitions(files: ReadonlyMap<string, FileFacts>, templates: ReadonlyMap<string, string>): string {
  const setTo = (key: string, map: ReadonlyMap<string, Data>): string =>
    `{{ $_ := set . "${key}" ${literalOf(Object.fromEntries(map))} }}`;
  const all = { ...FUNCTIONS, ...OWN_FUNCTIONS, files: setTo('files', files) + setTo('templates', templates) };
  return Object.entries(all)
    .map(([name, body]) => `{{ define "podmit ${name}" }}${body}{{ end }}`)
    .join('\n');
}

/** Data as an expression. In a file of values, Helm would turn each integer into a float. */
export function literalOf(data: Data): string {
  if (isDataList(data)) return `(list ${data.map(literalOf).join(' ')})`;
  if (!isDataMap(data)) return data === null ? 'nil' : JSON.stringify(data);
  return `(dict ${Object.entries(data).flat().map(literalOf).join(' ')})`;
}
