// A loopback registry with an image for each way of being signed. It lasts as long as the test file that imports it.
import path from 'node:path';
import { afterAll } from 'vitest';
import { folder } from './folder';
import { RELEASE, SCAN } from './policy-builders';
import {
  createSigstore,
  generateKey,
  startRegistry,
  type PushedImage,
  type SignOptions,
  type TestSigner,
} from './registry';

export const registry = await startRegistry();
afterAll(registry.close);

export const sigstore = await createSigstore();
export const trustedRoot = path.join(folder({ 'root.json': sigstore.trustedRoot }), 'root.json');
export const [house, guest, stranger] = [generateKey(), generateKey(), generateKey()];

export const LEGACY = { form: 'legacy' } as const;
export const BUNDLE = { form: 'bundle' } as const;

let pushed = 0;

/** A new image with a signature by each signer. */
export async function signedBy(signers: TestSigner[], options: SignOptions = LEGACY) {
  const image = registry.push(`shop/app-${++pushed}:v1`);
  for (const signer of signers) await registry.sign(image, signer, options);
  return image;
}

/** Adds a scan report to the image. */
export async function scanned(
  image: PushedImage,
  signer: TestSigner,
  predicate: unknown,
  options: SignOptions = LEGACY,
) {
  await registry.attest(image, signer, { ...options, predicateType: SCAN, predicate });
  return image;
}

export const unsigned = registry.push('shop/unsigned:v1');
export const legacy = await signedBy([house]);
export const bundled = await signedBy([house], BUNDLE);
export const foreign = await signedBy([stranger]);
export const keyless = await signedBy([await sigstore.keyless(RELEASE)]);
