import { expect, test } from 'vitest';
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
    .replace('platform: kubernetes\n', '')
    .replace('unread:', 'platform: kubernetes\nunread:');
const problemOf = (text: string) => parseSnapshot('/snapshot.yaml', { text, encoding: 'utf-8' }).problem?.message;

test.each([printed, released])('a whole snapshot opens, also between separators and with CRLF', (print) => {
  const text = print(SHOP, house(READ_ONLY), { ...house(READ_ONLY), kind: 'Policy' });
  for (const form of [text, `---\n${text}---\n# end\n`, text.replaceAll('\n', '\r\n')])
    expect(problemOf(form)).toBeUndefined();
});

test('one that is cut off at any character is damaged', () => {
  const text = printed(SHOP, house(READ_ONLY)).trimEnd();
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
  ['a policy without its rules', released(house(READ_ONLY)).split('      rules:')[0]!, /house is cut off/],
])('one with %s is damaged', (_, text, message) => {
  expect(problemOf(text)).toMatch(message);
});
