// What there is to tell the author of a template or a constraint, besides what its shape shows.
import { builtInLike } from '../../kubernetes/kinds';
import type { Resource } from '../../kubernetes/resource';
import { Unknown } from '../../kubernetes/tristate';
import type { Span } from '../../yaml/span';
import type { Value } from '../../yaml/value';
import { celFields, checkExpression } from '../lint-cel';
import { InvalidPolicy, type LintResult, type PolicyReader, written } from '../reader';
import { templateOf } from './template';

export function lintTemplate(resource: Resource, reader: PolicyReader): LintResult {
  const { kind, cel, rego, modules } = templateOf(resource);
  const { value } = resource;
  if (kind.isUnset || value.get('spec', 'targets').isUnset) return { fragment: true };
  if (cel) {
    const lists = ['variables', 'matchConditions', 'validations'].map((key) => cel.source.get(key));
    for (const field of celFields(...lists)) reader.attempt(() => checkExpression(field, cel.scope, reader));
  }
  const [own] = modules;
  if (!own) return {};
  reader.attempt(() => {
    for (const module of modules) written(module);
    if (!rego) throw new InvalidPolicy('its Rego needs a package and a rule named violation', own);
    const { why, mistake } = reader.project.regoBuilds?.get(rego.program.key) ?? {};
    const field = (mistake && modules[mistake.module]) ?? own;
    if (why && mistake) throw new InvalidPolicy(why, field, { span: lineIn(field, mistake.line, resource) });
    if (rego.alwaysUnknown) throw new Unknown(rego.alwaysUnknown, own.parent);
  });
  return {};
}

/** Only in a literal block is each line of the text a line of the file. */
function lineIn({ span }: Value, line: number, { document }: Resource): Span | undefined {
  const lines = document.text.slice(span.start - document.start, span.end - document.start).split('\n');
  if (!lines[0]?.startsWith('|')) return undefined;
  // An unexpected end is reported after the last line.
  const index = lines.findLastIndex((text, at) => at <= line && text.trim() !== '');
  const text = lines[index] ?? '';
  const start = span.start + lines.slice(0, index).reduce((sum, { length }) => sum + length + 1, 0);
  return { start: start + text.length - text.trimStart().length, end: start + text.trimEnd().length };
}

export function lintConstraint({ value, kind }: Resource, reader: PolicyReader): LintResult {
  const [template] = reader.project.find('ConstraintTemplate', kind.toLowerCase());
  if (!template && mayMatchWorkloads(value.get('spec', 'match')))
    reader.report(new Unknown('its ConstraintTemplate is not in the project', value.get('kind')));
  return {};
}

function mayMatchWorkloads(match: Value): boolean {
  const lists = match.get('kinds').items.map((entry) => entry.get('kinds').strings);
  const mayName = (kinds: readonly string[]): boolean =>
    kinds.length === 0 || kinds.some((kind) => kind === '*' || builtInLike(kind) !== undefined);
  return lists.length === 0 || lists.some(mayName);
}
