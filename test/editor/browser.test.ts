// The packaged extension in real VS Code, used with the mouse and the keyboard. The steps build on each other.
import fs from 'node:fs';
import path from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { QUIET_SETTINGS, startCodeServer, type CodeServer } from '../support/editor/code-server';
import { gatedHelm } from '../support/editor/gated-helm';
import { packageExtension } from '../support/editor/package';
import { exampleProject } from '../support/editor/project';
import { workbench } from '../support/editor/workbench';
import { folder, read, writeFiles } from '../support/folder';
import { barePod, CHART, hardPod } from '../support/lsp-manifests';
import { house, READ_ONLY } from '../support/pod-policies';
import { createSigstore, generateKey, serve } from '../support/registry';

const SIGNER = {
  subject: 'https://github.com/acme/api/.github/workflows/release.yml@refs/heads/main',
  issuer: 'https://token.actions.githubusercontent.com',
  sourceRepository: 'https://github.com/acme/api',
};

/** The tests type their own indentation. */
const SETTINGS = {
  ...QUIET_SETTINGS,
  '[yaml]': { 'editor.autoIndent': 'none', 'editor.quickSuggestions': false },
};

let project: Awaited<ReturnType<typeof exampleProject>>;
/** A cluster that never answers, so that a snapshot stays in progress. */
let cluster: Awaited<ReturnType<typeof serve>>;
let helm: Awaited<ReturnType<typeof gatedHelm>>;
let editor: CodeServer;
let ui: ReturnType<typeof workbench>;
const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000, interval: 200 });

beforeAll(async () => {
  project = await exampleProject();
  const { registry, root } = project;
  const [sigstore, api] = [await createSigstore(), registry.push('acme/api:v2')];
  await registry.sign(api, await sigstore.keyless(SIGNER));
  const [key, jobs] = [generateKey(), registry.push('acme/jobs:v3')];
  await registry.sign(jobs, key);
  writeFiles(root, {
    'new/pod.yaml': '',
    // A policy that its folder lists, and that no other folder discovers.
    'house/.podmit.yaml': 'discoverPolicies: false\npolicies: [testdata]\nimages: { ignore: ["*"] }\n',
    'house/testdata/house.yaml': house({
      name: 'read-only',
      validate: { ...READ_ONLY.validate, message: 'The root filesystem must be read-only.' },
    }),
    'house/ledger.yaml': hardPod('ledger:1', 'ledger'),
    'billing/.podmit.yaml': 'discoverPolicies: false\n',
    'billing/billing.yaml': barePod('billing:1', 'billing').replace('shop', 'billing'),
    'keyed/.podmit.yaml': 'discoverPolicies: false\n',
    'keyed/release.pub': key.pem,
    'keyed/jobs.yaml': hardPod(jobs.reference, 'jobs'),
    ...CHART,
    'keyless/.podmit.yaml': '# Our own Sigstore.\ndiscoverPolicies: false\nimages:\n  trustedRoot: root.json\n',
    'keyless/root.json': sigstore.trustedRoot,
    'keyless/api.yaml': hardPod(api.reference, 'api'),
  });
  cluster = await serve(() => new Promise(() => {}));
  const kubeconfig = {
    'current-context': 'staging',
    contexts: [{ name: 'staging', context: { cluster: 'staging' } }],
    clusters: [{ name: 'staging', cluster: { server: `http://${cluster.host}` } }],
  };
  helm = await gatedHelm();
  const env = { ...helm.env, KUBECONFIG: path.join(folder({ kubeconfig }), 'kubeconfig') };
  editor = await startCodeServer({ vsix: await packageExtension(), workspaceTrust: true, settings: SETTINGS, env });
  ui = workbench(editor.page);
  await editor.open(root, { openFile: path.join(root, 'deployment.yaml') });
});

afterEach(async ({ task }) => {
  if (task.result?.state === 'fail') await ui.screenshot(`failed-${task.name.replace(/\W+/g, '-')}`);
});

afterAll(async () => {
  await editor?.close();
  await project?.close();
  await cluster?.close();
});

test('in Restricted Mode, missing settings get squiggles and the status bar names the level', async () => {
  await ui.squiggles('error').first().waitFor({ state: 'attached' });
  await eventually(async () => expect(await ui.status.innerText()).toMatch(/restricted: \d+ problems/));
  await ui.screenshot('squiggles');
});

test('in Restricted Mode, no registry is contacted, even on request', async () => {
  await ui.palette('Podmit: Verify Image Signatures');
  await ui.toast('the workspace is not trusted').waitFor();
  expect(project.registry.requests).toEqual([]);
});

