// What there is to tell the author of an ImageValidatingPolicy.
import type { Resource } from '../../../kubernetes/resource';
import type { Value } from '../../../yaml/value';
import { bracketsOf, codeOf, fieldsRead, unknownCelFunction } from '../../expressions/cel-text';
import { Doubt, isDoubt, orDoubt } from '../../truth';
import { dataKindOf, dataOf } from '../project';
import { Mistake, written, type Reader } from '../reader';
import { SENDER } from '../request';
import { checkWebhook, type Review } from '../review';
import { admits, denies, isForKubernetes } from './actions';
import { attestorOf, predicateTypeOf } from './attestors';
import { pathsRead } from './extractors';

const WITH_EXPRESSIONS = ['matchConditions', 'matchImageReferences', 'images', 'variables', 'validations'];
const RESOURCE_GET =
  /\bresource\.[Gg]et\(\s*["'][^"']*["']\s*,\s*["'](\w+)["']\s*,\s*(?:["']([^"']*)["']\s*,\s*["']([^"']*)["'])?/g;

export function reviewImagePolicy({ value }: Resource, reader: Reader): Review {
  const spec = value.get('spec');
  const resourceRules = spec.get('matchConstraints', 'resourceRules');
  const fragment = spec.get('validations').isUnset;
  if (isForKubernetes(spec) && resourceRules.items.length === 0) {
    reader.report(new Mistake('matchConstraints needs at least one resource rule', resourceRules, { missing: true }));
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
    if (field.string && !pathsRead(field.string)) {
      reader.report(new Doubt('Podmit finds images only where an extractor lists or maps plain fields', field));
    }
  }

  const audits = !isDoubt(chosen) && isForKubernetes(spec) && admits(spec) && !denies(spec);
  return { fragment, audit: audits ? { action: actions.get(0), failurePolicy: spec.get('failurePolicy') } : undefined };
}

/** Throws for what the text alone shows. Whether the rest parses is found out when an image is judged. */
export function checkExpression(field: Value, spec: Value, { project }: Reader): void {
  const expression = written(field).string;
  if (!expression) return;
  if (!bracketsOf(expression)) throw new Mistake('the expression has a bracket or a quote without its partner', field);
  for (const key of ['attestors', 'attestations', 'variables']) {
    const defined = spec.get(key).items.map((item) => item.get('name').string);
    const name = fieldsRead(expression, key).find((read) => !defined.includes(read));
    if (name)
      throw new Mistake(`the expression reads ${key}.${name}, which the policy does not define`, field, {
        missing: true,
      });
  }
  const unknown = unknownCelFunction(expression);
  if (unknown) throw new Doubt(`Podmit does not have the function ${unknown}`, field);
  if (/\brequest\.userInfo\b|\bauthorizer\b/.test(codeOf(expression))) throw new Doubt(SENDER, field);
  for (const [, plural = '', namespace = '', name] of expression.matchAll(RESOURCE_GET)) {
    const data = orDoubt(() => {
      const kind = dataKindOf(plural);
      return name && dataOf(project, kind, namespace, name);
    });
    if (isDoubt(data)) throw new Doubt(data.why, field);
  }
}
