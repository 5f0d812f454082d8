// The packaged extension in real VS Code, on a release whose chart is in another git repository.
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { webChart } from '../support/chart-repository';
import { QUIET_SETTINGS, startCodeServer } from '../support/editor/code-server';
import { packageExtension } from '../support/editor/package';
import { workbench } from '../support/editor/workbench';
import { folder, writeFiles } from '../support/folder';
import { asCloneOf, startGitServer } from '../support/git-server';
import { GIT, helmRelease, NAMESPACES, source, within } from '../support/gitops';

const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000, interval: 200 });

test('a chart is fetched from git with the lightbulb, and its release is then fixed in its own values', async () => {
  const server = await startGitServer();
  onTestFinished(server.close);
  const packages = server.repository('packages');
  packages.commit(within('chart', webChart()), { tag: 'v1' });
  const chart = { spec: { chart: 'chart', sourceRef: { kind: 'GitRepository', name: 'packages' } } };
  const sourceAt = (tag: string) => ({
    'source.yaml': source('GitRepository', { url: packages.url, ref: { tag } }, 'packages'),
  });
  const root = folder({
    ...NAMESPACES,
    'release.yaml': helmRelease({ chart }),
    ...sourceAt('v0'),
  });
  asCloneOf(root, GIT);
  const settings = { ...QUIET_SETTINGS, 'podmit.charts.fetch': 'manual', 'podmit.images.verify': 'off' };
  const editor = await startCodeServer({ vsix: await packageExtension(), settings });
  onTestFinished(() => editor.close());
  const ui = workbench(editor.page);
  await editor.open(root, { openFile: path.join(root, 'release.yaml') });

  await eventually(async () => expect(await ui.status.innerText()).toContain('not rendered'));
  expect(server.requests).toEqual([]);
  await ui.palette('Problems: Focus on Problems View');
  await ui.lightbulb('name: packages', /^Fetch charts/);
  // The note changes under the open menu. A quarter of a second later, and with no sign of it, VS Code asks for new entries.
  writeFiles(root, sourceAt('v1'));
  await editor.page
    .locator('.markers-panel')
    .getByText(/at v1 has not been fetched/)
    .waitFor();
  await editor.page.waitForTimeout(1500);
  await ui.acceptFirst();
  await ui.toast('Fetched 1 git repository').waitFor();
  await ui.palette('View: Toggle Panel Visibility');

  await eventually(async () => expect(await ui.status.innerText()).toContain('restricted: 4 problems'));
  await ui.lightbulb('name: web', /^Make web restricted/);
  await ui.acceptFirst();
  await eventually(async () => expect(await ui.status.innerText()).toContain('restricted: no problems'));
  expect(await ui.text()).toMatch(/values:[^]*runAsNonRoot: true[^]*allowPrivilegeEscalation: false/);
  await ui.screenshot('git-fixed');
});
