import { expect, test } from 'vitest';
import { bestVersion, kubeVersionFor } from '../../../../server/src/deploy/helm/versions';

const VERSIONS = ['1.0.0', 'v1.2.0', '1.10.0', '2.0.0-rc.1', '1.11.0+build', 'latest'];

test.each([
  ['', '1.11.0+build'],
  ['1.2.0', 'v1.2.0'],
  ['~1.0', '1.0.0'],
  ['>=1.1, <1.11', '1.10.0'],
  ['1.x, != 1.11.0', '1.10.0'],
  ['>=1.0.0-0', '2.0.0-rc.1'],
  ['0.x || 1.0.x', '1.0.0'],
  ['9.x', undefined],
  ['nonsense', undefined],
])('the best version for %j is %s', (range, expected) => {
  expect(bestVersion(VERSIONS, range)).toBe(expected);
});

test.each([
  [undefined, undefined, '1.37.0'],
  ['>=1.40.0-0', undefined, '1.40.0'],
  ['<1.30.0-0', undefined, '1.29.0'],
  ['>=1.30.2-0', 'v1.30', '1.30.99'],
  ['>=1.36.0-0', 'v1.30', '1.30.0'],
  [undefined, '1.31.4-eks-1552ad0', '1.31.4'],
])('a chart that allows %s is rendered, for the cluster %s, as %s', (allowed, cluster, expected) => {
  expect(kubeVersionFor(allowed, cluster)).toBe(expected);
});
