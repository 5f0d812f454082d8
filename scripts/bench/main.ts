// `npm run bench`. docs/performance.md has the method.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Command, Option } from 'commander';
import which from 'which';
import { dryRunRows } from './dry-run';
import { openingRows } from './editor';
import { memoryRows, scalingRows } from './growth';
import { installFile, patternPolicies, releases, repository, SCRATCH } from './inputs';
import { gatekeeperRows, peerRows, policyRows, renderingRows } from './peers';
import { sinceRows } from './since';

const PARTS = ['peers', 'rendering', 'since', 'opening', 'policies', 'gatekeeper', 'dry-run', 'scaling', 'memory'];
const program = new Command('npm run bench --')
  .argument('[folder]', 'manifests to check (default: 441 generated files)')
  .option('--large <file>', 'the large file to type in (default: a generated one of 1.9 MB)')
  .option('--policies <folder>', 'the Kyverno policies to judge by (default: 18 generated ones)')
  .option('--gatekeeper <folder>', "Gatekeeper's templates and constraints, to set against those policies")
  .option('--overlays <folder>', 'a repository of overlays to check twice, and with --since')
  .option('--gitops <folder>', 'the repository to type in while it is read (default: 100 generated releases)')
  .addOption(new Option('--only <part>', 'run one part').choices(PARTS))
  .parse();
const {
  large: largeFile,
  policies,
  gatekeeper,
  overlays,
  gitops,
  only,
} = program.opts<Record<string, string | undefined>>();
const runs = (part: string): boolean => (only ?? part) === part;

const needed = [
  'time',
  'kustomize',
  'helm',
  ...(runs('peers') ? ['trivy', 'yaml-language-server', 'cosign'] : []),
  ...(runs('policies') ? ['kyverno', 'yaml-language-server'] : []),
  ...(gatekeeper ? ['opa'] : []),
  ...(runs('dry-run') ? ['kubectl', 'kube-apiserver', 'etcd'] : []),
];
const missing = needed.filter((name) => !which.sync(name, { nothrow: true }));
if (missing.length > 0)
  program.error(`Not on PATH: ${missing.join(', ')}. Run: export PATH=$(.ci/install-tools --peers):$PATH`);

process.env.PODMIT_ALLOWED_HOSTS = '127.0.0.1';
process.env.PODMIT_CACHE_DIR = path.join(SCRATCH, 'cache');
const large = largeFile ? fs.readFileSync(largeFile, 'utf8') : installFile();
const [folder] = program.args;

console.log(`${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, Node ${process.versions.node}`);
if (runs('peers')) await printTable(peerRows(large, folder ? path.resolve(folder) : repository(441)));
if (runs('rendering')) await printTable(renderingRows(overlays && path.resolve(overlays)));
if (runs('since')) await printTable(sinceRows(overlays && path.resolve(overlays)));
if (runs('opening')) await printTable(openingRows(gitops ? path.resolve(gitops) : await releases(100)));
const ofKyverno = (): string => (policies ? path.resolve(policies) : patternPolicies(18));
if (runs('policies')) await printTable(policyRows(ofKyverno()));
if (runs('gatekeeper') && gatekeeper) await printTable(gatekeeperRows(path.resolve(gatekeeper), ofKyverno()));
if (runs('dry-run')) await printTable(dryRunRows());
if (runs('scaling')) await printTable(scalingRows());
if (runs('memory')) await printTable(await memoryRows(large));

/** In Markdown, each row as soon as it is known. The first is the heading. */
async function printTable(rows: Iterable<string[]> | AsyncIterable<string[]>): Promise<void> {
  let heading = true;
  for await (const row of rows) {
    const line = `| ${row.join(' | ')} |`;
    console.log(heading ? `\n${line}\n|${' --- |'.repeat(row.length)}` : line);
    heading = false;
  }
}
