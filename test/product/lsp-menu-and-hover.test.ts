// What the lightbulb and the hover say where several findings share a place.
import { describe, expect, test } from 'vitest';
import { type Client, connect, eventually } from '../support/lsp';
import { barePod, hardPod, namespace } from '../support/lsp-manifests';
import { denying, house } from '../support/pod-policies';

const IN_VS_CODE = { initializationOptions: { customMessages: true } };

const policy = (name: string, validate: object, failureAction = 'Enforce') => ({
  apiVersion: 'kyverno.io/v1',
  kind: 'ClusterPolicy',
  metadata: { name },
  spec: {
    rules: [
      {
        name: 'r',
        match: { any: [{ resources: { kinds: ['Pod'] } }] },
        validate: { failureAction, message: `Breaks ${name}`, ...validate },
      },
    ],
  },
});
const needing = (name: string, field: string, action?: string) =>
  policy(name, { pattern: { spec: { containers: [{ [field]: '?*' }] } } }, action);

async function opened(text: string, policies: object[] = [], options: object = IN_VS_CODE) {
  const files = Object.fromEntries(policies.map((one, index) => [`policy-${index}.yaml`, one]));
  const client = await connect({ ...files, 'pod.yaml': text }, options);
  await client.open('pod.yaml');
  return client;
}

const titlesAt = async (client: Client, needle: string) =>
  (await client.actions('pod.yaml', needle)).map(({ title }) => title);

/** Waits until just these policies have a finding. */
function expectPolicies(client: Client, ...names: string[]) {
  const shown = () =>
    client.diagnostics('pod.yaml')?.flatMap(({ message }) => /Breaks (\S+)\./.exec(message as string)?.[1] ?? []);
  return eventually(() => expect(shown()?.sort()).toEqual(names));
}

describe('ignoring a policy', () => {
  const POLICIES = [needing('dir', 'workingDir'), needing('dir.v2', 'workingDir')];

  test.each([
    ['dir', 'dir.v2'],
    ['dir.v2', 'dir'],
  ])('%s leaves %s', async (ignored, other) => {
    const client = await opened(barePod(), POLICIES);
    await expectPolicies(client, 'dir', 'dir.v2');
    const ignores = (await client.actions('pod.yaml', 'app')).filter(({ title }) => title.startsWith('Ignore'));
    expect(ignores.map(({ title }) => title)).toEqual([
      'Ignore policy-violation/dir here',
      'Ignore policy-violation/dir.v2 here',
      'Ignore allow-privilege-escalation, capabilities and 2 more here',
    ]);
    await client.apply(ignores.find(({ title }) => title.includes(`/${ignored} `))!.edit!);
    await expectPolicies(client, other);
  });

  test('a comment with no name after the rule silences every policy', async () => {
    const client = await opened(hardPod(), POLICIES);
    await expectPolicies(client, 'dir', 'dir.v2');
    await client.replace('pod.yaml', 'apiVersion', '# podmit-ignore: policy-violation\napiVersion');
    await expectPolicies(client);
  });

  test('many policies share one reason and three Ignore entries', async () => {
    const client = await opened(
      hardPod(),
      ['a', 'b', 'c', 'd'].map((name) => needing(name, 'workingDir')),
    );
    await expectPolicies(client, 'a', 'b', 'c', 'd');
    expect(await titlesAt(client, 'app')).toEqual([
      expect.stringMatching(/^No fix for policy-violation\/a, policy-violation\/b and 2 more: the policy does not/),
      'Ignore policy-violation/a here',
      'Ignore policy-violation/b here',
      'Ignore policy-violation/c, policy-violation/d here',
    ]);
  });

  test.each([
    ['Enforce', false],
    ['Audit', true],
  ])('with %s, whether the pod can still be made restricted is %s', async (action, isOffered) => {
    const text = `# podmit-ignore: policy-violation/dir\n${barePod()}`;
    const client = await opened(text, [needing('dir', 'workingDir', action), needing('other', 'workingDir', 'Audit')]);
    await expectPolicies(client, 'other');
    expect((await titlesAt(client, 'app #')).some((title) => title.startsWith('Make'))).toBe(isOffered);
  });
});

