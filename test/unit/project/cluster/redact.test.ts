// What a snapshot keeps of policies and ConfigMaps, and the verdicts that it then gives.
import { describe, expect, test } from 'vitest';
import { storedPolicies } from '../../../../server/src/project/cluster/read-cluster';
import type { DataMap } from '../../../../server/src/yaml/node';
import { BARE_SPEC, pod } from '../../../support/manifests';
import { pods } from '../../../support/policy-builders';
import {
  admissionPolicy,
  denying,
  house,
  inSpec,
  merging,
  resultOf,
  under,
  validatingPolicy,
} from '../../../support/pod-policies';

const SECRET = 'correct-horse';
const PROXY = `http://bob:${SECRET}@proxy.test`;
const SETTINGS = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'settings', namespace: 'shop' },
  data: { host: 'web', 'other-host': 'db', password: SECRET, proxy: PROXY },
};
const FROM_SETTINGS = { name: 'cm', configMap: { name: 'settings', namespace: 'shop' } };
const GET = 'resource.Get("v1", "configmaps", "shop", "settings")';

async function stored(...objects: object[]) {
  const { policies, configMaps } = await storedPolicies(objects as DataMap[], async () => [SETTINGS]);
  return [...policies, ...configMaps];
}
const verdict = (objects: object[], hostname = 'web', more = {}) =>
  resultOf(pod({ ...BARE_SPEC, hostname, ...more }), under(objects));
const denyIf = (key: string, value: unknown, ...context: object[]) =>
  house({ context, validate: denying({ key, operator: 'Equals', value }) });
