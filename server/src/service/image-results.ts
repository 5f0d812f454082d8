// The verdicts that an editor shows. Each is filed under what an image is and never under where it stands, so one that
// arrives after an edit lands on the image's present line, or nowhere if the image has changed.
import type { ImageReport } from '../engine/report';
import type { ImageVerdict } from '../images/result';
import type { LookupSettings } from '../images/verifier';
import { getOrCompute, isDefined } from '../util/collections';
import type { Tree } from '../yaml/node';
import type { CheckedFile } from './check-file';
import { DEFAULT_TIMEOUT_MS, hasImageRules, ignoredTagsOf, type ImageInFile, isEnforced, verifyImage } from './images';
import { brokenInputOf } from './verdict';
import type { Workspace } from './workspace';

export interface ImageState {
  readonly image: string;
  readonly verdict?: ImageVerdict;
  /** A registry is being asked about it. */
  readonly lookingUp: boolean;
  /** A rule would refuse the image if it failed, or may do so for all that is known yet. */
  readonly enforced: boolean;
}

interface ImageEntry {
  readonly verdict?: ImageVerdict;
  readonly enforced: boolean;
  /** When a registry was last asked and gave no answer. */
  readonly failedAt?: number;
  /** The ID of the environment, and the YAML document, that it was reached for. */
  readonly environment: number;
  readonly tree: WeakRef<Tree>;
}

interface FileEntries {
  readonly entries: Map<string, ImageEntry>;
  readonly lookups: Set<{ readonly key: string }>;
  /** Aborts the file's look-ups when it is forgotten. */
  readonly controller: AbortController;
}

export class ImageResultCache {
  private readonly byFile = new Map<string, FileEntries>();

  constructor(
    private readonly workspace: Workspace,
    /** Called when a look-up begins or ends, or a verdict changes. */
    private readonly onChange: (file: string) => void,
  ) {}

  has(file: string): boolean {
    return this.byFile.has(file);
  }

  stateOf(found: ImageInFile): ImageState {
    const { checked, image } = found;
    const own = this.byFile.get(checked.file);
    if (!own || image.outdated) return { image: image.use.text, lookingUp: false, enforced: hasImageRules(found) };
    const key = keyOf(found);
    const { verdict, enforced = hasImageRules(found) } = own.entries.get(key) ?? {};
    return {
      image: image.use.text,
      verdict,
      enforced,
      lookingUp: [...own.lookups].some((lookup) => lookup.key === key),
    };
  }

  /** Brings the file's verdicts up to date from the disk cache alone. Without `mayVerify`, it has none. */
  async recall(checked: CheckedFile, mayVerify: boolean): Promise<void> {
    const { images } = checked.report;
    if (!this.has(checked.file) && !images.some((image) => mayVerify || hasImageRules({ checked, image }))) return;
    const { entries, controller } = this.entriesOf(checked.file);
    const present = new Set(images.map((image) => keyOf({ checked, image })));
    for (const key of entries.keys()) if (!present.has(key)) entries.delete(key);

    // With a broken config or policy nobody knows whom to trust, or which images must not be looked up.
    const verifies = mayVerify && brokenInputOf(checked) === undefined;
    for (const image of images.filter(({ outdated }) => !outdated)) {
      const key = keyOf({ checked, image });
      const before = entries.get(key);
      if (before && isCurrent(before, image)) continue;
      const entry = await this.evaluate({ checked, image }, verifies ? 'never' : undefined, controller.signal);
      // A look-up may have ended meanwhile, and knows better.
      if (entry && entries.get(key) === before) entries.set(key, verifies ? noOlderThan(before, entry) : entry);
      this.onChange(checked.file);
    }
  }

  /** Asks the registry. Nothing if that is cancelled, or the file is forgotten meanwhile. */
  async lookUp(
    found: ImageInFile,
    network: 'when-stale' | 'always',
    cancelled?: AbortSignal,
  ): Promise<ImageVerdict | undefined> {
    const { file } = found.checked;
    const { entries, lookups, controller } = this.entriesOf(file);
    const lookup = { key: keyOf(found) };
    lookups.add(lookup);
    this.onChange(file);
    try {
      const entry = await this.evaluate(
        found,
        network,
        AbortSignal.any([controller.signal, cancelled].filter(isDefined)),
      );
      const failedAt = entry?.verdict?.status === 'unknown' ? Date.now() : undefined;
      if (entry) entries.set(lookup.key, { ...entry, failedAt });
      return entry?.verdict;
    } finally {
      lookups.delete(lookup);
      this.onChange(file);
    }
  }

  /** Forgets the other files, and stops their look-ups. */
  retain(keep: (file: string) => boolean): void {
    for (const [file, { controller }] of this.byFile) {
      if (keep(file)) continue;
      controller.abort();
      this.byFile.delete(file);
    }
  }

  /** Without `network`, it finds out only whether the image is enforced. Nothing if the signal aborts. */
  private async evaluate(
    found: ImageInFile,
    network: LookupSettings['network'] | undefined,
    signal: AbortSignal,
  ): Promise<ImageEntry | undefined> {
    try {
      const verdict =
        network && (await verifyImage(this.workspace, found, { network, signal, timeoutMs: DEFAULT_TIMEOUT_MS }));
      const enforced = await isEnforced(found);
      const tree = new WeakRef(found.image.use.resource.document.tree);
      return signal.aborted ? undefined : { verdict, enforced, tree, environment: found.image.environment.id };
    } catch (error) {
      if (signal.aborted) return undefined;
      throw error;
    }
  }

  private entriesOf(file: string): FileEntries {
    return getOrCompute(this.byFile, file, (): FileEntries => ({
      entries: new Map(),
      lookups: new Set(),
      controller: new AbortController(),
    }));
  }
}

/** Whether verifying the image again from the cache could say nothing new. */
function isCurrent({ environment, tree }: ImageEntry, image: ImageReport): boolean {
  return environment === image.environment.id && tree.deref() === image.use.resource.document.tree;
}

/** The cache keeps no failures, so it answers with whatever was true before one. Such an answer must not replace it. */
function noOlderThan(before: ImageEntry | undefined, recalled: ImageEntry): ImageEntry {
  const { failedAt, verdict } = before ?? {};
  const checkedAt = recalled.verdict ? (recalled.verdict.checkedAt ?? Infinity) : 0;
  return failedAt !== undefined && checkedAt < failedAt ? { ...recalled, verdict, failedAt } : recalled;
}

function keyOf(found: ImageInFile): string {
  const { use, via, clusters } = found.image;
  const { text, resource, namespace, value } = use;
  // A chart may make up a new name each time that it is rendered.
  const name = via.length > 0 ? undefined : resource.name;
  return JSON.stringify([text, resource.kind, name, namespace, value.path, via, clusters, ignoredTagsOf(found)]);
}
