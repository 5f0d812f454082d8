// Which manifests a project has, and what they say about each other.
import os from 'node:os';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Namespace } from '../kubernetes/namespace';
import { getOrCompute, groupBy } from '../util/collections';
import { timeSlicer } from '../util/tasks';
import { CONFIG_NAME } from './config/config';
import { type FileSummary, summarizeFile } from './file-summary';
import type { Files } from './files/files';
import { Gitignore } from './files/gitignore';
import { isChartFile, isInside, isKustomization, isManifestOrKustomization, isSamePath, upwards } from './files/paths';
import { isChartTemplate, isOtherProject, isRepository } from './files/roots';
import { isFolder } from './files/tree';
import { walk } from './files/walk';

/** How many folder entries are looked at. A folder that is no repository may be a home folder, or the whole disk. */
const MAX_ENTRIES = { repository: 1_000_000, folder: 50_000 };
/** Parsing a file of this size can take long enough to be felt while typing. */
const LARGE_FILE_BYTES = 300_000;

export interface IndexOptions {
  readonly files: Files;
  readonly excludes: (file: string) => boolean;
  readonly mayRunGit: boolean;
  /** Summarizes a large file that is not open, without keeping this thread busy. */
  readonly summarizeElsewhere?: (file: string) => Promise<FileSummary | undefined>;
}

/** Each part is replaced only when its content changes, so it can serve as the key of a cache. */
export interface ProjectContents {
  readonly namespaces: ReadonlyMap<string, readonly Namespace[]>;
  readonly policyFiles: readonly string[];
  /** Those whose targets may render a policy. */
  readonly policySources: readonly string[];
  readonly filesByKind: ReadonlyMap<string, readonly string[]>;
  /** Every kustomization and every `Chart.yaml`. */
  readonly targetFiles: readonly string[];
  readonly namespaceFiles: readonly string[];
  /** Those that may grant one of OpenShift's constraints. */
  readonly constraintFiles: readonly string[];
  readonly declaringFiles: readonly string[];
  readonly pointingFiles: readonly string[];
  /** The files that may define something that a declaration refers to, by its name. */
  readonly filesByName: ReadonlyMap<string, readonly string[]>;
  readonly mentionsPolicies: boolean;
}

export class ProjectIndex {
  /** As of the last `update`. */
  contents: ProjectContents = {
    namespaces: new Map(),
    policyFiles: [],
    policySources: [],
    filesByKind: new Map(),
    targetFiles: [],
    namespaceFiles: [],
    constraintFiles: [],
    declaringFiles: [],
    pointingFiles: [],
    filesByName: new Map(),
    mentionsPolicies: false,
  };
  /** The project has more files than were looked at. */
  truncated = false;
  /** It has been listed and read at least once. */
  isReady = false;
  gitignore: Gitignore;
  /** The repositories below the root that are projects of their own. */
  readonly otherProjects = new Set<string>();

  /** Each manifest, with the stamp that it had when it was read. */
  private readonly stamps = new Map<string, string | undefined>();
  private readonly folders = new Set<string>();
  private readonly summaries = new Map<string, FileSummary>();
  private readonly included = new Set<string>();
  /** The files and folders that must be looked at again. */
  private readonly pending = new Set<string>();
  private updating = Promise.resolve();

  constructor(
    readonly root: string,
    private readonly options: IndexOptions,
  ) {
    this.gitignore = new Gitignore(options.files, root, options.mayRunGit);
    this.pending.add(root);
  }

  /** The YAML and JSON files that are neither ignored nor excluded. */
  get manifests(): string[] {
    return [...this.stamps.keys()];
  }

  /** Adds a file that the user named, although it may be ignored or out of reach. */
  include(file: string): void {
    this.included.add(file);
    this.changed(file);
  }

  /** Notes that a file or folder was edited, written, created or deleted. The next `update` takes it in. */
  changed(changed: string): void {
    const name = path.basename(changed);
    const isGitState = isInside(path.join(this.root, '.git'), changed);
    // These decide what counts in the whole folder below them.
    const affected = isGitState
      ? this.root
      : name === '.gitignore' || name === CONFIG_NAME
        ? path.dirname(changed)
        : changed;
    const mayChangeIgnoring = affected !== changed || this.folders.has(changed) || isInside(changed, this.root);
    if (mayChangeIgnoring) this.gitignore = new Gitignore(this.options.files, this.root, this.options.mayRunGit);
    if (isInside(affected, this.root)) this.pending.add(this.root);
    else if (isInside(this.root, affected)) this.pending.add(affected);
  }

  /** Works in short slices, so that typing is answered in between. */
  update(): Promise<void> {
    const work = async (): Promise<void> => {
      if (this.pending.size === 0) return;
      const yieldIfDue = timeSlicer();
      for (const changed of this.pending) {
        this.pending.delete(changed);
        await this.refresh(changed, yieldIfDue);
      }
      this.contents = this.gatherContents();
      this.isReady = true;
    };
    this.updating = this.updating.then(work, work);
    return this.updating;
  }

