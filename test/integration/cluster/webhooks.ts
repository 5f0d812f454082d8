// Admission webhooks on loopback, which a real kube-apiserver calls. An object's labels say what they do with it.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { vi } from 'vitest';
import { folder, read } from '../../support/folder';
import { pod, restrictedSpec } from '../../support/manifests';
import { vacantHost } from '../../support/registry';
import type { ApiServer } from './api-server';
import type { Manifest } from './controllers';

const API = '/apis/admissionregistration.k8s.io/v1';

const PATCHES: Record<string, object> = {
  inject: { op: 'add', path: '/spec/initContainers', value: [{ name: 'tracer', image: 'example.test/tracer:1' }] },
  harden: { op: 'add', path: '/spec/template/spec/securityContext', value: restrictedSpec().securityContext },
};

/**
 * The label `hook` may be `inject` (a pod gets a container), `harden` (a Deployment gets its pod's settings), `down` or
 * `stall`. A pod with the annotation `refuse` is refused with those words. `namespace` must exist.
 */
export async function startWebhooks(server: Pick<ApiServer, 'succeed' | 'request'>, namespace = 'default') {
  const cwd = folder();
  const flags = 'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=hook -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', `${flags} -keyout key -out cert`.split(' '), { cwd, stdio: 'ignore' });
  const [key, cert] = [read(cwd, 'key'), read(cwd, 'cert')];
  /** The requests that the validating webhook has seen. */
  const seen: Manifest[] = [];

  const listener = https.createServer({ key, cert }, (incoming, outgoing) => {
    void json(incoming).then((body) => {
      const { request, ...review } = body as Manifest;
      const { labels = {}, annotations = {} } = request.object.metadata;
      const isMutation = incoming.url!.startsWith('/mutate');
      if (!isMutation) seen.push(request);
      if (!isMutation && labels.hook === 'stall') return;
      const patch = isMutation && PATCHES[labels.hook];
      const response = patch
        ? { allowed: true, patchType: 'JSONPatch', patch: btoa(JSON.stringify([patch])) }
        : { allowed: isMutation || !annotations.refuse, status: { message: annotations.refuse } };
      outgoing.setHeader('content-type', 'application/json');
      outgoing.end(JSON.stringify({ ...review, response: { uid: request.uid, ...response } }));
    });
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');

  const own = `127.0.0.1:${(listener.address() as AddressInfo).port}`;
  const hook = (name: string, label?: string, host = own) => ({
    name: `${name}.example.test`,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    timeoutSeconds: 30,
    clientConfig: { url: `https://${host}/${name}`, caBundle: btoa(cert) },
    objectSelector: { matchLabels: label && { hook: label } },
    rules: [
      {
        apiGroups: ['', 'apps', 'batch'],
        apiVersions: ['*'],
        operations: ['CREATE', 'UPDATE'],
        resources: ['pods', 'deployments', 'jobs', 'secrets', 'configmaps'],
      },
    ],
  });
  const register = (stage: string, webhooks: object[]) =>
    server.succeed(`${API}/${stage}webhookconfigurations`, JSON.stringify({ metadata: { name: 'hooks' }, webhooks }));
  await register('mutating', [hook('mutate')]);
  await register('validating', [hook('desk'), hook('down', 'down', await vacantHost())]);

  const probe = JSON.stringify(pod(restrictedSpec(), { annotations: { refuse: 'in force' } }));
  const isInForce = async () =>
    (await server.request(`/api/v1/namespaces/${namespace}/pods?dryRun=All`, probe)).body.includes('in force');
  await vi.waitUntil(isInForce, { timeout: 60_000, interval: 100 });
  const close = () => listener.close().closeAllConnections();
  return { seen, close };
}
