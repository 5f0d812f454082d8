// Fixes that a policy's pattern spells out.
import { expect, test } from 'vitest';
import { bulkFix, menus, offers, rules, textOf } from '../../support/engine';
import { BARE_SPEC, deployment, pod, restrictedSpec } from '../../support/manifests';
import { admissionPolicy, house, inContainers, inSpec, READ_ONLY, under } from '../../support/pod-policies';

const restricted = (project: object) => under(project, { config: { level: 'restricted' } });
const AUDIT = { validationFailureAction: 'Audit' };

test.each([
  [
    READ_ONLY,
    BARE_SPEC,
    'Set readOnlyRootFilesystem: true (the program can then write only to its volumes)',
    'readOnlyRootFilesystem: true',
  ],
  [
    inSpec({ '=(hostPID)': 'false' }),
    { ...BARE_SPEC, hostPID: true },
    'Set hostPID: false, as the policy asks',
    'hostPID: false',
  ],
  [
    inContainers({ imagePullPolicy: 'Always | Never' }),
    BARE_SPEC,
    'Set imagePullPolicy: Always, as the policy asks',
    'imagePullPolicy: Always',
  ],
  [inSpec({ nodeSelector: { spot: 'true' } }), BARE_SPEC, 'Set spot: true, as the policy asks', /spot: ["']true["']/],
  [
    inSpec({ 'X(hostname)': 'null' }),
    { ...BARE_SPEC, hostname: 'a' },
    'Remove hostname, which the policy forbids',
    /^(?!.*hostname)/s,
  ],
])('the lightbulb makes the edit that the pattern spells out %#', async (rule, spec, title, text) => {
  const context = under(house(rule));
  const found = await offers(deployment(spec), context);
  expect(found).toMatchObject([{ title, text: expect.stringMatching(text) }]);
  expect(rules(found[0]!.text, context)).toEqual([]);
});

test('a pattern with no value, like an expression, says why it has no fix', async () => {
  for (const policy of [house(inContainers({ image: 'corp.test/*' })), admissionPolicy('false')]) {
    expect(await menus(pod(), under(policy))).toEqual([
      { fixes: [], whyNone: expect.stringContaining('does not spell out') },
    ]);
  }
});

test('of several patterns, the fix follows the one that takes the fewest edits', async () => {
  const nonRoot = { securityContext: { runAsNonRoot: true } };
  const policy = house({ validate: { anyPattern: [{ spec: { containers: [nonRoot] } }, { spec: nonRoot }] } });
  const two = pod({ containers: ['a', 'b'].map((name) => ({ name, image: 'web:1' })) });
  expect((await bulkFix(two, under(policy))).text.match(/runAsNonRoot/g)).toHaveLength(1);
});

test('the bulk fix adds what an Enforce policy spells out, and says what that may stop', async () => {
  const context = restricted(
    house([READ_ONLY, inContainers({ securityContext: { capabilities: { drop: ['ALL'] } } })]),
  );
  const { text, risks } = await bulkFix(deployment(), context);
  expect(rules(text, context)).toEqual([]);
  expect(text.match(/ALL/g)).toHaveLength(1);
  expect(risks).toContainEqual({ image: 'web:1', caveat: 'the program can then write only to its volumes' });
});

test('"Make NAME restricted" does too', async () => {
  const [first] = (await menus(pod(), restricted(house(READ_ONLY))))[0]!.fixes;
  expect(first).toMatchObject({
    title: expect.stringMatching(/^Make web restricted.*write only to its volumes/),
    text: expect.stringContaining('readOnlyRootFilesystem: true'),
  });
});

test.each([
  ['a UID', inSpec({ securityContext: { runAsUser: 1000 } }), BARE_SPEC],
  ['a setting that loosens', inContainers({ securityContext: { privileged: true } }), BARE_SPEC],
  ['a field outside the security context', inSpec({ automountServiceAccountToken: false }), BARE_SPEC],
  ['a value that the author chose', READ_ONLY, restrictedSpec({ settings: { readOnlyRootFilesystem: false } })],
])('the bulk fix never sets %s', async (_, rule, spec) => {
  const { text, skipped } = await bulkFix(pod(spec), under(house(rule)));
  expect(text).toBe(textOf(pod(spec)));
  expect(skipped).toMatchObject([{ reason: 'it needs a decision on policy-violation/house' }]);
});

test('an Audit policy gets only the lightbulb, and does not hold up the bulk fix', async () => {
  const context = restricted(house(READ_ONLY, AUDIT));
  const { text } = await bulkFix(pod(), context);
  expect(rules(text, context)).toEqual(['policy-violation']);
  expect(await offers(text, context)).toHaveLength(1);
});

test('the bulk fix goes ahead where an expression asks for what it supplies anyway', async () => {
  const context = restricted(admissionPolicy('object.spec.securityContext.runAsNonRoot'));
  expect(rules((await bulkFix(pod(), context)).text, context)).toEqual([]);
});

test('no fix makes a passing policy fail', async () => {
  const context = restricted(house(inSpec({ securityContext: { 'X(seccompProfile)': 'null' } }), AUDIT));
  expect(await bulkFix(pod(), context)).toMatchObject({
    edits: [],
    skipped: [{ reason: 'the result would fail the ClusterPolicy house' }],
  });
  expect((await offers(pod(), context)).filter(({ text }) => text.includes('seccompProfile'))).toEqual([]);
});
