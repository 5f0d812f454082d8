// Keeps what an editor shows equal to what `podmit check` would say. It runs in the worker. An edit has only its own file
// checked. Everything else follows from one step, `refresh`, which runs after a pause in typing or a change on disk, and
// works out from the inputs of each result whether that result still holds.
import { setTimeout as delay } from 'node:timers/promises';
import { hostOfRemote } from '../deploy/remote/remote';
import type { ImageReport } from '../engine/report';
import type { ImageVerdict } from '../images/result';
import { isInside } from '../project/files/paths';
import { untilAborted } from '../util/tasks';
import { type DryRunAnswer, type DryRunAnswers, withAnswers } from './dry-run/answers';
import { type FetchOptions, type FetchOutcome, fetchRemotes, missingFor } from './fetch';
import type { FileState } from './file-state';
import type { WorkspaceSettings } from './host';
import { ImageLookUps, type LookUpHost } from './image-look-ups';
import { keysOfImage } from './image-parts';
import { ImageResultCache } from './image-results';
import { allFindings } from './images';
import { OpenFiles } from './open-files';
import { type Display, ShownFiles } from './shown-files';
import { TypingPause } from './typing';
import { Workspace } from './workspace';

/** A save, a checkout and fast typing each come as a burst of events. */
const BURST_MS = 50;
const PROGRESS_MS = 1000;

export interface SessionHost extends LookUpHost, Display {
  /** Resolves when the settings are known, or have been waited for long enough. */
  readonly ready: Promise<void>;
  /** An open file needs charts from these hosts that are not in the cache. Resolves when any fetching is over. */
  lacksCharts(file: string, hosts: readonly string[]): Promise<void>;
  /** The user has stopped typing. */
  paused(): void;
}

export class Session {
  readonly workspace: Workspace;
  readonly images: ImageResultCache;
  readonly lookUps: ImageLookUps;
  private readonly open: OpenFiles;
  private readonly shown: ShownFiles;
  private readonly typing = new TypingPause(() => this.endTyping());
  /** The closed files that a command has asked to show. After Check Workspace, that is every manifest. */
  private listed: readonly string[] = [];
  private listsEverything = false;
  private readonly dryRuns = new Map<string, DryRunAnswer>();
  private fetches = 0;
  private burstTimer?: NodeJS.Timeout;
  private stopped = false;

  constructor(
    settings: WorkspaceSettings,
    private readonly host: SessionHost,
  ) {
    this.workspace = new Workspace(settings, (error, file) => host.fault(error, file));
    this.open = new OpenFiles(this.workspace);
    this.shown = new ShownFiles(this.workspace, this.open, (file) => this.stateOf(file), host);
    this.images = new ImageResultCache(this.workspace, (file) => {
      for (const affected of [file, ...this.open.files]) this.shown.republish(affected);
    });
    this.lookUps = new ImageLookUps({
      workspace: this.workspace,
      results: this.images,
      host,
      openFiles: () => this.open.files,
      onOutdated: () => this.refreshSoon(),
    });
  }

  /** Resolves when all that is known by now has been shown. */
  get published(): Promise<void> | undefined {
    return this.shown.published;
  }

  /** Absent unless the user is typing. Resolves at the pause. */
  get paused(): Promise<void> | undefined {
    return this.typing.paused;
  }

  opened(file: string, text: string): void {
    this.open.opened(file, text);
    this.shown.add(file);
    this.shown.republish(file);
    this.refreshSoon();
  }

  edited(file: string, text: string): void {
    const open = this.open.edited(file, text);
    if (!open) return;
    clearTimeout(open.editTimer);
    open.editTimer = setTimeout(() => this.shown.republish(file), BURST_MS);
    this.typing.typed();
  }

  saved(file: string): void {
    this.open.saved(file);
    this.endTyping();
  }

  closed(file: string): void {
    this.open.closed(file);
    this.reconcile();
    this.refreshSoon();
  }

  /** Without paths, anything may have changed. */
  changedOnDisk(paths?: readonly string[]): void {
    this.open.changedOnDisk(paths);
    this.refreshSoon();
  }

