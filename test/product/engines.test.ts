// Each policy engine is loaded only for a project that has it, and no verdict is given without it.
import { describe, expect, test } from 'vitest';
import { podmit, report } from '../support/command';
import { folder, read, toYaml } from '../support/folder';
import { cel, constraint, template } from '../support/gatekeeper';
import { connect, expectRules } from '../support/lsp';
import { BARE_SPEC, namespace, pod } from '../support/manifests';
import { admissionPolicy, house, READ_ONLY, validatingPolicy } from '../support/pod-policies';

const SHOP = { ...namespace('shop'), metadata: { name: 'shop', labels: { 'policy.sigstore.dev/include': 'true' } } };
const LENIENT = {
  '.podmit.yaml': { podSecurity: { level: 'privileged' } },
  'app.yaml': pod(BARE_SPEC, { namespace: 'shop' }),
  'namespace.yaml': SHOP,
};
const NO_IMAGE = {
  apiVersion: 'policy.sigstore.dev/v1beta1',
  kind: 'ClusterImagePolicy',
  metadata: { name: 'none' },
  spec: { images: [{ glob: '**' }], authorities: [{ static: { action: 'fail' } }] },
};

/** Each refuses the pod. */
const POLICIES = {
  clusterPolicy: toYaml(house(READ_ONLY)),
  kyvernoCel: toYaml(validatingPolicy('false')),
  apiServer: toYaml(...admissionPolicy('false')),
  gatekeeper: toYaml(template('House', cel('false')), constraint('House')),
  policyController: toYaml(NO_IMAGE),
};

/** A text that only that part of the bundle has. */
const SIGNS = {
  clusterPolicy: 'may not be set beside webhookConfiguration',
  kyvernoCel: 'Kyverno runs a copy of it on controllers',
  apiServer: 'an error in its auditAnnotations',
  gatekeeper: 'AssignMetadata sets only one label',
  policyController: 'A static authority disallows it',
  kubewarden: 'the policies of Kubewarden',
  JMESPath: 'does not parse as JMESPath',
  CEL: 'Ternary condition must be bool',
};

async function loadedBy(files: object, ...args: string[]) {
  const { code, stderr } = await podmit(['check', ...args], {
    cwd: folder({ ...LENIENT, ...files }),
    env: { NODE_DEBUG: 'esm' },
  });
  const chunks = [...new Set(stderr.match(/(?<=\/chunks\/)[\w-]+\.js/g))].map((name) => read('dist/chunks', name));
  expect(chunks).not.toEqual([]);
  const parts = Object.entries(SIGNS).filter(([, sign]) => chunks.some((text) => text.includes(sign)));
  return { code, parts: parts.map(([name]) => name) };
}

describe('a run loads', () => {
  test('no engine for a project without a policy', async () => {
    expect(await loadedBy({})).toEqual({ code: 0, parts: [] });
  });

  test.each([
    ['clusterPolicy', ['JMESPath', 'CEL']],
    ['kyvernoCel', ['CEL']],
    ['apiServer', ['CEL']],
    ['gatekeeper', ['CEL']],
    ['policyController', []],
  ] as const)('only %s, with %j', async (engine, languages) => {
    expect(await loadedBy({ 'policy.yaml': POLICIES[engine] })).toEqual({ code: 1, parts: [engine, ...languages] });
  });

  test('the engine of a policy from outside the project, beside those of its own', async () => {
    const outside = folder({ 'policy.yaml': POLICIES.gatekeeper });
    const own = { 'policy.yaml': toYaml(...admissionPolicy('true')) };
    expect(await loadedBy(own, '--policy', outside)).toEqual({ code: 1, parts: ['apiServer', 'gatekeeper', 'CEL'] });
  });

  test('the engine of a policy on standard input, to show its mistakes', async () => {
    const input = toYaml(constraint('House', { enforcementAction: 'Deny' }));
    const { findings } = await report(['check', '-'], { input });
    expect(findings.map(({ rule }) => rule)).toContain('policy-invalid');
  });
});

test('in the editor, the first policy of each engine judges as soon as it is typed', async () => {
  const client = await connect({ ...LENIENT, 'policy.yaml': '# next\n' });
  await Promise.all([client.open('app.yaml'), client.open('policy.yaml')]);
  await expectRules(client, 'app.yaml');
  const expected: string[] = [];
  for (const [engine, text] of Object.entries(POLICIES)) {
    await client.replace('policy.yaml', '# next', `---\n${text}# next`);
    expected.unshift(engine === 'policyController' ? 'image-signature' : 'policy-violation');
    await expectRules(client, 'app.yaml', ...expected);
  }

  // The server's own thread answers a keystroke, and must have every one of them too.
  const before = client.published.length;
  await client.replace('app.yaml', 'apiVersion', '\napiVersion');
  await client.hover('app.yaml', 'kind');
  await client.replace('app.yaml', 'kind: Pod', 'kind: Service');
  await expectRules(client, 'app.yaml');
  const answers = client.published
    .slice(before)
    .filter(({ uri, version }) => uri.endsWith('app.yaml') && version === 2);
  expect(new Set(answers.map(({ diagnostics }) => diagnostics.length))).toEqual(new Set([expected.length]));
});

describe('an image that policy-controller refuses by its name', () => {
  const project = (more: object = {}) => ({ cwd: folder({ ...LENIENT, 'policy.yaml': NO_IMAGE, ...more }) });

  test('is one and the same finding with and without look-ups', async () => {
    const options = project();
    const [plain, lookedUp] = await Promise.all([report(['check'], options), report(['check', '--images'], options)]);
    expect(plain).toMatchObject({
      code: 1,
      findings: [{ rule: 'image-signature', mode: 'enforce', path: 'app.yaml' }],
    });
    expect(lookedUp.findings).toEqual(plain.findings);
  });

  test('is left alone under images.ignore', async () => {
    const config = { ...LENIENT['.podmit.yaml'], images: { ignore: ['*'] } };
    expect(await report(['check'], project({ '.podmit.yaml': config }))).toMatchObject({ code: 0, findings: [] });
  });
});
