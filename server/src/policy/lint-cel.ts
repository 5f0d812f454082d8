// What there is to tell the author of a policy in CEL.
import { CelSyntaxError, compileCel } from '../expressions/cel';
import { type Call, callsIn, fieldsRead, namesOf, readsVariable, stringLiteral } from '../expressions/cel-syntax';
import { SENDER } from '../kubernetes/admission-request';
import { namesWorkloads } from '../kubernetes/match-constraints';
import type { Resource } from '../kubernetes/resource';
import { isUnknown, orUnknown, Unknown } from '../kubernetes/tristate';
import type { Value } from '../yaml/value';
import { InvalidPolicy, type LintResult, type PolicyReader, written } from './reader';
import { dataKindOf, dataOf, type PolicyResources } from './resources';

/** For a ValidatingPolicy or a ValidatingAdmissionPolicy. */
export function lintValidatingPolicy({ value }: Resource, reader: PolicyReader): LintResult {
  const spec = value.get('spec');
  const resourceRules = spec.get('matchConstraints', 'resourceRules');
  const own = readerFor(reader, namesWorkloads(resourceRules));
  for (const field of expressionsOf(spec)) own.attempt(() => checkExpression(field, spec, reader));
  return { fragment: resourceRules.items.length === 0 };
}

export function expressionsOf(spec: Value): Value[] {
  return celFields(spec.get('matchConditions'), spec.get('variables'), spec.get('validations'));
}

/** The expressions in lists of variables, conditions or validations. */
export function celFields(...lists: readonly Value[]): Value[] {
  const fields = lists
    .flatMap(({ items }) => items)
    .flatMap((item) => [item.get('expression'), item.get('messageExpression')]);
  return fields.filter(({ isSet }) => isSet);
}

/** In a rule for other kinds than pods, only a mistake is worth a word. */
export function readerFor(reader: PolicyReader, forPods: boolean): PolicyReader {
  return forPods ? reader : reader.reportingOnly((unknown) => unknown instanceof InvalidPolicy);
}

/** Throws for what the expression's syntax tree shows. Its names and types are checked with the policy's shape. */
export function checkExpression(field: Value, spec: Value, { project }: PolicyReader): void {
  const expression = written(field).string;
  if (!expression) return;
  const compiled = compileCel(expression);
  if (compiled instanceof CelSyntaxError) throw new InvalidPolicy(compiled.why, field);
  if (isUnknown(compiled)) throw new Unknown(compiled.why, field);

  const { tree, missingFunction } = compiled;
  for (const key of ['attestors', 'attestations', 'variables']) {
    const defined = spec.get(key).items.map((item) => item.get('name').string);
    const name = fieldsRead(tree, key).find((read) => !defined.includes(read));
    if (!name) continue;
    const why = `the expression reads ${key}.${name}, which the policy does not define`;
    throw new InvalidPolicy(why, field, { missing: true });
  }
  if (missingFunction) throw new Unknown(`Podmit does not have the function ${missingFunction}`, field);
  if (fieldsRead(tree, 'request').includes('userInfo') || readsVariable(tree, 'authorizer')) {
    throw new Unknown(SENDER, field);
  }
  for (const call of callsIn(tree)) {
    const found = orUnknown(() => checkResourceGet(call, project));
    if (isUnknown(found)) throw new Unknown(found.why, field);
  }
}

/** Throws if the call is a `resource.Get` that spells out something which the project does not define. */
function checkResourceGet({ name: method, receiver, args }: Call, project: PolicyResources): void {
  if (method.toLowerCase() !== 'get' || namesOf(receiver)?.join() !== 'resource') return;
  const [, plural, namespace, name] = args.map(stringLiteral);
  if (plural === undefined) return;
  const kind = dataKindOf(plural);
  if (namespace !== undefined && name) dataOf(project, kind, namespace, name);
}
