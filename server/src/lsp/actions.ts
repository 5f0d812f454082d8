// What every part of the lightbulb's menu is made with.
import { type CodeAction, CodeActionKind, type Diagnostic, type Range } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import type { Finding } from '../findings/finding';
import type { Fix } from '../findings/fix';
import type { FileState } from '../service/file-state';
import { overlaps, type Span } from '../yaml/span';
import { spanOf } from './documents';
import { workspaceEdit } from './edits';
import type { Server } from './server';

/** Each fix is tried before it is offered, and a selection may hold thousands of findings. */
const MAX_SUBJECTS = 12;

/** One request for code actions. */
export interface ActionRequest {
  readonly server: Server;
  readonly state: FileState;
  readonly uri: string;
  readonly signal: AbortSignal;
}

/** The findings that the request is about, each with its diagnostic. */
export type Diagnosed = ReadonlyMap<Finding, Diagnostic>;

/** What the range touches, or else what is on its lines. */
export function near<T extends { readonly span: Span }>(items: readonly T[], lines: TextDocument, range: Range): T[] {
  const within = (area: Range): T[] => {
    const wanted = spanOf(lines, area);
    return items.filter(({ span }) => overlaps(span, wanted));
  };
  const touched = within(range);
  const wholeLines = { start: { ...range.start, character: 0 }, end: lines.getLineRange(range.end.line).end };
  return (touched.length > 0 ? touched : within(wholeLines)).slice(0, MAX_SUBJECTS);
}

export function editAction(server: Server, { title, edits, preferred }: Fix, diagnostics: Diagnostic[]): CodeAction[] {
  const edit = workspaceEdit(server, edits);
  return edit ? [{ title, kind: CodeActionKind.QuickFix, diagnostics, isPreferred: preferred, edit }] : [];
}

export function commandAction(title: string, command: string, ...args: unknown[]): CodeAction {
  return { title, kind: CodeActionKind.QuickFix, command: { title, command, arguments: args } };
}