  private async refresh(changed: string, yieldIfDue: () => Promise<void>): Promise<void> {
    const wasFolder = this.folders.has(changed);
    const isFolderNow = isFolder(this.options.files, changed);
    const found = new Set(isFolderNow ? await this.list(changed, yieldIfDue) : []);
    if (this.counts(changed)) found.add(changed);

    const known = wasFolder ? this.manifests.filter((file) => isInside(changed, file)) : [changed];
    for (const file of known.filter((candidate) => !found.has(candidate))) {
      const isOutOfWalk = this.included.has(file) || this.options.files.hasBuffer(file);
      if (isOutOfWalk && this.counts(file)) found.add(file);
      else this.forget(file);
    }
    for (const file of found) {
      await this.read(file, file === changed);
      await yieldIfDue();
    }
    await yieldIfDue();
  }

  private counts(file: string): boolean {
    const { files, excludes } = this.options;
    const isIncluded = this.included.has(file);
    if (!isIncluded && !isManifestOrKustomization(file)) return false;
    if (files.info(file)?.kind !== 'file') return false;
    return isIncluded || !(this.gitignore.ignores(file, false) || excludes(file) || this.isInOtherProject(file));
  }

  private isInOtherProject(entry: string): boolean {
    const other = [...upwards(entry)].find(
      (one) => one !== this.root && isInside(this.root, one) && isOtherProject(this.options.files, one),
    );
    if (other) this.otherProjects.add(other);
    return other !== undefined;
  }

  private async list(start: string, yieldIfDue: () => Promise<void>): Promise<string[]> {
    const { files: tree } = this.options;
    const home = os.homedir();
    const isToolState = (folder: string): boolean =>
      /^(?:\.|AppData$|Library$)/.test(path.basename(folder)) && isSamePath(path.dirname(folder), home);
    const skip = (entry: string, folder: boolean): boolean =>
      (folder && isToolState(entry)) ||
      this.gitignore.ignores(entry, folder) ||
      this.options.excludes(entry) ||
      (folder && isRepository(tree, entry) && this.isInOtherProject(entry));
    if (start !== this.root && (skip(start, true) || this.isInOtherProject(start))) return [];

    let budget =
      isRepository(tree, this.root) && !isSamePath(this.root, home) ? MAX_ENTRIES.repository : MAX_ENTRIES.folder;
    const found: string[] = [];
    for (const { files, size } of walk(tree, start, { root: this.root, skip })) {
      this.truncated ||= budget <= 0;
      if (budget <= 0) break;
      for (const file of files) found.push(file);
      budget -= size;
      await yieldIfDue();
    }
    return found;
  }

  /** A file that was not itself reported as changed is read again only if its stamp says so. */
  private async read(file: string, reported: boolean): Promise<void> {
    const { files, summarizeElsewhere } = this.options;
    const stamp = files.info(file)?.stamp;
    if (!reported && stamp !== undefined && stamp === this.stamps.get(file)) return;
    this.stamps.set(file, stamp);
    for (const folder of upwards(path.dirname(file))) {
      if (this.folders.has(folder)) break;
      this.folders.add(folder);
    }
    const text = files.read(file).text ?? '';
    const isSlow = text.length > LARGE_FILE_BYTES && !files.hasBuffer(file);
    const summary = isSlow && summarizeElsewhere ? await summarizeElsewhere(file) : summarizeFile(file, text);
    if (summary) this.summaries.set(file, summary);
    else this.summaries.delete(file);
  }

  private forget(file: string): void {
    this.stamps.delete(file);
    this.summaries.delete(file);
  }

  /** Sorted, so that the result does not depend on the order in which the files came. */
  private gatherContents(): ProjectContents {
    const all = [...this.summaries].sort(([a], [b]) => (a < b ? -1 : 1));
    const defining = all.filter(([file, { hasActions }]) => !hasActions || !isChartTemplate(this.options.files, file));
    const filesWhere = (test: (summary: FileSummary) => boolean): string[] =>
      defining.filter(([, summary]) => test(summary)).map(([file]) => file);

    const namespaces = defining.flatMap(([, summary]) => summary.namespaces);
    const targetFiles = this.manifests.filter((file) => isKustomization(file) || isChartFile(file));
    const anyFilesWhere = (trait: keyof FileSummary): string[] =>
      all.filter(([, summary]) => summary[trait]).map(([file]) => file);
    const next: ProjectContents = {
      namespaces: groupBy(namespaces, ({ name }) => name),
      policyFiles: filesWhere(({ hasPolicies }) => hasPolicies),
      policySources: anyFilesWhere('mayYieldPolicies'),
      filesByKind: filesBy('kinds', defining),
      targetFiles: targetFiles.sort(),
      namespaceFiles: anyFilesWhere('mentionsNamespace'),
      constraintFiles: filesWhere(({ mayGrantConstraint }) => mayGrantConstraint),
      declaringFiles: anyFilesWhere('mayDeclare'),
      pointingFiles: anyFilesWhere('mayPoint'),
      filesByName: filesBy('names', defining),
      mentionsPolicies: all.some(([, summary]) => summary.mentionsPolicies),
    };
    const parts = Object.entries(next).map(([key, part]): [string, unknown] => {
      const old = this.contents[key as keyof ProjectContents];
      return [key, isDeepStrictEqual(old, part) ? old : part];
    });
    return { ...next, ...Object.fromEntries(parts) };
  }
}

function filesBy(
  key: 'names' | 'kinds',
  summaries: readonly (readonly [string, FileSummary])[],
): Map<string, string[]> {
  const byName = new Map<string, string[]>();
  for (const [file, summary] of summaries)
    for (const name of summary[key]) getOrCompute(byName, name, (): string[] => []).push(file);
  return byName;
}
