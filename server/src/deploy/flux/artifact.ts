// An artifact that Flux puts together from other sources.
import path from 'node:path';
import { placedIn } from '../../project/files/commit';
import { MemoryTree } from '../../project/files/memory-tree';
import { relativePath } from '../../project/files/paths';
import { sha256 } from '../../util/digest';
import { mergedData } from '../../yaml/data';
import { readDocument } from '../../yaml/document';
import { entriesBelow } from '../listing';
import type { Sources } from '../sources';

export class Artifact {
  /** By name: the file that it is a copy of, or content that is in no file. */
  private readonly entries = new Map<string, string | Buffer>();

  constructor(private readonly sources: Sources) {}

  /** With `merges`, YAML goes on top of what is there, as one values file does on another. */
  addFile(name: string, file: string, merges = false): void {
    const under = merges ? this.entries.get(normalized(name)) : undefined;
    if (under === undefined) return void this.entries.set(normalized(name), this.sources.originOf(file));
    const [first, second] = [under, file].map((one) =>
      readDocument(typeof one === 'string' ? (this.sources.text(one) ?? '') : one.toString()).root.toData(),
    );
    this.addContent(name, Buffer.from(JSON.stringify(mergedData(first, second ?? {}))));
  }

  /** `from` are the files as the folder's own source has them. */
  addFolder(name: string, folder: string, from: Sources, keeps = (_entry: string): boolean => true): void {
    for (const entry of entriesBelow(folder, from, keeps)) {
      if (!entry.isFolder && keeps(entry.path)) this.addFile(`${name}/${relativePath(folder, entry.path)}`, entry.path);
    }
  }

  addContent(name: string, content: Buffer): void {
    this.entries.set(normalized(name), content);
  }

  hasFolder(name: string): boolean {
    return [...this.entries.keys()].some((one) => one.startsWith(`${normalized(name)}/`));
  }

  /** Gives its top folder. */
  mount(name: string): string {
    const { root: project, reads } = this.sources;
    const hash = sha256(JSON.stringify([...this.entries]));
    return reads.files.mounts.mount(project, name, hash, (root) => {
      const placed = [...placedIn(root, this.entries)];
      return {
        tree: new MemoryTree(new Map(placed.map(([file, entry]) => [file, typeof entry === 'string' ? '' : entry]))),
        origins: new Map(placed.filter((pair): pair is [string, string] => typeof pair[1] === 'string')),
      };
    });
  }
}

function normalized(name: string): string {
  return path.posix.resolve('/', name);
}
