import type { TextEdit, WorkspaceEdit } from 'vscode-languageserver';
import type { FileEdit } from '../findings/fix';
import { rangeOf } from './documents';
import type { Server } from './server';

/** One edit, so one undo. Nothing if a file has changed since the edits were made, or cannot be created. */
export function workspaceEdit(server: Server, edits: readonly FileEdit[]): WorkspaceEdit | undefined {
  const { editor, documents } = server;
  const { files } = server.session.workspace;
  const isNew = (file: string): boolean => !files.exists(file);
  const fits = ({ file, text }: FileEdit): boolean =>
    isNew(file) ? text === '' && editor.can.createFiles : files.read(file).text === text;
  if (edits.length === 0 || !edits.every(fits)) return undefined;

  const textEdits = ({ file, text, splices }: FileEdit): TextEdit[] => {
    const lines = documents.linesOf(file, text);
    const ordered = splices.toSorted((a, b) => a.start - b.start || a.end - b.end);
    return ordered.map((splice) => ({ range: rangeOf(lines, splice), newText: splice.text }));
  };
  if (!editor.can.versionedEdits)
    return { changes: Object.fromEntries(edits.map((edit) => [documents.uriOf(edit.file), textEdits(edit)])) };
  return {
    documentChanges: edits.flatMap((edit) => {
      const textDocument = { uri: documents.uriOf(edit.file), version: documents.get(edit.file)?.version ?? null };
      const change = { textDocument, edits: textEdits(edit) };
      return isNew(edit.file) ? [{ kind: 'create' as const, uri: textDocument.uri }, change] : [change];
    }),
  };
}
