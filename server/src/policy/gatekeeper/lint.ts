// The mistakes in a template or a constraint for which Gatekeeper refuses it, or which leave it judging nothing.
import { builtInLike } from '../../kubernetes/kinds';
import type { Resource } from '../../kubernetes/resource';
import { Unknown } from '../../kubernetes/tristate';
import type { Span } from '../../yaml/span';
import type { Value } from '../../yaml/value';
import { celFields, checkExpression } from '../lint-cel';
import { InvalidPolicy, type LintResult, type PolicyReader, written } from '../reader';
import { ADMISSION_POLICY_POINT, WEBHOOK_POINT } from './constraint';
import { templateOf } from './template';

const ACTIONS = ['deny', 'dryrun', 'warn'];
const POINTS = [WEBHOOK_POINT, ADMISSION_POLICY_POINT, 'audit.gatekeeper.sh', 'gator.gatekeeper.sh', '*'];
const SPEC_KEYS = ['match', 'parameters', 'enforcementAction', 'scopedEnforcementActions'];
const MATCH_KEYS = 'kinds scope source name namespaces excludedNamespaces labelSelector namespaceSelector'.split(' ');

export function lintTemplate(resource: Resource, reader: PolicyReader): LintResult {
  const { kind, cel, rego, modules } = templateOf(resource);
  const { value, name } = resource;
  if (kind.isUnset || value.get('spec', 'targets').isUnset) return { fragment: true };
  reader.attempt(() => {
    const [field, expected] = [value.get('metadata', 'name'), reader.text(kind).toLowerCase()];
    if (reader.text(field) && name !== expected)
      throw new InvalidPolicy(`its name must be its kind in lower case, ${expected}`, field);
  });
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
  const spec = value.get('spec');
  const match = spec.get('match');
  const choose = (field: Value, choices: readonly string[]): unknown =>
    reader.attempt(() => reader.choice(field, choices));
  checkKeys(spec, SPEC_KEYS, reader);
  checkKeys(match, MATCH_KEYS, reader);
  choose(match.get('scope'), ['*', 'Cluster', 'Namespaced']);
  choose(match.get('source'), ['All', 'Generated', 'Original']);
  for (const key of ['kinds', 'namespaces', 'excludedNamespaces']) reader.attempt(() => reader.items(match.get(key)));
  for (const entry of match.get('kinds').items) {
    checkKeys(entry, ['apiGroups', 'kinds'], reader);
    for (const [, list] of entry.entries) reader.attempt(() => reader.texts(list));
    for (const field of entry.get('kinds').items.filter(({ string = '' }) => /^[a-z]/.test(string)))
      reader.report(
        new InvalidPolicy(`no kind is named ${field.string}. Write it as in a manifest, such as Pod`, field),
      );
  }

  const scoped = spec.get('scopedEnforcementActions');
  if (choose(spec.get('enforcementAction'), [...ACTIONS, 'scoped']) === 'scoped' && scoped.isUnset)
    reader.report(new InvalidPolicy('the action scoped needs scopedEnforcementActions', scoped));
  for (const one of scoped.items) {
    choose(one.get('action'), ACTIONS);
    for (const point of one.get('enforcementPoints').items) choose(point.get('name'), POINTS);
  }

  const [template, ...versions] = reader.project.find('ConstraintTemplate', kind.toLowerCase());
  if (!template && mayMatchWorkloads(match))
    reader.report(new Unknown('its ConstraintTemplate is not in the project', value.get('kind')));
  // Without a structural schema, which only v1 demands, the API server keeps any parameter.
  if (versions.length === 0 && template?.version === 'v1' && !isLegacy(template))
    checkParameters(spec.get('parameters'), templateOf(template).schema, reader);
  return {};
}

function mayMatchWorkloads(match: Value): boolean {
  const lists = match.get('kinds').items.map((entry) => entry.get('kinds').strings);
  const mayName = (kinds: readonly string[]): boolean =>
    kinds.length === 0 || kinds.some((kind) => kind === '*' || builtInLike(kind) !== undefined);
  return lists.length === 0 || lists.some(mayName);
}

function isLegacy({ value }: Resource): boolean {
  return value.get('spec', 'crd', 'spec', 'validation', 'legacySchema').boolean === true;
}

function checkKeys(map: Value, known: readonly string[], reader: PolicyReader): void {
  for (const [key, field] of map.entries.filter(([name]) => !known.includes(name))) {
    const why = `there is no field ${key} here, only ${known.join(', ')}`;
    reader.report(new InvalidPolicy(why, field, { span: field.keySpan, missing: false }));
  }
}

function checkParameters(field: Value, schema: Value, reader: PolicyReader): void {
  const type = schema.get('type').string;
  if (type === 'array') reader.attempt(() => reader.items(field));
  if (type === 'string') reader.attempt(() => reader.text(field));
  if (type === 'boolean') reader.attempt(() => reader.flag(field));
  const properties = schema.get('properties');
  const isOpen = schema.get('x-kubernetes-preserve-unknown-fields').boolean || schema.get('additionalProperties').isSet;
  if (properties.keys.length > 0 && !isOpen) checkKeys(field, properties.keys, reader);
  for (const [key, child] of field.entries) checkParameters(child, properties.get(key), reader);
  for (const item of field.items) checkParameters(item, schema.get('items'), reader);
}
