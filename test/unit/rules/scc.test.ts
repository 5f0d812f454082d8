// OpenShift is not run. These cases are model-labelled from the source of its admission plugin.
import { describe, expect, test } from 'vitest';
import { scc } from '../../../server/src/rules/scc';
import { analysed, bulkFix, offers, rules, type Context, type Source } from '../../support/engine';
import { object } from '../../support/gitops';
import { BARE_SPEC, deployment, MISSING_RULES, namespace, pod } from '../../support/manifests';
import { admissionPolicy, house, merging, patching, resultOf, under } from '../../support/pod-policies';

const OPENSHIFT: Context = { platform: 'openshift' };
const RANGES = { 'openshift.io/sa.scc.uid-range': '1000700000/10000', 'openshift.io/sa.scc.mcs': 's0:c26,c5' };

function shop(level: string, annotations: object = RANGES) {
  const plain = namespace('shop', { enforce: level });
  return { ...plain, metadata: { ...plain.metadata, annotations } };
}
const web = (spec: object = {}, securityContext?: object) =>
  deployment({ containers: [{ ...BARE_SPEC.containers[0], securityContext }], ...spec }, { namespace: 'shop' });
function annotated(workload: ReturnType<typeof web>, annotations: object) {
  const copy = structuredClone(workload);
  Object.assign(copy.spec.template.metadata, { annotations });
  return copy;
}
const SECCOMP = 'seccomp.security.alpha.kubernetes.io';
const REQUIRED = 'openshift.io/required-scc';
const found = (source: Source, context = OPENSHIFT) =>
  analysed(source, context)
    .findings.map(({ rule, mode }) => `${rule} ${mode}`)
    .sort();
const all = (mode: string) => MISSING_RULES.map((rule) => `${rule} ${mode}`);

test("the rule's page is true", () => {
  expect([rules(scc.bad, OPENSHIFT), rules(scc.good, OPENSHIFT)]).toEqual([['scc'], []]);
});

describe('restricted-v2 fills in', () => {
  test('the four settings, and the UID, so that the user of the image does not matter', () => {
    const { findings, workloads, images } = analysed(
      [shop('restricted'), web({}, { runAsNonRoot: true, capabilities: { drop: ['all'] } })],
      OPENSHIFT,
    );
    expect([findings, workloads[0]!.checks, images[0]!.use.userTested]).toEqual([[], [], undefined]);
  });

  test('before a policy sees the pod', () => {
    const policy = admissionPolicy('object.spec.containers.all(c, c.securityContext.runAsNonRoot)');
    expect([resultOf(web(), under(policy, OPENSHIFT)), resultOf(web(), under(policy))]).toEqual(['pass', 'fail']);
    const bare = pod(BARE_SPEC, { namespace: 'shop', annotations: { 'openshift.io/required-scc': 'restricted-v2' } });
    expect(resultOf(bare, under(policy, OPENSHIFT))).toBe('pass');
  });

  test.each([
    ["object.spec.securityContext.seLinuxOptions.level == 's0:c26,c5'", web()],
    ["object.metadata.annotations['openshift.io/scc'] == 'restricted-v2'", web({ hostUsers: false })],
    [`object.metadata.annotations['${SECCOMP}/pod'] == 'runtime/default'`, web()],
    [
      "object.spec.containers[0].securityContext.capabilities.drop == ['ALL', 'KILL']",
      web({}, { capabilities: { drop: ['KILL'] } }),
    ],
    ['object.spec.securityContext.supplementalGroups == [1000]', web({ hostUsers: false }, { runAsUser: 2000 })],
    [
      'object.spec.containers[0].securityContext.runAsUser == 1000',
      web({ hostUsers: false, securityContext: { fsGroup: 2000 } }),
    ],
  ])('so that %s', (expression, workload) => {
    expect(resultOf(workload, under([shop('privileged'), ...admissionPolicy(expression)], OPENSHIFT))).toBe('pass');
  });

  test('no value that the author has set', () => {
    expect(found([shop('restricted'), web({}, { runAsNonRoot: false })])).toEqual(['run-as-non-root enforce']);
  });

  test('nothing for certain in a bare Pod, whose creator may have other constraints', () => {
    expect(found([shop('restricted'), pod(BARE_SPEC, { namespace: 'shop' })])).toEqual(all('assumed'));
  });

  test.each([
    namespace('kube-system', { enforce: 'restricted' }),
    namespace('early', { enforce: 'restricted', 'openshift.io/run-level': '0' }),
  ])('nothing in $metadata.name', (exempt) => {
    expect(found([exempt, deployment(BARE_SPEC, { namespace: exempt.metadata.name })])).toEqual(all('enforce'));
  });
});

