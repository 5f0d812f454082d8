// The packaged extension in real VS Code, beside a real kube-apiserver whose webhook refuses a pod.
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startApiServer } from '../integration/cluster/api-server';
import { startWebhooks } from '../integration/cluster/webhooks';
import { QUIET_SETTINGS, startCodeServer } from '../support/editor/code-server';
import { packageExtension } from '../support/editor/package';
import { workbench } from '../support/editor/workbench';
import { folder } from '../support/folder';
import { deployment, restrictedSpec } from '../support/manifests';

const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000, interval: 200 });

test("a webhook's refusal is shown on its line with its context and age, and goes with an edit", async () => {
  const server = await startApiServer();
  onTestFinished(() => server.stop().then(() => {}));
  const hooks = await startWebhooks(server);
  onTestFinished(hooks.close);
  const web = deployment(restrictedSpec({ container: { image: 'shop/web:4' } }), { namespace: 'default' });
  Object.assign(web.spec.template.metadata, { annotations: { refuse: 'shop/web:4 has a known flaw' } });
  const root = folder({ 'web.yaml': web });

  const settings = { ...QUIET_SETTINGS, 'podmit.images.verify': 'off' };
  const editor = await startCodeServer({ vsix: await packageExtension(), settings, env: server.kubectlEnvironment() });
  onTestFinished(() => editor.close());
  const ui = workbench(editor.page);
  await editor.open(root, { openFile: path.join(root, 'web.yaml') });
  await eventually(async () => expect(await ui.status.innerText()).toContain('no problems'));

  await ui.palette('Podmit: Dry Run in Cluster');
  const dialog = editor.page.locator('.monaco-dialog-box').filter({ hasText: 'the context "admin"' });
  await dialog.getByRole('button', { name: 'Dry Run' }).click();
  await ui.toast('1 refused').waitFor();
  await ui.squiggles('error').waitFor();
  const { text } = await ui.hover('image: shop/web:4', 'dry-run');
  expect(text).toContain('"desk.example.test" denied the request: shop/web:4 has a known flaw');
  expect(text).toMatch(/context "admin" refuses the pod \(dry run, (?:just now|.* ago)\)/);

  await editor.page.locator('.editor-instance .view-line').filter({ hasText: 'image:' }).click();
  await editor.page.keyboard.press('End');
  await editor.page.keyboard.type('2');
  await eventually(async () => expect(await ui.status.innerText()).toContain('no problems'));
  expect(await ui.squiggles('error').count()).toBe(0);
});
