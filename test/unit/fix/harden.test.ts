import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { arbitraryStyle, notesIn, written } from '../../support/arbitrary-yaml';
import { bulkFix, hardened, menus, offers, rules, textOf, type Source } from '../../support/engine';
import { BARE_SPEC, deployment, pod, podText, restrictedSpec, yaml } from '../../support/manifests';

test('pod settings go on the pod and container settings on each container, in one edit', async () => {
  const before = yaml`
    initContainers:
    - name: migrate   # runs first
      image: migrate:1
      securityContext:
        capabilities:
          drop: [all]
    containers:
    - name: web
      image: web:1
      securityContext: {}  # none yet
  `;
  const after = yaml`
    initContainers:
    - name: migrate   # runs first
      image: migrate:1
      securityContext:
        capabilities:
          drop: [ALL]
        allowPrivilegeEscalation: false
    containers:
    - name: web
      image: web:1
      securityContext:  # none yet
        allowPrivilegeEscalation: false
        capabilities:
          drop:
          - ALL
    securityContext:
      runAsNonRoot: true
      seccompProfile:
        type: RuntimeDefault
  `;
  expect(await hardened(podText(before))).toBe(podText(after));
});

describe('a workload that asks for more on purpose is left alone in bulk', () => {
  const container = (securityContext: object) => ({ containers: [{ name: 'web', image: 'web:1', securityContext }] });
  test.each([
    container({ runAsUser: 0 }),
    container({ privileged: true }),
    container({ capabilities: { add: ['NET_ADMIN'] } }),
    { ...BARE_SPEC, hostNetwork: true },
  ])('%j', async (spec) => {
    const list = (...items: object[]) => ({ apiVersion: 'v1', kind: 'List', items });
    expect(parse(await hardened(list(pod(spec), pod())))).toEqual(list(pod(spec), pod(restrictedSpec())));
  });
});

test('a Windows pod gets only runAsNonRoot', async () => {
  const spec = { os: { name: 'windows' }, ...BARE_SPEC };
  expect(parse(await hardened(pod(spec)))).toEqual(pod({ ...spec, securityContext: { runAsNonRoot: true } }));
});

test('one anchor for both levels gives neither the fields of the other', async () => {
  const source = podText(yaml`
    securityContext: &shared
      runAsUser: 1000
    containers:
      - { name: web, image: "web:1", securityContext: *shared }
  `);
  expect(rules(await hardened(source))).toEqual([]);
});

describe('"Make NAME restricted"', () => {
  async function offer(source: Source, user?: string) {
    const fix = (await menus(source, { user }))[0]!.fixes.find(({ title }) => title.startsWith('Make '));
    return fix && { title: fix.title, left: rules(fix.text) };
  }

  test('says what the image needs, or that it will not start', async () => {
    expect(await offer(pod())).toEqual({
      title: 'Make web restricted (the image needs a numeric non-root user)',
      left: [],
    });
    expect((await offer(pod(), 'root'))?.title).toMatch(/will not start, as the image of "web" runs as root/);
  });

  test('says what it cannot decide', async () => {
    expect(await offer(pod({ ...BARE_SPEC, hostPID: true }))).toEqual({
      title: expect.stringMatching(/^Make web restricted in part \(host-namespaces still needs a decision/),
      left: ['host-namespaces'],
    });
  });

  test('leaves the other workloads of the file', async () => {
    expect((await offer([pod(), deployment()]))?.left).toHaveLength(4);
  });

  test('is not offered for a patch', async () => {
    expect(await offer(deployment({ hostPID: true }))).toBeUndefined();
  });
});

test('in any style and with any anchors, the bulk fix admits the pod, keeps its comments and then has nothing to do', async () => {
  // prettier-ignore
  const settings = fc.constantFrom(undefined, null, {}, { runAsUser: 7 }, { capabilities: null }, { capabilities: { drop: [] } },
    { capabilities: { drop: ['NET_RAW'] } }, { capabilities: { drop: ['all'] }, allowPrivilegeEscalation: false });
  const podSettings = fc.constantFrom(undefined, null, {}, { fsGroup: 7 }, { runAsNonRoot: null });
  await fc.assert(
    fc.asyncProperty(
      fc.array(settings, { minLength: 1, maxLength: 4 }),
      podSettings,
      arbitraryStyle,
      async (all, own, style) => {
        const containers = all.map((securityContext, n) => ({ name: `c${n}`, securityContext, image: 'web:1' }));
        const before = written(deployment({ securityContext: own, containers }), style);
        const after = await hardened(before);
        expect(rules(after)).toEqual([]);
        expect(notesIn(after)).toEqual(notesIn(before));
        expect(await hardened(after)).toBe(after);
      },
    ),
  );
});

test('a workload that is admitted is not touched', async () => {
  expect(await hardened(pod(), { flags: { level: 'baseline' } })).toBe(textOf(pod()));
});

describe('the bulk fix only tightens', () => {
  const lenient = { flags: { level: 'privileged' } } as const;
  const withContainer = (fields: object) => pod({ containers: [{ name: 'web', image: 'web:1', ...fields }] });

  test.each([
    ['a near miss', { securityContext: { unprivileged: true } }, 'misplaced-field'],
    ['another letter case', { securityContext: { Privileged: true } }, 'privileged'],
    ['another level', { runAsUser: 0 }, 'run-as-user'],
  ])('so %s does not switch a privilege on', async (_, fields, rule) => {
    expect(await bulkFix(withContainer(fields), lenient)).toMatchObject({
      edits: [],
      skipped: [{ reason: `it needs a decision on ${rule}` }],
    });
  });

  test('and corrects the letter case of a setting that does', async () => {
    const fixed = await hardened(withContainer({ securityContext: { readOnlyRootFileSystem: true } }), lenient);
    expect(parse(fixed)).toEqual(withContainer({ securityContext: { readOnlyRootFilesystem: true } }));
  });
});

test('nothing spills through an anchor, from the bulk fix or from the lightbulb', async () => {
  const source = podText(yaml`
    containers:
      - { name: web, image: "web:1", securityContext: &none {}, resources: *none }
  `);
  const texts = [await hardened(source), ...(await offers(source)).map(({ text }) => text)];
  expect(texts.map((text) => parse(text).spec.containers[0].resources)).toEqual([{}, {}, {}, {}, {}]);
  expect(rules(texts[0]!)).toEqual([]);
});
