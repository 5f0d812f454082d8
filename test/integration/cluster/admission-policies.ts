// ValidatingAdmissionPolicies on a real API server that has the namespace `shop`.
import { vi } from 'vitest';
import { pod } from '../../support/manifests';
import { admissionPolicy } from '../../support/pod-policies';
import type { ApiServer } from './api-server';

const BASE = '/apis/admissionregistration.k8s.io/v1';

export function dryRun(server: ApiServer, object: { apiVersion: string; kind: string }) {
  const base = object.apiVersion === 'v1' ? '/api/v1' : `/apis/${object.apiVersion}`;
  return server.request(`${base}/namespaces/shop/${object.kind.toLowerCase()}s?dryRun=All`, JSON.stringify(object));
}

/** Takes each policy with its binding, and resolves when all of them are in force. */
export async function install(server: ApiServer, policies: object[][]) {
  const last = admissionPolicy("object.metadata.name != 'probe'", {}, {}, 'last');
  for (const [policy, binding] of [...policies, last]) {
    await server.succeed(`${BASE}/validatingadmissionpolicies`, JSON.stringify(policy));
    await server.succeed(`${BASE}/validatingadmissionpolicybindings`, JSON.stringify(binding));
  }
  // The server loads policies in the background. Once the last one works, all do.
  const isLoaded = async () => (await dryRun(server, pod(undefined, { name: 'probe' }))).body.includes("'last'");
  await vi.waitUntil(isLoaded, { timeout: 60_000, interval: 250 });
}
