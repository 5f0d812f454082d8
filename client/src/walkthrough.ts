// VS Code tells nobody that a lightbulb's edit was applied. It only runs the entry's command afterwards.
import { CodeAction, type Command } from 'vscode';
import type { Middleware } from 'vscode-languageclient/node';

/** The walkthrough's step "Fix a pod" waits for this context key. */
const TICK: Command = { title: '', command: 'setContext', arguments: ['podmit.hasFixed', true] };

/** Has each fix of a finding tick the step. An ignore comment fixes nothing. */
export const tickWalkthrough: Middleware['provideCodeActions'] = async (document, range, context, token, next) => {
  const actions = await next(document, range, context, token);
  for (const action of actions ?? []) {
    if (!(action instanceof CodeAction) || action.title.startsWith('Ignore ')) continue;
    if (action.edit && action.diagnostics?.length) action.command ??= TICK;
  }
  return actions;
};
