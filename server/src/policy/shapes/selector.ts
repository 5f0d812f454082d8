// What every engine chooses its requests by.
import type { Value } from '../../yaml/value';
import { InvalidPolicy } from '../reader';
import { checked, isEmpty, type PolicyShape } from './shape';

export const TEXT_MAP: PolicyShape = { '*': 'text' };
export const OPERATIONS: PolicyShape = ['CREATE|UPDATE|DELETE|CONNECT|*'];

export const SELECTOR: PolicyShape = checked(
  {
    matchLabels: TEXT_MAP,
    matchExpressions: [
      checked({ 'key+': 'text', 'operator+': 'In|NotIn|Exists|DoesNotExist', values: ['text'] }, hasValues),
    ],
  },
  hasNoBareLabel,
);

/** A Service's selector is written so. Here it would select everything. */
function hasNoBareLabel({ entries }: Value): InvalidPolicy | undefined {
  const [key, field] = entries.find(([name, { string }]) => string !== undefined && !/^match|\{\{/.test(name)) ?? [];
  return (
    field && new InvalidPolicy(`${key} is misplaced. It belongs under matchLabels`, field, { span: field.keySpan })
  );
}

function hasValues(requirement: Value): InvalidPolicy | undefined {
  const [operator, values] = [requirement.get('operator').string, requirement.get('values')];
  const isRefused = (operator === 'In' || operator === 'NotIn') && isEmpty(values);
  return isRefused ? new InvalidPolicy(`the operator ${operator} needs values`, values, { missing: true }) : undefined;
}
