// Where Argo CD applies an Application, and what survives the way there.
import { isOwnServer } from '../../kubernetes/declaration';
import type { Resource } from '../../kubernetes/resource';
import { NotRendered, unless } from '../not-rendered';
import { type PlanContext, textAt, textsAt } from '../references';
import type { Target } from '../target';

const ARGO_GROUP = 'argoproj.io';
const SECRET_TYPE = 'argocd.argoproj.io/secret-type';

/** The name that a cluster Secret gives to the server of an Application's destination. */
export async function destinationNameOf(application: Resource, find: PlanContext['find']): Promise<string | undefined> {
  const server = textAt(application.value, 'spec', 'destination', 'server');
  if (server === undefined || isOwnServer(server)) return undefined;
  const entry = ({ value }: Pick<Resource, 'value'>, key: string): string =>
    textAt(value, 'stringData', key) ?? Buffer.from(textAt(value, 'data', key) ?? '', 'base64').toString();
  const test = (secret: Resource): boolean =>
    textAt(secret.value, 'metadata', 'labels', SECRET_TYPE) === 'cluster' && entry(secret, 'server') === server;
  const secret = await unless(NotRendered, () => find({ kind: 'Secret', name: SECRET_TYPE, test }));
  const name = secret && entry(secret, 'name');
  return name && !name.startsWith('ENC[') ? name : undefined;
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
