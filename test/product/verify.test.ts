import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { podmit, report } from '../support/command';
import { folder, read, toYaml } from '../support/folder';
import { generateKey, vacantHost } from '../support/registry';
import { filesIn } from '../support/registry/files';
import { registryForTest, signedImage } from '../support/registry/inspect';
import { podOf, projectOf, statuses, trusting } from '../support/registry/project';

/** A registry with an image of each kind, and the key that signed the good one. */
async function setUp() {
  const { registry, image: good, key } = await signedImage();
  const [unsigned, strange, copied] = [registry.push('a:v1'), registry.push('b:v1'), registry.push('c:v1')];
  await registry.sign(strange, generateKey(), { form: 'legacy' });
  await registry.sign(copied, key, { copiedFrom: good });
  const references = {
    good: good.reference,
    unsigned: unsigned.reference,
    strange: strange.reference,
    copied: copied.reference,
    missing: `${registry.host}/a:nope`,
    down: `${await vacantHost()}/web:v1`,
    templated: '${IMAGE}',
  };
  return { registry, key, good, unsigned, references };
}
type Kind = keyof Awaited<ReturnType<typeof setUp>>['references'];

describe('statuses and exit codes', () => {
  it.each<[Kind, object | undefined, string, string[], number]>([
    ['good', {}, 'verified', [], 0],
    ['good', { requireLog: true }, 'rejected not-logged', ['error image-signature'], 1],
    ['good', { annotations: { env: 'prod' } }, 'rejected annotations', ['error image-signature'], 1],
    ['unsigned', {}, 'unsigned', ['error image-signature'], 1],
    ['unsigned', { mode: 'audit' }, 'unsigned', ['warning image-signature'], 0],
    ['strange', {}, 'rejected other-signer', ['error image-signature'], 1],
    ['copied', {}, 'rejected other-digest', ['error image-signature'], 1],
    ['missing', {}, 'unknown not-found', ['info image-unverifiable'], 3],
    ['down', {}, 'unknown unreachable', ['info image-unverifiable'], 3],
    ['down', { mode: 'audit' }, 'unknown unreachable', ['info image-unverifiable'], 0],
    ['templated', {}, 'skipped templated', [], 0],
    ['strange', undefined, 'signed', [], 0],
    ['unsigned', undefined, 'unsigned', ['warning image-signature'], 1],
    ['copied', undefined, 'rejected other-digest', ['warning image-signature'], 1],
  ])('a %s image under the rule %j is %s', async (kind, rule, status, findings, code) => {
    const { key, references } = await setUp();
    const run = await report(['verify'], { cwd: projectOf(references[kind], rule && trusting(key, rule)) });
    expect(statuses(run)).toEqual([status]);
    expect(run.findings.map((finding) => `${finding.severity} ${finding.rule}`)).toEqual(findings);
    expect(run.code).toBe(code);
  });

  it('puts a finding that blocks before an image that went unchecked', async () => {
    const { key, references } = await setUp();
    const cwd = projectOf([references.down, references.unsigned], trusting(key));
    expect((await podmit(['verify'], { cwd })).code).toBe(1);
  });

  it('fails on an audit finding with --strict', async () => {
    const { key, references } = await setUp();
    const cwd = projectOf(references.unsigned, trusting(key, { mode: 'audit' }));
    expect((await podmit(['verify', '--strict'], { cwd })).code).toBe(1);
  });

  it('asks nothing about an image that is ignored or not covered', async () => {
    const { registry, key, references } = await setUp();
    const config = trusting(key, { images: ['*/shop/*'] }, { ignore: ['*/a'], uncovered: 'ignore' });
    const run = await report(['verify'], { cwd: projectOf([references.unsigned, references.strange], config) });
    expect([statuses(run), run.code]).toEqual([['skipped ignored', 'skipped not-covered'], 0]);
    expect(registry.requests).toEqual([]);
  });

  it.each([
    [['--image', ' '], '--image needs'],
    [['--timeout', '0'], 'positive number'],
    [['--timeout', 'soon'], 'positive number'],
    [['--insecure-registry', 'registry.test/shop'], 'one HOST or HOST:PORT'],
    [['--insecure-registry', 'a.test,b.test'], 'one HOST or HOST:PORT'],
    [['missing.yaml'], 'does not exist'],
  ])('takes %j for wrong usage', async (flags, message) => {
    expect(await podmit(['verify', ...flags])).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });

  it('does not let a project name an insecure registry', async () => {
    const cwd = projectOf([], { '.podmit.yaml': { images: { insecureRegistries: ['127.0.0.1'] } } });
    expect(await podmit(['verify'], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('insecureReg'),
    });
  });
});

