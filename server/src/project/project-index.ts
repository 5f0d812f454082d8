// What the files of a project say about each other: Namespaces, policies, kustomizations and charts.
import os from 'node:os';
import path from 'node:path';
import { setImmediate as pause } from 'node:timers/promises';
import type { Namespace } from '../kubernetes/namespace';
import type { Resource } from '../kubernetes/resource';
import type { ProjectResource } from '../policy/contract';
import type { ConfigStore } from './config/store';
import { dataHoldersIn, factsOf, type Facts } from './facts';
import { Gitignore } from './files/gitignore';
import { isChartFile, isInside, isKustomization, isManifestName, upwards } from './files/paths';
import type { FileSource } from './files/source';
import { isFolder, statOf, walk } from './files/walk';

/** How many folder entries are looked at. A folder that is no repository may be a home folder, or the whole disk. */
const MAX_ENTRIES = { repository: 1_000_000, folder: 50_000 };
const SLICE_MS = 5;

export interface IndexOptions {
  readonly source: FileSource;
  readonly configs: ConfigStore;
  /** Questions get what is known so far, and `scan` does the work. Otherwise the first question does it. */
  readonly background: boolean;
}

export class ProjectIndex {
  /** The project has more files than were looked at. */
  truncated = false;
  readonly gitignore: Gitignore;
  private readonly files = new Set<string>();
  private readonly buildFiles = new Set<string>();
  private readonly facts = new Map<string, Facts>();
  private namespacesByName?: Map<string, Namespace[]>;
  /** Only the Secrets and ConfigMaps that a policy reads can change a verdict. */
  private readonly askedFor = new Map<string, { name: string; found: ProjectResource[] }>();
  private readonly listing: Generator<void>;
  private readonly reading: Generator<void>;

  constructor(
    readonly root: string,
    private readonly options: IndexOptions,
  ) {
    this.gitignore = new Gitignore(root);
    this.listing = this.list(root);
    this.reading = this.readAll();
  }

  /** Works in short slices, so that typing is answered in between. */
  async scan(signal: AbortSignal): Promise<void> {
    for (const steps of [this.listing, this.reading]) {
      for (let done = false; !done && !signal.aborted;) {
        await pause();
        const until = performance.now() + SLICE_MS;
        while (!done && performance.now() < until) done = steps.next().done === true;
      }
    }
  }

  manifests(): string[] {
    this.finish(this.listing);
    return [...this.files];
  }

  kustomizations(): string[] {
    this.finish(this.listing);
    return [...this.buildFiles].filter(isKustomization);
  }

  charts(): string[] {
    this.finish(this.listing);
    return [...this.buildFiles].filter(isChartFile);
  }

  hasBuilds(): boolean {
    this.finish(this.listing);
    return this.buildFiles.size > 0;
  }

  namespaces(name: string): readonly Namespace[] {
    this.finish(this.listing, this.reading);
    if (!this.namespacesByName) {
      this.namespacesByName = new Map();
      for (const namespace of [...this.facts.values()].flatMap((facts) => facts.namespaces)) {
        this.namespacesByName.set(namespace.name, [...(this.namespacesByName.get(namespace.name) ?? []), namespace]);
      }
    }
    return this.namespacesByName.get(name) ?? [];
  }

  policies(): ProjectResource[] {
    this.finish(this.listing, this.reading);
    return [...this.facts].flatMap(([file, { policies }]) => policies.map((resource) => ({ file, resource })));
  }

  filesWithBrokenPolicies(): string[] {
    this.finish(this.listing, this.reading);
    return [...this.facts].filter(([, facts]) => facts.hasBrokenPolicy).map(([file]) => file);
  }

  /** The Secrets or ConfigMaps of one name. */
  dataHolders(kind: string, name: string): Resource[] {
    this.finish(this.listing, this.reading);
    const key = `${kind} ${name}`;
    let found = this.askedFor.get(key)?.found;
    if (!found) {
      const files = [...this.facts].filter(([, facts]) => facts.mayHoldData).map(([file]) => file);
      found = files.flatMap((file) =>
        dataHoldersIn(this.options.source.read(file).text ?? '', kind, name).map((resource) => ({ file, resource })),
      );
      this.askedFor.set(key, { name, found });
    }
    return found.map(({ resource }) => resource);
  }

