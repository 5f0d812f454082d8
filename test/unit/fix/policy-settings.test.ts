// Bulk fixes under policies that do not spell out what they want, or that want something else besides.
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { bulkFix, menus, rules, textOf } from '../../support/engine';
import { BARE_SPEC, CONTAINER_SETTINGS, deployment, pod, POD_SETTINGS, restrictedSpec } from '../../support/manifests';
import { admissionPolicy, house, inContainers, under } from '../../support/pod-policies';

const inEach = (test: string) => `object.spec.containers.all(c, ${test})`;
const DROPS_ALL = inEach('"ALL" in c.?securityContext.?capabilities.?drop.orValue([])');
const NO_ESCALATION = inEach('!c.?securityContext.?allowPrivilegeEscalation.orValue(true)');
const nonRoot = (scope: string) => `${scope}.?securityContext.?runAsNonRoot.orValue(false)`;
const confined = (scope: string) => `${scope}.?securityContext.?seccompProfile.hasValue()`;
const LIMITS = house(inContainers({ resources: { limits: { memory: '?*' } } }), {}, 'limits');
const { capabilities, allowPrivilegeEscalation } = CONTAINER_SETTINGS;
const { runAsNonRoot, seccompProfile } = POD_SETTINGS;

test.each([
  [DROPS_ALL, undefined, { capabilities }],
  [NO_ESCALATION, undefined, { allowPrivilegeEscalation }],
  [`${nonRoot('object.spec')} || ${inEach(nonRoot('c'))}`, { runAsNonRoot }, undefined],
  [inEach(nonRoot('c')), undefined, { runAsNonRoot }],
  [confined('object.spec'), { seccompProfile }, undefined],
  [inEach(confined('c')), undefined, { seccompProfile }],
  [
    [DROPS_ALL, NO_ESCALATION, nonRoot('object.spec'), confined('object.spec')].join(' && '),
    POD_SETTINGS,
    CONTAINER_SETTINGS,
  ],
])('only what %s demands is added', async (expression, onPod, onContainer) => {
  const containers = ['a', 'b'].map((name) => ({ name, image: 'web:1' }));
  const { text, fixed } = await bulkFix(deployment({ containers }), under(admissionPolicy(expression)));
  expect(parse(text).spec.template.spec).toEqual({
    securityContext: onPod,
    containers: containers.map((container) => ({ ...container, securityContext: onContainer })),
  });
  expect(fixed).toMatchObject([{ refusedBy: [] }]);
});

test('each workload of a file gets its own settings, and the images are listed with what may stop them', async () => {
  const policy = admissionPolicy(`object.metadata.name == "a" ? ${DROPS_ALL} : ${confined('object.spec')}`);
  const { text, risks } = await bulkFix(
    ['a', 'b'].map((name) => pod(BARE_SPEC, { name })),
    under(policy),
  );
  expect(text.match(/capabilities|seccompProfile/g)).toEqual(['capabilities', 'seccompProfile']);
  expect(risks.map(({ caveat }) => caveat)).toEqual([
    expect.stringContaining('file owners'),
    expect.stringContaining('system calls'),
  ]);
});

test('a policy that only audits gets nothing', async () => {
  const context = under(admissionPolicy(DROPS_ALL, {}, { validationActions: ['Audit'] }));
  expect((await bulkFix(pod(), context)).edits).toEqual([]);
});

test("the lightbulb of such a policy's finding has the fix", async () => {
  const context = under(admissionPolicy(DROPS_ALL));
  const [menu] = await menus(pod(), context);
  expect(menu).toMatchObject({
    whyNone: undefined,
    fixes: [{ title: expect.stringMatching(/^Make web.*file owners/) }],
  });
  expect(rules(menu!.fixes[0]!.text, context)).toEqual([]);
});

test('a missing memory limit holds up no other fix, and is named', async () => {
  const context = under(LIMITS, { config: { level: 'restricted' } });
  const { text, fixed, skipped } = await bulkFix(pod(), context);
  expect([parse(text), skipped]).toEqual([pod(restrictedSpec()), []]);
  expect(fixed).toMatchObject([{ refusedBy: ['ClusterPolicy limits'] }]);
  expect(await bulkFix(text, context)).toMatchObject({
    edits: [],
    skipped: [{ reason: 'it needs a decision on policy-violation/limits' }],
  });
});

test.each([
  ['privileged', 'policy-violation/limits'],
  ['restricted', 'host-namespaces'],
] as const)('under %s, a pod that asks for a privilege and stays refused is left, for %s', async (level, rule) => {
  const source = pod({ ...BARE_SPEC, hostPID: true });
  const { text, skipped } = await bulkFix(
    source,
    under([LIMITS, ...admissionPolicy(DROPS_ALL)], { config: { level } }),
  );
  expect([text, skipped[0]?.reason]).toEqual([textOf(source), `it needs a decision on ${rule}`]);
});
