// Fixes that know whom an image runs as, on the command line and in the editor.
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import type { OverviewAnswer } from '../../shared/messages';
import { podmit, report } from '../support/command';
import { folder, read, toYaml } from '../support/folder';
import { connect, eventually } from '../support/lsp';
import { AUTO, verify } from '../support/lsp-images';
import { barePod } from '../support/lsp-manifests';
import { CONTAINER_SETTINGS, pod, POD_SETTINGS } from '../support/manifests';
import { hang, passwd } from '../support/registry';
import { registryForTest } from '../support/registry/inspect';
import { podOf, preloading } from '../support/registry/project';

async function images() {
  const registry = await registryForTest();
  const push = (name: string, user?: string) =>
    registry.push(`${name}:1`, { user, layers: [passwd({ nobody: 65_534, admin: 0 })] }).reference;
  return {
    registry,
    numeric: push('numeric', '1000'),
    named: push('named', 'nobody'),
    grouped: push('grouped', 'nobody:7'),
    root: push('root'),
    alias: push('alias', 'admin'),
    ghost: push('ghost', 'ghost'),
    absent: `${registry.host}/absent:1`,
  };
}

/** Hardened, with no UID of its own. */
const hardPod = (image: string) => toYaml(podOf(image, {}));
const running = (...references: string[]) =>
  pod({ containers: references.map((image, index) => ({ name: `c${index}`, image })) });
const settingsIn = (cwd: string, name: string) =>
  parse(read(cwd, name)).spec.containers.map(({ securityContext }: { securityContext?: object }) => securityContext);

describe('fix --images', () => {
  test('gives each named user its UID, and leaves what would not start', async () => {
    const { registry, numeric, named, grouped, root, alias, ghost, absent } = await images();
    const left = { absent, alias, ghost, root, variable: '${IMAGE}' };
    const cwd = folder({
      'web.yaml': running(numeric, named, grouped),
      ...Object.fromEntries(Object.entries(left).map(([name, image]) => [`${name}.yaml`, running(numeric, image)])),
    });
    const { code, summary } = await report(['fix', '--images'], { cwd });
    expect(settingsIn(cwd, 'web.yaml')).toEqual([
      CONTAINER_SETTINGS,
      { ...CONTAINER_SETTINGS, runAsUser: 65_534 },
      { ...CONTAINER_SETTINGS, runAsUser: 65_534, runAsGroup: 7 },
    ]);
    expect(parse(read(cwd, 'web.yaml')).spec.securityContext).toEqual(POD_SETTINGS);
    expect([code, summary.changed, summary.imagesAtRisk]).toEqual([1, ['web.yaml'], []]);
    expect(summary.skipped.map(({ reason }: { reason: string }) => reason)).toEqual([
      expect.stringMatching(/^it might not start, as the image of "c1" could not be looked up \(.+\)$/),
      'it would not start, as the image of "c1" runs as root',
      expect.stringContaining('"ghost", which its /etc/passwd does not list'),
      'it would not start, as the image of "c1" runs as root',
      expect.stringContaining('is named by a variable'),
    ]);
    expect(registry.requests.filter(({ url }) => /referrers|sha256-/.test(url))).toEqual([]);
  });

  test('mends a pod that was hardened without it, and reports one that it cannot mend', async () => {
    const { named, root, absent } = await images();
    const ignoring = `# podmit-ignore-file: image-user\n${hardPod(named)}`;
    const cwd = folder({
      'a.yaml': hardPod(named),
      'b.yaml': hardPod(root),
      'c.yaml': ignoring,
      'd.yaml': hardPod(absent),
    });
    const { code, summary, findings } = await report(['fix', '--images'], { cwd });
    expect([code, summary.changed, settingsIn(cwd, 'a.yaml')]).toMatchObject([1, ['a.yaml'], [{ runAsUser: 65_534 }]]);
    expect(findings).toMatchObject([{ path: 'b.yaml', rule: 'image-user' }]);
    expect(summary.warnings).toEqual([expect.stringContaining(`not known whether ${absent} starts`)]);
  });

  test.each([
    ['a level that needs no runAsNonRoot', ['--level', 'baseline'], {}, 0],
    ['a UID from the user', ['--run-as-user', '7'], {}, 0],
    ['another namespace', ['--only-namespace', 'other'], {}, 0],
    ['an image that the config ignores', [], { images: { ignore: ['*'] } }, 1],
  ])('asks no registry for %s', async (_, flags, config, exit) => {
    const { registry, named } = await images();
    const cwd = folder({ '.podmit.yaml': config, 'web.yaml': running(named) });
    const { code } = await podmit(['fix', '--images', ...flags], { cwd });
    expect([code, registry.requests]).toEqual([exit, []]);
  });

  test('--timeout ends the wait, and --refresh follows a tag that has moved', async () => {
    const { registry, numeric } = await images();
    const options = { cwd: folder({ 'web.yaml': running(numeric) }), env: { PODMIT_CACHE_DIR: folder() } };
    const fix = async (...flags: string[]) => (await podmit(['fix', '--images', '--diff', ...flags], options)).stderr;
    expect(await fix()).toContain('Would fix 1 workload');
    registry.push('numeric:1');
    expect(await fix('--refresh')).toContain('runs as root');
    registry.intercept(hang);
    expect(await fix('--refresh', '--timeout', '0.2')).toContain('could not be looked up');
  });
});

