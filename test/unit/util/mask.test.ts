import { describe, expect, test } from 'vitest';
import { mask, maskData, maskValues } from '../../../server/src/util/mask';

describe('mask', () => {
  test.each([
    ['https://bob:pw@git.test/a.git//base?ref=v1', 'https://***@git.test/a.git//base?ref=v1'],
    ['git::https://ghp_abc@git.test/a', 'git::https://***@git.test/a'],
    ['http://:pw@proxy.test:3128', 'http://***@proxy.test:3128'],
    ['https://bob@corp.test:p@ss@git.test/a@v1', 'https://***@git.test/a@v1'],
    ['https://bob:a/b+c=@git.test/a', 'https://***@git.test/a'],
    ["https://bob:a?b#c'd@git.test/a", 'https://***@git.test/a'],
    ['https://bob:1234@git.test/a', 'https://***@git.test/a'],
    ['"oauth2:pw@git.test/a" is remote', '"***@git.test/a" is remote'],
    ['PROXY=bob:pw@proxy:3128', 'PROXY=***@proxy:3128'],
    ['Get https://a.test/a.yaml?private_token=x.y.', 'Get https://a.test/a.yaml?private_token=***.'],
    ['(a.test/b?ref=v1&X-Amz-Signature=x%2F&sig=y)', '(a.test/b?ref=v1&X-Amz-Signature=***&sig=***)'],
    ['https://a.test/?raw&token=x', 'https://a.test/?raw&token=***'],
    ['https://a.test/cb#access_token=x', 'https://a.test/cb#access_token=***'],
    ['https://a:b@one.test and oci://c:d@two.test', 'https://***@one.test and oci://***@two.test'],
  ])('%s', (text, masked) => {
    expect(mask(text)).toBe(masked);
    expect(mask(masked)).toBe(masked);
  });

  test.each([
    'nginx:1.27@sha256:abc',
    'oci://registry.test:5000/web:1@sha256:abc',
    'oci://web@sha256:abc',
    'ssh://git@git.test/a.git?ref=main&timeout=10s',
    'git@git.test:org/a.git',
    'https://github.com/acme/a/.github/workflows/r.yml@refs/heads/main',
    'https://git.test:8443/acme/a@v1',
    'Signed by bob@corp.test (https://accounts.test)',
    'object.?spec.?hostPID == true ? a : b',
    'object.?hostPID==true',
    'Is it root? runAsUser=0',
    'https://github.com/acme/?*',
  ])('leaves %s', (text) => expect(mask(text)).toBe(text));
});

test.each([
  ['Pull HUNTER2.test/web:1.', ['hunter2', 'hunter2.test'], 'Pull ***/web:1.'],
  ['xhunter2y', ['hunter2'], 'x***y'],
  ['abcd1efgh', ['abcd1', '1efgh'], '***'],
  ['admin is no administrator', ['admin'], '*** is no administrator'],
  ['"pre-hunt…" is wrong', ['hunter2'], '"pre-***…" is wrong'],
])('masks the secrets of %s in any order', (text, secrets, masked) => {
  expect([mask(text, secrets), mask(text, secrets.toReversed())]).toEqual([masked, masked]);
});

test('data keeps its paths and its shape', () => {
  const data = { path: 'hunter2.yaml', items: [{ name: 'hunter2', line: 1, via: null }] };
  expect(maskData(data, ['hunter2'])).toEqual({ path: 'hunter2.yaml', items: [{ name: '***', line: 1, via: null }] });
});

test('a line keeps only its key and its punctuation', () => {
  expect(maskValues('  - password: "p@ss, [w0rd')).toBe('  - password: "****, [****');
});