  configure(settings: WorkspaceSettings): void {
    const { folders, registries } = this.workspace.settings;
    // If what may be contacted has changed, nothing that was begun on the old terms goes on.
    if (settings.registries !== registries) this.images.retain(() => false);
    const removed = folders.filter((folder) => !settings.folders.includes(folder));
    if (removed.length > 0)
      this.listed = this.listed.filter((file) => settings.folders.some((folder) => isInside(folder, file)));
    this.workspace.configure(settings);
    this.open.wantFreshImages();
    this.refreshSoon();
  }

  stop(): void {
    this.stopped = true;
    this.lookUps.stop();
    this.typing.end();
    clearTimeout(this.burstTimer);
    this.images.retain(() => false);
    this.workspace.stop();
  }

  /** For a command. An editor does not report every change, so this looks at the disk again and waits for renderings. */
  async settle(file: string, signal: AbortSignal): Promise<FileState> {
    this.changedOnDisk();
    this.endTyping();
    await this.workspace.render([file], signal);
    return this.stateOf(file);
  }

  /** The same for the whole workspace. Resolves to its files. With `keepListing`, they stay on show from now on. */
  async settleWorkspace(signal: AbortSignal, { keepListing }: { readonly keepListing: boolean }): Promise<string[]> {
    this.changedOnDisk();
    const manifests = await untilAborted(this.workspace.manifests(), signal);
    const { listed, listsEverything } = this;
    this.listsEverything ||= keepListing;
    this.listed = manifests;
    this.endTyping();
    try {
      await this.workspace.render(manifests, signal);
    } catch (error) {
      // Taking the files off the list again also stops their renderings.
      Object.assign(this, { listed, listsEverything });
      this.reconcile();
      throw error;
    }
    return [...new Set([...manifests, ...this.workspace.relatedTo(manifests)])];
  }

  /** The files of the whole workspace, which stay on show from now on. Only the first call waits for renderings. */
  async everyFile(signal: AbortSignal): Promise<string[]> {
    if (!this.listsEverything) return this.settleWorkspace(signal, { keepListing: true });
    return [...new Set([...this.listed, ...this.shown.files])].filter((file) => this.workspace.files.exists(file));
  }

  async fetch(files: readonly string[], options: FetchOptions): Promise<FetchOutcome[]> {
    this.fetches++;
    try {
      return await this.workspace.holding(files, () => fetchRemotes(this.workspace, files, options));
    } finally {
      this.fetches--;
      this.refreshSoon();
    }
  }

  /** Each answer is shown for as long as its workload stays as it was. */
  showDryRun(answers: DryRunAnswers): void {
    for (const [key, answer] of answers) this.dryRuns.set(key, answer);
    for (const file of this.shown.files) this.shown.republish(file);
  }

  /** Of the closed files that `settleWorkspace` listed, keeps only these on show. */
  narrowListing(files: readonly string[]): void {
    if (!this.listsEverything) this.listed = files;
    this.reconcile();
  }

  /** Waits for no index, rendering or registry. */
  async stateOf(file: string): Promise<FileState> {
    await this.host.ready;
    const checked = withAnswers(await this.workspace.check(file), this.dryRuns);
    const images = new Map(checked.report.images.map((image) => [image, this.images.stateOf({ checked, image })]));
    const verdicts = new Map<ImageReport, ImageVerdict>();
    for (const [image, { verdict }] of images) if (verdict) verdicts.set(image, verdict);
    const open = this.open.get(file);
    return {
      ...checked,
      findings: open && !this.workspace.files.hasBuffer(file) ? [] : allFindings(checked, verdicts),
      configProblems: checked.project.configProblemsFor(file, checked.project.deployment.names).get(file) ?? [],
      images,
      imagesElsewhere: new Map(open?.imagesElsewhere.map((found) => [found, this.images.stateOf(found)])),
    };
  }

  private endTyping(): void {
    if (this.typing.end()) this.host.paused();
    for (const file of this.open.files) this.shown.republish(file);
    this.refreshSoon();
  }

