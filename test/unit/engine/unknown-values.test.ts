import { describe, expect, test } from 'vitest';
import { analysed, rules } from '../../support/engine';
import { namespace, pod, podText, restrictedSpec, yaml } from '../../support/manifests';

describe('a placeholder is an unknown value', () => {
  test.each([
    { podSettings: { runAsUser: '${APP_UID}' } },
    { podSettings: { seccompProfile: { type: '${PROFILE:=RuntimeDefault}' } } },
    { settings: { allowPrivilegeEscalation: '($escalates)' } },
    { spec: { hostNetwork: '${HOST}' } },
  ])('%j', (extras) => {
    expect(analysed(pod(restrictedSpec(extras)))).toMatchObject({ findings: [], workloads: [{ complete: false }] });
  });

  test('in an image, it leaves the verdict on the pod whole', () => {
    const { workloads } = analysed(pod(restrictedSpec({ container: { image: 'web:${TAG}' } })));
    expect(workloads).toMatchObject([{ complete: true }]);
  });

  test('in the label of a Namespace, it makes the level an assumption', () => {
    const source = [namespace('shop', { enforce: '${LEVEL}' }), pod(undefined, { namespace: 'shop' })];
    expect(new Set(analysed(source).findings.map(({ mode }) => mode))).toEqual(new Set(['assumed']));
  });
});

test('a Chainsaw assertion lacks nothing, and has no wrong types', () => {
  const spec = yaml`
    (length(volumes)): 1
    containers:
      - name: web
        image: web:1
        ports:
          (length(@)): 2
  `;
  expect(rules(podText(spec))).toEqual([]);
});

describe('runAsUser: 0 under runAsNonRoot', () => {
  const asRoot = pod(restrictedSpec({ podSettings: { runAsUser: 0 } }));

  test.each([
    [{ level: 'baseline' }, ['image-user']],
    [{ level: 'restricted', version: 'v1.22' }, ['image-user']],
    [{ level: 'restricted' }, ['run-as-user']],
  ] as const)('at %j', (flags, expected) => {
    expect(rules(asRoot, { flags })).toEqual(expected);
  });

  test('is no fault where the container has a user of its own', () => {
    const source = pod(restrictedSpec({ podSettings: { runAsUser: 0 }, settings: { runAsUser: 1000 } }));
    expect(rules(source, { flags: { level: 'baseline' } })).toEqual([]);
  });
});

test.each([
  ['latest', 'v1.22.3-eks-1552ad0', 'v1.22'],
  ['v1.34', '1.22', 'v1.22'],
  ['v1.20', 'v1.22', 'v1.20'],
])('the version %s means, on a cluster of %s, %s', (version, clusterVersion, expected) => {
  const { workloads } = analysed(pod(), { flags: { version }, clusterVersion });
  expect(workloads[0]?.standard.version).toBe(expected);
});