test('in Restricted Mode, the status bar says that a chart is not rendered', async () => {
  await ui.openFile('chart/templates/pod.yaml');
  await eventually(async () => expect(await ui.status.innerText()).toContain('not rendered'));
  await ui.screenshot('not-rendered');
  await ui.palette('View: Close Editor');
});

test('once trusted, it asks before it contacts a registry, and keeps the answer', async () => {
  await ui.palette('Notifications: Clear All Notifications');
  await ui.palette('Workspaces: Manage Workspace Trust');
  await editor.page
    .getByRole('button', { name: /^Trust/ })
    .first()
    .click();
  await ui.toast('Should Podmit verify').waitFor();
  await ui.screenshot('question');
  await ui.answer('Should Podmit verify', 'Only When I Ask');
  await eventually(() => expect(read(editor.settingsFile)).toContain('"podmit.images.verify": "manual"'));
  expect(project.registry.requests).toEqual([]);
});

test('the palette command verifies the images and sums up', async () => {
  await ui.openFile('deployment.yaml');
  await ui.palette('Podmit: Verify Image Signatures');
  await ui.toast('1 verified, 1 unsigned').waitFor();
  await eventually(async () => expect(await ui.text()).toMatch(/web:v1\s*✓ verified/));
  await eventually(async () => expect(await ui.alerts()).toEqual([expect.stringMatching(/worker:v1 UNSIGNED$/)]));
  expect(await ui.text()).not.toContain('UNSIGNED');
  await ui.screenshot('verified');
});

test('the hover of an image gives its key and digest', async () => {
  const hover = await ui.hover('shop/web:v1', 'hover');
  expect(hover.text).toContain(`Key: keys/cosign.pub\nDigest: ${project.web.digest}`);
});

test('the walkthrough shows its picture with no network, and an ignore comment does not tick "Fix a pod"', async () => {
  await ui.lightbulb('name: web', /^Make/);
  await ui.acceptLast();
  await eventually(async () => expect(await ui.text()).toContain('podmit-ignore'));
  await editor.page.keyboard.press('ControlOrMeta+z');

  // In a narrow editor, VS Code shows only the list of steps.
  await ui.palette('View: Toggle Primary Side Bar Visibility');
  await ui.openWalkthrough('Get started with Podmit');
  const picture = editor.page.getByRole('img', { name: /lightbulb/ });
  await eventually(async () => expect(await picture.evaluate((image) => image.naturalWidth)).toBeGreaterThan(0));
  expect(await ui.isTicked('Fix a pod')).toBe(false);
  // The undo brings the findings back after a pause, although their tab is now hidden.
  await editor.page.locator('[id="status.problems"][aria-label*="Errors: 7"]').waitFor();
  await ui.screenshot('walkthrough');
  await editor.page.getByRole('heading', { name: 'Keep an exception' }).click();
  await ui.webview.getByText('The cluster still refuses the pod').waitFor();
  await ui.screenshot('walkthrough-ignore');
  await ui.palette('View: Toggle Primary Side Bar Visibility');
  await ui.palette('View: Close Editor');
});

test('the lightbulb makes the workload restricted, and one undo takes that back', async () => {
  const before = await ui.text();
  const titles = await ui.lightbulb('name: web', /^Make/);
  expect(titles[0]).toMatch(/^Make shop restricted/);
  expect(titles.filter((title) => title.startsWith('Ignore')).length).toBeLessThanOrEqual(3);
  await ui.screenshot('lightbulb');
  await ui.acceptFirst();
  await eventually(async () => expect(await ui.status.innerText()).toContain('restricted: 1 problem'));
  await ui.screenshot('fixed');
  await editor.page.keyboard.press('ControlOrMeta+z');
  await eventually(async () => expect(await ui.text()).toBe(before));
});

test('that fix has ticked "Fix a pod"', async () => {
  await ui.openWalkthrough('Get started with Podmit');
  await eventually(async () => expect(await ui.isTicked('Fix a pod')).toBe(true));
  await ui.palette('View: Close Editor');
});

test('the lightbulb pins a verified image', async () => {
  expect(await ui.lightbulb('shop/web:v1', /^Pin/)).toEqual(['Pin to verified digest']);
  await ui.acceptFirst();
  await eventually(async () => expect(await ui.text()).toContain(project.web.pinned));
});

