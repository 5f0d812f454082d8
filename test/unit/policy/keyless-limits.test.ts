import { expect, test } from 'vitest';
import { status } from '../../support/policy';
import { by, clusterPolicy, imagePolicy, keylessEntry, RELEASE } from '../../support/policy-builders';
import { keyless, unsigned } from '../../support/policy-images';

const { issuer } = RELEASE;
const inRule = (identity: object) => clusterPolicy(by(keylessEntry(identity)));
const inCel = (body: object) => imagePolicy('', { attestors: [{ name: 'house', cosign: { keyless: body } }] });

test.each([
  ['a list of identities in a ClusterPolicy', inRule({ identities: [{ issuer, subject: 'someone else' }] })],
  ['CEL: a misspelt subject', inCel({ identities: [{ issuer, ImageSubject: 'someone else' }] })],
  ['CEL: subjectExpression', inCel({ identities: [{ issuer, subjectExpression: '"someone else"' }] })],
  ['CEL: extensions', inCel({ identities: [RELEASE], additionalExtensions: { githubWorkflowRef: 'other' } })],
])('a limit on the signer that is not read verifies nobody: %s', async (_, policy) => {
  expect([await status(policy, keyless), await status(policy, unsigned)]).toEqual(['unknown unsupported', 'unsigned']);
});

test.each([
  ['a misspelt subject', inRule({ issuer, subjectRegexp: 'someone else' })],
  ['CEL: an identity outside its list', inCel({ issuer, subject: 'someone else' })],
  ['CEL: an identity that is only a text', inCel({ identities: ['someone else'] })],
])('a policy that the cluster would refuse judges no image: %s', async (_, policy) => {
  for (const image of [keyless, unsigned]) expect(await status(policy, image)).toBe('unknown unsupported');
});

test('an identity may be left open on purpose', async () => {
  expect(await status(inRule({ issuer }), keyless)).toBe('verified');
  expect(await status(inCel({ identities: [{ issuer }] }), keyless)).toBe('verified');
});
