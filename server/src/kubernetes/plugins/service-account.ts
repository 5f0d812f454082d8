// The ServiceAccount plugin mounts the account's token, and hands on its pull secrets.
import { childOf, listAt, stringAt } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';
import { withAddition } from '../admission-request';
import { describeObject } from '../cluster-objects';
import { SUFFIX } from '../controllers';
import { changedContainers, podPlugin, withSpec } from './pod-plugin';

const VOLUME_PREFIX = 'kube-api-access-';
const MOUNT_PATH = '/var/run/secrets/kubernetes.io/serviceaccount';
const PROJECTED: DataMap = {
  defaultMode: 0o644,
  sources: [
    { serviceAccountToken: { expirationSeconds: 3607, path: 'token' } },
    { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
    {
      downwardAPI: { items: [{ path: 'namespace', fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.namespace' } }] },
    },
  ],
};

/** An account that is not in sight is taken to be a plain one. */
export const serviceAccount = podPlugin((request, spec, objects) => {
  const name = stringAt(spec.serviceAccountName) ?? 'default';
  const account = objects.named('ServiceAccount', name)?.data ?? {};
  const mounts = (spec.automountServiceAccountToken ?? account.automountServiceAccountToken) !== false;
  const imagePullSecrets = listAt(account.imagePullSecrets);
  const fields = {
    ...(mounts && withToken(spec)),
    ...(!spec.imagePullSecrets && imagePullSecrets.length > 0 && { imagePullSecrets }),
  };
  return withAddition(request, withSpec(request.object(), fields), describeObject({ kind: 'ServiceAccount', name }));
});

/** A container that mounts something else at the token's path keeps that. */
function withToken(spec: DataMap): DataMap {
  const volumes = listAt(spec.volumes);
  const existing = volumes.map((volume) => stringAt(volume, 'name')).find((one) => one?.startsWith(VOLUME_PREFIX));
  const name = existing ?? VOLUME_PREFIX + SUFFIX;
  let isMounted = false;
  const lists = changedContainers(spec, (container) => {
    const own = listAt(container.volumeMounts);
    if (own.some((mount) => childOf(mount, 'mountPath') === MOUNT_PATH)) return container;
    isMounted = true;
    return { ...container, volumeMounts: [...own, { name, readOnly: true, mountPath: MOUNT_PATH }] };
  });
  return isMounted && !existing ? { ...lists, volumes: [...volumes, { name, projected: PROJECTED }] } : lists;
}
