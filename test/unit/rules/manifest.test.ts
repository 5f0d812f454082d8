import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { analysed, hardened, offers, rules, underlined } from '../../support/engine';
import { BARE_SPEC, deployment, MISSING_CHECKS, namespace, restrictedSpec } from '../../support/manifests';
import { podOf } from '../../support/pod-cases';

describe('catalog-source', () => {
  const catalog = (spec: object) => ({
    apiVersion: 'operators.coreos.com/v1alpha1',
    kind: 'CatalogSource',
    metadata: { name: 'operators', namespace: 'olm' },
    spec: { sourceType: 'grpc', image: 'catalog:1', ...spec },
  });
  const mode = (securityContextConfig: string) => ({ grpcPodConfig: { securityContextConfig } });
  const restricted = namespace('olm', { enforce: 'restricted' });

  test('legacy is an error under restricted, and only the user may change it', async () => {
    const source = [restricted, catalog(mode('legacy'))];
    const { findings, workloads, text } = analysed(source);
    expect(findings).toMatchObject([{ rule: 'catalog-source', severity: 'error' }]);
    expect(workloads[0]?.checks).toEqual(MISSING_CHECKS);
    expect(await hardened(source)).toBe(text);
    expect((await offers(source))[0]?.title).toMatch(/SQLite/);
  });

  test('unset is a warning even under an enforce label, since it depends on the OLM release', async () => {
    expect(analysed([restricted, catalog({})]).findings).toMatchObject([
      { severity: 'warning', mode: 'assumed', message: expect.stringContaining('v0.23 to v0.27') },
    ]);
    expect(parse(await hardened(catalog({})))).toEqual(catalog(mode('restricted')));
  });

  test('nothing is reported under baseline, or where there is no pod', () => {
    expect(rules([namespace('olm', { enforce: 'baseline' }), catalog(mode('legacy'))])).toEqual([]);
    expect(analysed(catalog({ image: undefined, address: 'catalog:50051' })).workloads).toEqual([]);
  });

  test('its image is listed', () => {
    expect(analysed(catalog({})).images.map(({ use }) => use.text)).toEqual(['catalog:1']);
  });
});

describe('misplaced-field', () => {
  test('a container setting on the pod moves to each container', async () => {
    const source = podOf({
      podSettings: { allowPrivilegeEscalation: false },
      settings: { allowPrivilegeEscalation: undefined },
    });
    expect(parse(await hardened(source))).toEqual(podOf({}));
  });

  test('a misspelt key is renamed, and what is then missing is added', async () => {
    const source = podOf({ container: { securityContext: undefined, securitycontext: { runAsUser: 7 } } });
    expect(underlined(source)).toContain('misplaced-field: securitycontext');
    expect(parse(await hardened(source))).toEqual(podOf({ settings: { runAsUser: 7 } }));
  });

  test("a securityContext on the Deployment's own spec moves to the pod", async () => {
    const good = deployment(restrictedSpec());
    const bad = deployment(restrictedSpec({ spec: { securityContext: undefined } }));
    const source = { ...bad, spec: { ...bad.spec, securityContext: restrictedSpec().securityContext } };
    expect(parse(await hardened(source))).toEqual(good);
  });

  test.each([{ spec: BARE_SPEC }, { spec: { template: BARE_SPEC } }, { spec: undefined, Spec: deployment().spec }])(
    'containers outside the pod spec do not pass as a workload without any: %j',
    (body) => {
      expect(underlined({ ...deployment(), ...body })).toEqual(['misplaced-field: containers']);
      expect(rules({ ...deployment(), spec: { replicas: 2 } })).toEqual([]);
    },
  );

  test('a field that a newer Kubernetes may have is only a warning', () => {
    expect(analysed(podOf({ settings: { quantumShield: true } })).findings).toMatchObject([{ severity: 'warning' }]);
  });
});

describe('invalid-value', () => {
  test.each([
    [{ allowPrivilegeEscalation: 'false' }, { allowPrivilegeEscalation: false }],
    [{ runAsUser: '1000' }, { runAsUser: 1000 }],
    [{ capabilities: { drop: 'ALL' } }, { capabilities: { drop: ['ALL'] } }],
    [{ seccompProfile: { type: 'runtime/default' } }, { seccompProfile: { type: 'RuntimeDefault' } }],
  ])('%j is corrected', async (bad, good) => {
    expect(parse((await offers(podOf({ settings: bad })))[0]!.text)).toEqual(podOf({ settings: good }));
  });
});

describe('a misnamed workload', () => {
  test.each([{ kind: 'deployment' }, { kind: 'Deployment.' }, { apiVersion: 'v1' }, { apiVersion: 'app/v1' }])(
    '%j is not passed over, and is corrected',
    async (wrong) => {
      const source = { ...deployment(), ...wrong };
      expect(underlined(source)).toEqual([`invalid-value: ${Object.values(wrong).join()}`]);
      expect(parse((await offers(source))[0]!.text)).toEqual(deployment());
      expect(rules(source, { partial: true })).toEqual([]);
    },
  );
});

describe('namespace-label', () => {
  test.each([
    [{ enforce: 'Restricted' }, 'error', { enforce: 'restricted' }],
    [{ 'enforce-version': 'v1.30.1' }, 'error', { 'enforce-version': 'v1.30' }],
    [{ enforced: 'baseline' }, 'warning', { enforce: 'baseline' }],
  ])('%j is reported and corrected', async (bad, severity, good) => {
    expect(analysed(namespace('shop', bad)).findings).toMatchObject([{ rule: 'namespace-label', severity }]);
    expect(parse((await offers(namespace('shop', bad)))[0]!.text)).toEqual(namespace('shop', good));
  });

  test('a future version is accepted', () => {
    expect(rules(namespace('shop', { enforce: 'baseline', 'enforce-version': 'v1.99' }))).toEqual([]);
  });
});

describe('injected-sidecar', () => {
  const injected = (value: string) => podOf({ annotations: { 'linkerd.io/inject': value } });

  test('is a note on the switch', () => {
    expect(analysed(injected('enabled')).findings).toMatchObject([{ rule: 'injected-sidecar', severity: 'info' }]);
  });

  test('is left out where injection is off or nothing is enforced', () => {
    expect(rules(injected('disabled'))).toEqual([]);
    expect(rules(injected('enabled'), { flags: { level: 'privileged' } })).toEqual([]);
  });
});