test.each([
  ['a UID below the range', web({}, { runAsUser: 1000699999 }), true],
  ['the last UID of the range', web({}, { runAsUser: 1000709999 }), false],
  ['a UID above it', web({ securityContext: { runAsUser: 1000710000 } }), true],
  ["a pod's UID that no container takes", web({ securityContext: { runAsUser: 5 } }, { runAsUser: 1000700000 }), false],
  ['the first group as fsGroup', web({ securityContext: { fsGroup: 1000700000 } }), false],
  ['any other fsGroup', web({ securityContext: { fsGroup: 1000700001 } }), true],
  ['any other group', web({ securityContext: { runAsGroup: 0, supplementalGroups: [0] } }), false],
  ["the namespace's SELinux level", web({}, { seLinuxOptions: { level: 's0:c5,c26' } }), false],
  ['an SELinux type', web({}, { seLinuxOptions: { level: 's0:c5,c26', type: 'container_t' } }), true],
  ['a Localhost profile', web({}, { seccompProfile: { type: 'Localhost', localhostProfile: 'a' } }), true],
  ['the old annotation of the pod', annotated(web(), { [`${SECCOMP}/pod`]: 'unconfined' }), true],
  ['that of a container', annotated(web(), { [`container.${SECCOMP}/web`]: 'localhost/a' }), true],
  ['that of no container', annotated(web(), { [`container.${SECCOMP}/gone`]: 'unconfined' }), false],
  ["Docker's name for the default profile", annotated(web(), { [`${SECCOMP}/pod`]: 'docker/default' }), false],
  [
    'a profile in both places',
    annotated(web({ securityContext: { seccompProfile: { type: 'Unconfined' } } }), {
      [`${SECCOMP}/pod`]: 'unconfined',
    }),
    true,
  ],
  [
    'the ends of the range of restricted-v3',
    web({ hostUsers: false, securityContext: { runAsUser: 1000, fsGroup: 65534 } }),
    false,
  ],
  ["the namespace's UID in a user namespace", web({ hostUsers: false }, { runAsUser: 1000700000 }), false],
  ['a UID below both ranges', web({ hostUsers: false }, { runAsUser: 999 }), true],
  ['a UID between them', web({ hostUsers: false }, { runAsUser: 65535 }), true],
  [
    'one ID of each range',
    web({ hostUsers: false, securityContext: { fsGroup: 1000700000 } }, { runAsUser: 1000 }),
    true,
  ],
  [
    'a low group under restricted-v3',
    web({ hostUsers: false, securityContext: { runAsUser: 1000, fsGroup: 1000, supplementalGroups: [5, 1000] } }),
    true,
  ],
  [
    'a low UID where restricted-v2 is required',
    annotated(web({ hostUsers: false }, { runAsUser: 1000 }), { [REQUIRED]: 'restricted-v2' }),
    true,
  ],
  ["the host's users where restricted-v3 is required", annotated(web(), { [REQUIRED]: 'restricted-v3' }), true],
  ['privilege escalation', web({}, { allowPrivilegeEscalation: true }), true],
  ['NET_BIND_SERVICE', web({}, { capabilities: { add: ['NET_BIND_SERVICE'] } }), false],
  ['another capability', web({}, { capabilities: { add: ['CHOWN'] } }), true],
  ['a host namespace', web({ hostIPC: true }), true],
  ['an NFS volume', web({ volumes: [{ name: 'data', nfs: { server: 'a', path: '/' } }] }), true],
])('even in a privileged namespace it judges %s, and a refusal has a fix', async (_, workload, isRefused) => {
  const source = [shop('privileged'), workload];
  expect(found(source)).toEqual(isRefused ? ['scc enforce'] : []);
  expect(found(source, {})).toEqual([]);
  expect((await offers(source, OPENSHIFT)).map(({ text }) => found(text))).toEqual(isRefused ? [[]] : []);
});