describe('check', () => {
  it('stays offline without --images, and alone reports Pod Security with it', async () => {
    const { registry, key, references } = await setUp();
    const cwd = folder({ 'pod.yaml': podOf(references.unsigned, { runAsUser: 0 }), ...trusting(key) });
    const rules = async (...args: string[]) => (await report(args, { cwd })).findings.map(({ rule }) => rule);
    expect(await rules('check')).toEqual(['run-as-user']);
    expect(registry.requests).toEqual([]);
    expect(await rules('check', '--images')).toEqual(['run-as-user', 'image-signature']);
    expect(await rules('verify')).toEqual(['image-signature']);
  });

  it('exits with 3 when --images meets an outage', async () => {
    const cwd = projectOf(`${await vacantHost()}/web:v1`);
    expect((await podmit(['check', '--images'], { cwd })).code).toBe(3);
  });
});

describe('--image', () => {
  it("holds loose images to the working folder's config, and leaves its files out", async () => {
    const { key, good, references } = await setUp();
    const cwd = projectOf(references.copied, trusting(key));
    const run = await report(['verify', '--image', good.reference, '--image', references.unsigned], { cwd });
    expect(run.images).toMatchObject([
      { image: good.reference, status: 'verified', digest: good.digest, signers: [{ key: 'cosign.pub' }] },
      { image: references.unsigned, status: 'unsigned' },
    ]);
    expect([run.workloads, run.code]).toEqual([[], 1]);
  });

  it('goes with paths', async () => {
    const { key, references } = await setUp();
    const cwd = projectOf(references.copied, trusting(key));
    const run = await report(['verify', 'pod.yaml', '--image', references.good], { cwd });
    expect(statuses(run).sort()).toEqual(['rejected other-digest', 'verified']);
  });
});

describe('--pin', () => {
  it('adds the digest to what is verified, changes nothing else, and then has nothing to do', async () => {
    const { key, good, references } = await setUp();
    const pod = toYaml(podOf([good.reference, references.unsigned, references.strange]));
    const before = pod.replace(good.reference, `"${good.reference}" # current`).replaceAll('\n', '\r\n');
    const cwd = folder({ 'pod.yaml': before, ...trusting(key) });
    const first = await podmit(['verify', '--pin'], { cwd });
    expect(first).toMatchObject({ code: 1, stdout: expect.stringContaining('Pinned 1 image in pod.yaml.') });
    expect((await podmit(['verify', '--pin'], { cwd })).stdout).toContain('No image was pinned.');
    expect(read(cwd, 'pod.yaml')).toBe(before.replace(good.reference, good.pinned));
  });

  it('writes the digest that was verified, although the tag moves meanwhile', async () => {
    const { registry, key, good } = await setUp();
    registry.intercept(({ url }, next) => {
      if (url.includes('/blobs/')) registry.push('shop/web:v1');
      return next();
    });
    const cwd = projectOf(good.reference, trusting(key));
    const run = await report(['verify', '--pin', '--refresh'], { cwd });
    expect(run.images).toMatchObject([{ image: good.pinned, status: 'verified' }]);
    expect(read(cwd, 'pod.yaml')).toContain(good.pinned);
  });

  it('leaves an image that is merely signed', async () => {
    const { good } = await setUp();
    const cwd = projectOf(good.reference);
    expect((await podmit(['verify', '--pin'], { cwd })).stdout).toContain('No image was pinned.');
    expect(read(cwd, 'pod.yaml')).not.toContain('@sha256');
  });

  it('sends standard input to standard output, and the report to standard error', async () => {
    const { key, good } = await setUp();
    const input = toYaml(podOf(good.reference));
    const run = await podmit(['verify', '--pin', '-'], { cwd: folder(trusting(key)), input });
    expect(run).toMatchObject({ code: 0, stdout: input.replace(good.reference, good.pinned) });
    expect(run.stderr).toContain('Images: 1 verified.');
  });

  it('gives the pinned reference where it has no file to write it to', async () => {
    const { key, good } = await setUp();
    const run = await podmit(['verify', '--pin', '--image', good.reference], { cwd: folder(trusting(key)) });
    expect(run).toMatchObject({ code: 0, stdout: expect.stringContaining(`Write it yourself: ${good.pinned}\n`) });
  });
});

