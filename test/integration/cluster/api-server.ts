// A real kube-apiserver over a real etcd, both on loopback.
import { spawn } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { folder, read } from '../../support/folder';
import { namespace } from '../../support/manifests';
import { vacantHost } from '../../support/registry';

export type ApiServer = Awaited<ReturnType<typeof startApiServer>>;

/** `flags` replace or add to those of kube-apiserver. */
export async function startApiServer(flags: Record<string, unknown> = {}) {
  const [etcd, peer, host] = [`http://${await vacantHost()}`, `http://${await vacantHost()}`, await vacantHost()];
  const tokens = { admin: randomUUID(), developer: randomUUID() };
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const cwd = folder({
    'account.key': privateKey.export({ type: 'pkcs1', format: 'pem' }),
    'tokens.csv': `${tokens.admin},test,test,system:masters\n${tokens.developer},developer,developer\n`,
  });
  const launch = (program: string, given: Record<string, unknown>) => {
    const args = Object.entries(given).map(([flag, value]) => `--${flag}=${String(value)}`);
    return spawn(program, args, { cwd, stdio: 'ignore' });
  };
  const children = [
    launch('etcd', {
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
    }),
    launch('kube-apiserver', {
      'etcd-servers': etcd,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'secure-port': host.split(':')[1],
      'endpoint-reconciler-type': 'none',
      'cert-dir': 'certs',
      'token-auth-file': 'tokens.csv',
      'authorization-mode': 'RBAC',
      'service-account-issuer': `https://${host}`,
      'service-account-key-file': 'account.key',
      'service-account-signing-key-file': 'account.key',
      // Otherwise a pod is refused before Pod Security sees it.
      'allow-privileged': true,
      'disable-admission-plugins': 'ServiceAccount',
      ...flags,
    }),
  ];
  const stop = () => Promise.all(children.map(async (child) => child.kill('SIGKILL') && once(child, 'exit')));

  async function request(url: string, body?: string, method = body === undefined ? 'GET' : 'POST') {
    const outgoing = https.request(`https://${host}${url}`, {
      method,
      ca: read(cwd, 'certs/apiserver.crt'),
      headers: { authorization: `Bearer ${tokens.admin}`, 'content-type': 'application/yaml' },
    });
    const [response] = await once(outgoing.end(body), 'response');
    return {
      status: response.statusCode as number,
      body: await text(response),
      warnings: String(response.headers.warning),
    };
  }

  async function succeed(url: string, body?: string) {
    const response = await request(url, body);
    if (response.status >= 300) throw new Error(response.body);
  }

  /** The benchmark uses this too, so it cannot wait with vitest. */
  async function untilReady(deadline: number): Promise<void> {
    return succeed('/readyz').catch(async (error: unknown) => {
      if (Date.now() > deadline) throw error;
      await delay(250);
      return untilReady(deadline);
    });
  }

  try {
    await Promise.all(children.map((child) => once(child, 'spawn')));
    await untilReady(Date.now() + 180_000);
  } catch (error) {
    await stop();
    throw error;
  }

  const namespaces = new Set<string>();

  /** What the server says to a Pod in a namespace that enforces a standard. */
  async function admit(podText: string, { level = 'restricted', version = 'v1.34' } = {}) {
    const name = `${level}-${version.replace('.', '-')}`;
    if (!namespaces.has(name)) {
      await succeed(
        '/api/v1/namespaces',
        JSON.stringify(namespace(name, { enforce: level, 'enforce-version': version })),
      );
      namespaces.add(name);
    }
    const { status, body } = await request(
      `/api/v1/namespaces/${name}/pods?dryRun=All&fieldValidation=Strict`,
      podText,
    );
    const { message = '' } = JSON.parse(body);
    const singular = message.replace('AppArmor profiles', 'AppArmor profile');
    const reasons = [...singular.matchAll(/(?:PodSecurity "[^"]+": |\), )([^(),"]+) \(/g)].map((match) => match[1]);
    const outcome = status === 201 ? 'admitted' : status === 403 ? 'refused' : 'invalid';
    return { outcome, reasons: (reasons as string[]).sort(), message };
  }

  /** The environment in which kubectl sees this server alone. Each user has a context of the same name. */
  function kubectlEnvironment() {
    const users = Object.entries(tokens).map(([name, token]) => ({ name, user: { token } }));
    const home = folder({
      config: {
        apiVersion: 'v1',
        kind: 'Config',
        'current-context': 'admin',
        contexts: users.map(({ name }) => ({ name, context: { cluster: 'test', user: name, namespace: 'shop' } })),
        clusters: [
          {
            name: 'test',
            cluster: { server: `https://${host}`, 'certificate-authority': `${cwd}/certs/apiserver.crt` },
          },
        ],
        users,
      },
    });
    return { KUBECONFIG: `${home}/config`, KUBECACHEDIR: `${home}/cache`, KUBERC: 'off' };
  }

  /** Starts a further program, which `stop` ends too. */
  async function run(program: string, given: Record<string, unknown>) {
    const child = launch(program, given);
    children.push(child);
    await once(child, 'spawn');
  }

  return { admit, run, stop, request, succeed, kubectlEnvironment, host, tokens };
}