test('without a range in sight, only root is certainly refused', () => {
  const asUser = (runAsUser: number) => found([shop('privileged', {}), web({}, { runAsUser })]);
  expect([asUser(1000), asUser(0)]).toEqual([['scc assumed'], ['scc enforce']]);
});

test.each([
  ['restricted-v3', web({ hostUsers: false }, { runAsUser: 1000 }), 'scc enforce'],
  ['its name in the annotation', annotated(web({ hostUsers: false }), { [REQUIRED]: 'restricted-v3' }), 'scc assumed'],
  ['an image volume', web({ volumes: [{ name: 'data', image: { reference: 'data:1' } }] }), 'scc enforce'],
])('%s needs OpenShift 4.20, whichever version the namespace is pinned to', (_, workload, refusal) => {
  const pinned = namespace('shop', { enforce: 'privileged', 'enforce-version': 'v1.24' });
  const source = [{ ...pinned, metadata: { ...pinned.metadata, annotations: RANGES } }, workload];
  const at = (clusterVersion: string) => found(source, { ...OPENSHIFT, clusterVersion });
  expect([at('v1.32.9'), at('v1.33.5')]).toEqual([[refusal], []]);
});

describe.each([RANGES, {}])('with mutations, in a Namespace with the annotations %j', (annotations) => {
  const onlyPods = (rule: object) => {
    const policy = house(rule);
    return {
      ...policy,
      metadata: { name: 'house', annotations: { 'pod-policies.kyverno.io/autogen-controllers': 'none' } },
    };
  };
  const messages = (policy: object, workload = web()) =>
    analysed(workload, under([shop('privileged', annotations), policy], OPENSHIFT)).findings.map(
      ({ message }) => message,
    );
  const defaulting = merging({ securityContext: { '+(runAsUser)': 1000 } });
  const removing = patching({ op: 'remove', path: '/spec/hostIPC' });
  const blamed = [expect.stringMatching(/house.* makes it so/)];

  test("what one puts in a controller's template is judged, and names the policy", () => {
    expect(messages(house(defaulting))).toEqual(blamed);
  });

  test('a default that comes only with the Pod comes too late to matter', () => {
    expect(messages(onlyPods(defaulting))).toEqual([]);
  });

  test('what one forces on the Pod is judged', () => {
    const forcing = onlyPods(merging({ securityContext: { fsGroup: 2000 } }));
    expect([messages(forcing), messages(forcing, web({ hostUsers: false }))]).toEqual([blamed, blamed]);
  });

  test('one rescues a pod only if it changes the template', () => {
    const shared = web({ hostIPC: true });
    expect(messages(house(merging({ hostIPC: false })), shared)).toEqual([]);
    expect(messages(onlyPods(removing), shared)).toEqual([expect.stringContaining('hostIPC')]);
  });

  test('a container that one adds is filled in too', () => {
    const adding = onlyPods(merging({ containers: [{ name: 'proxy', image: 'proxy:1' }] }));
    const demand = admissionPolicy('object.spec.containers.all(c, c.securityContext.runAsUser > 1000)');
    expect(resultOf(web(), under([shop('privileged', annotations), adding, ...demand], OPENSHIFT))).toBe('pass');
  });
});

