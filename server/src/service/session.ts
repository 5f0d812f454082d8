// Keeps what an editor shows equal to what `podmit check` would say. It runs in the worker. An edit has only its own file
// checked. Everything else follows from one step, `refresh`, which runs after a pause in typing or a change on disk, and
// works out from the inputs of each result whether that result still holds.
import { setTimeout as delay } from 'node:timers/promises';
import { hostOfRemote } from '../deploy/remote/remote';
import type { ImageReport } from '../engine/report';
import type { Finding } from '../findings/finding';
import type { ImageVerdict } from '../images/result';
import type { ConfigProblem } from '../project/config/config';
import { isInside } from '../project/files/paths';
import { bufferOf, readText } from '../project/files/text';
import { DISK } from '../project/files/tree';
import { untilAborted } from '../util/tasks';
import type { CheckedFile, CheckInputs } from './check-file';
import { type FetchOptions, type FetchOutcome, fetchRemotes, missingFor } from './fetch';
import type { WorkspaceSettings } from './host';
import { ImageLookUps, type LookUpHost } from './image-look-ups';
import { ImageResultCache, type ImageState } from './image-results';
import { allFindings, type ImageInFile } from './images';
import { PublishQueue } from './publish-queue';
import { PAUSE_MS } from './typing';
import { Workspace } from './workspace';

/** A save, a checkout and fast typing each come as a burst of events. */
const BURST_MS = 50;
const PROGRESS_MS = 1000;

export interface SessionHost extends LookUpHost {
  /** Resolves when the settings are known, or have been waited for long enough. */
  readonly ready: Promise<void>;
  /** An open file needs charts from these hosts that are not in the cache. Resolves when any fetching is over. */
  lacksCharts(file: string, hosts: readonly string[]): Promise<void>;
  show(state: FileState): void;
  hide(file: string): void;
}

/** All that is known of a file right now. Every feature of the editor is a function of this. */
export interface FileState extends CheckedFile {
  /** Those of its report and those of its images. */
  readonly findings: readonly Finding[];
  /** What is wrong with the file if it is a config or a cluster snapshot. */
  readonly configProblems: readonly ConfigProblem[];
  readonly images: ReadonlyMap<ImageReport, ImageState>;
  /** The images of the file's workloads that are written in other files, such as a chart's values. */
  readonly imagesElsewhere: readonly ImageState[];
}

interface OpenFile {
  text: string;
  /** The file's text when it was last seen on disk. The tab has unsaved edits if it has another. */
  savedText?: string;
  editTimer?: NodeJS.Timeout;
  imagesElsewhere: readonly ImageInFile[];
  /** It was opened or saved, so evidence that has grown old is worth a look-up too. */
  wantsFreshImages: boolean;
}

export class Session {
  readonly workspace: Workspace;
  readonly images: ImageResultCache;
  readonly lookUps: ImageLookUps;
  private readonly queue = new PublishQueue((file) => this.publish(file));
  private readonly open = new Map<string, OpenFile>();
  /** Each file on show, with the inputs that it was last published for. */
  private shown = new Map<string, CheckInputs | undefined>();
  /** Those of them that have changed in a way that is not among the inputs of their check. */
  private readonly forced = new Set<string>();
  /** The closed files that a command has asked to show. After Check Workspace, that is every manifest. */
  private listed: readonly string[] = [];
  private listsEverything = false;
  private fetches = 0;
  private pauseTimer?: NodeJS.Timeout;
  private burstTimer?: NodeJS.Timeout;
  private stopped = false;

  constructor(
    settings: WorkspaceSettings,
    private readonly host: SessionHost,
  ) {
    this.workspace = new Workspace(settings, (error, file) => host.fault(error, file));
    this.images = new ImageResultCache(this.workspace, (file) => {
      for (const affected of [file, ...this.open.keys()]) this.republish(affected);
    });
    this.lookUps = new ImageLookUps({
      workspace: this.workspace,
      results: this.images,
      host,
      openFiles: () => this.open.keys(),
      onOutdated: () => this.refreshSoon(),
    });
  }

  /** Resolves when all that is known by now has been shown. */
  get published(): Promise<void> | undefined {
    return this.queue.drained;
  }

  opened(file: string, text: string): void {
    this.open.set(file, { text, imagesElsewhere: [], wantsFreshImages: true });
    this.workspace.setBuffer(file, bufferOf(text));
    this.compareWithDisk(file);
    this.shown.set(file, undefined);
    this.republish(file);
    this.refreshSoon();
  }

