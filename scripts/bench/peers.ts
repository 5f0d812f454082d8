// Podmit beside the tool that people would otherwise use for the same work.
import fs from 'node:fs';
import path from 'node:path';
import { generateKey, startRegistry } from '../../test/support/registry';
import { timeKeystroke } from './editor';
import { deployment, folderOf, forgetRenderings, helmRelease, overlays, pod, releases, SCRATCH, times } from './inputs';
import { medians, PODMIT, timeProcess, type Command, type Sample } from './measure';

// prettier-ignore
const TRIVY: Command = ['trivy', 'config', '--skip-check-update', '--skip-version-check', '--disable-telemetry', '--quiet',
  '--cache-dir', path.join(SCRATCH, 'trivy'), '--misconfig-scanners', 'kubernetes', '--format', 'json', '.'];
const IMAGES = 30;
const FAILING_PODS = 500;
const OVERLAYS = 100;
const RELEASES = 100;
const FILES_UNDER_POLICIES = 200;

export async function* peerRows(large: string, folder: string): AsyncGenerator<string[]> {
  yield ['Work', 'Peer', 'Its median', "Podmit's", 'Ratio'];
  const small = deployment('web');
  const size = `${(large.length / 1e6).toFixed(1)} MB`;
  yield row('Keystroke to diagnostics, a small manifest', 'yaml-language-server', await keystrokes(small));
  yield row(`The same in a file of ${size}`, 'yaml-language-server', await keystrokes(large));
  const release = { root: await releases(RELEASES), name: 'apps/app-0.yaml' };
  yield row(
    `The same in one of ${RELEASES} releases`,
    'yaml-language-server',
    await keystrokes(helmRelease('app-0'), release),
  );
  const pods = times(FAILING_PODS, (n) => pod(`web-${n}`)).join('---\n');
  yield row(`The same in a file of ${FAILING_PODS} failing pods`, 'yaml-language-server', await keystrokes(pods));
  yield row('`check`, one file', 'Trivy', await checks(folderOf([['web.yaml', small]]), 21));
  yield row('`check`, the folder', 'Trivy', await checks(folder, 5));
  yield row(`\`verify\`, ${IMAGES} images, cold cache`, 'cosign in a loop', await verifications());
}

/** The loops only render, and check nothing. `folder` is a real repository, whose second run is set against its first. */
export async function* renderingRows(folder: string | undefined): AsyncGenerator<string[]> {
  yield ['Work', 'Peer', 'Its median', "Podmit's", 'Ratio'];
  const kustomize = 'for overlay in overlays/*; do kustomize build "$overlay"; done';
  const helm = `for n in $(seq ${RELEASES}); do helm template app-$n web.tgz --set image.tag=app-$n; done`;
  const cases = [
    [`${OVERLAYS} overlays on one base`, 'kustomize build', kustomize, overlays(OVERLAYS), OVERLAYS],
    [`${RELEASES} releases of one chart`, 'helm template', helm, await releases(RELEASES), RELEASES],
  ] as const;
  for (const [work, peer, script, cwd, count] of cases) {
    const loop = (): Promise<Sample> =>
      timeProcess(['sh', '-ec', `${script}; echo all done`], { cwd, prints: /all done/ });
    const { first, second } = checksOf(cwd, new RegExp(`Checked ${count} workloads`));
    yield row(`\`check\`, ${work}`, `\`${peer}\` in a loop`, await medians(5, loop, first));
    yield row('The same again', `\`${peer}\` in a loop`, await medians(5, loop, second));
  }
  if (folder === undefined) return;
  const { first, second } = checksOf(folder, /Checked [1-9]/);
  yield row(`\`check\`, ${path.basename(folder)} again`, 'Its own first run', await medians(1, first, second));
}

function checksOf(cwd: string, prints: RegExp): Record<'first' | 'second', () => Promise<Sample>> {
  const second = (): Promise<Sample> => timeProcess([...PODMIT, 'check'], { cwd, prints });
  const first = (): Promise<Sample> => {
    forgetRenderings();
    return second();
  };
  return { first, second };
}