test('trusting a signer shows who it is first, and then verifies the image', async () => {
  await ui.palette('Notifications: Clear All Notifications');
  await ui.openFile('keyless/api.yaml');
  await ui.palette('Podmit: Verify Image Signatures');
  await eventually(async () => expect(await ui.text()).toMatch(/api:v2\s*signed/));
  const hover = await ui.hover('acme/api:v2', 'hover-keyless');
  expect(hover.text).toContain(`Signer: ${SIGNER.subject}`);
  expect(hover.links).toBe(0);

  expect((await ui.lightbulb('acme/api:v2', /^Trust/))[0]).toBe(`Trust this signer: ${SIGNER.subject}`);
  await ui.acceptFirst();
  expect(await ui.toast('Trust this signer for').innerText()).toContain(SIGNER.issuer);
  await ui.screenshot('trust');
  await ui.answer('Trust this signer for', 'Trust');
  await eventually(async () => expect(await ui.text()).toMatch(/^# Our own Sigstore[^]*subject: .*acme\/api/));
  await ui.openFile('keyless/api.yaml');
  await eventually(async () => expect(await ui.text()).toMatch(/api:v2\s*✓ verified/));
});

test('trusting a public key offers the keys of the project, asks about the log, and then verifies the image', async () => {
  await ui.palette('Notifications: Clear All Notifications');
  await ui.openFile('keyed/jobs.yaml');
  await ui.palette('Podmit: Verify Image Signatures');
  await eventually(async () => expect(await ui.text()).toMatch(/jobs:v3\s*signed/));
  await ui.lightbulb('acme/jobs:v3', /^Trust a public key…/);
  await ui.acceptFirst();
  const choice = editor.page.locator('.quick-input-list').getByText('keyed/release.pub');
  await choice.waitFor();
  expect(await editor.page.locator('.quick-input-title').innerText()).toContain('acme/jobs:v3?');
  await ui.screenshot('pick-key');
  await choice.click();
  await ui.toast('no transparency log').waitFor();
  await ui.screenshot('without-log');
  await ui.answer('no transparency log', 'Trust Without the Log');
  await eventually(async () => expect(await ui.text()).toMatch(/key: release\.pub\s+requireLog: false/));
  await ui.screenshot('key-rule');
  await ui.openFile('keyed/jobs.yaml');
  await eventually(async () => expect(await ui.text()).toMatch(/jobs:v3\s*✓ verified/));
});

test('a Pod that is typed gets its findings, which link to a rendered page, and is fixed from the lightbulb', async () => {
  await ui.palette('Notifications: Clear All Notifications');
  await ui.openFile('new/pod.yaml');
  await editor.page.keyboard.type(barePod('nginx:1', 'typed'), { delay: 30 });
  await eventually(async () => expect(await ui.status.innerText()).toContain('restricted: 4 problems'));
  const hover = await ui.hover('- name: app', 'hover-finding', 'seccomp-profile');
  expect(hover.text).toContain('refuses this pod');
  expect(hover.needsScrolling).toBe(false);
  await ui.webview.getByRole('heading', { name: 'seccomp-profile' }).waitFor();
  await ui.screenshot('rule-page');
  await ui.palette('View: Close Editor');

  await ui.lightbulb('- name: app', /^Make typed restricted/);
  await ui.acceptFirst();
  await eventually(async () => expect(await ui.status.innerText()).toContain('admitted, images not verified'));
  await ui.screenshot('typed-and-fixed');
});

test('a HelmRelease has its chart fetched from the lightbulb, and is then fixed in its own values', async () => {
  await ui.palette('Notifications: Clear All Notifications');
  await ui.openFile('flux/release.yaml');
  await ui.toast('Should Podmit fetch').waitFor();
  await eventually(async () => expect(await ui.status.innerText()).toContain('not rendered'));
  await ui.screenshot('fetch-question');
  await ui.answer('Should Podmit fetch', 'Only When I Ask');
  await eventually(() => expect(read(editor.settingsFile)).toContain('"podmit.charts.fetch": "manual"'));
  expect(project.charts.requests).toEqual([]);

  await ui.lightbulb('name: storefront', /^Fetch charts/);
  await ui.acceptFirst();
  await ui.toast('Fetched 1 chart').waitFor();
  await eventually(async () => expect(await ui.status.innerText()).toContain('restricted: 3 problems'));
  expect((await ui.hover('podSecurityContext', 'release-finding')).text).toContain('Namespace shop refuses this pod');

  await ui.lightbulb('podSecurityContext', /^Make storefront restricted/);
  await ui.screenshot('release-lightbulb');
  await ui.acceptFirst();
  await eventually(async () => expect(await ui.status.innerText()).toContain('restricted: no problems'));
  expect(await ui.text()).toMatch(/runAsNonRoot: true\s+seccompProfile:[^]*allowPrivilegeEscalation: false/);
  await ui.screenshot('release-fixed');
});

test('the lens above a policy counts the workloads that it refuses, and a click leads to one', async () => {
  await ui.palette('Notifications: Clear All Notifications');
  await ui.openFile('house/testdata/house.yaml');
  await ui.lens(/Refuses\s1\sof/).click();
  const workload = editor.page.locator('.quick-input-list').getByText('Pod ledger');
  await workload.waitFor();
  await ui.screenshot('lens');
  await workload.click();
  await eventually(async () => expect(await ui.text()).toContain('name: ledger'));
});

test("a policy's finding has the policy's message, and is fixed from the lightbulb", async () => {
  await ui.palette('Notifications: Clear All Notifications');
  await ui.openFile('house/ledger.yaml');
  await eventually(async () => expect(await ui.status.innerText()).toContain('1 problem'));
  expect((await ui.hover('securityContext', 'policy-finding')).text).toContain(
    'The root filesystem must be read-only.',
  );
  await ui.lightbulb('securityContext', /^Make ledger restricted/);
  await ui.screenshot('policy-lightbulb');
  await ui.acceptFirst();
  await eventually(async () => expect(await ui.status.innerText()).toContain('no problems'));
  expect(await ui.text()).toContain('readOnlyRootFilesystem: true');

  await ui.openFile('house/testdata/house.yaml');
  await ui.lens(/Refuses\s0\sof/).waitFor();
  await ui.palette('View: Close Editor');
});

test('a snapshot asks in a dialog, and shows progress and contacts the cluster only after a yes', async () => {
  await ui.palette('Notifications: Clear All Notifications');
  await ui.openFile('deployment.yaml');
  const dialog = editor.page.locator('.monaco-dialog-box').filter({ hasText: 'the cluster "staging"' });
  const progress = ui.toast('Taking a cluster snapshot');
  await ui.palette('Podmit: Take Cluster Snapshot');
  await dialog.waitFor();
  await ui.screenshot('snapshot-question');
  expect(await progress.count()).toBe(0);
  await dialog.getByRole('button', { name: 'Cancel' }).click();

  await ui.palette('Podmit: Take Cluster Snapshot');
  await dialog.waitFor();
  expect(cluster.requests).toEqual([]);
  await dialog.getByRole('button', { name: 'Take Snapshot' }).click();
  await progress.waitFor();
  await eventually(() => expect(cluster.requests).not.toEqual([]));
  await ui.screenshot('snapshot-progress');
  await ui.answer('Taking a cluster snapshot', 'Cancel');
  await progress.waitFor({ state: 'hidden' });
});

test('the Podmit view leads to a refused workload, fixes it from its row, and follows', async () => {
  await ui.palette('Notifications: Clear All Notifications');
  await ui.palette('View: Show Podmit');
  const view = editor.page.getByRole('tree', { name: 'Podmit' });
  const row = (state: string) => view.getByRole('treeitem', { name: new RegExp(`^billing, ${state} · Pod`) });
  await row('may be refused').click();
  await eventually(async () => expect(await ui.text()).toContain('name: billing'));
  await ui.screenshot('view');

  await row('may be refused').hover();
  await row('may be refused').getByRole('button', { name: 'Make Restricted' }).click();
  await ui.toast('Fixed Pod billing').waitFor();
  await row('admitted').waitFor();
  expect(await ui.text()).toContain('runAsNonRoot: true');
  await ui.screenshot('view-fixed');

  // The offer to save outlasts the notification.
  await ui.palette('Notifications: Clear All Notifications');
  const save = editor.page.getByRole('button', { name: /Save 1 fixed file/ });
  await save.click();
  await save.waitFor({ state: 'hidden' });
  expect(read(project.root, 'billing/billing.yaml')).toContain('runAsNonRoot: true');

  await ui.palette('Preferences: Toggle between Light/Dark Themes');
  await editor.page.locator('.monaco-workbench.vs').waitFor();
  await ui.screenshot('view-light');
  await ui.palette('Preferences: Toggle between Light/Dark Themes');
});

test('the view lists what went unchecked and fetches from a row, and a long message is shown whole', async () => {
  const release = read(project.root, 'flux/release.yaml')
    .replace(/(chart:) \w\S*/, '$1 gone')
    .replace('name: storefront', 'name: lost');
  writeFiles(project.root, { 'flux/lost.yaml': release, 'stray/kustomization.yaml': 'resources: [gone.yaml]\n' });
  const row = (name: RegExp) => editor.page.getByRole('tree', { name: 'Podmit' }).getByRole('treeitem', { name });
  await row(/^Not everything was checked/).waitFor();
  expect(await row(/may have pods for any namespace/).getAttribute('aria-level')).toBe('2');
  await row(/^Fetch charts, to check 1 more/).click();
  await editor.page
    .locator('.notification-toast .notification-list-item.expanded')
    .filter({ hasText: 'gone' })
    .waitFor();
  await ui.screenshot('view-unchecked');
  for (const name of ['flux/lost.yaml', 'stray']) fs.rmSync(path.join(project.root, name), { recursive: true });
  await row(/^Fetch charts/).waitFor({ state: 'hidden' });
});

test('the summary of Check Workspace leads to the Problems panel, whose links open rendered pages too', async () => {
  await ui.palette('Podmit: Check Workspace');
  await ui.answer('Checked', 'Show Problems');
  const panel = editor.page.locator('.markers-panel');
  await eventually(async () => expect(await panel.innerText()).toContain('catalog-source.yaml'));
  await ui.screenshot('problems');
  await panel.getByText('catalog-source', { exact: true }).click();
  await ui.webview.getByRole('heading', { name: 'catalog-source' }).waitFor();
  await ui.palette('View: Toggle Panel Visibility');
});

test("the extension's page has a drawing, nothing that could be broken, and the changelog", async () => {
  await ui.palette('View: Join All Editor Groups');
  await ui.palette('Notifications: Clear All Notifications');
  await ui.palette('View: Show Extensions');
  await editor.page.locator('.extension-list-item').filter({ hasText: 'Podmit' }).first().click();
  await ui.webview.getByRole('heading', { name: 'Fix a pod' }).waitFor();
  expect(await ui.webview.innerText()).toMatch(/│ Make web restricted[^]*podmit-ignore:/);
  expect(await ui.webview.locator('img, a[href]:not([href="#"])').count()).toBe(0);
  await ui.screenshot('extension-page');

  await editor.page.locator('.extension-editor .navbar').getByText('Changelog').click();
  await ui.webview.getByRole('heading', { name: 'Do this' }).first().waitFor();
  await ui.screenshot('changelog');
});

test('while a chart is rendered, the status bar spins, the view counts, and the lightbulb offers to wait', async () => {
  helm.hold();
  writeFiles(project.root, { 'chart/values.yaml': `${CHART['chart/values.yaml']}changed: true\n` });
  await editor.open(project.root, { openFile: path.join(project.root, 'deployment.yaml') });
  await ui.status.locator('.codicon-modifier-spin').waitFor();
  await ui.palette('View: Show Podmit');
  await editor.page.getByText(/^Rendering charts and overlays: \d+ of \d+…/).waitFor();
  expect(await editor.page.getByRole('tree', { name: 'Podmit' }).getByRole('treeitem').count()).toBe(0);
  await ui.screenshot('busy');
  await ui.lightbulb('name: web', /^Show fixes/);
  await ui.screenshot('busy-lightbulb');
  await ui.acceptFirst();
  await ui.toast('Rendering charts and overlays').waitFor();
  helm.release();
  await editor.page
    .locator('.action-widget')
    .getByText(/^Make shop restricted/)
    .waitFor();
  await editor.page.keyboard.press('Escape');
  await ui.status.locator('.codicon-shield').waitFor();
  await editor.page.getByRole('tree', { name: 'Podmit' }).getByRole('treeitem').first().waitFor();
});

test('a server that cannot start gives one message, whose button shows why, even in a window that is still busy', async () => {
  fs.writeFileSync(editor.serverFile(), "throw new Error('a broken install');");
  // VS Code finishes its start-up in idle time, and this page never has any.
  await editor.page.addInitScript('window.requestIdleCallback = () => 0');
  await editor.open(project.root, { openFile: path.join(project.root, 'deployment.yaml') });
  await ui.toast('language server is not running').waitFor();
  expect(await ui.toast(/Podmit/).count()).toBe(1);
  await ui.screenshot('not-running');
  await ui.answer('language server is not running', 'Show Log');
  const log = editor.page.locator('.output-view .monaco-editor');
  await log.click();
  await editor.page.keyboard.press('ControlOrMeta+Home');
  await eventually(async () => expect(await log.innerText()).toMatch(/a\sbroken\sinstall/));
  await ui.screenshot('log');
});
