// Where Argo CD applies an Application, and what survives the way there.
import { isOwnServer } from '../../kubernetes/declaration';
import type { Resource } from '../../kubernetes/resource';
import { type PlanContext, textAt, textsAt } from '../references';
import type { Target } from '../target';
import { nameOfServer } from './cluster-secrets';

const ARGO_GROUP = 'argoproj.io';

/** The name that a cluster Secret gives to the server of an Application's destination. */
export async function destinationNameOf(application: Resource, find: PlanContext['find']): Promise<string | undefined> {
  const server = textAt(application.value, 'spec', 'destination', 'server');
  return server === undefined || isOwnServer(server) ? undefined : nameOfServer(server, find);
}

/** Where nothing is seen to deploy it, Flux's own kinds are taken to come through Flux, and others through `kubectl apply`. */
export function arrivesWithNulls({ group, value }: Resource, { declaration }: Target): boolean {
  if (!declaration) return group !== ARGO_GROUP;
  const own = value.get('metadata', 'annotations', 'argocd.argoproj.io/sync-options').string?.split(/\s*,\s*/) ?? [];
  return declaration.keepsNulls || (declaration.kind === 'Application' && own.some(isWholeObjectOption));
}

/** Flux applies on the server's side. Argo CD does so only when told to, and an ApplicationSet's templating drops nulls. */
export function deploysNulls({ group, kind, value }: Resource): boolean {
  if (group !== ARGO_GROUP) return true;
  return kind === 'Application' && textsAt(value, 'spec', 'syncPolicy', 'syncOptions').some(isWholeObjectOption);
}

function isWholeObjectOption(option: string): boolean {
  return option === 'ServerSideApply=true' || option === 'Replace=true';
}
