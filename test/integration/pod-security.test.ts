// A real API server judges the same pods as Podmit, and what Podmit's fixes make of them.
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CHECKS, type CheckId } from '../../server/src/rules/pod-security/checks';
import { arbitraryStyle, written } from '../support/arbitrary-yaml';
import { podmit } from '../support/command';
import { checks, offers, textOf } from '../support/engine';
import { folder, read } from '../support/folder';
import { pod, podText, yaml } from '../support/manifests';
import { INVALID_CASES, POD_CASES, podOf } from '../support/pod-cases';
import { startApiServer, type ApiServer } from './cluster/api-server';

let server: ApiServer;
beforeAll(async () => {
  server = await startApiServer();
});
afterAll(() => server?.stop());

const STANDARDS = (['baseline', 'restricted'] as const).flatMap((level) =>
  ['v1.0', 'v1.8', 'v1.19', 'v1.22', 'v1.25', 'v1.31', 'v1.34'].map((version) => ({ level, version })),
);
const reasonsOf = (ids: readonly string[]) => ids.map((id) => CHECKS[id as CheckId].reason).sort();

describe.each(POD_CASES)('$name', (entry) => {
  const text = textOf(podOf(entry));

  test('gets the same verdict at every level and version', async () => {
    for (const flags of STANDARDS) {
      const reasons = reasonsOf(checks(text, { flags }));
      const outcome = reasons.length > 0 ? 'refused' : 'admitted';
      expect(await server.admit(text, flags), JSON.stringify(flags)).toMatchObject({ outcome, reasons });
    }
  });

  test('is valid after each quick fix, and admitted after a few', async () => {
    let current = text;
    for (let round = 0; round < 10; round++) {
      const fixes = await offers(current, { flags: { version: 'v1.34' } });
      for (const fix of fixes) expect((await server.admit(fix.text)).outcome, fix.title).not.toBe('invalid');
      current = fixes[0]?.text ?? current;
    }
    expect(await server.admit(current)).toMatchObject({ outcome: 'admitted' });
  });
});

test.each(INVALID_CASES)('$name is invalid', async (entry) => {
  expect(await server.admit(textOf(podOf(entry)), { level: 'privileged' })).toMatchObject({ outcome: 'invalid' });
});

test.each(['yes', 'on', 'y', 'TRUE', 'no', 'off', 'N', '~'])('hostPID: %s is read alike', async (scalar) => {
  const text = podText(yaml`
    hostPID: ${scalar}
    containers: [{ name: web, image: web }]
  `);
  const flags = { level: 'baseline' } as const;
  expect((await server.admit(text, flags)).reasons).toEqual(reasonsOf(checks(text, { flags })));
});

test('podmit fix gets a pod admitted in any style, anchors included', async () => {
  const securityContext = { runAsUser: 1000, capabilities: { drop: ['NET_RAW'] } };
  const source = pod({
    initContainers: [{ name: 'init', image: 'init:1', securityContext: null }],
    containers: ['web', 'proxy'].map((name) => ({ name, image: 'web:1', securityContext })),
  });
  const files = fc.sample(arbitraryStyle, 40).map((style, n) => [`${n}.yaml`, written(source, style)] as const);
  const cwd = folder(Object.fromEntries(files));
  expect((await podmit(['fix'], { cwd })).code).toBe(0);
  for (const [name, before] of files) {
    expect(await server.admit(before)).toMatchObject({ outcome: 'refused' });
    expect(await server.admit(read(cwd, name))).toMatchObject({ outcome: 'admitted' });
  }
});
