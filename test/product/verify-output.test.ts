// What a person sees of `podmit verify`.
import { describe, expect, it } from 'vitest';
import { podmit } from '../support/command';
import { folder } from '../support/folder';
import { createSigstore, generateKey } from '../support/registry';
import { registryForTest, signedImage } from '../support/registry/inspect';
import { podOf, preloading, projectOf, trusting } from '../support/registry/project';

const CLEAR_LINE = '\r\x1B[K';
const TERMINAL = { ...preloading('process.stdout.isTTY = process.stderr.isTTY = true'), TERM: 'xterm' };

describe('text', () => {
  it('shows where a finding is, then every image, then a summary', async () => {
    const { registry, image, key } = await signedImage();
    const unsigned = registry.push('shop/job:v1').reference;
    const { stdout } = await podmit(['verify'], { cwd: projectOf([image.reference, unsigned], trusting(key)) });
    expect(stdout).toMatch(/^error in Pod web\n +--> pod\.yaml:\d+:\d+\n[^]*image-signature: .*no signature/);
    expect(stdout).toContain(`\nverified  ${image.reference}  cosign.pub\nunsigned  ${unsigned}\n`);
    expect(stdout).toContain('\nImages: 1 verified, 1 unsigned.\nConfig: .podmit.yaml.\n');
  });

  it('says which --image a finding is about', async () => {
    const { registry, image } = await signedImage();
    const unsigned = registry.push('shop/job:v1').reference;
    const { stdout } = await podmit(['verify', '--image', image.reference, '--image', unsigned]);
    expect(stdout.split('\n').slice(0, 2)).toEqual([expect.stringContaining('no signature'), `  --> ${unsigned}`]);
  });

  it('does not let "signed" pass for "verified"', async () => {
    const { image, key } = await signedImage();
    const verify = async (cwd: string) => (await podmit(['verify', '--image', image.reference], { cwd })).stdout;
    expect(await verify(folder())).toContain('"signed" is not "verified"');
    expect(await verify(folder(trusting(key)))).not.toContain('"signed"');
  });

  it('says so when there is no image', async () => {
    expect(await podmit(['verify'])).toMatchObject({ code: 0, stdout: expect.stringContaining('no image to verify') });
  });
});

describe('progress', () => {
  it('is one line on a terminal, which counts up and is then cleared', async () => {
    const { registry, image } = await signedImage();
    const cwd = projectOf([image.reference, registry.push('job:v1').reference]);
    const { stdout, stderr } = await podmit(['verify'], { cwd, env: TERMINAL });
    expect(stderr.split(CLEAR_LINE)).toEqual(['', ...[0, 1, 2].map((n) => `Verifying images: ${n} of 2`), '']);
    expect(stdout).not.toContain('Verifying');
  });

  it.each([
    ['a pipe', {}],
    ['a dumb terminal', { ...TERMINAL, TERM: 'dumb' }],
  ])('is not shown in %s', async (_, env) => {
    const { image } = await signedImage();
    expect(await podmit(['verify'], { cwd: projectOf(image.reference), env })).toMatchObject({ code: 0, stderr: '' });
  });
});

describe.each(['text', 'github'])('in the %s format', (format) => {
  /** Clears the screen, sets the title, starts a line of its own, and reverses what follows. */
  const CONTROLS = '\x1B[2J\x1B]0;title\x07\r\n::error::forged\u009B2J\u202E';
  const SUBJECT = 'https://ci.example.com/\x1B[2J\r\n::error::forged';

  async function expectPlain(cwd: string, shown: RegExp) {
    const env = { ...TERMINAL, NO_COLOR: '1' };
    const { stdout } = await podmit(['verify', '--format', format], { cwd, env });
    expect(stdout).toMatch(shown);
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202E]/u);
    expect(stdout).not.toMatch(/^::error::forged/m);
  }

  it("a certificate's names stay plain text, whether trusted or not", async () => {
    const [registry, sigstore] = [await registryForTest(), await createSigstore()];
    const signer = await sigstore.keyless({ subject: SUBJECT, issuer: `https://id.example.com/${CONTROLS}` });
    const images = [registry.push('trusted:v1'), registry.push('strange:v1')];
    for (const image of images) await registry.sign(image, signer);
    const trust = [
      { images: ['*/trusted'], keyless: { issuer: 'https://id.example.com/*', subject: 'https://ci.example.com/*' } },
      { images: ['*/strange'], keyless: { issuer: 'https://id.example.com', subject: 'https://other.example.com' } },
    ];
    const files = {
      'root.json': sigstore.trustedRoot,
      '.podmit.yaml': { images: { trust, trustedRoot: 'root.json' } },
    };
    const references = images.map(({ reference }) => reference);
    await expectPlain(projectOf(references, files), /forged[^]*Images: 1 verified, 1 rejected/);
  });

  it("a signature's annotations and an image's user stay plain text", async () => {
    const registry = await registryForTest();
    const [image, key] = [registry.push('web:v1', { user: `\u202E\u009B${CONTROLS}` }), generateKey()];
    await registry.sign(image, key, { annotations: { env: CONTROLS } });
    const config = trusting(key, { annotations: { env: 'prod' } });
    await expectPlain(folder({ 'pod.yaml': podOf(image.reference, {}), ...config }), /has env=[^]*forged/);
  });

  it("a registry's error is not quoted", async () => {
    const { registry, image } = await signedImage();
    registry.intercept(() => ({ status: 418, body: JSON.stringify({ errors: [{ message: CONTROLS }] }) }));
    await expectPlain(projectOf(image.reference), /^(?![^]*forged)[^]*answered HTTP 418/);
  });
});
