// Decides when the images of a file are judged, and whether from the cache or by asking their registries.
import { setImmediate as pause } from 'node:timers/promises';
import type { ImageReport } from '../engine/report';
import type { ImageVerdict } from '../images/result';
import { DEFAULT_TIMEOUT_MS, verifyImage, type VerifyOptions } from '../service/images';
import type { Checked } from '../service/workspace';
import type { ImageInspector } from '../signatures/model';
import type { Parts } from './parts';
import type { Preferences } from './preferences';

/** How long a text must rest before its images are judged, so that no registry is asked for a half-typed name. */
const SETTLE_MS = 750;

export class Verifier {
  private inspector?: Promise<ImageInspector>;
  private terms: string;
  /** Counts the changes to policies, configs and settings. */
  private epoch = 0;
  private readonly timers = new Map<string, NodeJS.Timeout>();
  /** For each file that has verdicts or is waiting for some. */
  private readonly controllers = new Map<string, AbortController>();

  constructor(
    private readonly parts: Parts,
    private readonly onChange: (file: string) => void,
  ) {
    this.terms = termsOf(parts.preferences);
  }

  /** Once the file has settled, judges what has changed. Only an image that the cache cannot answer for is looked up. */
  settle(file: string): void {
    clearTimeout(this.timers.get(file));
    const timer = setTimeout(() => {
      this.timers.delete(file);
      this.parts.editor.inBackground(this.update(file, 'unanswered'), file);
    }, SETTLE_MS);
    this.timers.set(file, timer);
  }

  /** For a file that was opened or saved: also looks up the images whose evidence has grown old. */
  refresh(file: string): void {
    this.parts.editor.inBackground(this.update(file, 'all'), file);
  }

  /** Whom to trust may have changed. The verdicts stay on show until they are replaced. */
  outdate(): void {
    this.epoch++;
    for (const file of this.parts.documents.files) this.settle(file);
  }

  /** Judges those of these closed files again that were verified, from the cache. One at a time: they may be many. */
  async revisit(files: readonly string[]): Promise<void> {
    for (const file of files) {
      if (!this.controllers.has(file) || this.parts.documents.get(file)) continue;
      await this.update(file, 'unanswered');
      await pause();
    }
  }

  /** If what may be contacted has changed, nothing that was begun on the old terms goes on. */
  reconfigure(): void {
    if (this.terms === termsOf(this.parts.preferences)) return;
    this.terms = termsOf(this.parts.preferences);
    this.inspector = undefined;
    this.stop();
  }

  stop(): void {
    for (const file of this.controllers.keys()) this.forget(file);
  }

  forget(file: string): void {
    clearTimeout(this.timers.get(file));
    this.timers.delete(file);
    this.controllers.get(file)?.abort();
    this.controllers.delete(file);
    this.parts.reviews.forgetVerdicts(file);
  }

  /** The file as it is once its project's policies are known: they say which images it has, and whom to trust. */
  async prepare(file: string): Promise<Checked> {
    const { workspace, reviews } = this.parts;
    const project = workspace.projectOf(file);
    await workspace.indexed(project);
    const indexedAnew = workspace.projectOf(file) !== project;
    if (indexedAnew) return this.prepare(file);
    const config = workspace.configs.of(file);
    if (!project.hasLoadedPolicies && config.policies.length > 0) {
      await project.loadPolicies(config);
      reviews.outdate();
    }
    return reviews.of(file);
  }

  /** Asks the registry. Nothing if that is no longer allowed, is cancelled, or the file is forgotten meanwhile. */
  async lookUp(
    checked: Checked,
    image: ImageReport,
    network: 'when-stale' | 'always',
    cancelled?: AbortSignal,
  ): Promise<ImageVerdict | undefined> {
    const { file, text } = checked;
    const { reviews, documents, preferences } = this.parts;
    if (preferences.imagesForbidden) return undefined;
    const [ledger, epoch, kept] = [reviews.ledgerOf(file), this.epoch, this.signalFor(file)];
    const signal = cancelled ? AbortSignal.any([cancelled, kept]) : kept;
    const lookup = ledger.whilePending(image, () => this.judge(checked, image, { network, signal }));
    this.onChange(file);
    try {
      const verdict = await lookup;
      if (!verdict || kept.aborted) return undefined;
      ledger.record(image, verdict, epoch);
      if (epoch !== this.epoch || (documents.get(file)?.getText() ?? text) !== text) this.settle(file);
      return verdict;
    } finally {
      this.onChange(file);
    }
  }

  private async update(file: string, scope: 'unanswered' | 'all'): Promise<void> {
    const { preferences, reviews, documents } = this.parts;
    await preferences.loaded;
    if (preferences.imagesForbidden) return;
    const signal = this.signalFor(file);
    const checked = await this.prepare(file);
    if (signal.aborted) return;
    // With a broken config nobody knows whom to trust, or which images must not be looked up.
    const images = checked.config.problems.length > 0 ? [] : checked.report.images;
    const [ledger, epoch] = [reviews.ledgerOf(file), this.epoch];
    ledger.retain(images);
    await Promise.all(images.map((image) => this.recall(checked, image, signal)));
    if (signal.aborted) return;
    this.onChange(file);

    const wanted = images.filter((image) => {
      const status = ledger.verdictOn(image)?.status;
      return image.use.reference && !ledger.isPending(image) && (!status || (scope === 'all' && status !== 'skipped'));
    });
    // A file that is closed, or has not settled after all, is no reason to contact anyone.
    if (wanted.length === 0 || epoch !== this.epoch || documents.get(file)?.getText() !== checked.text) return;
    if (!preferences.allowsLookups(wanted.flatMap(({ use }) => use.reference?.registry ?? []))) return;
    await Promise.all(wanted.map((image) => this.lookUp(checked, image, 'when-stale')));
  }

  /** Judges from the cache alone. */
  private async recall(checked: Checked, image: ImageReport, signal: AbortSignal): Promise<void> {
    const [ledger, epoch] = [this.parts.reviews.ledgerOf(checked.file), this.epoch];
    if (ledger.isCurrent(image, epoch)) return;
    const before = ledger.verdictOn(image);
    const verdict = await this.judge(checked, image, { network: 'never', signal });
    const overtaken = ledger.verdictOn(image) !== before;
    if (!overtaken) ledger.record(image, verdict, epoch);
  }

  private async judge(
    checked: Checked,
    image: ImageReport,
    access: Pick<VerifyOptions, 'network'> & { readonly signal: AbortSignal },
  ): Promise<ImageVerdict | undefined> {
    const { editor, preferences } = this.parts;
    this.inspector ??= import('./inspector').then((loaded) => loaded.inspectorFor(editor, preferences.settings.images));
    const options = { ...access, inspector: await this.inspector, timeoutMs: DEFAULT_TIMEOUT_MS, foresee: true };
    try {
      return await verifyImage(checked, image, options);
    } catch (error) {
      if (access.signal.aborted) return undefined;
      throw error;
    }
  }

  private signalFor(file: string): AbortSignal {
    const controller = this.controllers.get(file) ?? new AbortController();
    this.controllers.set(file, controller);
    return controller.signal;
  }
}

function termsOf({ imagesForbidden, settings: { images } }: Preferences): string {
  return JSON.stringify([imagesForbidden, images.allowedHosts, images.insecureRegistries]);
}
