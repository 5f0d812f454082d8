// A real API server validates the same workloads as Podmit.
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { arbitraryParts } from '../support/arbitrary-fields';
import { analysed, type Context, offers, textOf } from '../support/engine';
import { ACCEPTED, type Parts, REFUSED, volume, workload } from '../support/field-cases';
import { startApiServer, type ApiServer } from './cluster/api-server';

let server: ApiServer;
beforeAll(async () => {
  server = await startApiServer();
});
afterAll(() => server?.stop());

const CONTEXT: Context = { flags: { level: 'privileged' }, clusterVersion: 'v1.34' };

/** Why the server refuses an object. Nothing if it does not. */
async function refusalOf(object: { apiVersion: string; kind: string }, text = textOf(object)) {
  const api = object.apiVersion === 'v1' ? '/api/v1' : `/apis/${object.apiVersion}`;
  const url = `${api}/namespaces/default/${object.kind.toLowerCase()}s?dryRun=All&fieldValidation=Strict`;
  const { status, body } = await server.request(url, text);
  expect([201, 422], body).toContain(status);
  return status === 201 ? undefined : (JSON.parse(body).message as string);
}

/** The Pod that a controller would send, as far as validation goes. */
function podOf({ kind, name = 'web', controller, spec, container }: Parts) {
  const pod = workload({ kind: 'Pod', spec, container });
  if (kind !== 'StatefulSet') return pod;
  const { volumeClaimTemplates = [] } = { ...controller } as {
    volumeClaimTemplates?: { metadata: { name: string } }[];
  };
  const claimed = volumeClaimTemplates.map(({ metadata }) => metadata.name);
  const { volumes = [] } = { ...spec } as { volumes?: { name: string }[] };
  const all = [...claimed.map(volume), ...volumes.filter((one) => !claimed.includes(one.name))];
  const labels = { 'controller-revision-hash': `${name}-8685454b88` };
  return { ...pod, metadata: { name: `${name}-0`, labels }, spec: { ...pod.spec, volumes: all } };
}

/** Both refuse the same object, in the same words. Returns whether they do refuse one. */
async function compare(parts: Parts) {
  const object = workload(parts);
  const ofObject = await refusalOf(object);
  const refusal = ofObject ?? (await refusalOf(podOf(parts)));
  const explanations = analysed(object, CONTEXT).findings.map(({ explanation }) => explanation!);
  const first = explanations.filter(({ outcome }) => outcome.includes('the pods of') === (ofObject === undefined));
  expect(first.length > 0, refusal).toBe(refusal !== undefined);
  expect(ofObject === undefined ? explanations : first).toEqual(first);
  for (const { phrases } of first) expect(refusal).toContain(phrases![0]);
  return refusal !== undefined;
}

test.each(REFUSED)('%s is refused, and its fix is accepted', async (_, parts) => {
  expect(await compare(parts)).toBe(true);
  const object = workload(parts);
  for (const { text } of await offers(object, CONTEXT)) expect(await refusalOf(object, text)).toBeUndefined();
});

test.each(ACCEPTED)('%s is accepted', async (_, parts) => {
  expect(await compare(parts)).toBe(false);
});

test('generated workloads get the same verdict', async () => {
  const verdicts: boolean[] = [];
  const property = fc.asyncProperty(arbitraryParts, async (parts) => void verdicts.push(await compare(parts)));
  await fc.assert(property, { numRuns: Math.max(600, fc.readConfigureGlobal().numRuns ?? 0) });
  expect(verdicts.filter((isRefused) => isRefused).length).toBeGreaterThan(150);
  expect(verdicts.filter((isRefused) => !isRefused).length).toBeGreaterThan(150);
});