describe('the cache', () => {
  it('answers a second run, until --refresh', async () => {
    const { registry, key, unsigned } = await setUp();
    const options = { cwd: projectOf(unsigned.reference, trusting(key)), env: { PODMIT_CACHE_DIR: folder() } };
    expect(statuses(await report(['verify'], options))).toEqual(['unsigned']);
    await registry.sign(unsigned, key);
    registry.requests.length = 0;
    expect(statuses(await report(['verify'], options))).toEqual(['unsigned']);
    expect(registry.requests).toEqual([]);
    expect(statuses(await report(['verify', '--refresh'], options))).toEqual(['verified']);
  });

  it('does not hide an outage from --refresh', async () => {
    const { registry, key, good } = await setUp();
    const options = { cwd: projectOf(good.pinned, trusting(key)), env: { PODMIT_CACHE_DIR: folder() } };
    await podmit(['verify'], options);
    await registry.close();
    expect(statuses(await report(['verify'], options))).toEqual(['verified']);
    expect(statuses(await report(['check', '--images', '--refresh'], options))).toEqual(['unknown unreachable']);
  });

  it('is shared by commands that run at once, and does no harm when it is corrupt', async () => {
    const { key, references } = await setUp();
    const cwd = projectOf([references.good, references.unsigned], trusting(key));
    const env = { PODMIT_CACHE_DIR: folder() };
    const verify = async () => statuses(await report(['verify'], { cwd, env })).join();
    expect(new Set(await Promise.all([verify(), verify(), verify()]))).toEqual(new Set(['verified,unsigned']));
    const files = filesIn(env.PODMIT_CACHE_DIR);
    expect(new Set(files.map((file) => path.extname(file)))).toEqual(new Set(['']));
    for (const file of files) fs.writeFileSync(file, 'garbage');
    expect(await verify()).toBe('verified,unsigned');
  });
});

describe('image-user', () => {
  async function findingsFor(user: string | undefined, securityContext: object) {
    const registry = await registryForTest();
    const [image, key] = [registry.push('web:v1', { user }), generateKey()];
    await registry.sign(image, key);
    const cwd = folder({ 'pod.yaml': podOf(image.reference, securityContext), ...trusting(key) });
    return report(['verify'], { cwd });
  }

  it.each([
    [undefined, 'runs as root'],
    ['0:1000', 'runs as root'],
    ['nonroot', 'has the user name "nonroot"'],
  ])('is reported on a verified image whose user is %s', async (user, message) => {
    const run = await findingsFor(user, {});
    expect([statuses(run), run.code]).toEqual([['verified'], 1]);
    expect(run.findings).toMatchObject([
      { rule: 'image-user', mode: 'assumed', line: run.images[0]!.line, message: expect.stringContaining(message) },
    ]);
  });

  it.each([
    ['1000:0', {}],
    ['root', { runAsUser: 1000 }],
    ['root', { runAsNonRoot: false }],
  ])('is not reported for the user %s under %j', async (user, securityContext) => {
    expect(await findingsFor(user, securityContext)).toMatchObject({ findings: [], code: 0 });
  });
});
