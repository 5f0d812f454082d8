import type { FileEdit } from '../../findings/fix';
import { workspaceEdit } from '../edits';
import type { Progress } from '../progress';
import type { Server } from '../server';

/** One run of a command. */
export interface Task extends Progress {
  readonly server: Server;
  readonly args: readonly unknown[];
}

/** The outcome of a command that has changed files. */
export interface Edited {
  /** Short enough for a notification. */
  readonly message: string;
  /** The URIs of the changed files. */
  readonly unsaved: readonly string[];
  /** Sentences for the log, if the message leaves something out. */
  readonly details: readonly string[];
}

/** A command cannot do what was asked, for a reason that the user can mend. The message is shown as a warning. */
export class CommandError extends Error {}

/** The document that the first argument names. */
export function fileOf({ server: { documents }, args: [uri] }: Task): string {
  const file = typeof uri === 'string' ? documents.fileOf(uri) : undefined;
  if (!file || !documents.get(file)) throw new CommandError('Open a Kubernetes manifest first.');
  return file;
}

export async function apply({ server, signal }: Task, label: string, edits: readonly FileEdit[]): Promise<void> {
  signal.throwIfAborted();
  const edit = workspaceEdit(server, edits);
  const answer = edit && (await server.editor.connection.workspace.applyEdit({ label, edit }));
  if (!answer?.applied) throw new CommandError('The edit was not applied. If the file changed meanwhile, try again.');
}
