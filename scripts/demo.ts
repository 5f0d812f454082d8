// `npm start`: a scratch copy of examples/ over a loopback registry, in VS Code or else on the command line.
import { spawn } from 'cross-spawn';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import which from 'which';
import { startChartRepository, webChart } from '../test/support/chart-repository';
import { generateKey, startRegistry } from '../test/support/registry';

/** The registry and the chart repository that the examples name. */
const EXAMPLE_HOST = '127.0.0.1:5000';
const EXAMPLE_CHARTS = '127.0.0.1:8879';
const ROOT = path.resolve(import.meta.dirname, '..');

const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'podmit-demo-')));
const project = path.join(scratch, 'examples');
const env = { ...process.env, PODMIT_ALLOWED_HOSTS: '127.0.0.1', PODMIT_CACHE_DIR: path.join(scratch, 'cache') };

const [registry, key] = [await startRegistry(), generateKey()];
await registry.sign(registry.push('shop/web:v1', { user: '1000' }), key);
registry.push('shop/worker:v1', { user: '1000' });
const charts = await startChartRepository([webChart()]);
copyExamples();

const editor = process.stdout.isTTY ? await which('code', { nothrow: true }) : null;
if (editor) await openEditor(editor);
else await printFindings();
await Promise.all([registry.close(), charts.close()]);

function copyExamples(): void {
  // Each folder of guides/ is a project of its own.
  const filter = (file: string): boolean => file !== path.join(ROOT, 'examples', 'guides');
  fs.cpSync(path.join(ROOT, 'examples'), project, { recursive: true, filter });
  for (const entry of fs.readdirSync(project, { recursive: true, encoding: 'utf8' })) {
    const file = path.join(project, entry);
    if (!file.endsWith('.yaml')) continue;
    const text = fs.readFileSync(file, 'utf8');
    fs.writeFileSync(file, text.replaceAll(EXAMPLE_HOST, registry.host).replaceAll(EXAMPLE_CHARTS, charts.host));
  }
  write(path.join(project, 'keys', 'cosign.pub'), key.pem);
}

/** In a profile of its own, so that the user's settings are neither used nor changed. */
async function openEditor(program: string): Promise<void> {
  const profile = path.join(scratch, 'profile');
  const settings = { 'security.workspace.trust.enabled': false, 'workbench.startupEditor': 'none' };
  write(path.join(profile, 'User', 'settings.json'), JSON.stringify(settings));
  const flags = ['--user-data-dir', profile, `--extensionDevelopmentPath=${ROOT}`];
  const child = spawn(program, [...flags, project, path.join(project, 'deployment.yaml')], { env, stdio: 'inherit' });
  const [code] = (await once(child, 'exit')) as [number | null];
  if (code !== 0) return printFindings();
  console.log(`VS Code is opening ${project}.
Try the lightbulb on a squiggle, then "Podmit: Verify Image Signatures" in the palette.
flux/release.yaml is a HelmRelease, whose chart Podmit offers to fetch. That needs Helm.
Press Ctrl+C here to stop the registry.`);
  await once(process, 'SIGINT');
}

async function printFindings(): Promise<void> {
  console.log('$ podmit check --images --fetch    # in a copy of examples/\n');
  const args = [path.join(ROOT, 'dist', 'podmit.js'), 'check', '--images', '--fetch'];
  const [code] = (await once(spawn(process.execPath, args, { cwd: project, env, stdio: 'inherit' }), 'exit')) as [
    number | null,
  ];
  fs.rmSync(scratch, { recursive: true, force: true });
  // The examples are meant to have findings, which is exit code 1.
  if (code !== 1) process.exitCode = 1;
}

function write(file: string, text: string): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
}