describe('a workload that is granted another constraint', () => {
  const RBAC = 'rbac.authorization.k8s.io/v1';
  const legacy = web({ serviceAccountName: 'legacy', securityContext: { runAsUser: 1000 } });
  const account = { kind: 'ServiceAccount', name: 'legacy' };
  const binding = (subject: object, name = 'system:openshift:scc:anyuid', inNamespace = 'shop') =>
    object(RBAC, 'RoleBinding', 'b', { roleRef: { kind: 'ClusterRole', name }, subjects: [subject] }, inNamespace);
  const use = {
    apiGroups: ['security.openshift.io'],
    resources: ['securitycontextconstraints'],
    resourceNames: ['anyuid'],
    verbs: ['use'],
  };
  const requiring = (name: string) => annotated(legacy, { [REQUIRED]: name });
  const role = (rule: object, labels = {}) => ({
    apiVersion: RBAC,
    kind: 'ClusterRole',
    metadata: { name: 'own', labels },
    rules: [rule],
  });
  const anything = { apiGroups: ['apps', '*'], resources: ['*'], verbs: ['get', '*'] };

  test.each([
    ['a binding', [binding(account), legacy]],
    [
      "a binding for the namespace's accounts",
      [binding({ kind: 'Group', name: 'system:serviceaccounts:shop' }), legacy],
    ],
    ['a role', [object(RBAC, 'ClusterRole', 'own', { rules: [use] }), binding(account, 'own'), legacy]],
    [
      "a constraint's users",
      [
        object('security.openshift.io/v1', 'SecurityContextConstraints', 'own', {
          users: ['system:serviceaccount:shop:legacy'],
        }),
        legacy,
      ],
    ],
    [
      'a role that aggregates',
      [role(use, { 'rbac.authorization.k8s.io/aggregate-to-edit': 'true' }), binding(account, 'admin'), legacy],
    ],
    ['the annotation', [requiring('anyuid')]],
  ])('by %s is assumed, and never fixed in bulk', async (how, objects) => {
    const source = [shop('restricted'), ...objects];
    expect(found(source)).toEqual([...all('assumed'), 'scc assumed'].sort());
    expect(found(source, {})).toEqual(all('enforce'));
    const declined = { edits: [], skipped: [{ reason: expect.stringContaining('constraint') }] };
    expect(await bulkFix(source, OPENSHIFT)).toMatchObject(declined);
    const countsAnywhere = /binding|annotation/.test(how);
    expect(await bulkFix(source, {})).toMatchObject(countsAnywhere ? declined : { fixed: [{ name: 'web' }] });
  });

  test.each([
    ['cluster-admin', [binding(account, 'cluster-admin')]],
    ['a role for every group', [role(anything), binding(account, 'own')]],
  ])('may be any for %s, which counts only on OpenShift', async (_, objects) => {
    for (const text of [
      [shop('privileged'), ...objects, legacy],
      JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [shop('privileged'), ...objects, legacy] }, null, 2),
    ])
      expect(found(text)).toEqual([]);
    expect(await bulkFix([shop('restricted'), ...objects, legacy], {})).toMatchObject({ fixed: [{ name: 'web' }] });
  });

  test('needs a grant besides the annotation', () => {
    const source = [shop('privileged'), requiring('privileged')];
    expect(found([...source, binding(account)])).toEqual(['scc assumed']);
    expect(found([...source, binding(account, 'system:openshift:scc:privileged')])).toEqual([]);
    expect(found([...source, binding(account, 'cluster-admin')])).toEqual([]);
  });

  test.each([
    ['another account', [binding({ ...account, name: 'other' }), legacy]],
    ['another namespace', [binding(account, undefined, 'other'), legacy]],
    ['its account, in another namespace', [binding({ ...account, namespace: 'shop' }, undefined, 'other'), legacy]],
    [
      'a Role of the same name in another namespace',
      [
        object(RBAC, 'Role', 'own', { rules: [use] }, 'other'),
        { ...binding(account), roleRef: { kind: 'Role', name: 'own' } },
        legacy,
      ],
    ],
    ['reading everything', [role({ ...anything, verbs: ['get'] }), binding(account, 'own'), legacy]],
    ['a default', [binding(account, 'system:openshift:scc:restricted-v3'), legacy]],
    ['a pod that requires the default', [binding(account), requiring('restricted-v2')]],
  ])('is not one where the grant is for %s', (_, objects) => {
    expect(found([shop('restricted'), ...objects])).toEqual(['scc enforce']);
  });
});
