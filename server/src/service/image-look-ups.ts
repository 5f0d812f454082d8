// When an editor session asks a registry: on a command, for the images of an open file, and again after a login.
import type { ImageVerdict } from '../images/result';
import { groupBy, isDefined } from '../util/collections';
import type { ImageResultCache } from './image-results';
import type { ImageInFile } from './images';
import { watchLogins } from './logins';
import { brokenInputOf } from './verdict';
import type { Workspace } from './workspace';

/** What the user has allowed, and where an error in the background goes. */
export interface LookUpHost {
  /** Whether image results may be shown at all. */
  mayVerify(): boolean;
  /** Whether these registries may be contacted without a command. */
  mayLookUp(hosts: readonly string[]): boolean;
  fault(error: unknown, file?: string): void;
}

interface LookUpInputs {
  readonly workspace: Workspace;
  readonly results: ImageResultCache;
  readonly host: LookUpHost;
  readonly openFiles: () => Iterable<string>;
  /** The files changed during a look-up, so its verdict must be reached again from the cache. */
  readonly onOutdated: () => void;
}

export class ImageLookUps {
  /** Set from the first image that a registry denies. */
  private loginWatch?: Promise<() => void>;
  private stopped = false;

  constructor(private readonly inputs: LookUpInputs) {}

  /** The file's own images, and those of its workloads that a chart's values or an overlay name in other files. */
  async imagesOf(file: string): Promise<ImageInFile[]> {
    const { workspace } = this.inputs;
    const own = await workspace.check(file);
    const found = own.report.images.map((image) => ({ checked: own, image }));
    const behind = own.project.admissions?.imagesBehind(file) ?? [];
    for (const [other, located] of groupBy(behind, (one) => one.file)) {
      if (other === file) continue;
      const checked = await workspace.check(other);
      const texts = new Set(located.map(({ item }) => item.use.text));
      for (const image of checked.report.images) if (texts.has(image.use.text)) found.push({ checked, image });
    }
    return found;
  }

  /** Asks the registry. */
  async lookUp(
    found: ImageInFile,
    network: 'when-stale' | 'always',
    signal?: AbortSignal,
  ): Promise<ImageVerdict | undefined> {
    const { workspace, results, host, onOutdated } = this.inputs;
    const verdict = await results.lookUp(found, network, signal);
    if (verdict?.reason === 'denied' && !this.stopped) {
      this.loginWatch ??= watchLogins(() => void this.retryDenied().catch((error: unknown) => host.fault(error)));
    }
    if (!workspace.isCurrent(found.checked.file, found.checked.inputs)) onOutdated();
    return verdict;
  }

  /** Those to look up without a command. With `wantsFresh`, one that has a result is among them too. */
  due(found: readonly ImageInFile[], wantsFresh: boolean): readonly ImageInFile[] {
    const wanted = found.filter((one) => {
      const { verdict, lookingUp } = this.inputs.results.stateOf(one);
      const needsAnswer = !verdict || lacksTag(verdict) || (wantsFresh && verdict.status !== 'skipped');
      return needsAnswer && !lookingUp && one.image.use.reference && !one.image.outdated && !brokenInputOf(one.checked);
    });
    return this.mayContact(wanted) ? wanted : [];
  }

  stop(): void {
    this.stopped = true;
    void this.loginWatch?.then((unwatch) => unwatch());
  }

  private async retryDenied(): Promise<void> {
    const { openFiles, results } = this.inputs;
    const found = await Promise.all(Array.from(openFiles(), (file) => this.imagesOf(file)));
    const denied = found.flat().filter((one) => results.stateOf(one).verdict?.reason === 'denied');
    if (this.mayContact(denied)) await Promise.all(denied.map((one) => this.lookUp(one, 'always')));
  }

  private mayContact(found: readonly ImageInFile[]): boolean {
    const { host } = this.inputs;
    const registries = found.map(({ image }) => image.use.reference?.registry).filter(isDefined);
    return registries.length > 0 && host.mayVerify() && host.mayLookUp(registries);
  }
}

/** The cache knows the digest of a pinned image, but not its tag, or not the image that the tag names. */
function lacksTag({ tag }: ImageVerdict): boolean {
  return tag?.state === 'not-asked' || (tag?.state === 'moved' && !tag.current);
}
