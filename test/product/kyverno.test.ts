import path from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { podmit, report } from '../support/command';
import { folder, read, toYaml } from '../support/folder';
import { namespace } from '../support/manifests';
import {
  by,
  clusterPolicy,
  condition,
  deploymentOf,
  exception,
  holder,
  imagePolicy,
  keyEntry,
  keylessEntry,
  podOf,
  pods,
  RELEASE,
  resources,
  SCAN,
  validations,
} from '../support/policy-builders';
import {
  BUNDLE,
  bundled,
  foreign,
  house,
  keyless,
  legacy,
  registry,
  scanned,
  signedBy,
  sigstore,
  unsigned,
} from '../support/policy-images';
import { hang, serve } from '../support/registry';

const SIGNED = by(keyEntry(house.pem));
const AUDIT = { ...SIGNED, failureAction: 'Audit', mutateDigest: false, verifyDigest: false };

/** A project with one file for each image, in the order given. */
function project(policy: object, images: { reference: string }[], files: object = {}, config: object = {}) {
  return folder({
    ...Object.fromEntries(images.map(({ reference }, index) => [`app/${index}.yaml`, deploymentOf(reference)])),
    'platform/policy.yaml': toYaml(...[policy].flat()),
    'root.json': sigstore.trustedRoot,
    '.podmit.yaml': { ...config, images: { trustedRoot: 'root.json', ...(config as { images?: object }).images } },
    ...files,
  });
}

async function verify(cwd: string, ...args: string[]) {
  const run = await report(['verify', ...args], { cwd });
  return { ...run, statuses: run.images.map(({ status, reason }) => (reason ? `${status} ${reason}` : status)) };
}

const lineAt = (cwd: string, at?: { path: string; line: number }) =>
  at && read(cwd, at.path).split('\n')[at.line - 1]?.trim();

describe('a ClusterPolicy', () => {
  test('decides each verdict, and a finding links to its rule', async () => {
    const cwd = project(clusterPolicy(SIGNED), [legacy, unsigned, foreign, bundled]);
    const { statuses, findings, code } = await verify(cwd);
    expect([statuses, code]).toEqual([['verified', 'unsigned', 'rejected other-signer', 'rejected format'], 1]);
    const finding = findings.find(({ path }) => path === 'app/1.yaml');
    expect(finding).toMatchObject({
      rule: 'image-signature',
      severity: 'error',
      message: expect.stringContaining('ClusterPolicy "signed", rule "release"'),
    });
    expect(lineAt(cwd, finding?.related)).toBe('- name: release');
  });

  test('draws on the Secrets, Namespaces and exceptions in other files', async () => {
    const match = pods({ namespaceSelector: { matchLabels: { env: 'prod' } } });
    const policy = clusterPolicy(by(keyEntry(undefined, { secret: { name: 'keys', namespace: 'kyverno' } })), {
      rule: { match },
    });
    const cwd = project(policy, [legacy, foreign], {
      'app/debug.yaml': podOf(unsigned.reference, { name: 'debug' }),
      'keys.yaml': holder('Secret', 'kyverno', { data: { 'cosign.pub': btoa(house.pem) } }),
      'shop.yaml': namespace('shop', { env: 'prod' }),
      'waiver.yaml': exception({
        exceptions: [{ policyName: 'signed', ruleNames: ['*'] }],
        match: pods({ names: ['debug'] }),
      }),
    });
    const { statuses, findings } = await verify(cwd);
    expect(statuses).toEqual(['verified', 'rejected other-signer', 'unsigned']);
    expect(findings.filter(({ severity }) => severity === 'error').map(({ path }) => path)).toEqual(['app/1.yaml']);
  });

  test('finds images in a custom resource', async () => {
    const rule = { match: resources({ kinds: ['Build'] }), imageExtractors: { Build: [{ path: '/spec/builder' }] } };
    const build = {
      apiVersion: 'ci.test/v1',
      kind: 'Build',
      metadata: { name: 'web' },
      spec: { builder: unsigned.reference },
    };
    const { statuses, code } = await verify(project(clusterPolicy(SIGNED, { rule }), [], { 'build.yaml': build }));
    expect([statuses, code]).toEqual([['unsigned'], 1]);
  });

  test('holds attestations to its conditions, and shows the value found', async () => {
    const signer = await sigstore.keyless(RELEASE);
    const images = [
      await scanned(await signedBy([]), signer, { critical: 0 }),
      await scanned(await signedBy([]), signer, { critical: 3 }),
    ];
    const conditions = [{ all: [condition('{{ critical }}', 'LessThan', 1)] }];
    const policy = clusterPolicy({ attestations: [{ type: SCAN, ...by(keylessEntry(RELEASE)), conditions }] });
    const { statuses, findings } = await verify(project(policy, images));
    expect(statuses).toEqual(['verified', 'rejected attestation']);
    expect(findings.find(({ rule }) => rule === 'image-attestation')?.message).toContain(
      '{{ critical }} LessThan 1 (found 3)',
    );
  });
});

