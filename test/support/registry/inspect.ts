// Short ways for tests to put questions to the inspector.
import { onTestFinished } from 'vitest';
import { parseImageReference } from '../../../server/src/kubernetes/image-reference';
import { LookupError } from '../../../server/src/registry/errors';
import { createInspector, type InspectorOptions } from '../../../server/src/signatures/inspector';
import type { InspectedImage, LookupOptions, Signer } from '../../../server/src/signatures/model';
import { folder } from '../folder';
import { generateKey, startRegistry, type SignOptions } from '.';

export const MINUTE = 60_000;
export const DAY = 24 * 60 * MINUTE;
export const ANY_CERTIFICATE = { type: 'certificate', requireLog: true, requireSct: true } as const;

export const byKey = ({ pem }: { pem: string }, more: Partial<Signer & { type: 'key' }> = {}): Signer => ({
  type: 'key',
  pem,
  requireLog: false,
  ...more,
});

/** A registry that is closed when the test ends. */
export async function registryForTest(options?: Parameters<typeof startRegistry>[0]) {
  const registry = await startRegistry(options);
  onTestFinished(registry.close);
  return registry;
}

/** A registry that holds one image, signed with a new key. */
export async function signedImage(options?: SignOptions) {
  const registry = await registryForTest();
  const [image, key] = [registry.push('shop/web:v1'), generateKey()];
  await registry.sign(image, key, options);
  return { registry, image, key };
}

/** An inspector with a cache of its own, and a clock that moves a millisecond at each reading or when told to. */
export function testInspector(options: InspectorOptions = {}) {
  let time = Date.now();
  const inspector = createInspector({ cacheDir: folder(), now: () => ++time, ...options });
  const inspect = (reference: string, terms: Partial<LookupOptions> = {}) =>
    inspector.inspect(parseImageReference(reference)!, {
      network: 'when-stale',
      evidenceMaxAgeMs: DAY,
      timeoutMs: 20_000,
      ...terms,
    });
  return Object.assign(inspect, { advance: (ms: number) => (time += ms) });
}

/** One look-up with a new inspector. */
export const inspect = (reference: string, terms?: Partial<LookupOptions>) => testInspector()(reference, terms);

export async function verifications(image: InspectedImage, signer: Signer) {
  const evidence = await image.evidence({ attestations: true });
  return Promise.all(evidence.map((item) => image.verify(item, signer)));
}

/** `verified`, or the reason why not, for each piece of evidence. */
export async function outcomes(image: InspectedImage, signer: Signer) {
  return (await verifications(image, signer)).map((result) => (result.verified ? 'verified' : result.reason));
}

/** `REASON: message` of the `LookupError` with which a question fails. */
export async function failure(question: Promise<unknown>) {
  try {
    await question;
  } catch (error) {
    if (error instanceof LookupError) return `${error.reason}: ${error.message}`;
    throw error;
  }
  return 'no failure';
}

/** Rejects also if some evidence was found beside the look-up that failed. */
export async function allEvidence(image: InspectedImage, options?: { attestations: boolean }) {
  await image.evidence(options);
  const unchecked = image.unchecked();
  if (unchecked) throw unchecked;
}
