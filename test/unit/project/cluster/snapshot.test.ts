import { expect, test } from 'vitest';
import { isRecorded } from '../../../../server/src/kubernetes/recorded';
import { parseSnapshot, printSnapshot } from '../../../../server/src/project/cluster/snapshot';
import type { DataMap } from '../../../../server/src/yaml/node';
import { namespace } from '../../../support/manifests';
import { house, READ_ONLY } from '../../../support/pod-policies';

const SHOP = namespace('shop', { enforce: 'restricted' });
const printed = (...resources: object[]) =>
  printSnapshot(
    { serverVersion: 'v1.34.0', platform: 'kubernetes', unread: [], webhooks: [] },
    JSON.parse(JSON.stringify(resources)) as DataMap[],
  );
/** As the first release wrote it, with the platform above the objects. */
const released = (...resources: object[]) =>
  printed(...resources)
    .replace('version: 2', 'version: 1')
    .replace('serviceAccounts: {}\n', '')
    .replace('platform: kubernetes\n', '')
    .replace('unread:', 'platform: kubernetes\nunread:');
const open = (text: string) => parseSnapshot('/snapshot.yaml', { text, encoding: 'utf-8' });
const problemOf = (text: string) => open(text).problem?.message;
const account = (name: string, inNamespace = 'shop', fields = {}) => ({
  apiVersion: 'v1',
  kind: 'ServiceAccount',
  metadata: { name, namespace: inNamespace },
  ...fields,
});

test.each([printed, released])('a whole snapshot opens, also between separators and with CRLF', (print) => {
  const text = print(SHOP, house(READ_ONLY), { ...house(READ_ONLY), kind: 'Policy' });
  for (const form of [text, `---\n${text}---\n# end\n`, text.replaceAll('\n', '\r\n')])
    expect(problemOf(form)).toBeUndefined();
});

test('one that is cut off at any character is damaged', () => {
  const text = printed(SHOP, house(READ_ONLY), account('web')).trimEnd();
  const cuts = Array.from({ length: text.length }, (_, length) => text.slice(0, length));
  expect(cuts.filter((cut) => !problemOf(cut))).toEqual([]);
});

test('a released one is damaged when it is cut off within its first object', () => {
  const text = released(SHOP);
  const cuts = Array.from({ length: text.length }, (_, length) => text.slice(0, length));
  expect(cuts.filter((cut) => !problemOf(cut))).toEqual([]);
});

test.each([
  ['a second document', `${printed(SHOP)}---\n${printed()}`, /second YAML document/],
  ['an object twice', printed(SHOP, namespace('shop', { enforce: 'privileged' })), /Namespace shop twice/],
  ['a key twice', `${printed(SHOP)}resources: []\n`, /key resources twice/],
  ['a key twice in an object', printed(SHOP).replace('name: shop', 'name: shop\n      name: lab'), /key name twice/],
  ['an account twice', printed(account('web'), account('web')), /ServiceAccount web twice/],
  [
    'a line that is no account',
    printed(account('web')).replace('shop: web', 'shop: web automount=no'),
    /no ServiceAccount/,
  ],
  ['a policy without its rules', released(house(READ_ONLY)).split('      rules:')[0]!, /house is cut off/],
])('one with %s is damaged', (_, text, message) => {
  expect(problemOf(text)).toMatch(message);
});

test('each ServiceAccount takes one line, and comes back as an object that is placed there', () => {
  const accounts = [
    account('123', '456'),
    account('true', 'no'),
    account('web', 'shop', { imagePullSecrets: [{ name: 'a' }, { name: 'b pullSecret=%' }] }),
    account('jobs', 'shop', { automountServiceAccountToken: false }),
  ];
  const text = printed(...accounts);
  const { resources } = open(text);
  expect(resources.map(({ value }) => value.toData())).toEqual(accounts);
  expect(text.slice(resources[3]!.value.get('metadata', 'name').span.start)).toMatch(/^jobs automount=false\n/);
});

test('only what was looked for is known to be absent', () => {
  const recorded = [
    { kind: 'PriorityClass' },
    { kind: 'ServiceAccount', namespace: 'shop' },
    { kind: 'ConfigMap', name: 'limits' },
    { kind: 'ConfigMap', namespace: 'shop', selector: { matchLabels: { a: 'b' } } },
  ];
  const text = printSnapshot(
    { serverVersion: 'v1.34.0', platform: 'kubernetes', unread: [], webhooks: [], recorded },
    [],
  );
  const known = [
    ...recorded,
    { kind: 'PriorityClass', name: 'high' },
    { kind: 'ConfigMap', namespace: 'a', name: 'limits' },
  ];
  const unknown = [
    { kind: 'LimitRange' },
    { kind: 'ServiceAccount' },
    { kind: 'ServiceAccount', namespace: 'lab' },
    { kind: 'ConfigMap', namespace: 'shop', name: 'other' },
  ];
  expect([...known, ...unknown].filter((query) => isRecorded(open(text).recorded, query))).toEqual(known);
  expect(known.filter((query) => isRecorded(open(released(SHOP)).recorded, query))).toEqual([]);
});
