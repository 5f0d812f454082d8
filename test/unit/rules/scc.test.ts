// OpenShift is not run. These cases are model-labelled from the source of its admission plugin.
import { describe, expect, test } from 'vitest';
import { scc } from '../../../server/src/rules/scc';
import { analysed, bulkFix, offers, rules, type Context, type Source } from '../../support/engine';
import { object } from '../../support/gitops';
import { BARE_SPEC, deployment, MISSING_RULES, namespace, pod } from '../../support/manifests';
import { admissionPolicy, resultOf, under } from '../../support/pod-policies';

const OPENSHIFT: Context = { platform: 'openshift' };
const RANGES = { 'openshift.io/sa.scc.uid-range': '1000700000/10000', 'openshift.io/sa.scc.mcs': 's0:c26,c5' };

function shop(level: string, annotations: object = RANGES) {
  const plain = namespace('shop', { enforce: level });
  return { ...plain, metadata: { ...plain.metadata, annotations } };
}
const web = (spec: object = {}, securityContext?: object) =>
  deployment({ containers: [{ ...BARE_SPEC.containers[0], securityContext }], ...spec }, { namespace: 'shop' });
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
  const requiring = (name: string) => {
    const copy = structuredClone(legacy);
    Object.assign(copy.spec.template.metadata, { annotations: { 'openshift.io/required-scc': name } });
    return copy;
  };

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
    ['another account', [binding({ ...account, name: 'other' }), legacy]],
    ['another namespace', [binding(account, undefined, 'other'), legacy]],
    ['a pod that requires the default', [binding(account), requiring('restricted-v2')]],
  ])('is not one where the grant is for %s', (_, objects) => {
    expect(found([shop('restricted'), ...objects])).toEqual(['scc enforce']);
  });
});
