// The projects that the command or the editor is working on, and the one way to check a file of theirs.
import path from 'node:path';
import { CONFIG_NAME } from '../project/config/config';
import { ConfigStore } from '../project/config/store';
import { Cache } from '../project/files/cache';
import { Files } from '../project/files/files';
import { isInside } from '../project/files/paths';
import { isOtherProject, projectRoot } from '../project/files/roots';
import type { Text, Unread } from '../project/files/text';
import type { FileTree } from '../project/files/tree';
import type { ImageInspector } from '../signatures/model';
import { getOrCompute, groupBy, isDefined, uniqueBy } from '../util/collections';
import { joinSecrets, type Secrets } from '../util/mask';
import { sameItems } from '../util/memo';
import { untilAborted } from '../util/tasks';
import { type CheckedFile, checkFile, type CheckInputs, inputsOfCheck } from './check-file';
import type { ProjectHost, WorkspaceSettings } from './host';
import { Project } from './project';

export class Workspace implements ProjectHost {
  readonly files: Files;
  private readonly configStores: Cache<ConfigStore>;
  private readonly inspectors: Cache<Promise<ImageInspector>>;
  private projects = new Map<string, Project>();
  private roots = new Map<string, string>();
  /** The latest check of each file that may be checked again. */
  private readonly checks = new Map<string, CheckedFile>();

  /** The files of each piece of work that is under way. */
  private readonly held = new Set<readonly string[]>();

  /** `onFault` is called for a fault in Podmit itself. The file gets an `unreadable` finding, and the rest goes on. */
  constructor(
    private current: WorkspaceSettings,
    readonly onFault: (error: unknown, file: string) => void,
    tree?: FileTree,
  ) {
    this.files = new Files(tree);
    this.configStores = new Cache(this.files);
    this.inspectors = new Cache(this.files);
  }

  get settings(): WorkspaceSettings {
    return this.current;
  }

  get configs(): ConfigStore {
    const { configFile } = this.settings;
    return this.configStores.get('', [configFile], (reads) => new ConfigStore(reads, configFile));
  }

  /** What must be masked in a sentence that may be about any file. */
  get secrets(): Secrets {
    return joinSecrets(Array.from(this.projects.values(), ({ admissions }) => admissions?.secrets));
  }

  /** One for as long as the settings for registries stay, so that its look-ups share connections and tokens. */
  inspector(): Promise<ImageInspector> {
    const { registries } = this.settings;
    return this.inspectors.get('', [registries], async () =>
      (await import('../signatures/inspector')).createInspector(registries),
    );
  }

  configure(settings: WorkspaceSettings): void {
    const { folders, untrusted } = this.current;
    this.current = settings;
    if (!sameItems(settings.folders, folders) || settings.untrusted !== untrusted) this.findProjectsAgain();
  }

  projectIn(folder: string): Project {
    const root = getOrCompute(this.roots, folder, () => projectRoot(this.files, folder, this.settings.folders));
    return getOrCompute(this.projects, root, () => new Project(root, this));
  }

  projectOf(file: string): Project {
    return this.projectIn(path.dirname(file));
  }

  /** A buffer was opened, edited or, without any content, closed. */
  setBuffer(file: string, content: Text | Unread | undefined): void {
    this.files.setBuffer(file, content);
    if (!content) this.checks.delete(file);
    for (const { index } of this.projects.values()) index.changed(file);
  }

  /** A file or folder was written, created or deleted. Without a path, anything may have been. */
  changedOnDisk(changed?: string): void {
    this.files.changedOnDisk(changed);
    if (changed && ['.git', '.gitmodules'].includes(path.basename(changed))) this.findProjectsAgain();
    for (const { index, root } of this.projects.values()) index.changed(changed ?? root);
  }

  /** Goes on with another tree, as after a switch of branches. All that the changed paths do not reach stays known. */
  switchTo(tree: FileTree, changed: readonly string[]): void {
    this.files.mounts.base = tree;
    for (const one of changed) this.changedOnDisk(one);
  }