  /** While the user types, the refresh comes with the pause. */
  private refreshSoon(): void {
    if (this.paused || this.burstTimer || this.stopped) return;
    this.burstTimer = setTimeout(() => {
      this.burstTimer = undefined;
      this.refresh().catch((error: unknown) => this.host.fault(error));
    }, BURST_MS);
  }

  /** Several may run at once. Each step does nothing where its result is current, so they do no work twice. */
  private async refresh(): Promise<void> {
    const { workspace } = this;
    await this.host.ready;
    if (this.listsEverything) this.listed = await workspace.manifests();
    await workspace.index([...this.open.files, ...this.listed]);
    this.reconcile();

    const open = this.open.files;
    const settled = workspace.settle(open);
    // A chart that is slow to render must hold up no other file, so what is there by now is shown from time to time.
    const isLate = (): Promise<boolean> =>
      Promise.race([settled.then(() => false), delay(PROGRESS_MS, true, { ref: false })]);
    while (await isLate())
      for (const file of open) this.showSoFar(file).catch((error: unknown) => this.host.fault(error, file));
    await Promise.all([this.refreshOpen(open), this.refreshListed()]);
  }

  /** Leaves the listed files alone. Checking thousands of them each time would starve the renderings. */
  private async showSoFar(file: string): Promise<void> {
    await this.workspace.admit([file]);
    if (this.open.has(file)) for (const one of [file, ...this.workspace.relatedTo([file])]) this.shown.add(one);
  }

  /** Each file is shown as soon as it is judged. Looking through all that is on show is done once. */
  private async refreshOpen(files: readonly string[]): Promise<void> {
    const judged = files.map((file) => this.showSoFar(file));
    const followUps = files.map(async (file, index) => {
      await judged[index];
      await Promise.all([this.updateImagesOf(file), this.reportMissingCharts(file)]);
    });
    await Promise.all([...followUps, Promise.all(judged).then(() => this.reconcile())]);
  }

  /** While a fetch is under way this waits for the refresh that follows it. */
  private async reportMissingCharts(file: string): Promise<void> {
    const { admissions } = this.workspace.projectOf(file);
    const missing = admissions ? missingFor(admissions, [file]) : [];
    const isBusy = this.fetches > 0 || this.paused !== undefined || this.stopped;
    if (missing.length > 0 && this.open.has(file) && !isBusy)
      await this.host.lacksCharts(file, missing.map(hostOfRemote));
  }

  private async refreshListed(): Promise<void> {
    if (this.listed.length === 0) return;
    await this.workspace.render(this.listed);
    this.reconcile();
    for (const file of this.shown.files.filter((one) => this.images.has(one) && !this.open.has(one))) {
      await this.images.recall(await this.workspace.check(file), this.host.mayVerify());
    }
  }

  /** Works out which files are on show, and forgets what none of them needs. */
  private reconcile(): void {
    if (this.stopped) return;
    this.shown.reconcile(this.listed);
    this.workspace.retain(this.shown.files);
    this.images.retain((file) => this.shown.has(file));
  }

  private async updateImagesOf(file: string): Promise<void> {
    const { host, images, lookUps } = this;
    const found = await lookUps.imagesOf(file);
    const open = this.open.get(file);
    // A file that is closed, or is being typed in again, is no reason to contact anyone.
    const isSettled = (): boolean => this.open.get(file) === open && !this.paused && !this.stopped;
    if (!open || !isSettled()) return;
    open.imagesElsewhere = found
      .filter(({ checked }) => checked.file !== file)
      .map(({ checked, image }) => ({
        checked,
        image,
        keys: keysOfImage({ reference: image.use.text, span: image.span }, checked.text),
      }));
    if (open.imagesElsewhere.length > 0) this.shown.republish(file);
    for (const checked of new Set(found.map((one) => one.checked))) await images.recall(checked, host.mayVerify());

    const due = isSettled() ? lookUps.due(found, open.wantsFreshImages) : [];
    if (due.length > 0) open.wantsFreshImages = false;
    await Promise.all(due.map((one) => lookUps.lookUp(one, 'when-stale')));
  }
}
