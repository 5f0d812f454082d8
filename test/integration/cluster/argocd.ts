// The real Argo CD, whole. It runs in a network namespace of its own, from which only the test's API server can be reached.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { vi } from 'vitest';
import { folder, read, toYaml, writeFiles } from '../../support/folder';
import { startApiServer } from './api-server';
import { relayTo } from './relay-to';

export type ArgoCd = Awaited<ReturnType<typeof startArgoCd>>;

const ARGO_API = '/apis/argoproj.io/v1alpha1/namespaces/argocd';
const PATIENCE = { timeout: 200_000, interval: 250 };

/** Without a schema, which Argo CD does not need. */
const definitionOf = (kind: string) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${kind.toLowerCase()}s.argoproj.io` },
  spec: {
    group: 'argoproj.io',
    scope: 'Namespaced',
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
});

const STARTUP = `
  redis-server --bind 127.0.0.1 --save '' >redis.log 2>&1 &
  ARGOCD_BINARY_NAME=argocd-repo-server argocd --redis 127.0.0.1:6379 >repo-server.log 2>&1 &
  flags='--redis 127.0.0.1:6379 --repo-server 127.0.0.1:8081 --namespace argocd'
  ARGOCD_BINARY_NAME=argocd-server argocd $flags --insecure --disable-auth >server.log 2>&1 &
  until grep -q serving server.log && grep -q listening repo-server.log; do sleep 0.2; done
  ARGOCD_BINARY_NAME=argocd-application-controller argocd $flags >controller.log 2>&1 &
  echo started
  wait`;

/** Makes a folder a git repository with all its files in one commit. It is its own remote. */
export function commitAll(cwd: string) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.test'];
  for (const args of [
    ['init', '-q'],
    ['remote', 'add', 'origin', `file://${cwd}`],
    ['add', '.'],
    [...identity, 'commit', '-qm', 'All'],
  ])
    execFileSync('git', args, { cwd });
}

/** `secrets` are those of its clusters. */
export async function startArgoCd(secrets: object[] = []) {
  const api = await startApiServer();
  const create = (url: string, resource: object) => api.succeed(url, JSON.stringify(resource));
  const get = async (url: string) => JSON.parse((await api.request(url)).body);
  const own = (name: string) => ({ name, labels: { 'app.kubernetes.io/part-of': 'argocd' } });
  const cwd = folder();
  const relay = await relayTo(api.host);
  let processGroup: number | undefined;
  const stop = async () => {
    if (processGroup) process.kill(-processGroup, 'SIGKILL');
    relay.server.close();
    await api.stop();
  };
  const env = {
    PATH: process.env.PATH,
    HOME: cwd,
    TMPDIR: cwd,
    ...api.kubectlEnvironment(),
    ARGOCD_FAKE_IN_CLUSTER: 'true',
    ARGOCD_GPG_ENABLED: 'false',
    ARGOCD_SYNC_WAVE_DELAY: '0',
    ARGOCD_PLUGINSOCKFILEPATH: folder(),
  };

  try {
    await create('/api/v1/namespaces', { metadata: { name: 'argocd' } });
    for (const kind of ['Application', 'ApplicationSet', 'AppProject'])
      await create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', definitionOf(kind));
    const data = { 'kustomize.buildOptions': '--enable-helm' };
    await create('/api/v1/namespaces/argocd/configmaps', { metadata: own('argocd-cm'), data });
    for (const secret of [{ metadata: own('argocd-secret'), stringData: { 'server.secretkey': 'test' } }, ...secrets])
      await create('/api/v1/namespaces/argocd/secrets', secret);
    const project = {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AppProject',
      metadata: { name: 'default' },
      spec: {
        sourceRepos: ['*'],
        destinations: [{ server: '*', namespace: '*' }],
        clusterResourceWhitelist: [{ group: '*', kind: '*' }],
      },
    };
    await vi.waitFor(() => create(`${ARGO_API}/appprojects`, project), PATIENCE);

    const child = spawn('unshare', ['-n', ...relay.command, 'sh', '-c', STARTUP], {
      cwd,
      env,
      detached: true,
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    await once(child, 'spawn');
    processGroup = child.pid;
    await once(child.stdout, 'data', { signal: AbortSignal.timeout(PATIENCE.timeout) });
  } catch (error) {
    await stop();
    throw error;
  }

  /** The Applications of an ApplicationSet. Nothing if Argo CD refuses it. */
  async function generate(set: { metadata: { name: string } }) {
    const file = `${set.metadata.name}.yaml`;
    writeFiles(cwd, { [file]: toYaml(set) });
    const command = ['argocd', 'appset', 'generate', file, '-o', 'json', '--server', '127.0.0.1:8080', '--plaintext'];
    try {
      const { stdout } = await promisify(execFile)('nsenter', ['-n', '-t', String(processGroup), ...command], {
        cwd,
        env,
      });
      return [JSON.parse(stdout) ?? []].flat();
    } catch (error) {
      if (String(error).includes('unable to generate Applications')) return undefined;
      throw error;
    }
  }

  /** Syncs an Application, and gives the objects that this has created. Its namespace is created first. */
  async function sync(application: ReturnType<typeof JSON.parse>) {
    await create('/api/v1/namespaces', { metadata: { name: application.spec.destination.namespace } });
    await create(`${ARGO_API}/applications`, { ...application, operation: { sync: {} } });
    const { phase, message, syncResult } = await vi.waitFor(async () => {
      const { status } = await get(`${ARGO_API}/applications/${application.metadata.name}`);
      if (!status?.operationState?.finishedAt)
        throw new Error(`${JSON.stringify(status)}\n${read(cwd, 'controller.log').slice(-2000)}`);
      return status.operationState;
    }, PATIENCE);
    if (phase !== 'Succeeded') throw new Error(message);
    const results: Record<'group' | 'version' | 'kind' | 'namespace' | 'name', string>[] = syncResult.resources ?? [];
    const urls = results.map(
      ({ group, version, kind, namespace, name }) =>
        `/${group ? `apis/${group}` : 'api'}/${version}/namespaces/${namespace}/${kind.toLowerCase()}s/${name}`,
    );
    return Promise.all([...new Set(urls)].map(get));
  }

  return { generate, sync, stop };
}
