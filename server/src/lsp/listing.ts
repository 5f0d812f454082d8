/** The files whose findings are shown although they are not open, and on whose account. */
export class Listing {
  private readonly byOwner = new Map<string, ReadonlySet<string>>();

  /** `owner` is a command, or an open file whose verdict rests on the others. Returns what it listed before. */
  replace(owner: string, files: readonly string[]): string[] {
    const before = this.byOwner.get(owner) ?? [];
    if (files.length > 0) this.byOwner.set(owner, new Set(files));
    else this.byOwner.delete(owner);
    return [...before];
  }

  /** Returns the files that were dropped. */
  retain(keep: (file: string) => boolean): string[] {
    const dropped = this.files.filter((file) => !keep(file));
    for (const [owner, files] of this.byOwner) this.replace(owner, [...files].filter(keep));
    return dropped;
  }

  has(file: string): boolean {
    return [...this.byOwner.values()].some((files) => files.has(file));
  }

  get files(): string[] {
    return [...new Set([...this.byOwner.values()].flatMap((files) => [...files]))];
  }
}
