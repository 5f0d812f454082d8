// Where several workloads use one image at the same time, they share its look-up and its verifications.
import type { ImageReference } from '../kubernetes/image-reference';
import type { ImageInspector, InspectedImage, LookupOptions } from '../signatures/model';

interface SharedInspection {
  readonly inspector: ImageInspector;
  readonly signal: AbortSignal | undefined;
  readonly image: InspectedImage;
  users: number;
}

/** An inspection is dropped when its last user has finished, so it never serves an answer that has expired. */
export class Inspections {
  private readonly open = new Map<string, SharedInspection>();

  async using<T>(
    inspector: ImageInspector,
    reference: ImageReference,
    options: LookupOptions,
    work: (image: InspectedImage) => Promise<T>,
  ): Promise<T> {
    const { signal, ...settings } = options;
    const key = JSON.stringify([reference, settings]);
    let entry = this.open.get(key);
    if (entry?.inspector !== inspector || entry.signal !== signal) {
      entry = { inspector, signal, image: inspector.inspect(reference, options), users: 0 };
      this.open.set(key, entry);
    }
    entry.users++;
    try {
      return await work(entry.image);
    } finally {
      if (--entry.users === 0 && this.open.get(key) === entry) this.open.delete(key);
    }
  }
}
