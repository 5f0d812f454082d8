// A tag that does not name the digest beside it, on the command line and in the editor.
import { describe, expect, test } from 'vitest';
import { report } from '../support/command';
import { folder, read } from '../support/folder';
import { connect } from '../support/lsp';
import { AUTO, expectHints, shop, verify } from '../support/lsp-images';
import { hardPod } from '../support/lsp-manifests';

/** `stale` has the tag of a signed `v2` and the digest of `v1`. */
async function upgraded() {
  const { registry, key, signed, files } = await shop();
  const next = registry.push('shop/web:v2');
  await registry.sign(next, key, { form: 'legacy' });
  registry.push('shop/web:unsigned');
  const tagged = (tag: string) => signed.pinned.replace(':v1@', `:${tag}@`);
  const holding = (image: string) => ({ '.podmit.yaml': files['.podmit.yaml'], 'web.yaml': hardPod(image) });
  return { registry, key, signed, next, tagged, stale: tagged('v2'), holding };
}

describe('on the command line', () => {
  test('it is a warning, which --pin mends', async () => {
    const { next, stale, holding } = await upgraded();
    const cwd = folder(holding(stale));
    expect(await report(['verify'], { cwd })).toMatchObject({
      code: 0,
      images: [{ status: 'verified' }],
      findings: [{ rule: 'image-tag', mode: 'audit', severity: 'warning' }],
    });
    expect((await report(['verify', '--strict'], { cwd })).code).toBe(1);
    expect((await report(['verify', '--pin'], { cwd })).findings).toEqual([]);
    expect(read(cwd, 'web.yaml')).toBe(hardPod(next.pinned));
  });

  test.each([
    ['unsigned', /once the tag's image is verified\. The image has no signature/],
    ['absent', /^The tag absent does not exist/],
  ])('the tag %s is not pinned again', async (tag, message) => {
    const { tagged, holding } = await upgraded();
    const cwd = folder(holding(tagged(tag)));
    const { findings } = await report(['verify', '--pin'], { cwd });
    expect(findings).toMatchObject([{ rule: 'image-tag', message: expect.stringMatching(message) }]);
    expect(read(cwd, 'web.yaml')).toBe(hardPod(tagged(tag)));
  });

  test.each([403, 500])('HTTP %i for the tag is no stale pin, and is mentioned', async (status) => {
    const { registry, stale, holding } = await upgraded();
    registry.intercept(({ url }) => (url.endsWith('/manifests/v2') ? { status } : undefined));
    expect(await report(['verify', '--strict'], { cwd: folder(holding(stale)) })).toMatchObject({
      code: 0,
      findings: [],
      summary: { warnings: [expect.stringContaining('a stale pin may have gone unnoticed')] },
    });
  });

  test("neither is the digest of one of the tag's platforms, or a digest with no tag", async () => {
    const { registry, key, tagged, holding } = await upgraded();
    const [arm] = registry.pushIndex('shop/web:multi', { 'linux/arm64': {} }).children;
    await registry.sign(arm!, key);
    const cwd = folder({ ...holding(arm!.pinned), 'bare.yaml': hardPod(tagged('').replace(':@', '@'), 'bare') });
    expect(await report(['verify'], { cwd })).toMatchObject({ code: 0, findings: [] });
  });
});

describe('in the editor', () => {
  test('changing the tag takes the tick away, and "Pin again" brings it back', async () => {
    const { signed, next, stale, holding } = await upgraded();
    const client = await connect(holding(signed.pinned), AUTO);
    await client.open('web.yaml');
    await expectHints(client, 'web.yaml', '9 ✓ verified');
    await client.replace('web.yaml', ':v1@', ':v2@');
    await expectHints(client, 'web.yaml', '9 ⚠️ STALE PIN');
    const hover = await client.hover('web.yaml', stale);
    expect(hover).toContain('verified with a stale pin');
    expect(hover).toContain(next.digest);

    const [pin] = await client.actions('web.yaml', stale);
    expect(pin).toMatchObject({ title: 'Pin again', isPreferred: true, diagnostics: [{ code: 'image-tag' }] });
    await client.apply(pin!.edit!);
    expect(client.text('web.yaml')).toBe(hardPod(next.pinned));
    await expectHints(client, 'web.yaml', '9 ✓ verified');
  });

  test('a tag that nobody has asked about is marked, and one that is missing stays so after an edit', async () => {
    const { signed, holding } = await upgraded();
    const client = await connect(holding(signed.pinned), { settings: { images: { verify: 'manual' } } });
    await client.open('web.yaml');
    await verify(client, 'web.yaml');
    await client.replace('web.yaml', ':v1@', ':absent@');
    await expectHints(client, 'web.yaml', '9 ✓ verified, tag not checked');
    await verify(client, 'web.yaml');
    await client.replace('web.yaml', 'name: web', 'name: renamed');
    await expectHints(client, 'web.yaml', '9 ⚠️ STALE PIN');
  });

  test('the command pins again what is verified, and names the rest', async () => {
    const { next, stale, tagged, holding } = await upgraded();
    const others = `---\n${hardPod(tagged('unsigned'), 'b')}---\n${hardPod(tagged('absent'), 'c')}`;
    const client = await connect({ ...holding(stale), 'web.yaml': hardPod(stale) + others }, AUTO);
    await client.open('web.yaml');
    expect(await client.run('podmit.pinImages', [client.uriOf('web.yaml')])).toMatch(
      /^Pinned 1 image\..*: 1 unsigned\. .*web:absent does not exist/,
    );
    expect(client.text('web.yaml')).toBe(hardPod(next.pinned) + others);
  });
});