  edited(file: string, text: string): void {
    const open = this.open.get(file);
    if (!open) return;
    open.text = text;
    this.workspace.setBuffer(file, bufferOf(text));
    clearTimeout(open.editTimer);
    open.editTimer = setTimeout(() => this.republish(file), BURST_MS);
    clearTimeout(this.pauseTimer);
    this.pauseTimer = setTimeout(() => this.endTyping(), PAUSE_MS);
  }

  saved(file: string): void {
    const open = this.open.get(file);
    if (open) open.wantsFreshImages = true;
    this.workspace.changedOnDisk(file);
    this.compareWithDisk(file);
    this.endTyping();
  }

  closed(file: string): void {
    this.open.delete(file);
    this.workspace.setBuffer(file, undefined);
    this.reconcile();
    this.refreshSoon();
  }

  /** Without paths, anything may have changed. */
  changedOnDisk(paths?: readonly string[]): void {
    for (const changed of paths ?? [undefined]) this.workspace.changedOnDisk(changed);
    for (const file of this.open.keys())
      if (paths?.some((changed) => isInside(changed, file)) ?? true) this.compareWithDisk(file);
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
    for (const open of this.open.values()) open.wantsFreshImages = true;
    this.refreshSoon();
  }

  stop(): void {
    this.stopped = true;
    this.lookUps.stop();
    clearTimeout(this.pauseTimer);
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
    return [...new Set([...this.listed, ...this.shown.keys()])].filter((file) => this.workspace.files.exists(file));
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

  /** Of the closed files that `settleWorkspace` listed, keeps only these on show. */
  narrowListing(files: readonly string[]): void {
    if (!this.listsEverything) this.listed = files;
    this.reconcile();
  }

  /** Waits for no index, rendering or registry. */
  async stateOf(file: string): Promise<FileState> {
    await this.host.ready;
    const checked = await this.workspace.check(file);
    const images = new Map(checked.report.images.map((image) => [image, this.images.stateOf({ checked, image })]));
    const verdicts = new Map<ImageReport, ImageVerdict>();
    for (const [image, { verdict }] of images) if (verdict) verdicts.set(image, verdict);
    const open = this.open.get(file);
    return {
      ...checked,
      findings: open && !this.workspace.files.hasBuffer(file) ? [] : allFindings(checked, verdicts),
      configProblems: checked.project.configProblemsFor(file, checked.project.deployment.names).get(file) ?? [],
      images,
      imagesElsewhere: open?.imagesElsewhere.map((found) => this.images.stateOf(found)) ?? [],
    };
  }

  /** A file that has been deleted no longer counts, unless its tab has unsaved edits. */
  private compareWithDisk(file: string): void {
    const { workspace } = this;
    const open = this.open.get(file);
    if (!open) return;
    const exists = DISK.info(file) !== undefined;
    if (exists) open.savedText = readText(DISK, file).text;
    const counts = exists || open.savedText === undefined || !isSameText(open.text, open.savedText);
    if (counts !== workspace.files.hasBuffer(file)) workspace.setBuffer(file, counts ? bufferOf(open.text) : undefined);
  }

  private endTyping(): void {
    clearTimeout(this.pauseTimer);
    this.pauseTimer = undefined;
    for (const file of this.open.keys()) this.republish(file);
    this.refreshSoon();
  }

  /** While the user types, the refresh comes with the pause. */
  private refreshSoon(): void {
    if (this.pauseTimer || this.burstTimer || this.stopped) return;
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
    await workspace.index([...this.open.keys(), ...this.listed]);
    this.reconcile();

    const open = [...this.open.keys()];
    const settled = workspace.settle(open);
    // A chart that is slow to render must hold up no other file, so what is there by now is shown from time to time.
    const isLate = (): Promise<boolean> =>
      Promise.race([settled.then(() => false), delay(PROGRESS_MS, true, { ref: false })]);
    while (await isLate())
      for (const file of open) this.showSoFar(file).catch((error: unknown) => this.host.fault(error, file));
    const openFiles = open.map(async (file) => {
      await this.show(file);
      await Promise.all([this.updateImagesOf(file), this.reportMissingCharts(file)]);
    });
    await Promise.all([...openFiles, this.refreshListed()]);
  }

  /** Leaves the listed files alone. Checking thousands of them each time would starve the renderings. */
  private async showSoFar(file: string): Promise<void> {
    await this.workspace.admit([file]);
    for (const one of this.open.has(file) ? [file, ...this.workspace.relatedTo([file])] : []) {
      this.shown.set(one, this.shown.get(one));
      this.queue.add(one, this.open.has(one) ? 'open' : 'closed');
    }
  }

  private async show(file: string): Promise<void> {
    await this.workspace.admit([file]);
    if (this.workspace.projectOf(file).admissions) this.reconcile();
  }

  /** While a fetch is under way this waits for the refresh that follows it. */
  private async reportMissingCharts(file: string): Promise<void> {
    const { admissions } = this.workspace.projectOf(file);
    const missing = admissions ? missingFor(admissions, [file]) : [];
    const isBusy = this.fetches > 0 || this.pauseTimer !== undefined || this.stopped;
    if (missing.length > 0 && this.open.has(file) && !isBusy)
      await this.host.lacksCharts(file, missing.map(hostOfRemote));
  }

  private async refreshListed(): Promise<void> {
    if (this.listed.length === 0) return;
    await this.workspace.render(this.listed);
    this.reconcile();
    for (const file of [...this.shown.keys()].filter((one) => this.images.has(one) && !this.open.has(one))) {
      await this.images.recall(await this.workspace.check(file), this.host.mayVerify());
    }
  }

  /** Works out which files are on show, hides the others, and has each looked at. */
  private reconcile(): void {
    if (this.stopped) return;
    const { workspace, shown } = this;
    const asked = [...this.open.keys(), ...this.listed];
    const files = new Set([...asked, ...workspace.relatedTo(asked), ...this.inputsToShow()]);
    this.shown = new Map(Array.from(files, (file) => [file, shown.get(file)]));
    for (const file of shown.keys()) if (!files.has(file)) this.host.hide(file);
    workspace.retain([...files]);
    this.images.retain((file) => files.has(file));
    for (const file of files) this.queue.add(file, this.open.has(file) ? 'open' : 'closed');
  }

  /** The snapshots that open files depend on, and the configs and policies that have errors. Those are shown even while closed. */
  private inputsToShow(): string[] {
    return [...this.workspace.byProject([...this.open.keys()])].flatMap(([project, files]) => [
      ...files.flatMap((file) => [...project.configProblemsFor(file, project.deployment.names).keys()]),
      ...files
        .flatMap((file) => project.groupsOf(project.deployment.names, file))
        .flatMap(({ facts: { snapshot, policies } }) => [
          ...(snapshot ? [snapshot.file] : []),
          ...policies.broken.flatMap(({ file, isUnrendered }) => (isUnrendered ? [] : file)),
        ]),
    ]);
  }

  private async updateImagesOf(file: string): Promise<void> {
    const { host, images, lookUps } = this;
    const found = await lookUps.imagesOf(file);
    const open = this.open.get(file);
    // A file that is closed, or is being typed in again, is no reason to contact anyone.
    const isSettled = (): boolean => this.open.get(file) === open && !this.pauseTimer && !this.stopped;
    if (!open || !isSettled()) return;
    open.imagesElsewhere = found.filter(({ checked }) => checked.file !== file);
    if (open.imagesElsewhere.length > 0) this.republish(file);
    for (const checked of new Set(found.map((one) => one.checked))) await images.recall(checked, host.mayVerify());

    const due = isSettled() ? lookUps.due(found, open.wantsFreshImages) : [];
    if (due.length > 0) open.wantsFreshImages = false;
    await Promise.all(due.map((one) => lookUps.lookUp(one, 'when-stale')));
  }

  private republish(file: string): void {
    if (!this.shown.has(file)) return;
    this.forced.add(file);
    this.queue.add(file, this.open.has(file) ? 'open' : 'closed');
  }

  private async publish(file: string): Promise<void> {
    const { workspace, host } = this;
    try {
      const inputs = this.shown.get(file);
      const isForced = this.forced.delete(file);
      if (!this.shown.has(file) || (!isForced && inputs && workspace.isCurrent(file, inputs))) return;
      if (!workspace.files.exists(file) && !this.open.has(file)) return host.hide(file);
      const state = await this.stateOf(file);
      if (!this.shown.has(file)) return;
      this.shown.set(file, state.inputs);
      host.show(state);
    } catch (error) {
      host.fault(error, file);
    }
  }
}

/** An editor gives all lines of a file the same ending. */
function isSameText(a: string, b: string): boolean {
  return a.replaceAll('\r\n', '\n') === b.replaceAll('\r\n', '\n');
}
