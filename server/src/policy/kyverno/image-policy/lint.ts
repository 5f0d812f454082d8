// What there is to tell the author of an ImageValidatingPolicy.
import type { Resource } from '../../../kubernetes/resource';
import { isUnknown, orUnknown, Unknown } from '../../../kubernetes/tristate';
import type { Value } from '../../../yaml/value';
import { checkExpression } from '../../lint-cel';
import { type AuditFields, type LintResult, NeedsNewKyverno, type PolicyReader } from '../../reader';
import { attestorOf, predicateTypeOf } from './attestors';
import { auditFieldsOf, isForKubernetes } from '../cel-policy';
import { extractorPaths } from './index';

const WITH_EXPRESSIONS = ['matchConditions', 'matchImageReferences', 'images', 'variables', 'validations'];

export function lintImagePolicy({ value }: Resource, reader: PolicyReader): LintResult {
  const spec = value.get('spec');
  const configurations = spec.get('validationConfigurations');
  if (configurations.entries.some(([key, flag]) => key === 'mutateDigest' && flag.boolean)) {
    reader.report(new NeedsNewKyverno('validationConfigurations does nothing, and no digest is added', configurations));
  }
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
  return { fragment: spec.get('validations').isUnset };
}

export function auditOfImagePolicy({ value }: Resource, reader: PolicyReader): AuditFields | undefined {
  const spec = value.get('spec');
  const isReadable = !isUnknown(orUnknown(() => actionsOf(spec, reader)));
  return isReadable && isForKubernetes(spec) ? auditFieldsOf(spec) : undefined;
}

function actionsOf(spec: Value, reader: PolicyReader): unknown[] {
  return reader.items(spec.get('validationActions')).map((action) => reader.choice(action, ['Deny', 'Audit', 'Warn']));
}
