import { expect, test } from 'vitest';
import { proxyFor } from '../../../server/src/registry/proxy';

test.each([
  ['corp.test', 'registry.corp.test', true],
  ['corp.test', 'corp.test', true],
  ['corp.test', 'notcorp.test', false],
  ['.corp.test', 'corp.test', false],
  ['*.corp.test', 'a.corp.test', true],
  ['other.test, CORP.test:443', 'corp.test', true],
  ['corp.test:5000', 'corp.test', false],
  ['10.0.0.0/8', '10.1.2.3:5000', true],
  ['10.0.0.0/8', '11.1.2.3', false],
  ['10.0.0.0/99', '10.1.2.3', false],
  ['10.1.2.3:5000', '10.1.2.3:5000', true],
  ['fd00::/8', '[fd00::1]', true],
  ['*', 'any.test', true],
])('NO_PROXY=%s leaves out %s: %s', (NO_PROXY, host, isDirect) => {
  const proxy = proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: 'proxy.test:3128', NO_PROXY });
  expect(proxy).toBe(isDirect ? '' : 'http://proxy.test:3128');
});
