import type { ImageReport } from '../engine/report';
import type { ImageVerdict } from '../images/result';
import type { Tree } from '../yaml/node';

interface Entry {
  readonly verdict: ImageVerdict;
  /** The version of the policies, and of the YAML document, that it was reached for. */
  readonly epoch: number;
  readonly tree: WeakRef<Tree>;
}

/**
 * The verdicts on one file's images. They are filed under what an image is and never under where it stands, so one
 * that arrives after an edit lands on the image's present line, or nowhere if the image has changed.
 */
export class Ledger {
  private readonly entries = new Map<string, Entry>();
  private readonly lookups = new Map<string, number>();

  verdictOn(image: ImageReport): ImageVerdict | undefined {
    return this.entries.size > 0 ? this.entries.get(keyOf(image))?.verdict : undefined;
  }

  /** Whether judging the image again from the cache could say nothing new. */
  isCurrent(image: ImageReport, epoch: number): boolean {
    const entry = this.entries.get(keyOf(image));
    if (entry?.epoch !== epoch) return false;
    // The cache keeps no failures, so it would answer with whatever was true before this one.
    return entry.verdict.status === 'unknown' || entry.tree.deref() === image.use.resource.document.tree;
  }

  record(image: ImageReport, verdict: ImageVerdict | undefined, epoch: number): void {
    const tree = new WeakRef(image.use.resource.document.tree);
    if (verdict) this.entries.set(keyOf(image), { verdict, epoch, tree });
    else this.entries.delete(keyOf(image));
  }

  retain(images: readonly ImageReport[]): void {
    const present = new Set(images.map(keyOf));
    for (const key of this.entries.keys()) if (!present.has(key)) this.entries.delete(key);
  }

  isPending(image: ImageReport): boolean {
    return this.lookups.size > 0 && this.lookups.has(keyOf(image));
  }

  async whilePending<T>(image: ImageReport, lookup: () => Promise<T>): Promise<T> {
    const key = keyOf(image);
    this.lookups.set(key, (this.lookups.get(key) ?? 0) + 1);
    try {
      return await lookup();
    } finally {
      const others = (this.lookups.get(key) ?? 1) - 1;
      if (others > 0) this.lookups.set(key, others);
      else this.lookups.delete(key);
    }
  }
}

function keyOf({ use: { text, resource, namespace, value }, via }: ImageReport): string {
  return JSON.stringify([text, resource.kind, resource.name, namespace, value.path, via]);
}
