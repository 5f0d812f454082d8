// What there is to tell the author of an ImageValidatingPolicy.
import type { Resource } from '../../../kubernetes/resource';
import { isUnknown, Unknown } from '../../../kubernetes/tristate';
import { checkExpression } from '../../lint-cel';
import { InvalidPolicy, NeedsNewKyverno, type PolicyReader } from '../../reader';
import { checkWebhook, type LintResult } from '../webhook';
import { attestorOf, predicateTypeOf } from './attestors';
import { admits, denies, isForKubernetes } from '../switches';
import { extractorPaths } from './extractors';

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

  const audits = !isUnknown(chosen) && isForKubernetes(spec) && admits(spec) && !denies(spec);
  return { fragment, audit: audits ? { action: actions.get(0), failurePolicy: spec.get('failurePolicy') } : undefined };
}
