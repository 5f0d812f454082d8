// LimitRanges, quotas and accounts that are in other files than the workload, or in the snapshot.
import { expect, test } from 'vitest';
import { podmit, report } from '../support/command';
import { folder, toYaml } from '../support/folder';
import { bounded, deployment, limitRange, quota } from '../support/gates';
import { connect, expectRules } from '../support/lsp';
import { namespace } from '../support/manifests';

const inShop = (object: { metadata: object }) => ({ ...object, metadata: { ...object.metadata, namespace: 'shop' } });
const SHOP = { 'ns.yaml': toYaml(namespace('shop', { enforce: 'baseline' })) };
const WEB = deployment(bounded({ limits: { memory: '2Gi' } }));
const upTo = (memory: string) => inShop(limitRange({ max: { memory } }));

const snapshot = (resources: object[], more: object = {}) => ({
  '.podmit-cluster.yaml': toYaml({
    version: 2,
    serverVersion: 'v1.34.3',
    unread: [],
    webhooks: [],
    resources,
    ...more,
    platform: 'kubernetes',
  }),
});

test('a quota in another file refuses the workload, in `namespaces` too', async () => {
  const budget = inShop(quota({ hard: { 'limits.memory': '1Gi' } }));
  const cwd = folder({ ...SHOP, 'budget.yaml': toYaml(budget), 'web.yaml': toYaml(inShop(WEB)) });
  expect(await report(['check', 'web.yaml'], { cwd })).toMatchObject({
    code: 1,
    findings: [{ rule: 'resource-quota', mode: 'enforce', related: { path: 'budget.yaml' } }],
  });
  const { stdout } = await podmit(['namespaces', '--format', 'json'], { cwd });
  expect(stdout).toContain('resource-quota');
});

test('with no namespace on either, a refusal is assumed until one is given', async () => {
  const cwd = folder({
    ...SHOP,
    'sizes.yaml': toYaml(limitRange({ max: { memory: '1Gi' } })),
    'web.yaml': toYaml(WEB),
  });
  const modes = async (...flags: string[]) =>
    (await report(['check', '--level', 'baseline', ...flags], { cwd })).findings.map(({ mode }) => mode);
  expect(await modes()).toEqual(['assumed']);
  expect(await modes('--namespace', 'shop')).toEqual(['enforce']);
});

test("a test's LimitRange bounds nothing else", async () => {
  const cwd = folder({ ...SHOP, 'testdata/sizes.yaml': toYaml(upTo('1Gi')), 'web.yaml': toYaml(inShop(WEB)) });
  expect(await report(['check'], { cwd })).toMatchObject({ code: 0, findings: [] });
});

test("the snapshot's LimitRange holds unless the project has its own", async () => {
  const files = { ...SHOP, ...snapshot([upTo('1Gi')]), 'web.yaml': toYaml(inShop(WEB)) };
  expect((await report(['check'], { cwd: folder(files) })).findings).toMatchObject([
    { rule: 'limit-range', related: { path: '.podmit-cluster.yaml' } },
  ]);
  const cwd = folder({ ...files, 'sizes.yaml': toYaml(upTo('4Gi')) });
  expect(await report(['check'], { cwd })).toMatchObject({ code: 0, findings: [] });
});

test('an account is missing only where the snapshot has listed the accounts', async () => {
  const web = { ...SHOP, 'web.yaml': toYaml(inShop(deployment({ serviceAccountName: 'builder' }))) };
  const findings = async (more: object) =>
    (await report(['check'], { cwd: folder({ ...web, ...snapshot([], more) }) })).findings;
  const recorded = [{ kind: 'ServiceAccount' }];
  expect(await findings({ version: 1 })).toEqual([]);
  expect(await findings({ recorded, serviceAccounts: { shop: 'builder' } })).toEqual([]);
  expect(await findings({ recorded, serviceAccounts: { bank: 'builder' } })).toMatchObject([
    { rule: 'missing-reference', mode: 'assumed' },
  ]);
});

test('an edit to a LimitRange reaches an open workload, saved or not', async () => {
  const client = await connect({ ...SHOP, 'sizes.yaml': upTo('4Gi'), 'web.yaml': inShop(WEB) });
  await client.open('web.yaml');
  await expectRules(client, 'web.yaml');
  await client.touch('sizes.yaml', upTo('1Gi'));
  await expectRules(client, 'web.yaml', 'limit-range');
  await client.replace('web.yaml', '2Gi', '1Gi');
  await expectRules(client, 'web.yaml');
  await client.open('sizes.yaml');
  await client.replace('sizes.yaml', '1Gi', '512Mi');
  await expectRules(client, 'web.yaml', 'limit-range');
});
