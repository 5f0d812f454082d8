import type { FileEdit } from '../engine/report';
import { applySplices } from '../yaml/span';

/** More than one lightbulb menu holds. */
const REMEMBERED = 64;

/** The latest edits that were offered. The protocol does not say when one is taken or undone, but the text does. */
export class Offers {
  private latest: readonly FileEdit[] = [];

  add(edits: readonly FileEdit[]): void {
    this.latest = [...this.latest, ...edits].slice(-REMEMBERED);
  }

  /** Whether this is the text that one of them leaves, or that undoing it does. */
  explains(file: string, text: string): boolean {
    return this.latest.some(
      (edit) => edit.file === file && (edit.text === text || applySplices(edit.text, edit.splices) === text),
    );
  }
}
