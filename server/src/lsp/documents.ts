import path from 'node:path';
import type { Range, WorkspaceFolder } from 'vscode-languageserver';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { URI } from 'vscode-uri';
import { asOnDisk } from '../project/files/spelling';
import type { Span } from '../yaml/span';

/** The workspace folders and the open documents. The protocol names them by URI, and the rest of Podmit by path. */
export class Documents {
  private readonly open = new Map<string, TextDocument>();
  folders: readonly string[] = [];

  changeFolders(added: readonly Pick<WorkspaceFolder, 'uri'>[], removed: readonly WorkspaceFolder[] = []): void {
    const gone = removed.map(({ uri }) => pathOf(uri));
    const kept = this.folders.filter((folder) => !gone.includes(folder));
    this.folders = [...new Set([...kept, ...added.flatMap(({ uri }) => pathOf(uri) ?? [])])];
  }

  /** A text that is in no file gets a made-up name in the first folder, whose config then applies to it. */
  fileOf(uri: string): string {
    const [folder = path.resolve('/podmit-no-folder')] = this.folders;
    const known = [...this.open].find(([, document]) => document.uri === uri)?.[0];
    return known ?? pathOf(uri) ?? path.join(folder, `${encodeURIComponent(uri)}.buffer`);
  }

  /** As the client spells it, if the file is open. */
  uriOf(file: string): string {
    return this.open.get(file)?.uri ?? URI.file(file).toString();
  }

  get files(): string[] {
    return [...this.open.keys()];
  }

  get(file: string): TextDocument | undefined {
    return this.open.get(file);
  }

  add(file: string, document: TextDocument): void {
    this.open.set(file, document);
  }

  remove(file: string): void {
    this.open.delete(file);
  }

  /** The lines of one version of a file. They may be the open document's, so they last only until the next edit. */
  linesOf(file: string, text: string): TextDocument {
    const document = this.open.get(file);
    return document?.getText() === text ? document : TextDocument.create(this.uriOf(file), 'yaml', 0, text);
  }
}

export function pathOf(uri: string): string | undefined {
  const { scheme, fsPath } = URI.parse(uri);
  return scheme === 'file' ? asOnDisk(path.resolve(fsPath)) : undefined;
}

/** What to look at again after an event. If only the case of a name has changed, just its folder's listing shows that. */
export function changedPathOf(uri: string): string | undefined {
  const file = pathOf(uri);
  return file && (path.basename(file) === path.basename(URI.parse(uri).fsPath) ? file : path.dirname(file));
}

export function rangeOf(lines: TextDocument, { start, end }: Span): Range {
  return { start: lines.positionAt(start), end: lines.positionAt(end) };
}

export function spanOf(lines: TextDocument, { start, end }: Range): Span {
  return { start: lines.offsetAt(start), end: lines.offsetAt(end) };
}
