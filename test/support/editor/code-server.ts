// Real VS Code without a download: code-server on loopback, shown in headless Chromium, with a fresh profile.
import { execFile, spawn, type ChildProcess } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { chromium } from 'playwright-core';
import which from 'which';
import { ELECTRON } from '../command';
import { folder, read } from '../folder';

/** Nothing that covers the editor, saves behind a test's back, or reaches for the network. */
export const QUIET_SETTINGS = {
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.colorTheme': 'Default Dark Modern',
  'workbench.welcomePage.walkthroughs.openOnInstall': false,
  // A page that has just opened takes the focus late, which would close the palette.
  'workbench.quickOpen.closeOnFocusLost': false,
  'editor.minimap.enabled': false,
  'editor.stickyScroll.enabled': false,
  'chat.disableAIFeatures': true,
  'files.autoSave': 'off',
  'git.enabled': false,
  'telemetry.telemetryLevel': 'off',
  'update.mode': 'none',
  'extensions.ignoreRecommendations': true,
  'json.schemaDownload.enable': false,
  'npm.fetchOnlinePackageInfo': false,
  'remote.autoForwardPorts': false,
  'security.workspace.trust.startupPrompt': 'never',
};

const CHROMIUM_FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--disable-gpu',
  '--no-first-run',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

interface EditorOptions {
  vsix?: string;
  /** Folders then open in Restricted Mode. */
  workspaceTrust?: boolean;
  settings?: object;
  env?: NodeJS.ProcessEnv;
}

export type CodeServer = Awaited<ReturnType<typeof startCodeServer>>;

export async function startCodeServer(options: EditorOptions) {
  const { vsix, workspaceTrust = false, settings = QUIET_SETTINGS } = options;
  const [program, executablePath] = await Promise.all([which('code-server'), which('chromium')]);
  const home = folder({ 'data/User/settings.json': JSON.stringify(settings) });
  const env = {
    ...process.env,
    ...options.env,
    EXTENSIONS_GALLERY: '{}',
    XDG_CONFIG_HOME: home,
    XDG_DATA_HOME: home,
    VSCODE_CLI: '1', // Otherwise extensions get the PATH of a login shell, which may lack Helm.
    PORT: undefined, // It would override --bind-addr.
    VSCODE_IPC_HOOK_CLI: undefined, // It would hand the command to the editor whose terminal this is.
  };
  const profile = ['--user-data-dir', path.join(home, 'data'), '--extensions-dir', path.join(home, 'extensions')];
  const flags = [...profile, '--disable-telemetry', '--disable-update-check'];
  if (vsix) {
    await promisify(execFile)(program, [...flags, '--install-extension', vsix], { env });
    startAsElectron(serverIn(home));
  }
  flags.push('--auth', 'none', '--disable-proxy', '--bind-addr', '127.0.0.1:0');
  if (!workspaceTrust) flags.push('--disable-workspace-trust');

  const browser = await chromium.launch({ executablePath, args: CHROMIUM_FLAGS });
  const server = spawn(program, flags, { env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  // The whole process group: launcher, server, extension host and language server.
  const kill = () => server.exitCode === null && process.kill(-server.pid!, 'SIGKILL');
  process.once('exit', kill);
  const origin = await listening(server);

  const context = await browser.newContext({ viewport: { width: 1100, height: 640 }, locale: 'en-US' });
  await context.route(
    (url) => url.hostname !== '127.0.0.1',
    (route) => route.abort(),
  );
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);

  // With any authority but the page's own, a file opens but gets no squiggles.
  const remote = (file: string) => `vscode-remote://${new URL(origin).host}${pathToFileURL(file).pathname}`;
  return {
    page,
    /** The language server of the installed extension. */
    serverFile: () => serverIn(home),
    settingsFile: path.join(home, 'data/User/settings.json'),
    /** Loads the workbench. The payload maps `openFile`, `extensionDevelopmentPath` and the like to paths. */
    async open(root: string, payload: Record<string, string> = {}) {
      const pairs = Object.entries(payload).map(([key, file]) => [key, remote(file)]);
      await page.goto(`${origin}/?${new URLSearchParams({ folder: root, payload: JSON.stringify(pairs) }).toString()}`);
    },
    async close() {
      await browser.close();
      process.off('exit', kill);
      kill();
    },
  };
}

function serverIn(home: string) {
  const installed = fs.readdirSync(path.join(home, 'extensions')).find((name) => name.startsWith('podmit.'))!;
  return path.join(home, 'extensions', installed, 'dist/podmit.js');
}

/** code-server runs on plain Node, and passes no NODE_OPTIONS on. So the installed server is made to load the preload. */
function startAsElectron(server: string) {
  fs.writeFileSync(server, read(server).replace(/^#!.*/, `import '${pathToFileURL(ELECTRON).href}';`));
}

function listening(server: ChildProcess) {
  return new Promise<string>((resolve, reject) => {
    let log = '';
    const read = (chunk: Buffer) => {
      const origin = /listening on (http:\/\/127\.0\.0\.1:\d+)\//.exec((log += chunk.toString()))?.[1];
      if (origin) resolve(origin);
    };
    server.stdout!.on('data', read);
    server.stderr!.on('data', read);
    server.on('error', reject).on('exit', () => reject(new Error(`code-server exited:\n${log}`)));
  });
}
