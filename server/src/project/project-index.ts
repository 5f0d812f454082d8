// Which manifests a project has, and what they say about each other.
import os from 'node:os';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { ClusterObject } from '../kubernetes/cluster-objects';
import type { Namespace } from '../kubernetes/namespace';
import type { EngineName } from '../kubernetes/policy-kinds';
import { getOrCompute } from '../util/collections';
import { CONFIG_NAME } from './config/config';
import { type FileSummary, summarizeFile } from './file-summary';
import type { Files } from './files/files';
import { Gitignore } from './files/gitignore';
import {
  chartBeside,
  isChartFile,
  isCheckedName,
  isInside,
  isKustomization,
  isSamePath,
  isTemplateName,
  isTerraform,
  upwards,
} from './files/paths';
import { isChartTemplate, isOtherProject, isRepository } from './files/roots';
import { isFolder } from './files/tree';
import { walk } from './files/walk';
import { toolOf } from './tool-files';

/** How many folder entries are looked at. A folder that is no repository may be a home folder, or the whole disk. */
const MAX_ENTRIES = { repository: 1_000_000, folder: 50_000 };

export interface IndexOptions {
  readonly files: Files;
  readonly excludes: (file: string) => boolean;
  readonly mayRunGit: boolean;
}

/** Each part is replaced only when its content changes, so it can serve as the key of a cache. */
export interface ProjectContents {
  readonly namespaces: readonly Namespace[];
  /** What the built-in plugins read, by the file that has it. */
  readonly objects: ReadonlyMap<string, readonly ClusterObject[]>;
  readonly policyFiles: readonly string[];
  /** Those that have a policy, if only as a template or a patch. */
  readonly policySources: readonly string[];
  /** The engines that those need. */
  readonly engines: readonly EngineName[];
  readonly filesByKind: ReadonlyMap<string, readonly string[]>;
  /** Every kustomization, every `Chart.yaml` with the values files beside it, and the files of other tools that deploy. */
  readonly targetFiles: readonly string[];
  /** Those that may grant one of OpenShift's constraints. */
  readonly constraintFiles: readonly string[];
  readonly declaringFiles: readonly string[];
  readonly configFiles: readonly string[];
  readonly fluxFiles: readonly string[];
  /** The files that have Flux sync a cluster, each with its paths. */
  readonly syncs: ReadonlyMap<string, readonly string[]>;
}

export class ProjectIndex {
  /** As of the last `update`. */
  contents: ProjectContents;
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
  private readonly toolFiles = new Set<string>();
  private readonly included = new Set<string>();
  /** The files and folders that must be looked at again. */
  private readonly pending = new Set<string>();

  constructor(
    readonly root: string,
    private readonly options: IndexOptions,
  ) {
    this.gitignore = new Gitignore(options.files, root, options.mayRunGit);
    this.pending.add(root);
    this.contents = this.gatherContents();
  }

  /** The YAML and JSON files, and those of other tools, that are neither ignored nor excluded. */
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

  update(): void {
    if (this.pending.size === 0) return;
    for (const changed of this.pending) this.refresh(changed);
    this.pending.clear();
    const parts = Object.entries(this.gatherContents()).map(([key, part]): [string, unknown] => {
      const old = this.contents[key as keyof ProjectContents];
      return [key, isDeepStrictEqual(old, part) ? old : part];
    });
    const isSame = parts.every(([key, part]) => part === this.contents[key as keyof ProjectContents]);
    if (!isSame) this.contents = { ...this.contents, ...Object.fromEntries(parts) };
    this.isReady = true;
  }

  private refresh(changed: string): void {
    const wasFolder = this.folders.has(changed);
    const isFolderNow = isFolder(this.options.files, changed);
    const found = new Set(isFolderNow ? this.list(changed) : []);
    if (this.counts(changed)) found.add(changed);

    const known = wasFolder ? this.manifests.filter((file) => isInside(changed, file)) : [changed];
    for (const file of known.filter((candidate) => !found.has(candidate))) {
      const isOutOfWalk = this.included.has(file) || this.options.files.hasBuffer(file);
      if (isOutOfWalk && this.counts(file)) found.add(file);
      else this.forget(file);
    }
    for (const file of found) this.read(file, file === changed);
  }

  private counts(file: string): boolean {
    const { files, excludes } = this.options;
    const isIncluded = this.included.has(file);
    if (!isIncluded && !isCheckedName(file)) return false;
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

  private list(start: string): string[] {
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
    }
    return found;
  }

  /** A file that was not itself reported as changed is read again only if its stamp says so. */
  private read(file: string, reported: boolean): void {
    const { files } = this.options;
    const stamp = files.info(file)?.stamp;
    if (!reported && stamp !== undefined && stamp === this.stamps.get(file)) return;
    this.stamps.set(file, stamp);
    for (const folder of upwards(path.dirname(file))) {
      if (this.folders.has(folder)) break;
      this.folders.add(folder);
    }
    const text = files.read(file).text ?? '';
    if (toolOf(file, text)) this.toolFiles.add(file);
    else this.toolFiles.delete(file);
    const summary = isTerraform(file) || isTemplateName(file) ? undefined : summarizeFile(file, text);
    if (summary) this.summaries.set(file, summary);
    else this.summaries.delete(file);
  }

  private forget(file: string): void {
    this.stamps.delete(file);
    this.toolFiles.delete(file);
    this.summaries.delete(file);
  }

  /** Sorted, so that the result does not depend on the order in which the files came. */
  private gatherContents(): ProjectContents {
    const all = [...this.summaries].sort(([a], [b]) => (a < b ? -1 : 1));
    const defining = all.filter(([file, { hasActions }]) => !hasActions || !isChartTemplate(this.options.files, file));
    const filesWith = (trait: keyof FileSummary, among: typeof all): string[] =>
      among.filter(([, summary]) => summary[trait]).map(([file]) => file);
    const filesByKind = new Map<string, string[]>();
    for (const [file, { kinds }] of defining) {
      for (const kind of kinds) getOrCompute(filesByKind, kind, (): string[] => []).push(file);
    }
    const manifests = this.manifests.sort();
    const charts = new Set<string | undefined>(manifests.filter(isChartFile).map((file) => path.dirname(file)));
    const isTargetFile = (file: string): boolean =>
      isKustomization(file) || isChartFile(file) || this.toolFiles.has(file) || charts.has(chartBeside(file));
    return {
      namespaces: defining.flatMap(([, summary]) => summary.namespaces),
      objects: new Map(defining.flatMap(([file, { objects }]) => (objects.length > 0 ? [[file, objects]] : []))),
      policyFiles: filesWith('hasPolicies', defining),
      policySources: filesWith('mayYieldPolicies', all),
      engines: [...new Set(all.flatMap(([, { engines }]) => engines))],
      filesByKind,
      targetFiles: manifests.filter(isTargetFile),
      constraintFiles: filesWith('mayGrantConstraint', defining),
      declaringFiles: filesWith('mayDeclare', all),
      configFiles: manifests.filter((file) => path.basename(file) === CONFIG_NAME),
      fluxFiles: filesWith('mentionsFlux', defining),
      syncs: new Map(
        defining.flatMap(([file, { syncedPaths }]) => (syncedPaths.length > 0 ? [[file, syncedPaths]] : [])),
      ),
    };
  }
}
