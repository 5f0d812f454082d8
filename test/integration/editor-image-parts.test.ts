// An image that real Helm puts together from several values.
import { expect, test } from 'vitest';
import { connect, eventually } from '../support/lsp';
import { expectHints, shop as registryOfShop } from '../support/lsp-images';
import { shop } from '../support/render-chart';

test("the tag's line has the hover, the lightbulb and the command of its image", async () => {
  const { registry, signed, files } = await registryOfShop();
  const chart = shop({ image: { repository: `${registry.host}/shop/web`, tag: 'v1' } });
  const client = await connect({ ...chart, '.podmit.yaml': files['.podmit.yaml'] });
  const values = 'shop/values.yaml';
  await client.open(values);
  const tag = client.rangeOf(values, 'tag: v1');
  expect(await client.run('podmit.trustKey', [client.uriOf(values), tag.end])).toContain(
    `${signed.reference} is verified`,
  );
  await expectHints(client, values, `${tag.start.line} ✓ verified`);

  expect(await client.about('hover', values, { position: tag.end })).toMatchObject({
    range: tag,
    contents: { value: expect.stringContaining(signed.digest) },
  });
  expect(await client.hover(values, 'hostNetwork')).toBeUndefined();
  const [pin] = await client.actions(values, 'v1');
  await client.apply(pin!.edit!);
  expect(client.text(values)).toContain(`tag: v1@${signed.digest}`);
  await eventually(async () => expect(await client.hover(values, 'tag')).toContain(signed.pinned));
  await client.replace(values, `v1@${signed.digest}`, 'v2');
  await expectHints(client, values);
});

test('a part in another file than the result has the hover and the lightbulb too', async () => {
  const { registry, signed, files } = await registryOfShop();
  const client = await connect({
    ...shop({ image: { repository: `${registry.host}/shop/web`, tag: 'v0' } }),
    'prod.yaml': 'image:\n  tag: v1\n',
    '.podmit.yaml': { ...files['.podmit.yaml'], helm: [{ chart: 'shop', values: ['prod.yaml'] }] },
  });
  const parts = [
    ['prod.yaml', 'v1'],
    ['shop/values.yaml', 'shop/web'],
  ] as const;
  for (const [name] of parts) await client.open(name);
  await client.run('podmit.verifyImages', [client.uriOf('prod.yaml')]);
  for (const [name, part] of parts) {
    await eventually(async () => expect(await client.hover(name, part)).toContain(signed.digest));
    expect((await client.actions(name, part))[0]!.title).toBe('Pin to verified digest');
  }
  expect(await client.hover('shop/values.yaml', 'v0')).toBeUndefined();
});