/** Every workload fails some of the policies, which costs more than passing. */
export async function* policyRows(policies: string): AsyncGenerator<string[]> {
  yield ['Work', 'Peer', 'Its median', "Podmit's", 'Ratio'];
  const cwd = folderOf(times(FILES_UNDER_POLICIES, (n) => [`apps/app-${n}.yaml`, deployment(`app-${n}`)]));

  fs.cpSync(policies, path.join(cwd, 'policies'), { recursive: true });
  yield row(
    'Keystroke to diagnostics',
    'yaml-language-server',
    await keystrokes(deployment('web'), { root: cwd, name: 'web.yaml' }),
  );

  // Kyverno has no offline switch.
  const apply: Command = ['unshare', '-n', 'kyverno', 'apply', 'policies', '--resource', 'apps'];
  const samples = await medians(
    5,
    () => timeProcess(apply, { cwd, prints: /fail: [1-9]\d\d/ }),
    () => timeProcess([...PODMIT, 'check', 'apps', '--format', 'json'], { cwd, prints: /"policy-violation"/ }),
  );
  yield row(`\`check\`, ${FILES_UNDER_POLICIES} files`, '`kyverno apply`', samples);
}

/** `library` is laid out as gatekeeper-library is. Its templates and sample constraints are used, and not its examples. */
export async function* gatekeeperRows(library: string, kyverno: string): AsyncGenerator<string[]> {
  yield ['Work', "Under Kyverno's", "Under Gatekeeper's", 'Factor'];
  const isPolicy = (file: string): boolean => !file.endsWith('.yaml') || /(?:template|constraint)\.yaml$/.test(file);
  const keystrokeUnder = (policies: string, filter?: typeof isPolicy): Promise<Sample> => {
    const root = folderOf([]);
    fs.cpSync(policies, path.join(root, 'policies'), { recursive: true, filter });
    // Some of the library's constraints are only for this namespace.
    const text = deployment('web').replace('namespace: shop', 'namespace: default');
    return timeKeystroke([...PODMIT, 'lsp'], text, { root, name: 'web.yaml' });
  };
  const [base, own] = [await keystrokeUnder(kyverno), await keystrokeUnder(library, isPolicy)];
  const shown = [base, own].map(({ ms }) => `${ms.toFixed(1)} ms`);
  yield ['Keystroke to diagnostics', ...shown, (own.ms / base.ms).toFixed(1)];
}

export function row(work: string, name: string, [peer, own]: readonly [Sample, Sample]): string[] {
  const show = ({ ms, megabytes }: Sample): string =>
    (ms < 1000 ? `${ms.toFixed(ms < 100 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(2)} s`) +
    (megabytes ? `, ${megabytes.toFixed(0)} MB` : '');
  return [work, name, show(peer), show(own), `${(peer.ms / own.ms).toFixed(1)}x`];
}

async function keystrokes(text: string, place?: { root: string; name: string }): Promise<[Sample, Sample]> {
  return [
    await timeKeystroke(['yaml-language-server'], text, place),
    await timeKeystroke([...PODMIT, 'lsp'], text, place),
  ];
}

/** Neither tool renders: Trivy is kept to its Kubernetes scanner. */
async function checks(cwd: string, runs: number): Promise<[Sample, Sample]> {
  const check: Command = [...PODMIT, 'check', '--no-render', '--format', 'json'];
  return medians(
    runs,
    () => timeProcess(TRIVY, { cwd, prints: /"Misconfigurations"/ }),
    () => timeProcess(check, { cwd, prints: /"run-as-non-root"/ }),
  );
}

async function verifications(): Promise<[Sample, Sample]> {
  const [registry, key] = [await startRegistry(), generateKey()];
  const images = times(IMAGES, (n) => registry.push(`app-${n}:v1`));
  for (const image of images) await registry.sign(image, key);
  const references = images.map(({ reference }) => reference);
  const cwd = folderOf([
    ['key.pub', key.pem],
    // With a trusted root of its own, cosign does not fetch the public one.
    ['root.json', '{"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"}'],
    ['.podmit.yaml', 'images: { trust: [{ images: ["*"], key: key.pub, requireLog: false }] }'],
    ['apps.yaml', references.map((image, n) => deployment(`app-${n}`, { image })).join('---\n')],
  ]);
  const cosign = 'cosign verify --key key.pub --insecure-ignore-tlog --trusted-root root.json';
  const loop: Command = ['sh', '-ec', `for image; do ${cosign} "$image"; done; echo all verified`, 'sh', ...references];
  const verify = (): Promise<Sample> =>
    timeProcess([...PODMIT, 'verify'], {
      cwd,
      env: { PODMIT_CACHE_DIR: folderOf([]) },
      prints: new RegExp(`${IMAGES} verified`),
    });
  try {
    return await medians(9, () => timeProcess(loop, { cwd, prints: /all verified/ }), verify);
  } finally {
    await registry.close();
  }
}
