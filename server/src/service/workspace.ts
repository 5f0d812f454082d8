// The projects that the command or the editor is working on, and the one way to check a file of theirs.
import path from 'node:path';
import { analyseUnrendered } from '../deploy/plain';
import type { Target } from '../deploy/target';
import { analyse, type Analysis } from '../engine/analyse';
import type { Environment } from '../engine/environment';
import type { Report } from '../engine/report';
import type { Config } from '../project/config/config';
import { ConfigStore } from '../project/config/store';
import type { Overrides } from '../project/environment';
import { Files } from '../project/files/files';
import { isInside } from '../project/files/paths';
import { isChartTemplate, isOtherProject, projectRoot } from '../project/files/roots';
import { describeError, type Text, type Unread } from '../project/files/text';
import { TrackedReads } from '../project/files/tracked-reads';
import type { FileTree } from '../project/files/tree';
import { fileUnreadable } from '../rules/unreadable';
import type { InspectorOptions } from '../signatures/inspector';
import type { ImageInspector } from '../signatures/model';
import { getOrCompute, groupBy } from '../util/collections';
import { joinSecrets, type Secrets } from '../util/mask';
import { Memo, sameItems } from '../util/memo';
import { untilAborted } from '../util/tasks';
import { Project, type ProjectHost } from './project';

/** One version of one file, checked. */
export interface CheckedFile {
  /** An absolute path. For text that is in no file, a made-up one in the folder whose config should apply. */
  readonly file: string;
  readonly text: string;
  readonly report: Report;
  /** What the text shows by itself. For a plain file, that is the report. */
  readonly analysis: Analysis;
  readonly project: Project;
  readonly config: Config;
  readonly environment: Environment;
  /** The config leaves the file out, so the report is empty. */
  readonly excluded: boolean;
  /** The project is not indexed yet, or one of the file's charts or overlays has changed since it was rendered. */
  readonly provisional: boolean;
  /** What must be masked in all that is said of it. */
  readonly secrets: Secrets;
  readonly inputs: CheckInputs;
}

/** All that a check depends on. It keeps no part of the result alive. */
export interface CheckInputs {
  readonly values: readonly unknown[];
  /** The other files that were read for it. */
  readonly reads: TrackedReads;
}

export class Workspace implements ProjectHost {
  readonly files: Files;
  private readonly configMemo = new Memo<ConfigStore>();
  private readonly inspectorMemo = new Memo<Promise<ImageInspector>>();
  private projects = new Map<string, Project>();
  private roots = new Map<string, string>();
  /** The latest check of each file that has a buffer. */
  private readonly checks = new Map<string, CheckedFile>();

  /** `onFault` is called for a fault in Podmit itself. The file gets an `unreadable` finding, and the rest goes on. */
  constructor(
    private current: WorkspaceSettings,
    readonly onFault: (error: unknown, file: string) => void,
    tree?: FileTree,
  ) {
    this.files = new Files(tree);
  }

  get settings(): WorkspaceSettings {
    return this.current;
  }

  get configs(): ConfigStore {
    const create = (): ConfigStore => new ConfigStore(new TrackedReads(this.files), this.settings.configFile);
    return this.configMemo.get([this.settings.configFile], create, ({ reads }) => reads.isCurrent());
  }

  /** What must be masked in a sentence that may be about any file. */
  get secrets(): Secrets {
    return joinSecrets(Array.from(this.projects.values(), ({ renderings }) => renderings?.secretsOf()));
  }

