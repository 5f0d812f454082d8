// The projects that the command or the editor is working on, and the one way to check a file of theirs.
import path from 'node:path';
import { analyse, unread, type Analysis } from '../engine/analyse';
import type { Context } from '../engine/context';
import type { Report } from '../engine/report';
import { isPolicy } from '../kubernetes/resource';
import type { Config } from '../project/config/config';
import { ConfigStore } from '../project/config/store';
import { isInside } from '../project/files/paths';
import { FileSource } from '../project/files/source';
import { describeError } from '../project/files/text';
import { Project } from '../project/project';
import type { RenderOptions } from '../project/render/contract';
import { projectRoot } from '../project/root';
import type { ParseCache } from '../yaml/document';

export interface WorkspaceOptions {
  readonly configFile?: string;
  readonly policyPaths?: readonly string[];
  /** Set by an editor: projects are then indexed in the background, and this is called as each is done. */
  readonly onIndexed?: (project: Project) => void;
  /** A fault in Podmit itself. The file gets an `unreadable` finding, and the rest goes on. */
  readonly onError: (error: unknown, file: string) => void;
}

export interface WorkspaceSettings extends Pick<Context, 'flags' | 'setting' | 'defaultNamespace'> {
  /** The working folder, or the editor's workspace folders. */
  readonly folders: readonly string[];
  /** Why Helm and Kustomize may not run, as the end of a sentence. */
  readonly renderForbidden?: string;
}

/** One version of one file, checked. */
export interface Checked {
  /** An absolute path. For text that is in no file, a made-up one in the folder whose config should apply. */
  readonly file: string;
  readonly text: string;
  readonly report: Report;
  /** Absent where the file is judged through a chart or an overlay. */
  readonly analysis?: Analysis;
  readonly project: Project;
  readonly config: Config;
  /** The config leaves the file out, so the report is empty. */
  readonly excluded: boolean;
}

export class Workspace {
  readonly source = new FileSource();
  readonly configs: ConfigStore;
  private readonly projects = new Map<string, { project: Project; scanned: Promise<void> }>();
  private readonly roots = new Map<string, string>();
  private scanning = new AbortController();

  constructor(
    private settings: WorkspaceSettings,
    private readonly options: WorkspaceOptions,
  ) {
    this.configs = new ConfigStore(this.source, options.configFile);
  }

  configure(settings: WorkspaceSettings): void {
    const moved = settings.folders.join('\n') !== this.settings.folders.join('\n');
    this.settings = settings;
    if (moved) this.reset();
    for (const { project } of this.projects.values()) project.forget();
  }

  projectIn(folder: string): Project {
    const root = this.roots.get(folder) ?? projectRoot(folder, this.settings.folders);
    this.roots.set(folder, root);
    return this.projects.get(root)?.project ?? this.open(root);
  }

  /** A folder that the user names is a working folder too. Outside a repository, all below it is then one project. */
  addFolder(folder: string): Project {
    this.settings = { ...this.settings, folders: [...this.settings.folders, folder] };
    this.roots.clear();
    return this.projectIn(folder);
  }

  projectOf(file: string): Project {
    return this.projectIn(path.dirname(file));
  }

  /** Resolves when the project's background scan is done. */
  async indexed(project: Project): Promise<void> {
    await this.projects.get(project.root)?.scanned;
  }

  /** The YAML and JSON files in the folders that are neither ignored nor excluded. */
  async manifests(): Promise<string[]> {
    const files = this.settings.folders.map(async (folder) => {
      const project = this.projectIn(folder);
      await this.indexed(project);
      return project.index.manifests().filter((file) => isInside(folder, file));
    });
    return [...new Set((await Promise.all(files)).flat())];
  }

  /** Never waits and never throws. It uses the policies and renderings that `prepare` and `render` have loaded. */
  check(file: string, cache?: ParseCache): Checked {
    const [project, config] = [this.projectOf(file), this.configs.of(file)];
    const excluded = config.excludes(file);
    const read = excluded ? { text: '' } : this.source.read(file);
    const base = { file, text: read.text ?? '', project, config, excluded };
    const plain = (analysis: Analysis): Checked => ({ ...base, report: analysis, analysis });
    if ('why' in read) return plain(unread(read.why));
    try {
      if (!excluded && project.builds?.involves(file))
        return { ...base, report: project.builds.report(file, read.text, cache) };
      return plain(analyse(read.text, project.contextOf(file), cache));
    } catch (error) {
      this.options.onError(error, file);
      return plain(unread(`Podmit failed on it: ${describeError(error)}`));
    }
  }

