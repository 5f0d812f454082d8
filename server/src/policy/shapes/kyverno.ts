// What both of Kyverno's groups of kinds have.
import { InvalidPolicy } from '../reader';
import { checked, each, type PolicyShape } from './shape';

const MAX_TIMEOUT_SECONDS = 30;

export const TIMEOUT = checked('integer', (field) => {
  const { number = 1 } = field;
  const why = `the timeout must be from 1 to ${MAX_TIMEOUT_SECONDS} seconds`;
  return number < 1 || number > MAX_TIMEOUT_SECONDS ? new InvalidPolicy(why, field) : undefined;
});

export const CREDENTIALS: PolicyShape = { allowInsecureRegistry: 'flag', ...each(['text'], 'providers secrets') };
