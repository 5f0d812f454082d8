// Runs inside the extension host, on a copy of examples/. host.test.ts starts it and reads its results.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import * as vscode from 'vscode';
import { MISSING } from '../../support/lsp-manifests';
import { diagnostics, discardAll, eventually, expectRules, quickFix, run as command, show, uriOf } from './helpers';

const CASES: Record<string, () => Promise<void>> = {
  async 'the extension wakes for YAML and for nothing else'() {
    const extension = vscode.extensions.getExtension('podmit.podmit')!;
    await show('notes.md');
    assert.equal(extension.isActive, false);
    await show('deployment.yaml');
    await expectRules('deployment.yaml', ...MISSING);
    const registered = await vscode.commands.getCommands();
    for (const { command: id } of extension.packageJSON.contributes.commands) assert.ok(registered.includes(id), id);
  },

  async 'Make File Restricted clears the findings, and one undo brings back the text'() {
    const document = await show('deployment.yaml');
    const before = document.getText();
    await command('podmit.makeRestricted');
    await expectRules('deployment.yaml');
    await command('undo');
    await eventually(() => assert.equal(document.getText(), before));
    await expectRules('deployment.yaml', ...MISSING);
  },

  async 'saving hardens a file only for those who ask for it by name'() {
    const editor = vscode.workspace.getConfiguration('editor');
    const original = fs.readFileSync(uriOf('deployment.yaml').fsPath, 'utf8');
    for (const [kind, hardened] of Object.entries({ 'source.fixAll': false, 'source.harden.podmit': true })) {
      await editor.update('codeActionsOnSave', { [kind]: 'explicit' }, vscode.ConfigurationTarget.Global);
      await vscode.workspace.fs.writeFile(uriOf(`${kind}.yaml`), Buffer.from(original));
      const document = await show(`${kind}.yaml`);
      await expectRules(`${kind}.yaml`, ...MISSING);
      await command('workbench.action.files.save');
      assert.equal(document.getText().includes('runAsNonRoot'), hardened);
      await vscode.workspace.fs.delete(document.uri);
    }
    await editor.update('codeActionsOnSave', undefined, vscode.ConfigurationTarget.Global);
  },

  async 'a catalog source is fixed from its finding'() {
    await show('catalog-source.yaml');
    await expectRules('catalog-source.yaml', 'catalog-source');
    await quickFix('catalog-source.yaml', /restricted/);
    await expectRules('catalog-source.yaml');
  },

  async 'a config that changes on disk, and a setting, apply without a reload'() {
    const config = uriOf('.podmit.yaml').fsPath;
    const original = fs.readFileSync(config, 'utf8');
    const settings = vscode.workspace.getConfiguration('podmit');
    await show('deployment.yaml');
    fs.writeFileSync(config, 'discoverPolicies: false\n');
    await eventually(() =>
      assert.equal(diagnostics('deployment.yaml')[0]?.severity, vscode.DiagnosticSeverity.Warning),
    );
    await settings.update('podSecurity.level', 'baseline', vscode.ConfigurationTarget.Global);
    await expectRules('deployment.yaml');
    await settings.update('podSecurity.level', undefined, vscode.ConfigurationTarget.Global);
    fs.writeFileSync(config, original);
    await eventually(() => assert.equal(diagnostics('deployment.yaml')[0]?.severity, vscode.DiagnosticSeverity.Error));
  },

  async 'images are verified and pinned from the palette'() {
    const document = await show('deployment.yaml');
    assert.equal(await command('podmit.verifyImages'), 'Images: 1 verified, 1 unsigned.');
    await expectRules('deployment.yaml', ...MISSING, 'image-signature');
    await command('podmit.pinImages');
    assert.ok(document.getText().includes(`image: ${process.env.SUITE_PINNED}\n`));
    assert.ok(document.getText().endsWith('/shop/worker:v1\n'));
  },

  async 'under an Audit policy, a registry that hangs gives a note that links to the policy'() {
    await show('kyverno-audit/worker.yaml');
    assert.equal(await command('podmit.verifyImages'), 'Images: 1 timed out.');
    await expectRules('kyverno-audit/worker.yaml', 'image-unverifiable');
    const [note] = diagnostics('kyverno-audit/worker.yaml');
    assert.equal(note!.severity, vscode.DiagnosticSeverity.Information);
    assert.match(note!.message, /require-image-signature/);
    assert.equal(note!.relatedInformation![0]!.location.uri.path, uriOf('kyverno-audit/policy.yaml').path);
  },

  async 'an Audit policy that would block is fixed from its finding'() {
    const document = await show('kyverno-audit/policy.yaml');
    await expectRules('kyverno-audit/policy.yaml', 'policy-audit-blocks');
    await quickFix('kyverno-audit/policy.yaml', /^(?!Ignore).*Ignore/);
    await expectRules('kyverno-audit/policy.yaml');
    assert.match(document.getText(), /webhookConfiguration:\n +failurePolicy: Ignore/);
  },

  async "a chart's finding is in its values, goes with the fix and comes back with undo, all unsaved"() {
    await show('chart/templates/pod.yaml');
    await expectRules('chart/values.yaml', 'allow-privilege-escalation');
    const values = await show('chart/values.yaml');
    await quickFix('chart/values.yaml', /^Make shop restricted/);
    assert.match(values.getText(), /^ {2}allowPrivilegeEscalation: false$/m);
    await expectRules('chart/values.yaml');
    await command('undo');
    await expectRules('chart/values.yaml', 'allow-privilege-escalation');
  },

  async 'Check Workspace lists the findings of closed files'() {
    await expectRules('never-opened.yaml');
    await command('podmit.checkWorkspace');
    await expectRules('never-opened.yaml', ...MISSING);
  },

  // It comes last, because the images of other files get verified too and stay in the cache.
  async "a workload whose image has a named user gets that user's UID, where registries may be contacted"() {
    const settings = vscode.workspace.getConfiguration('podmit');
    const document = await show('named-user.yaml');
    await settings.update('images.verify', 'auto', vscode.ConfigurationTarget.Global);
    try {
      await quickFix('named-user.yaml', /^Make web restricted \(with runAsUser: 65534, the image's nobody\)/);
      assert.match(document.getText(), /^ {8}runAsUser: 65534$/m);
      await expectRules('named-user.yaml', 'image-signature');
    } finally {
      await settings.update('images.verify', 'manual', vscode.ConfigurationTarget.Global);
    }
  },
};

export async function run() {
  const results: { name: string; error?: string }[] = [];
  for (const [name, body] of Object.entries(CASES)) {
    results.push(
      await body().then(
        () => ({ name }),
        (error: Error) => ({ name, error: error.stack }),
      ),
    );
    await discardAll();
  }
  fs.writeFileSync(process.env.SUITE_RESULTS!, JSON.stringify(results));
}
