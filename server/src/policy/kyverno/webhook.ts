// Lints the settings of a policy's webhook.
import type { Value } from '../../yaml/value';
import { InvalidPolicy, written, type PolicyReader } from '../reader';

const MAX_TIMEOUT_SECONDS = 30;

/** Each setting comes as its field, followed by that field's deprecated spelling if it has one. */
export function checkWebhook(
  reader: PolicyReader,
  failurePolicies: readonly Value[],
  timeouts: readonly Value[],
): void {
  for (const field of failurePolicies) reader.attempt(() => reader.choice(field, ['Fail', 'Ignore']));
  for (const field of timeouts) reader.attempt(() => checkTimeout(field));
  for (const [current, old] of [failurePolicies, timeouts]) {
    if (current?.isSet && old?.isSet) {
      reader.report(
        new InvalidPolicy(
          `${old.step} is deprecated, and may not be set beside webhookConfiguration.${current.step}`,
          old,
        ),
      );
    }
  }
}

function checkTimeout(field: Value): void {
  const { isSet, number = 0 } = written(field);
  if (isSet && (number < 1 || number > MAX_TIMEOUT_SECONDS)) {
    throw new InvalidPolicy(`the timeout must be from 1 to ${MAX_TIMEOUT_SECONDS} seconds`, field);
  }
}
