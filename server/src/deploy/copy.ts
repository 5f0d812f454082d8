import { attempt } from '../util/attempt';
import { NotRendered } from './not-rendered';
import type { Sources } from './sources';

const MAX_BYTES = 100 * 2 ** 20;
const MAX_FILES = 20_000;

/** Gathers the files that a tool may see. Each passes the project's path guard on its way in. */
export class Copy {
  readonly files = new Map<string, string | Buffer>();
  private bytes = 0;

  constructor(private readonly sources: Sources) {}

  add(name: string, content: string | Buffer): void {
    this.bytes += content.length - (this.files.get(name)?.length ?? 0);
    this.files.set(name, content);
    if (this.files.size > MAX_FILES) throw new NotRendered(`it has more than ${MAX_FILES} files`);
  }

  /** For a file that need not be text. */
  bytesOf(file: string): string | Buffer {
    const mounted = this.sources.mountOf(file)?.files.get(file);
    if (mounted !== undefined) return mounted;
    this.admit(file);
    const { reads, edited } = this.sources;
    const origin = this.sources.originOf(file);
    if (edited.has(origin)) return this.textOf(file);
    reads.dependOn(origin);
    const bytes = attempt(() => reads.files.bytes(origin))?.value;
    if (!bytes) throw this.refusal(file, 'cannot be read');
    return bytes;
  }

  /** As it is in the editor. */
  textOf(file: string): string {
    if (!this.sources.mountOf(file)) this.admit(file);
    const text = this.sources.text(file);
    if (text === undefined) throw this.refusal(file, 'cannot be read');
    return text;
  }

  private admit(file: string): void {
    const found = this.sources.guard.inspect(file);
    if (found.kind === 'refused') throw this.refusal(file, found.reason);
    if (this.bytes + (this.sources.reads.files.info(file)?.size ?? 0) > MAX_BYTES)
      throw new NotRendered(`it is larger than ${MAX_BYTES / 2 ** 20} MB`);
  }

  private refusal(file: string, reason: string): NotRendered {
    return new NotRendered(`${this.sources.guard.name(file)} ${reason}`);
  }
}
