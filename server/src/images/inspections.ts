// Where several workloads use one image at the same time, they share its look-up and its verifications.
import type { ImageReference } from '../kubernetes/image-reference';
import type {
  Evidence,
  ImageInspector,
  InspectedImage,
  LookupOptions,
  Signer,
  Verification,
} from '../signatures/model';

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
      entry = { inspector, signal, image: verifyingOnce(inspector.inspect(reference, options)), users: 0 };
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

function verifyingOnce(image: InspectedImage): InspectedImage {
  const results = new Map<Evidence, Map<string, Promise<Verification>>>();
  const verify = (evidence: Evidence, signer: Signer): Promise<Verification> => {
    const bySigner = results.get(evidence) ?? new Map<string, Promise<Verification>>();
    const key = JSON.stringify(signer);
    const result = bySigner.get(key) ?? image.verify(evidence, signer);
    results.set(evidence, bySigner.set(key, result));
    return result;
  };
  return {
    verify,
    digest: () => image.digest(),
    evidence: (options) => image.evidence(options),
    attestationTypes: () => image.attestationTypes(),
    claimsThisImage: (evidence) => image.claimsThisImage(evidence),
    unchecked: () => image.unchecked(),
    user: () => image.user(),
    checkedAt: () => image.checkedAt(),
  };
}
