import { expect, onTestFinished } from 'vitest';
import { eventually, type Client } from './lsp';
import { hardPod } from './lsp-manifests';
import { generateKey, startRegistry } from './registry';

export const AUTO = { settings: { images: { verify: 'auto' } } };

/** A registry with a signed and an unsigned image, and a config that trusts the key. */
export async function shop() {
  const [registry, key] = [await startRegistry(), generateKey()];
  onTestFinished(registry.close);
  const [signed, unsigned] = [registry.push('shop/web:v1'), registry.push('shop/worker:v1')];
  await registry.sign(signed, key, { form: 'legacy' });
  const trust = [{ images: [`${registry.host}/shop/*`], key: key.pem, requireLog: false }];
  const files = {
    '.podmit.yaml': { images: { trust } },
    'web.yaml': hardPod(signed.reference),
    'worker.yaml': hardPod(unsigned.reference, 'worker'),
  };
  return { registry, key, signed, unsigned, files };
}

export const expectHints = (client: Client, name: string, ...hints: string[]) =>
  eventually(async () => expect(await client.hints(name)).toEqual(hints));
export const verify = (client: Client, name: string) => client.run('podmit.verifyImages', [client.uriOf(name)]);
