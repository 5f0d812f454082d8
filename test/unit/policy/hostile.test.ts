// A policy is untrusted input, and in an editor it is half written most of the time.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rules, textOf, underlined } from '../../support/engine';
import { compiled, status, verdict } from '../../support/policy';
import {
  by,
  clusterPolicy,
  condition,
  deploymentOf,
  exception,
  holder,
  imagePolicy,
  keyAttestor,
  keyEntry,
  keylessEntry,
  pods,
  RELEASE,
  SCAN,
  set,
  SIGNED,
  validations,
} from '../../support/policy-builders';
import { BUNDLE, house, legacy, scanned, signedBy } from '../../support/policy-images';

const HOUSE = keyEntry(house.pem);
// A ClusterPolicy reads the legacy attestation, and an ImageValidatingPolicy the bundle.
const image = await scanned(
  await scanned(await signedBy([house]), house, { critical: 0 }),
  house,
  { critical: 0 },
  BUNDLE,
);
const conditions = { all: [condition('{{ request.name }}', 'Equals', 'db')] };

const PROJECT = [
  clusterPolicy(
    {
      attestors: [
        set(
          [keyEntry('{{ keys.data.release }}'), { attestor: set([keylessEntry({ ...RELEASE, subjectRegExp: 'a' })]) }],
          1,
        ),
      ],
      attestations: [{ type: SCAN, ...by(HOUSE), conditions: [{ any: [condition('{{ critical }}', 'Equals', 0)] }] }],
    },
    {
      rule: {
        context: [{ name: 'keys', configMap: { name: 'keys' } }],
        exclude: pods({ selector: { matchExpressions: [{ key: 'a', operator: 'In', values: ['b'] }] } }),
        imageExtractors: { Build: [{ path: '/spec/image' }] },
      },
    },
  ),
  imagePolicy(house.pem, {
    variables: [{ name: 'key', expression: 'resource.Get("v1", "configmaps", "default", "keys").data.release' }],
    attestors: [keyAttestor('house', undefined, { expression: 'variables.key' })],
    attestations: [{ name: 'scan', intoto: { type: SCAN } }],
    images: [{ name: 'extra', expression: 'object.spec.containers.map(c, c.image)' }],
    ...validations(
      SIGNED,
      'images.extra.all(i, verifyAttestationSignatures(i, attestations.scan, [attestors.house]) > 0)',
    ),
  }),
  exception({ exceptions: [{ policyName: 'signed', ruleNames: ['*'] }], match: pods(), conditions }),
  holder('ConfigMap', 'default', { data: { release: house.pem } }),
];

function pathsIn(data: unknown): string[][] {
  const entries = typeof data === 'object' && data ? Object.entries(data) : [];
  return entries.flatMap(([key, value]) => [[key], ...pathsIn(value).map((path) => [key, ...path])]);
}

function withValue(data: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const copy = Object.assign(Array.isArray(data) ? [] : {}, data) as Record<string, unknown>;
  return Object.assign(copy, { [key]: withValue(copy[key], rest, value) });
}

test('any one field may be anything, and there is still advice and a verdict', async () => {
  expect(await status(PROJECT, deploymentOf(image.reference))).toBe('verified');
  const junk = fc.constantFrom<unknown>(
    undefined,
    null,
    '',
    '(',
    '{{',
    '{{ ] }}',
    '{{ @ }}',
    '[1]',
    '__proto__',
    'constructor',
    -1,
    0.5,
    true,
    [],
    [null],
    [[]],
    {},
    { a: {} },
  );
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...pathsIn(PROJECT)), junk, async (path, value) => {
      const project = withValue(PROJECT, path, value) as object[];
      for (const rule of rules(project, { policies: compiled(project) })) expect(rule).toMatch(/^policy-/);
      expect((await verdict(project, deploymentOf(image.reference))).detail).toMatch(/\w.*\.$/s);
    }),
  );
});

test('aliases that multiply make a policy unreadable, and do not hang', async () => {
  const levels = Array.from(
    { length: 30 },
    (_, level) => `  - &s${level + 1} {entries: [{attestor: *s${level}}, {attestor: *s${level}}]}`,
  );
  const policy = textOf(clusterPolicy({ attestors: 'SETS' })).replace('SETS', '[*s30]');
  const project = ['sets:', '  - &s0 {entries: []}', ...levels, policy].join('\n');
  expect(underlined(project, { policies: compiled(project) })).toEqual(['unreadable: *s12']);
  expect(await status(project, legacy)).toBe('unknown unsupported');
});

test('a JMESPath expression that would run for hours leaves the image unknown', async () => {
  const key = `{{ to_string(critical${' | [@, @]'.repeat(40)}) }}`;
  const attestations = [{ type: SCAN, ...by(HOUSE), conditions: [{ all: [condition(key, 'Equals', '')] }] }];
  expect(await status(clusterPolicy({ attestations }), image)).toBe('unknown unsupported');
});