describe('the hover', () => {
  test.each([
    [4, [], /^$/],
    [3, ['runAsNonRoot: true'], /^The level is restricted:latest, assumed .* gives one\.$/],
    [
      2,
      ['runAsNonRoot: true', 'seccompProfile: { type: RuntimeDefault }'],
      /^The level is .* calls this "[^"]+", "[^"]+"\.$/,
    ],
  ])(
    'of %i findings has the verdict and the cure, and only what else fits below their messages',
    async (_, set, more) => {
      const client = await opened(`${barePod()}      securityContext: { ${set.join(', ')} }\n`);
      const [first, ...rest] = (await client.hover('pod.yaml', 'securityContext'))!.split('\n\n');
      expect(first).toBe('**Namespace shop may refuse this pod.** Open the lightbulb to add the missing settings.');
      expect(rest.join()).toMatch(more);
    },
  );

  test('adds nothing to a note, whose message says it all', async () => {
    const files = { 'pod.yaml': barePod(), 'kustomization.yaml': 'resources: [gone.yaml]\n' };
    const client = await connect(files, { initializationOptions: { customMessages: true } });
    await client.open('kustomization.yaml');
    await eventually(() => expect(client.diagnostics('kustomization.yaml')).toMatchObject([{ code: 'not-rendered' }]));
    const position = client.diagnostics('kustomization.yaml')![0]!.range.start;
    expect(await client.about('hover', 'kustomization.yaml', { position })).toBeNull();
  });

  test('links to the Namespace once for the findings in one place', async () => {
    const client = await opened(`${barePod()}---\n${namespace('restricted')}`);
    await eventually(() =>
      expect(client.diagnostics('pod.yaml')!.map((one) => one.relatedInformation?.length ?? 0)).toEqual([1, 0, 0, 0]),
    );
  });

  test('has the gravest verdict first, and the field that a pattern asks for', async () => {
    const client = await opened(barePod(), [needing('dir', 'workingDir')]);
    await expectPolicies(client, 'dir');
    expect((await client.hover('pod.yaml', 'app'))!.split('\n\n')).toEqual([
      '**ClusterPolicy "dir", rule "r" refuses this pod.** Open the lightbulb to fix 4 of these 5 findings.',
      'The rule looks for workingDir.',
      '**Namespace shop may refuse this pod.**',
    ]);
  });

  test("on an image keeps a policy's verdict, and the message names the container and the image", async () => {
    const noLatest = policy('tags', { pattern: { spec: { containers: [{ image: '!*:latest' }] } } });
    const client = await opened(hardPod('web:latest'), [noLatest]);
    await expectPolicies(client, 'tags');
    expect(client.diagnostics('pod.yaml')![0]!.message).toBe('Container "app": Breaks tags. Its image is web:latest.');
    expect(await client.hover('pod.yaml', 'web:latest')).toMatch(
      /^\*\*ClusterPolicy "tags", rule "r" refuses this pod\.\*\* This takes a change by hand\.\n\n.*web:latest/,
    );
  });

  const lacksKey = { key: 'livenessProbe', operator: 'AllNotIn', value: '{{ keys(element) }}' };
  test.each([
    [
      'goes through all keys',
      { foreach: [{ list: 'request.object.spec.containers', deny: { conditions: [lacksKey] } }] },
    ],
    [
      'takes any of several fields',
      {
        cel: {
          expressions: [{ expression: 'object.spec.containers.all(c, has(c.livenessProbe) || has(c.startupProbe))' }],
        },
      },
    ],
  ])('names no field for a rule that %s', async (_, validate) => {
    const client = await opened(hardPod(), [policy('probes', validate)]);
    await expectPolicies(client, 'probes');
    expect(await client.hover('pod.yaml', 'app')).toBe(
      '**ClusterPolicy "probes", rule "r" refuses this pod.** This takes a change by hand.',
    );
  });
});

test('only a project with several clusters has them named, and by the hover alone if a finding holds in all', async () => {
  const client = await connect({ '.podmit.yaml': { clusters: { cluster: {} } }, 'pod.yaml': barePod() }, IN_VS_CODE);
  const message = () => client.diagnostics('pod.yaml')?.[0]?.message;
  await client.open('pod.yaml');
  await eventually(async () => expect(await client.hover('pod.yaml', 'app')).toContain('may refuse this pod.'));
  expect(message()).not.toContain('cluster');
  await client.touch('.podmit.yaml', { clusters: { cluster: {}, edge: {} } });
  await eventually(async () =>
    expect(await client.hover('pod.yaml', 'app')).toContain('in the clusters "cluster", edge.'),
  );
  expect(message()).not.toContain('cluster');
});

test('the link to a policy does not repeat a name that the message has', async () => {
  const context = [{ name: 'x', apiCall: { urlPath: '/api' } }];
  const policy = house({ context, validate: denying({ key: '{{ x.kind }}', operator: 'Equals', value: 'a' }) });
  const client = await connect({ 'policy.yaml': policy, 'pod.yaml': hardPod('web:1') }, IN_VS_CODE);
  await client.open('pod.yaml');
  await eventually(() =>
    expect(client.diagnostics('pod.yaml')).toMatchObject([
      { message: expect.stringContaining('ClusterPolicy'), relatedInformation: [{ message: 'It is defined here' }] },
    ]),
  );
});

test('the hover of an image that nobody has looked up leaves its digest out', async () => {
  const client = await connect({ 'pod.yaml': barePod(`web:1@sha256:${'a'.repeat(64)}`) }, IN_VS_CODE);
  await client.open('pod.yaml');
  await eventually(async () => expect(await client.hover('pod.yaml', 'web:1')).toBe('`web:1` has not been verified.'));
});

test("in VS Code, a hover does not follow a finding's message with the summary of its rule", async () => {
  const client = await connect({ 'ns.yaml': namespace('restrictd') }, IN_VS_CODE);
  await client.open('ns.yaml');
  await eventually(() => expect(client.diagnostics('ns.yaml')).toMatchObject([{ code: 'namespace-label' }]));
  expect(await client.hover('ns.yaml', 'restrictd')).toBeUndefined();
});
