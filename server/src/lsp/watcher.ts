// Asks the editor to report changes on disk. An editor watches only its own folders, but a file depends on its whole
// repository, and on whatever its config names.
import path from 'node:path';
import { DidChangeWatchedFilesNotification, type GlobPattern } from 'vscode-languageserver';
import { URI } from 'vscode-uri';
import { isInside } from '../project/files/paths';
import { isRepository } from '../project/files/roots';
import { DISK, isFolder } from '../project/files/tree';
import type { CheckedFile } from '../service/check-file';
import { isDefined } from '../util/collections';
import type { Documents } from './documents';
import type { Editor } from './editor';

/** A template may read a file of any name, and a folder that is moved is reported without its files. */
const EVERYTHING = '**/*';

export class Watcher {
  /** Something that an open file depends on is not being watched. */
  missesChanges: boolean;
  private readonly elsewhere = new Set<string>();

  constructor(
    private readonly editor: Editor,
    private readonly documents: Documents,
  ) {
    this.missesChanges = !editor.can.watchFiles;
  }

  start(): void {
    this.register(EVERYTHING);
  }

  cover({ project, config }: CheckedFile): void {
    for (const needed of [project.root, config.file, ...config.inputs].filter(isDefined)) {
      if ([...this.documents.folders, ...this.elsewhere].some((watched) => isInside(watched, needed))) continue;
      this.elsewhere.add(needed);
      // A folder that is no repository may be a home folder, which is too much to watch.
      const isTooLarge = needed === project.root && !isRepository(DISK, needed);
      if (!this.editor.can.watchElsewhere || isTooLarge) this.missesChanges = true;
      else if (isFolder(DISK, needed)) this.register({ baseUri: URI.file(needed).toString(), pattern: EVERYTHING });
      else this.register({ baseUri: URI.file(path.dirname(needed)).toString(), pattern: path.basename(needed) });
    }
  }

  private register(globPattern: GlobPattern): void {
    const { can, connection } = this.editor;
    if (!can.watchFiles) return;
    this.editor.send(
      connection.client.register(DidChangeWatchedFilesNotification.type, { watchers: [{ globPattern }] }),
    );
  }
}