const withParams = (expression: string, spec = {}) =>
  admissionPolicy(
    expression,
    { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' }, ...spec },
    { paramRef: { name: 'settings', namespace: 'shop', parameterNotFoundAction: 'Deny' } },
  );
const variables = (all: Record<string, string>) => ({
  variables: Object.entries(all).map(([name, expression]) => ({ name, expression })),
});
const calling = (apiCall: object) => ({ name: 'scan', apiCall });

test.each<[string, object[]]>([
  ['the address of a call', [denyIf('{{ scan }}', true, calling({ service: { url: `https://scan.test/${SECRET}` } }))]],
  ['its body', [denyIf('{{ scan }}', true, calling({ urlPath: '/x', data: [{ key: 'k', value: SECRET }] }))]],
  [
    'a variable that only a call reads',
    [
      denyIf(
        '{{ scan }}',
        true,
        { name: 'a', variable: { value: SECRET } },
        { name: 'b', variable: { jmesPath: 'a' } },
        calling({ urlPath: '/{{ b }}' }),
      ),
    ],
  ],
  [
    'a key that only a call reads',
    [denyIf('{{ scan }}', true, FROM_SETTINGS, calling({ urlPath: '/{{ cm.data.password }}' }))],
  ],
  ['a header in CEL', [validatingPolicy(`http.Get('https://scan.test', {"Token": "${SECRET}"}).ok // ${SECRET}`)]],
  [
    'a variable that only such a call reads',
    [
      validatingPolicy(
        'http.Post(variables.url, variables.body).ok',
        variables({ url: "'https://scan.test'", token: `'${SECRET}'`, body: "{'t': variables.token}" }),
      ),
    ],
  ],
  [
    'a call through a client',
    [
      validatingPolicy(
        `variables.client.Get('https://scan.test/${SECRET}').ok`,
        variables({ client: "http.Client('ca')" }),
      ),
    ],
  ],
  ['a login in a pattern', [house(inSpec({ hostname: `!${PROXY}` }))]],
  ['a login in a mutation', [house(merging({ hostname: PROXY }))]],
  ['a login in a condition', [denyIf('{{ request.object.spec.hostname }}', PROXY)]],
  ['a login in a variable', [denyIf('{{ proxy }}', 'x', { name: 'proxy', variable: { value: PROXY } })]],
  ['a login in CEL', [validatingPolicy(`object.spec.hostname != '${PROXY}'`)]],
  ['a login in a match', [house({ ...inSpec({ hostname: 'db' }), match: pods({ annotations: { proxy: PROXY } }) })]],
  ['a login in a key that is read', withParams('object.spec.hostname != params.data.proxy')],
])('%s is left out, and the verdict is unknown', async (_, objects) => {
  const kept = await stored(...objects);
  expect(JSON.stringify(kept)).not.toContain(SECRET);
  expect(verdict(kept)).toBe('unknown');
});

test.each<[string, object[]]>([
  [
    'a rule with targets',
    [
      house([
        inSpec({ hostname: 'web' }),
        { mutate: { targets: [{ kind: 'Secret' }], patchStrategicMerge: { stringData: { key: SECRET } } } },
      ]),
    ],
  ],
  ['a login in a message', [house({ validate: { message: `Ask ${PROXY}`, pattern: { spec: { hostname: 'web' } } } })]],
  [
    'a call that no condition reads',
    [house({ context: [calling({ urlPath: `/${SECRET}` })], ...inSpec({ hostname: 'web' }) })],
  ],
  [
    'the settings of another engine',
    [
      house(inSpec({ hostname: 'web' })),
      {
        apiVersion: 'policies.kubewarden.io/v1',
        kind: 'ClusterAdmissionPolicy',
        metadata: { name: 'k' },
        spec: { settings: { token: SECRET }, objectSelector: { matchLabels: { app: 'backup' } } },
      },
    ],
  ],
])('%s is left out, and the verdicts stay', async (_, objects) => {
  const kept = await stored(...objects);
  expect(JSON.stringify(kept)).not.toContain(SECRET);
  expect([verdict(kept, 'web'), verdict(kept, 'db')]).toEqual(['pass', 'fail']);
});

describe('of a ConfigMap', () => {
  const HOSTNAME = '{{ request.object.spec.hostname }}';
  const dataIn = (objects: DataMap[]) => objects.find(({ kind }) => kind === 'ConfigMap')?.data ?? {};

  test.each<[string, object[], string[]]>([
    ['a variable', [denyIf(HOSTNAME, '{{ cm.data.host }}', FROM_SETTINGS)], ['host']],
    [
      'a quoted key, or one that is absent',
      [denyIf(HOSTNAME, '{{ cm.data.absent || cm.data."other-host" }}', FROM_SETTINGS)],
      ['other-host'],
    ],
    [
      'a jmesPath',
      [denyIf(HOSTNAME, '{{ host }}', FROM_SETTINGS, { name: 'host', variable: { jmesPath: 'cm.data.host' } })],
      ['host'],
    ],
    [
      'parameters',
      withParams(
        "params != null && has(params.data) && 'host' in params.data && object.spec.hostname != params.data['other-host']",
      ),
      ['host', 'other-host'],
    ],
    [
      'a CEL variable',
      withParams("object.spec.hostname != variables.all[?'host'].orValue('')", variables({ all: 'params.data' })),
      ['host'],
    ],
    [
      'resource.Get',
      [validatingPolicy('object.spec.hostname != variables.cm.data.host', variables({ cm: GET }))],
      ['host'],
    ],
  ])('it keeps only the keys that are read through %s, and the verdicts stay', async (_, objects, keys) => {
    const kept = await stored(...objects);
    expect(Object.keys(dataIn(kept))).toEqual(keys);
    const verdicts = (project: object[]) => ['web', 'db'].map((hostname) => verdict(project, hostname));
    expect(verdicts(kept)).toEqual(verdicts([...objects, { ...SETTINGS, data: { host: 'web', 'other-host': 'db' } }]));
    expect(verdicts(kept).sort()).toEqual(['fail', 'pass']);
  });

  test.each<[string, object[]]>([
    ['computes a key', [denyIf(HOSTNAME, '{{ cm.data."{{ request.namespace }}" }}', FROM_SETTINGS)]],
    ['computes the end of one', [denyIf(HOSTNAME, '{{ cm.data.ho{{ request.namespace }} }}', FROM_SETTINGS)]],
    ['lists the keys', withParams('params.data.all(key, key != object.spec.hostname)')],
  ])('it keeps every key for a policy that %s, without their logins', async (_, objects) => {
    expect(dataIn(await stored(...objects))).toEqual({ ...SETTINGS.data, proxy: 'http://***@proxy.test' });
  });

  test.each<[string, object[]]>([
    [
      'a default',
      [{ ...denyIf(HOSTNAME, "{{ cm.data.password || 'none' }}", FROM_SETTINGS), metadata: { name: 'own' } }],
    ],
    ['a test for it', [validatingPolicy(`!has(${GET}.data.password)`)]],
    ['a count', withParams('size(params.data) == 1')],
  ])("a key that was left out is unknown to the project's own policy, even through %s", async (_, own) => {
    const kept = await stored(denyIf(HOSTNAME, '{{ cm.data.host }}', FROM_SETTINGS));
    expect(verdict([...kept.slice(1), ...own])).toBe('unknown');
  });
});
