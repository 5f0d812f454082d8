import { expect, test } from 'vitest';
import { canonicalQuantity } from '../../../server/src/kubernetes/quantity';

test.each([
  ['0.5', '500m'],
  ['1000m', '1'],
  ['0.1', '100m'],
  ['2000', '2k'],
  ['1.5Gi', '1536Mi'],
  ['1024Mi', '1Gi'],
  ['1.5G', '1500M'],
  ['100u', '1m'],
  ['12e6', '12e6'],
  ['0Gi', '0'],
  ['${LIMIT}', '${LIMIT}'],
])('%s is stored as %s', (written, stored) => {
  expect(canonicalQuantity(written)).toBe(stored);
});
