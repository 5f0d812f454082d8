import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { readIndex } from '../../../../server/src/deploy/remote/repository-index';

const entry = (name: string, version: string) => ({
  name,
  version,
  description: 'web:\nfirst\n',
  urls: [`${name}.tgz`],
  digest: 'AB',
});
const index = {
  apiVersion: 'v1',
  entries: { db: [entry('db', '1.0.0')], web: [entry('web', '2.0.0'), entry('web', '1.0.0')], 'web-extra': [] },
  generated: 'today',
};

test.each([
  ["Helm's layout", stringify(index, { indentSeq: false })],
  ['indented lists', stringify(index, { indent: 4 })],
  ['Windows line ends', stringify(index).replaceAll('\n', '\r\n')],
  ['JSON', JSON.stringify(index)],
])('an index in %s', (_, text) => {
  expect(readIndex(text)('web')).toEqual(
    ['2.0.0', '1.0.0'].map((version) => ({ version, url: 'web.tgz', digest: 'sha256:ab' })),
  );
  expect(readIndex(text)('other')).toEqual([]);
});

test('a web page is no index', () => {
  expect(readIndex('<html>Sign in</html>')('web')).toBeUndefined();
});
