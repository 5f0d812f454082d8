// `podmit dry-run` beside one kubectl that tries only the Pods, in a real kube-apiserver on loopback.
import path from 'node:path';
import { startApiServer } from '../../test/integration/cluster/api-server';
import { removeFolders, toYaml } from '../../test/support/folder';
import { deployment, namespace, pod, restrictedSpec } from '../../test/support/manifests';
import { folderOf, times } from './inputs';
import { type Command, medians, PODMIT, timeProcess } from './measure';
import { row } from './peers';

const WORKLOADS = 100;

export async function* dryRunRows(): AsyncGenerator<string[]> {
  yield ['Work', 'Peer', 'Its median', "Podmit's", 'Ratio'];
  const server = await startApiServer();
  try {
    await server.succeed('/api/v1/namespaces', JSON.stringify(namespace('shop', { enforce: 'restricted' })));
    const env = server.kubectlEnvironment();
    const workloads = times(WORKLOADS, (n) => deployment(restrictedSpec(), { name: `web-${n}`, namespace: 'shop' }));
    const cwd = folderOf(workloads.map((one, n) => [`web-${n}.yaml`, toYaml(one)]));
    const pods = folderOf([
      ['pods.yaml', toYaml(...times(WORKLOADS, (n) => pod(restrictedSpec(), { name: `web-${n}` })))],
    ]);
    const kubectl: Command = ['kubectl', 'create', '--dry-run=server', '-f', path.join(pods, 'pods.yaml')];
    const measure = (): ReturnType<typeof medians> =>
      medians(
        7,
        () => timeProcess(kubectl, { cwd, env, prints: new RegExp(`web-${WORKLOADS - 1} created`) }),
        () => timeProcess([...PODMIT, 'dry-run'], { cwd, env, prints: new RegExp(`: ${WORKLOADS} admitted\\.`) }),
      );
    yield row(`\`dry-run\`, ${WORKLOADS} new Deployments`, '`kubectl create --dry-run=server`', await measure());
    for (const one of workloads) await server.succeed('/apis/apps/v1/namespaces/shop/deployments', JSON.stringify(one));
    yield row('The same once they exist', '`kubectl create --dry-run=server`', await measure());
  } finally {
    await server.stop();
    await removeFolders();
  }
}