  /** Loads the policy code if the file holds a policy. True if it did, and the file must be checked again. */
  async prepare({ text, analysis, project, config }: Checked): Promise<boolean> {
    if (project.hasLoadedPolicies || !(analysis ? analysis.resources.some(isPolicy) : mayHoldPolicy(text)))
      return false;
    await project.loadPolicies(config);
    return true;
  }

  /** Renders the charts and overlays that judge these files. Resolves to all the files that they report on. */
  async render(files: readonly string[], options?: RenderOptions): Promise<string[]> {
    const reported: string[] = [];
    for (const [project, own] of this.byProject(files)) {
      await this.indexed(project);
      const builds = await project.loadBuilds();
      const involved = own.filter((file) => builds?.involves(file));
      const withPolicy = involved.find((file) => mayHoldPolicy(this.source.read(file).text ?? ''));
      if (withPolicy) await project.loadPolicies(this.configs.of(withPolicy));
      if (builds && involved.length > 0) reported.push(...(await builds.render(involved, options)));
    }
    return reported;
  }

  /** Whether the file is part of a chart or an overlay in a project that is known so far. */
  isBuilt(file: string): boolean {
    return [...this.projects.values()].some(({ project }) => project.builds?.involves(file));
  }

  byProject(files: readonly string[]): Map<Project, string[]> {
    const groups = new Map<Project, string[]>();
    for (const file of files) {
      const project = this.projectOf(file);
      const group = groups.get(project) ?? [];
      group.push(file);
      groups.set(project, group);
    }
    return groups;
  }

  /** A buffer was opened, edited or, without a text, closed. True if other files may now be judged differently. */
  setBuffer(file: string, text: string | undefined): boolean {
    this.source.setBuffer(file, text);
    return this.update(file);
  }

  /** A file or folder was saved, created or deleted. True if other files may now be judged differently. */
  changedOnDisk(file: string): boolean {
    for (const { project } of this.projects.values()) project.builds?.invalidate(file);
    if (path.basename(file) !== '.gitignore') return this.update(file);
    this.reset();
    return true;
  }

  /** Stops the background work and forgets every project. They are indexed again when next needed. */
  reset(): void {
    this.scanning.abort();
    this.scanning = new AbortController();
    this.projects.clear();
    this.roots.clear();
  }

  private update(file: string): boolean {
    const excludedBefore = this.exclusions();
    if (this.configs.invalidate(file)) {
      this.configs.of(file);
      if (this.exclusions() !== excludedBefore) this.reset();
      for (const { project } of this.projects.values()) project.forget();
      return true;
    }
    return [...this.projects.values()].map(({ project }) => project.update(file)).includes(true);
  }

  /** Equal as long as the configs leave out the same files, so that the indexes can stay. */
  private exclusions(): string {
    const excluding = this.configs.loaded().filter(({ exclude }) => exclude.length > 0);
    return JSON.stringify(excluding.map(({ file, exclude }) => [file, exclude]));
  }

  private open(root: string): Project {
    const { onIndexed, onError, policyPaths = [] } = this.options;
    const project = new Project(root, {
      source: this.source,
      configs: this.configs,
      background: onIndexed !== undefined,
      policyPaths,
      overrides: () => {
        const { flags, setting, defaultNamespace } = this.settings;
        return { flags, setting, defaultNamespace };
      },
      renderForbidden: () => this.settings.renderForbidden,
    });
    const { signal } = this.scanning;
    const scan = async (): Promise<void> => {
      await project.index.scan(signal);
      if (signal.aborted) return;
      project.forget();
      if (project.index.policies().length > 0) await project.loadPolicies(this.configs.in(root));
      await project.loadBuilds();
      onIndexed?.(project);
    };
    const scanned = onIndexed ? scan().catch((error: unknown) => onError(error, root)) : Promise.resolve();
    this.projects.set(root, { project, scanned });
    return project;
  }
}

function mayHoldPolicy(text: string): boolean {
  return text.includes('kyverno.io');
}
