// A notification slips away by itself. So the status bar offers to save what a fix has changed, for as long as any is unsaved.
import {
  commands,
  StatusBarAlignment,
  ThemeColor,
  Uri,
  window,
  workspace,
  type Disposable,
  type TextDocument,
} from 'vscode';
import type { EditedParams } from '../../shared/messages';
import { SHOW_OUTPUT } from './commands';

const SAVE = 'podmit.saveFixes';

export class UnsavedFixes implements Disposable {
  private readonly item = window.createStatusBarItem('unsaved', StatusBarAlignment.Right, 101);
  private readonly documents = new Set<TextDocument>();
  private readonly subscriptions = [
    this.item,
    commands.registerCommand(SAVE, () => save([...this.documents])),
    // This is also fired when a document is saved or reverted.
    workspace.onDidChangeTextDocument(() => this.draw()),
    workspace.onDidCloseTextDocument(() => this.draw()),
  ];

  constructor() {
    this.item.name = 'Podmit: Unsaved Fixes';
    this.item.command = SAVE;
    this.item.backgroundColor = new ThemeColor('statusBarItem.warningBackground');
  }

  async show({ message, unsaved, hasDetails }: EditedParams): Promise<void> {
    const edited = await Promise.all(unsaved.map(async (uri) => workspace.openTextDocument(Uri.parse(uri))));
    for (const document of edited) this.documents.add(document);
    this.draw();
    const title = edited.length > 1 ? `Save ${edited.length} Files` : 'Save';
    const buttons = [...(edited.length > 0 ? [title] : []), ...(hasDetails ? ['Show Details'] : [])];
    const answer = await window.showInformationMessage(message, ...buttons);
    if (answer === title) await save(edited);
    else if (answer) await commands.executeCommand(SHOW_OUTPUT);
  }

  dispose(): void {
    for (const subscription of this.subscriptions) subscription.dispose();
  }

  private draw(): void {
    const { documents, item } = this;
    for (const document of documents) if (!document.isDirty || document.isClosed) documents.delete(document);
    if (documents.size === 0) return item.hide();
    item.text = `$(save-all) Save ${documents.size} fixed ${documents.size > 1 ? 'files' : 'file'}`;
    item.tooltip = Array.from(documents, ({ uri }) => workspace.asRelativePath(uri)).join('\n');
    item.show();
  }
}

async function save(documents: readonly TextDocument[]): Promise<void> {
  for (const document of documents) if (!document.isClosed) await document.save();
}