describe('plain fix', () => {
  const TERMINAL = preloading('for (const stream of ["stdin", "stdout", "stderr"]) process[stream].isTTY = true');

  async function fix(input: string, env: object, flags: string[] = []) {
    const { registry, named } = await images();
    const cwd = folder({ 'web.yaml': running(named) });
    const { code, stderr } = await podmit(['fix', ...flags], { cwd, input, env: { CI: undefined, ...env } });
    const asked = stderr.includes(`Podmit can ask ${registry.host}`);
    return { code, asked, contacted: registry.requests.length > 0, settings: settingsIn(cwd, 'web.yaml')[0] };
  }

  test.each([
    ['\n', 0, true, { ...CONTAINER_SETTINGS, runAsUser: 65_534 }],
    ['what?\nno\n', 0, false, CONTAINER_SETTINGS],
    ['', 2, false, undefined],
  ])('offers the look-up in a terminal, and is told %j', async (input, code, contacted, settings) => {
    expect(await fix(input, TERMINAL)).toEqual({ code, asked: true, contacted, settings });
  });

  test('a yes covers only the images that the question names', async () => {
    const [own, other] = [await images(), await images()];
    const cwd = folder({ 'a.yaml': running(own.numeric), 'b.yaml': hardPod(other.named) });
    const { stdout } = await podmit(['fix'], { cwd, input: 'y\n', env: { ...TERMINAL, CI: undefined } });
    expect([stdout.includes('Fixed 1 workload'), stdout.includes('now need'), other.registry.requests]).toEqual([
      true,
      false,
      [],
    ]);
  });

  test.each([
    ['when its output is piped', preloading('process.stdin.isTTY = process.stderr.isTTY = true'), []],
    ['when its input is piped', preloading('process.stdout.isTTY = process.stderr.isTTY = true'), []],
    ['in CI', { ...TERMINAL, CI: 'true' }, []],
    ['when it writes nothing', TERMINAL, ['--diff']],
  ])('asks nobody %s', async (_, env, flags) => {
    expect(await fix('y\n', env, flags)).toMatchObject({ code: 0, asked: false, contacted: false });
  });
});

test('namespaces tells a fix that works from one that works if the image is not root', async () => {
  const { named, root } = await images();
  const cwd = folder({ 'a.yaml': running(named), 'b.yaml': running(root) });
  const blockers = async (...flags: string[]) =>
    JSON.parse((await podmit(['namespaces', '--format', 'json', ...flags], { cwd })).stdout).namespaces[0].blockers;
  expect(await blockers()).toMatchObject([named, root].map((image) => ({ fixable: true, imagesAtRisk: [image] })));
  expect(await blockers('--images')).toMatchObject([
    { fixable: true, imagesAtRisk: [] },
    { fixable: false, reason: expect.stringContaining('runs as root') },
  ]);
});

describe('the editor', () => {
  const MANUAL = { settings: { images: { verify: 'manual' } } };

  async function opened(text: string, options: object) {
    const client = await connect({ 'web.yaml': text }, options);
    await client.open('web.yaml');
    const titles = async (needle: string) => (await client.actions('web.yaml', needle)).map(({ title }) => title);
    return { client, titles };
  }

  test('adds the UID with runAsNonRoot', async () => {
    const { titles } = await opened(barePod((await images()).named), AUTO);
    await eventually(async () =>
      expect(await titles('name: app')).toEqual(
        expect.arrayContaining([
          "Make web restricted (with runAsUser: 65534, the image's nobody)",
          "Set runAsNonRoot: true on the pod (with runAsUser: 65534, the image's nobody)",
        ]),
      ),
    );
  });

  test('fixes image-user', async () => {
    const { named } = await images();
    const { client } = await opened(hardPod(named), AUTO);
    await eventually(async () => {
      const [first] = await client.actions('web.yaml', named);
      expect(first?.title).toBe("Set runAsUser: 65534 (the image's nobody)");
      expect(JSON.stringify(first?.edit)).toContain('runAsUser: 65534');
    });
  });

  test('in bulk, leaves an image that runs as root', async () => {
    const { client } = await opened(barePod((await images()).root), AUTO);
    expect(await client.run('podmit.makeRestricted', [client.uriOf('web.yaml')])).toContain('runs as root');
  });

  test('contacts nobody for a fix where it may not do so unasked', async () => {
    const { registry, named } = await images();
    const { client, titles } = await opened(barePod(named), MANUAL);
    await eventually(async () => expect((await titles('name: app'))[0]).toContain('needs a numeric non-root user'));
    expect(await client.run('podmit.makeRestricted', [client.uriOf('web.yaml')])).toContain('Fixed Pod web');
    expect(registry.requests).toEqual([]);
  });

  test.each([
    ['numeric', 'The wrench makes it restricted.', true],
    ['named', 'it starts if the image gives its named user a UID', true],
    ['root', 'It needs a decision, as it would not start', false],
  ] as const)('the view says what is known of a %s user', async (name, sentence, hasFix) => {
    const { client } = await opened(barePod((await images())[name]), MANUAL);
    const row = async () =>
      (await client.connection.sendRequest<OverviewAnswer>('podmit/overview')).rows[0]!.children![0]!;
    expect((await row()).details.join()).toContain('it starts if the image is not root');
    await verify(client, 'web.yaml');
    await eventually(async () => expect((await row()).details.join()).toContain(sentence));
    expect((await row()).fix !== undefined).toBe(hasFix);
  });
});
