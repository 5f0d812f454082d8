// The editor's tabs, whose text takes the place of what is on disk.
import { isInside } from '../project/files/paths';
import { bufferOf, readText } from '../project/files/text';
import { DISK } from '../project/files/tree';
import type { ImageElsewhere } from './file-state';
import type { Workspace } from './workspace';

export interface OpenFile {
  text: string;
  /** The file's text when it was last seen on disk. The tab has unsaved edits if it has another. */
  savedText?: string;
  editTimer?: NodeJS.Timeout;
  imagesElsewhere: readonly ImageElsewhere[];
  /** It was opened or saved, so evidence that has grown old is worth a look-up too. */
  wantsFreshImages: boolean;
}

export class OpenFiles {
  private readonly tabs = new Map<string, OpenFile>();

  constructor(private readonly workspace: Workspace) {}

  get files(): string[] {
    return [...this.tabs.keys()];
  }

  get(file: string): OpenFile | undefined {
    return this.tabs.get(file);
  }

  has(file: string): boolean {
    return this.tabs.has(file);
  }

  opened(file: string, text: string): void {
    this.tabs.set(file, { text, imagesElsewhere: [], wantsFreshImages: true });
    this.workspace.setBuffer(file, bufferOf(text));
    this.compareWithDisk(file);
  }

  /** Nothing if the file is not open. */
  edited(file: string, text: string): OpenFile | undefined {
    const tab = this.tabs.get(file);
    if (!tab) return undefined;
    tab.text = text;
    this.workspace.setBuffer(file, bufferOf(text));
    return tab;
  }

  saved(file: string): void {
    const tab = this.tabs.get(file);
    if (tab) tab.wantsFreshImages = true;
    this.changedOnDisk([file]);
  }

  closed(file: string): void {
    this.tabs.delete(file);
    this.workspace.setBuffer(file, undefined);
  }

  /** Without paths, anything may have changed. */
  changedOnDisk(paths?: readonly string[]): void {
    for (const changed of paths ?? [undefined]) this.workspace.changedOnDisk(changed);
    for (const file of this.tabs.keys())
      if (paths?.some((changed) => isInside(changed, file)) ?? true) this.compareWithDisk(file);
  }

  wantFreshImages(): void {
    for (const tab of this.tabs.values()) tab.wantsFreshImages = true;
  }

  /** A file that has been deleted no longer counts, unless its tab has unsaved edits. */
  private compareWithDisk(file: string): void {
    const { workspace } = this;
    const tab = this.tabs.get(file);
    if (!tab) return;
    const exists = DISK.info(file) !== undefined;
    if (exists) tab.savedText = readText(DISK, file).text;
    const counts = exists || tab.savedText === undefined || !isSameText(tab.text, tab.savedText);
    if (counts !== workspace.files.hasBuffer(file)) workspace.setBuffer(file, counts ? bufferOf(tab.text) : undefined);
  }
}

/** An editor gives all lines of a file the same ending. */
function isSameText(a: string, b: string): boolean {
  return a.replaceAll('\r\n', '\n') === b.replaceAll('\r\n', '\n');
}