test('an ImageValidatingPolicy is evaluated', async () => {
  const policy = imagePolicy(house.pem, {
    attestations: [{ name: 'scan', intoto: { type: SCAN } }],
    ...validations(
      'images.containers.all(i, verifyAttestationSignatures(i, attestations.scan, [attestors.house]) > 0)',
      'images.containers.all(i, extractPayload(i, attestations.scan).predicate.critical == 0)',
    ),
  });
  const images = [
    await scanned(await signedBy([]), house, { critical: 0 }, BUNDLE),
    await scanned(await signedBy([]), house, { critical: 3 }, BUNDLE),
  ];
  const cwd = project(policy, images);
  const { statuses, findings, code } = await verify(cwd);
  expect([statuses, code]).toEqual([['verified', 'rejected attestation'], 1]);
  expect(lineAt(cwd, findings.find(({ rule }) => rule === 'image-attestation')?.related)).toContain('extractPayload');
});

describe('where policies come from', () => {
  test('--policy and policies: reach outside the project', async () => {
    const outside = folder({ 'policy.yaml': clusterPolicy(SIGNED) });
    expect((await verify(project([], [foreign]))).statuses).toEqual(['signed']);
    expect((await verify(project([], [foreign]), '--policy', outside)).code).toBe(1);
    expect((await verify(project([], [foreign], {}, { policies: [`../${path.basename(outside)}`] }))).code).toBe(1);
  });

  test('discoverPolicies: false leaves out those in the project', async () => {
    const { statuses, code } = await verify(project(clusterPolicy(SIGNED), [foreign], {}, { discoverPolicies: false }));
    expect([statuses, code]).toEqual([['signed'], 0]);
  });

  test('.podmit.yaml trusts, ignores and judges what is left', async () => {
    const trust = [
      { images: [legacy.reference], key: 'house.pub', requireLog: false },
      { images: [keyless.reference], keyless: RELEASE },
    ];
    const judged = (uncovered: string) =>
      verify(
        project(
          [],
          [legacy, keyless, foreign, unsigned],
          { 'house.pub': house.pem },
          { images: { trust, ignore: [foreign.reference], uncovered } },
        ),
      );
    const statuses = ['verified', 'verified', 'skipped ignored'];
    expect(await judged('enforce')).toMatchObject({ statuses: [...statuses, 'unsigned'], code: 1 });
    expect(await judged('ignore')).toMatchObject({ statuses: [...statuses, 'skipped not-covered'], code: 0 });
  });
});

test('what only the cluster knows is unknown, and is noted in the policy', async () => {
  const cwd = project(clusterPolicy(by(keyEntry(undefined, { kms: 'awskms:///release' }))), [legacy]);
  const { statuses, findings, code } = await verify(cwd);
  expect([statuses, code]).toEqual([['unknown unsupported'], 3]);
  expect(
    lineAt(
      cwd,
      findings.find(({ rule }) => rule === 'policy-unsupported'),
    ),
  ).toBe('kms: awskms:///release');
});

describe('Audit', () => {
  test('lets neither an outage nor a missing signature block, but warns that Kyverno would', async () => {
    const silent = await serve(hang);
    onTestFinished(silent.close);
    const cwd = project(clusterPolicy(AUDIT), [{ reference: `${silent.host}/shop/web:v1` }]);
    const { statuses, findings, code } = await verify(cwd, '--timeout', '1');
    expect([statuses, code]).toEqual([['unknown timeout'], 0]);
    expect(findings.map(({ rule }) => rule)).toContain('policy-audit-blocks');
    expect(await verify(project(clusterPolicy(AUDIT), [unsigned]))).toMatchObject({ statuses: ['unsigned'], code: 0 });
  });

  test('check advises offline, and fails only for what Kyverno refuses or under --strict', async () => {
    const check = async (policy: object, ...args: string[]) => {
      const { findings, code } = await report(['check', ...args], { cwd: project(policy, [unsigned]) });
      return [findings.map(({ rule }) => rule), code];
    };
    const asked = registry.requests.length;
    expect(await check(clusterPolicy(AUDIT))).toEqual([['policy-audit-blocks'], 0]);
    expect(await check(clusterPolicy(AUDIT), '--strict')).toEqual([['policy-audit-blocks'], 1]);
    const mutating = clusterPolicy({ ...AUDIT, mutateDigest: true }, { spec: { failurePolicy: 'Ignore' } });
    expect(await check(mutating)).toEqual([['policy-invalid'], 1]);
    expect(registry.requests).toHaveLength(asked);
  });
});

describe('--pin', () => {
  test('supplies the digest that a policy demands', async () => {
    const cwd = project(clusterPolicy({ ...SIGNED, mutateDigest: false }), [legacy]);
    expect(await verify(cwd)).toMatchObject({ statuses: ['rejected digest-required'], code: 1 });
    expect(await verify(cwd, '--pin')).toMatchObject({ statuses: ['verified'], code: 0 });
    expect(read(cwd, 'app/0.yaml')).toContain(legacy.pinned);
  });

  test("warns when it takes an image out of a policy's pattern", async () => {
    const cwd = project(clusterPolicy({ ...SIGNED, imageReferences: [`*/${legacy.repository}:*`] }), [legacy]);
    const { stdout, stderr } = await podmit(['verify', '--pin'], { cwd });
    expect(stdout + stderr).toContain('would no longer cover this image');
  });
});

test('a policy that cannot be read is mentioned, also when only another file is verified', async () => {
  const cwd = folder({ 'policy.yaml': `${toYaml(clusterPolicy(SIGNED))}  - "`, 'app.yaml': podOf(legacy.reference) });
  const { summary } = await report(['verify', 'app.yaml'], { cwd });
  expect(summary.warnings).toContainEqual(expect.stringContaining('policy.yaml has a syntax error'));
});
