// The one table of policy engines. Each is loaded only for a project that has one of its kinds.
import type { EngineName } from '../../kubernetes/policy-kinds';
import type { KindHandler } from '../engine';

const ENGINES: Readonly<Record<EngineName, () => Promise<{ readonly HANDLERS: readonly KindHandler[] }>>> = {
  clusterPolicy: () => import('./cluster-policy'),
  kyvernoCel: () => import('./kyverno-cel'),
  apiServer: () => import('./api-server'),
  gatekeeper: () => import('./gatekeeper'),
  policyController: () => import('./policy-controller'),
  kubewarden: () => import('./kubewarden'),
};

export async function loadHandlers(engines: readonly EngineName[]): Promise<KindHandler[]> {
  const loaded = await Promise.all(engines.map((name) => ENGINES[name]()));
  return loaded.flatMap(({ HANDLERS }) => HANDLERS);
}