  /** Adds what the user named, although it is ignored or out of reach. */
  include(file: string): void {
    if (isInside(this.root, file)) this.add(file);
  }

  /** Takes in that a file or folder was written, created or deleted. Says what that changed for other files. */
  update(changed: string): { facts: boolean; builds: boolean } {
    const present = this.options.source.hasBuffer(changed) || statOf(changed) !== undefined;
    const buildsBefore = this.buildFiles.size;
    let affected = [changed];
    if (!present) {
      if (!this.files.has(changed)) affected = [...this.files].filter((file) => isInside(changed, file));
      for (const file of affected) [this.files, this.buildFiles].forEach((set) => set.delete(file));
    } else if (!this.files.has(changed)) {
      const folder = isFolder(changed);
      if (this.gitignore.ignores(changed, folder) || this.options.configs.of(changed).excludes(changed)) affected = [];
      else if (folder) affected = [...this.walk(changed)].flatMap((listing) => listing.files);
      for (const file of affected) if (isManifestName(file) || isKustomization(file)) this.add(file);
    }
    return {
      facts: affected.map((file) => this.read(file)).includes(true),
      builds: this.buildFiles.size !== buildsBefore,
    };
  }

  private finish(...stages: readonly Generator<void>[]): void {
    if (!this.options.background) for (const steps of stages) while (!steps.next().done);
  }

  private *list(root: string): Generator<void> {
    const isRepository = root !== os.homedir() && statOf(path.join(root, '.git')) !== undefined;
    let budget = isRepository ? MAX_ENTRIES.repository : MAX_ENTRIES.folder;
    for (const { files, size } of this.walk(root)) {
      if (budget <= 0) return void (this.truncated = true);
      for (const file of files) this.add(file);
      budget -= size;
      yield;
    }
  }

  private walk(start: string): ReturnType<typeof walk> {
    const home = os.homedir();
    const isToolState = (file: string): boolean =>
      path.dirname(file) === home && /^(?:\.|AppData$|Library$)/.test(path.basename(file));
    const skip = (file: string, folder: boolean): boolean =>
      (folder && isToolState(file)) ||
      this.gitignore.ignoresEntry(file, folder) ||
      this.options.configs.of(file).excludes(file);
    return walk(start, { root: this.root, skip });
  }

  private add(file: string): void {
    this.files.add(file);
    if (isKustomization(file) || isChartFile(file)) this.buildFiles.add(file);
  }

  private *readAll(): Generator<void> {
    for (const file of this.files) {
      this.read(file);
      yield;
    }
  }

  /** Whether the file now contributes something else than before. */
  private read(file: string): boolean {
    const text = this.files.has(file) ? (this.options.source.read(file).text ?? '') : '';
    const written = factsOf(file, text);
    const facts = written && text.includes('{{') && this.isTemplate(file) ? undefined : written;
    const redefines = (facts?.signature ?? '') !== (this.facts.get(file)?.signature ?? '');
    if (facts) this.facts.set(file, facts);
    else this.facts.delete(file);
    if (redefines) this.namespacesByName = undefined;

    const outdated = [...this.askedFor].filter(
      ([, { name, found }]) => found.some((one) => one.file === file) || (facts?.mayHoldData && text.includes(name)),
    );
    for (const [key] of outdated) this.askedFor.delete(key);
    return redefines || outdated.length > 0;
  }

  /** Whether the file is below a chart's `templates/`. It asks the disk, so it is right before any scan. */
  isTemplate(file: string): boolean {
    const isTemplates = (folder: string): boolean =>
      path.basename(folder) === 'templates' && statOf(path.join(folder, '..', 'Chart.yaml')) !== undefined;
    return file.includes('templates') && [...upwards(path.dirname(file))].some(isTemplates);
  }
}
