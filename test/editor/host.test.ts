// Runs host/suite.ts inside the extension host: of desktop VS Code if PODMIT_TEST_VSCODE names its executable or a
// version to download, and otherwise of code-server.
import fs from 'node:fs';
import path from 'node:path';
import { runTests } from '@vscode/test-electron';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { QUIET_SETTINGS, startCodeServer } from '../support/editor/code-server';
import { exampleProject } from '../support/editor/project';
import { folder, read, writeFiles } from '../support/folder';
import { barePod, CHART } from '../support/lsp-manifests';
import { hang, passwd, startRegistry } from '../support/registry';
import { createAuthority, loopbackTls } from '../support/registry/authority';

const EXTENSION = process.cwd();
/** VS Code gives a suite the extension's API only if it is inside the extension's folder. */
const SUITE = path.resolve('.vscode-test/suite.cjs');
const SETTINGS = { ...QUIET_SETTINGS, 'podmit.images.verify': 'manual' };

async function inDesktop(vscode: string, root: string, env: Record<string, string>) {
  const profile = folder({ 'User/settings.json': JSON.stringify(SETTINGS) });
  await runTests({
    ...(fs.existsSync(vscode) ? { vscodeExecutablePath: vscode } : { version: vscode }),
    extensionDevelopmentPath: EXTENSION,
    extensionTestsPath: SUITE,
    extensionTestsEnv: env,
    launchArgs: [root, '--disable-extensions', '--disable-workspace-trust', '--user-data-dir', profile],
  });
}

async function inCodeServer(root: string, env: Record<string, string>) {
  const editor = await startCodeServer({ env, settings: SETTINGS });
  onTestFinished(() => editor.close());
  let finish!: () => void;
  const finished = new Promise<void>((resolve) => (finish = resolve));
  await editor.page.exposeFunction('codeAutomationLog', () => {});
  await editor.page.exposeFunction('codeAutomationExit', finish);
  await editor.open(root, { extensionDevelopmentPath: EXTENSION, extensionTestsPath: SUITE });
  await finished;
}

test('the extension-host suite passes', async () => {
  // Over HTTPS, so that the extension sends the requests and not the server.
  const authority = await createAuthority('test');
  const { registry, close, web, root } = await exampleProject({ tls: await loopbackTls(authority) });
  const hanging = await startRegistry();
  onTestFinished(close);
  onTestFinished(hanging.close);
  hanging.intercept(hang);
  for (const name of ['kyverno-audit/policy.yaml', 'kyverno-audit/worker.yaml'])
    writeFiles(root, { [name]: read(root, name).replace(registry.host, hanging.host) });
  const named = registry.push('shop/named:v1', { user: 'nobody', layers: [passwd({ nobody: 65_534 })] });
  writeFiles(root, {
    ...CHART,
    'named-user.yaml': barePod(named.reference),
    'never-opened.yaml': barePod(),
    'notes.md': '# Notes\n',
  });
  await build({
    entryPoints: ['test/editor/host/suite.ts'],
    outfile: SUITE,
    bundle: true,
    platform: 'node',
    external: ['vscode'],
  });

  // VS Code reports success when the extension host is killed, so the suite leaves its own account.
  const env = {
    SUITE_RESULTS: path.join(folder(), 'results.json'),
    SUITE_PINNED: web.pinned,
    NODE_EXTRA_CA_CERTS: path.join(folder({ 'ca.pem': authority.pem }), 'ca.pem'),
  };
  const desktop = process.env.PODMIT_TEST_VSCODE;
  await (desktop ? inDesktop(desktop, root, env) : inCodeServer(root, env));
  const results: { name: string; error?: string }[] = JSON.parse(read(env.SUITE_RESULTS));
  expect(results.filter(({ error }) => error)).toEqual([]);
  expect(results.length).toBeGreaterThan(0);
});
