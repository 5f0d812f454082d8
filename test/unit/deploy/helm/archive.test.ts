import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { unpackChart } from '../../../../server/src/deploy/helm/archive';
import { pack, tarball, webChart } from '../../../support/chart-repository';

test('a name of over a hundred characters stays whole', () => {
  const name = `charts/${'sub'.repeat(20)}/templates/${'pod'.repeat(20)}.yaml`;
  expect(
    unpackChart(pack(webChart('1.0.0', { [name]: 'kind: Pod' })))
      .get(name)
      ?.toString(),
  ).toBe('kind: Pod');
});

test.each([
  ['leads outside its folder', tarball({ 'web/Chart.yaml': '', 'web/../../x': '' }), 'outside its folder'],
  ['does so as on Windows', tarball({ 'web/Chart.yaml': '', 'web/..\\x': '' }), 'outside its folder'],
  ['is no chart', tarball({ 'web/a.txt': '' }), 'no Chart.yaml'],
  ['is compressed twice', gzipSync(pack(webChart())), 'no tar archive'],
  ['unpacks to too much', gzipSync(Buffer.alloc(101 * 2 ** 20), { level: 1 }), /larger than/],
])('an archive that %s is refused', (_, archive, reason) => {
  expect(() => unpackChart(archive)).toThrow(reason);
});
