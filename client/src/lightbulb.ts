// Gives each entry of the lightbulb's menu the command that VS Code runs when it is chosen.
import { CodeAction, commands, type Command, type Disposable } from 'vscode';
import type { Middleware } from 'vscode-languageclient/node';

/** The walkthrough's step "Fix a pod" waits for this context key. Nothing else tells that an entry's edit was applied. */
const TICK: Command = { title: '', command: 'setContext', arguments: ['podmit.hasFixed', true] };

export class Lightbulb implements Disposable {
  /** By what they do, so that entries that do the same share one. */
  private readonly registered = new Map<string, { readonly id: string; readonly registration: Disposable }>();

  readonly provideCodeActions: Middleware['provideCodeActions'] = async (document, range, context, token, next) => {
    const actions = await next(document, range, context, token);
    for (const action of actions ?? []) {
      if (!(action instanceof CodeAction)) continue;
      const command = action.command ?? (isFix(action) ? TICK : undefined);
      action.command = command && this.withoutArguments(command);
    }
    return actions;
  };

  dispose(): void {
    for (const { registration } of this.registered.values()) registration.dispose();
  }

  /**
   * VS Code drops the arguments of a menu's commands when it asks for the entries again. It does so even while the menu
   * is open, if the file's problems change or another extension starts. A command that has none cannot get lost.
   */
  private withoutArguments({ title, command, arguments: args = [] }: Command): Command {
    const key = JSON.stringify([command, args]);
    let entry = this.registered.get(key);
    if (!entry) {
      // The underscore keeps it out of the list of keyboard shortcuts.
      const id = `_podmit.entry${this.registered.size}`;
      const run = (): Thenable<unknown> => commands.executeCommand(command, ...(args as unknown[]));
      entry = { id, registration: commands.registerCommand(id, run) };
      this.registered.set(key, entry);
    }
    return { title, command: entry.id };
  }
}

/** An ignore comment fixes nothing. */
function isFix({ title, edit, diagnostics = [] }: CodeAction): boolean {
  return edit !== undefined && diagnostics.length > 0 && !title.startsWith('Ignore ');
}
