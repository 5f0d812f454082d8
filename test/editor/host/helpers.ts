import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import * as vscode from 'vscode';

const PATIENCE_MS = 30_000;

export const run = <T>(command: string, ...args: unknown[]) => vscode.commands.executeCommand<T>(command, ...args);
export const uriOf = (name: string) => vscode.Uri.joinPath(vscode.workspace.workspaceFolders![0]!.uri, name);
export const show = async (name: string) =>
  (await vscode.window.showTextDocument(uriOf(name), { preview: false })).document;

/** Tries until the check stops throwing. */
export async function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await delay(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export const diagnostics = (name: string) =>
  vscode.languages.getDiagnostics(uriOf(name)).filter(({ source }) => source === 'podmit');

/** Waits until the file shows findings of exactly these rules. */
export function expectRules(name: string, ...expected: string[]) {
  const ruleOf = ({ code }: vscode.Diagnostic) => (typeof code === 'object' ? code.value : code);
  return eventually(() => assert.deepEqual(new Set(diagnostics(name).map(ruleOf)), new Set(expected)));
}

/** Applies the quick fix whose title matches, from those on the file's first finding. */
export async function quickFix(name: string, title: RegExp) {
  const edit = await eventually(async () => {
    const range = diagnostics(name)[0]!.range;
    const actions = await run<vscode.CodeAction[]>('vscode.executeCodeActionProvider', uriOf(name), range, 'quickfix');
    const found = actions.find((action) => title.test(action.title));
    assert.ok(found?.edit, `${title} is not among: ${actions.map((action) => action.title).join('; ')}`);
    return found.edit;
  });
  assert.ok(await vscode.workspace.applyEdit(edit));
}

export async function discardAll() {
  while (vscode.window.activeTextEditor) await run('workbench.action.revertAndCloseActiveEditor');
}
