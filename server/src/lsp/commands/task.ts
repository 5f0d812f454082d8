import type { FileEdit } from '../../engine/report';
import { workspaceEdit } from '../edits';
import type { Session } from '../session';

/** One run of a command. */
export interface Task {
  readonly session: Session;
  readonly args: readonly unknown[];
  readonly signal: AbortSignal;
  readonly progress: (done: number, total: number) => void;
}

/** A command cannot do what was asked, for a reason that the user can mend. The message is shown as a warning. */
export class Refusal extends Error {}

/** The document that the first argument names. */
export function fileOf({ session: { documents }, args: [uri] }: Task): string {
  const file = typeof uri === 'string' ? documents.fileOf(uri) : undefined;
  if (!file || !documents.get(file)) throw new Refusal('Open a Kubernetes manifest first.');
  return file;
}

export async function apply({ session, signal }: Task, label: string, edits: readonly FileEdit[]): Promise<void> {
  signal.throwIfAborted();
  const edit = workspaceEdit(session, edits);
  const answer = edit && (await session.editor.connection.workspace.applyEdit({ label, edit }));
  if (!answer?.applied) throw new Refusal('The edit was not applied. If the file changed meanwhile, try again.');
}
