// What there is to tell the author of an ImageValidatingPolicy.
import { CelSyntaxError, compileCel } from '../../../expressions/cel';
import { callsIn, fieldsRead, namesOf, readsVariable, stringLiteral, type Call } from '../../../expressions/cel-syntax';
import { SENDER } from '../../../kubernetes/admission-request';
import type { Resource } from '../../../kubernetes/resource';
import { isUnknown, orUnknown, Unknown } from '../../../kubernetes/tristate';
import type { Value } from '../../../yaml/value';
import { InvalidPolicy, written, type PolicyReader } from '../reader';
import { dataKindOf, dataOf, type PolicyResources } from '../resources';
import { checkWebhook, type LintResult } from '../webhook';
import { attestorOf, predicateTypeOf } from './attestors';
import { admits, denies, extractorPaths, isForKubernetes } from './spec';

const WITH_EXPRESSIONS = ['matchConditions', 'matchImageReferences', 'images', 'variables', 'validations'];

export function lintImagePolicy({ value }: Resource, reader: PolicyReader): LintResult {
  const spec = value.get('spec');
  const resourceRules = spec.get('matchConstraints', 'resourceRules');
  const fragment = spec.get('validations').isUnset;
  if (isForKubernetes(spec) && resourceRules.items.length === 0) {
    reader.report(
      new InvalidPolicy('matchConstraints needs at least one resource rule', resourceRules, { missing: true }),
    );
  }
  const actions = spec.get('validationActions');
  const chosen = reader.attempt(() =>
    reader.items(actions).map((action) => reader.choice(action, ['Deny', 'Audit', 'Warn'])),
  );
  checkWebhook(reader, [spec.get('failurePolicy')], [spec.get('webhookConfiguration', 'timeoutSeconds')]);
  for (const [, flag] of spec.get('validationConfigurations').entries) reader.attempt(() => reader.flag(flag));
  for (const attestor of spec.get('attestors').items) reader.attempt(() => attestorOf(attestor, reader));
  for (const attestation of spec.get('attestations').items) reader.attempt(() => predicateTypeOf(attestation, reader));
  for (const item of WITH_EXPRESSIONS.flatMap((key) => spec.get(key).items)) {
    reader.attempt(() => checkExpression(item.get('expression'), spec, reader));
  }
  for (const field of isForKubernetes(spec) ? spec.get('images').items.map((item) => item.get('expression')) : []) {
    if (field.string && !extractorPaths(field.string)) {
      reader.report(new Unknown('Podmit finds images only where an extractor lists or maps plain fields', field));
    }
  }

  const audits = !isUnknown(chosen) && isForKubernetes(spec) && admits(spec) && !denies(spec);
  return { fragment, audit: audits ? { action: actions.get(0), failurePolicy: spec.get('failurePolicy') } : undefined };
}

/** Throws for what the expression's syntax tree shows. Whether its types fit is found out when it is evaluated. */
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