  /** The YAML and JSON files in the folders that are neither ignored nor excluded. */
  async manifests(): Promise<string[]> {
    const below = async (folder: string): Promise<string[]> => {
      const project = this.projectIn(folder);
      await project.update();
      const others = [...project.index.otherProjects].filter(
        (other) => isInside(folder, other) && isOtherProject(this.files, other),
      );
      const own = project.index.manifests.filter((file) => isInside(folder, file));
      return [...own, ...(await Promise.all(others.map(below))).flat()];
    };
    return [...new Set((await Promise.all(this.settings.folders.map(below))).flat())];
  }

  /** Brings the indexes of these files' projects up to date. */
  async index(files: readonly string[]): Promise<void> {
    for (const project of this.byProject(files).keys()) {
      await project.update();
      await project.loadCodeFor();
    }
  }

  /** Also renders those projects, and judges the targets that these files are checked through. */
  async render(files: readonly string[], signal?: AbortSignal): Promise<void> {
    await untilAborted(this.index(files), signal);
    await untilAborted(this.settle(files), signal);
    await untilAborted(this.admit(files), signal);
  }

  /** Resolves to the names of the project's clusters. */
  async renderProjectIn(folder: string, signal?: AbortSignal): Promise<string[]> {
    const files = [path.join(folder, CONFIG_NAME)];
    await this.holding(files, () => this.render(files, signal));
    return this.projectIn(folder).deployment.names.filter(isDefined);
  }

  /** Only renders, and does so for these files first. */
  async settle(files: readonly string[]): Promise<void> {
    await Promise.all(
      [...this.byProject(files)].flatMap(([{ admissions }, own]) => admissions?.renderer.settle(own) ?? []),
    );
  }

  /** Only judges, by what has been rendered so far. */
  async admit(files: readonly string[]): Promise<void> {
    const updates = Array.from(this.byProject(files), async ([project, own]) => {
      const { admissions } = project;
      await project.loadCodeFor();
      await project.prepare(() => own.map((file) => inputsOfCheck(project, file)));
      if (!admissions) return;
      const placements = uniqueBy(
        own.flatMap((file) => admissions.placementsOf(file)),
        ({ id }) => id,
      );
      await Promise.all(placements.map((placement) => admissions.update(placement)));
    });
    await Promise.all(updates);
  }

  /** Every file that the charts and overlays of these files report on. */
  relatedTo(files: readonly string[]): string[] {
    return [
      ...new Set([...this.byProject(files)].flatMap(([{ admissions }, own]) => admissions?.relatedTo(own) ?? [])),
    ];
  }

  /** Keeps what is known of these files' targets until the work is done, be they on show or not. */
  async holding<T>(files: readonly string[], work: () => Promise<T>): Promise<T> {
    const own = [...files];
    this.held.add(own);
    return work().finally(() => this.held.delete(own));
  }

  /** Stops and forgets the work that none of these files needs. */
  retain(files: readonly string[]): void {
    const groups = this.byProject([...files, ...[...this.held].flat()]);
    for (const project of this.projects.values()) project.admissions?.retain(groups.get(project) ?? []);
  }

  stop(): void {
    for (const { admissions } of this.projects.values()) admissions?.retain([]);
  }

  byProject(files: readonly string[]): Map<Project, string[]> {
    return groupBy(files, (file) => this.projectOf(file));
  }

  /** Waits for no index, rendering or registry: it uses what `index` and `render` have left. */
  async check(file: string): Promise<CheckedFile> {
    const project = this.projectOf(file);
    // The index knows what the files on disk need, but may not have seen this text yet.
    await project.loadCodeFor(this.files.hasBuffer(file) ? this.files.read(file).text : undefined);
    await project.prepare(() => inputsOfCheck(project, file));
    const previous = this.checks.get(file);
    if (previous && this.isCurrent(file, previous.inputs)) return previous;
    const checked = checkFile(project, file, { previous });
    if (this.files.hasBuffer(file) || this.settings.keepsChecks) this.checks.set(file, checked);
    return checked;
  }

  isCurrent(file: string, { values, reads }: CheckInputs): boolean {
    return sameItems(values, inputsOfCheck(this.projectOf(file), file)) && reads.isCurrent();
  }

  /** Which project a file belongs to has changed, so nothing that is known of the old ones holds. */
  private findProjectsAgain(): void {
    this.stop();
    this.projects = new Map();
    this.roots = new Map();
  }
}
