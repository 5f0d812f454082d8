import { readText, type Text, type Unread } from './text';

/** Files as the user sees them: an open buffer, or what was piped in, hides what is on disk. */
export class FileSource {
  private readonly buffers = new Map<string, Text | Unread>();

  read(file: string): Text | Unread {
    return this.buffers.get(file) ?? readText(file);
  }

  hasBuffer(file: string): boolean {
    return this.buffers.has(file);
  }

  setContent(file: string, content: Text | Unread): void {
    this.buffers.set(file, content);
  }

  /** Without a text, the disk counts again. */
  setBuffer(file: string, text: string | undefined): void {
    if (text === undefined) this.buffers.delete(file);
    else this.buffers.set(file, { encoding: 'utf-8', ...this.buffers.get(file), text });
  }
}