  /** One for as long as the settings for registries stay, so that its look-ups share connections and tokens. */
  inspector(): Promise<ImageInspector> {
    const { registries } = this.settings;
    return this.inspectorMemo.get([registries], async () =>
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
    for (const [project, own] of this.byProject(files)) {
      await project.update();
      for (const config of new Set(own.map((file) => this.configs.of(file)))) await project.loadCodeFor(config);
    }
  }

  /** Also renders the charts and overlays that these files are checked through. */
  async render(files: readonly string[], signal?: AbortSignal): Promise<void> {
    await untilAborted(this.index(files), signal);
    const updates = Array.from(this.byProject(files), async ([project, own]) => {
      const prepare = ({ manifest }: Target): Promise<void> => project.loadCodeFor(this.configs.of(manifest));
      await project.renderings?.renderFor(own, prepare, signal);
    });
    await untilAborted(Promise.all(updates), signal);
  }

  /** Every file that the charts and overlays of these files report on. */
  relatedTo(files: readonly string[]): string[] {
    const related = this.targetsOf(files).flatMap(({ project, target }) => project.renderings?.filesOf(target) ?? []);
    return [...new Set(related)];
  }

  /** Stops and forgets the renderings that none of these files needs. */
  retain(files: readonly string[]): void {
    const groups = this.byProject(files);
    for (const project of this.projects.values()) project.renderings?.retain(groups.get(project) ?? []);
  }

  byProject(files: readonly string[]): Map<Project, string[]> {
    return groupBy(files, (file) => this.projectOf(file));
  }

  /** Waits for no index, rendering or registry: it uses what `index` and `render` have left. */
  async check(file: string): Promise<CheckedFile> {
    await this.loadCodeFor(file);
    const previous = this.checks.get(file);
    if (previous && this.isCurrent(file, previous.inputs)) return previous;
    const checked = this.checkNow(file, previous?.analysis);
    if (this.files.hasBuffer(file)) this.checks.set(file, checked);
    return checked;
  }

  /** The same for many files, in their order. None of the results is kept. */
  async *checkEach(files: readonly string[]): AsyncGenerator<CheckedFile> {
    for (const file of files) {
      await this.loadCodeFor(file);
      yield this.checkNow(file);
    }
  }

  isCurrent(file: string, { values, reads }: CheckInputs): boolean {
    return sameItems(values, this.inputsOf(file)) && reads.isCurrent();
  }

  private loadCodeFor(file: string): Promise<void> {
    // The index knows what the files on disk need, but may not have seen this text yet.
    const typed = this.files.hasBuffer(file) ? this.files.read(file).text : undefined;
    return this.projectOf(file).loadCodeFor(this.configs.of(file), typed);
  }

  private inputsOf(file: string): unknown[] {
    const project = this.projectOf(file);
    const environment = project.environmentFor(this.configs.of(file));
    return [
      this.files.revisionOf(file),
      environment.version,
      project.index.isReady,
      ...(project.renderings?.stateOf(file, environment) ?? []),
    ];
  }

  private checkNow(file: string, previous?: Analysis): CheckedFile {
    const project = this.projectOf(file);
    const config = this.configs.of(file);
    const environment = project.environmentFor(config);
    const excluded = config.excludes(file);
    const read = excluded ? { text: '' } : this.files.read(file);
    const text = read.text ?? '';
    const { renderings } = project;
    const targets = excluded ? [] : (renderings?.targetsOf(file) ?? []);
    const provisional = !project.index.isReady || (!excluded && renderings?.isPending(file) === true);
    const context = {
      environment,
      namespaces: renderings?.namespaces.known(environment),
      template: isChartTemplate(this.files, file),
    };
    const inputs = { values: this.inputsOf(file), reads: new TrackedReads(this.files) };
    const secrets = joinSecrets([renderings?.secretsOf(file), project.policiesFor(config)?.secrets]);
    const common = { file, text, project, config, environment, excluded, provisional, secrets, inputs };

    const unreadable = (why: string): CheckedFile => {
      const analysis = { ...analyse('', environment), findings: [fileUnreadable(why)] };
      return { analysis, report: analysis, ...common };
    };
    if ('why' in read) return unreadable(read.why);
    try {
      if (!renderings || targets.length === 0) {
        const analysis = analyseUnrendered(text, [], context, previous);
        return { analysis, report: analysis, ...common };
      }
      const sources = renderings.sourcesAt(inputs.reads);
      const readings = renderings.unrenderedOwnersOf(file).map((target) => target.unrendered(file, sources));
      const analysis = analyseUnrendered(text, readings, context, previous);
      return { ...common, analysis, report: renderings.report(file, text, analysis) };
    } catch (error) {
      this.onFault(error, file);
      return unreadable(`Podmit failed on it: ${describeError(error)}`);
    }
  }

  private targetsOf(files: readonly string[]): { project: Project; target: Target }[] {
    return [...this.byProject(files)].flatMap(([project, own]) => {
      const targets = new Set(own.flatMap((file) => project.renderings?.targetsOf(file) ?? []));
      return Array.from(targets, (target) => ({ project, target }));
    });
  }

  /** Which project a file belongs to has changed, so nothing that is known of the old ones holds. */
  private findProjectsAgain(): void {
    this.retain([]);
    this.projects = new Map();
    this.roots = new Map();
  }
}

/** What the command line or the editor says. It is replaced as a whole, and never changed. */
export interface WorkspaceSettings extends Overrides {
  /** The working folder and the folders that the user named, or the editor's workspace folders. */
  readonly folders: readonly string[];
  /** The files and folders that the user named. An overlay among them is rendered even if another includes it. */
  readonly named?: readonly string[];
  readonly configFile?: string;
  /** Files or folders of policies that apply besides those of the config. */
  readonly policyPaths?: readonly string[];
  /** No program may be started, not even git. */
  readonly untrusted?: boolean;
  /** Why Helm and Kustomize may not run, as the end of a sentence. */
  readonly renderForbidden?: string;
  /** Set by an editor, which must stay responsive: the script that summarizes a large file in another thread. */
  readonly summaryWorker?: string;
  readonly registries?: InspectorOptions;
}
