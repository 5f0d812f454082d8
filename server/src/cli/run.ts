// What `check`, `fix` and `verify` share: finding the files, rendering, and checking each one.
import fs from 'node:fs';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { ClusterFacts } from '../cluster/facts';
import { CONFIG_NAME, type ConfigProblem } from '../project/config/config';
import { isInside, relativePath } from '../project/files/paths';
import { isRepository } from '../project/files/roots';
import { asOnDisk } from '../project/files/spelling';
import { decode, describeError, type Text, type Unread } from '../project/files/text';
import { DISK, isFolder } from '../project/files/tree';
import { walk } from '../project/files/walk';
import { type CheckedFile, checkFile } from '../service/check-file';
import type { FetchOutcome } from '../service/fetch';
import type { Project } from '../service/project';
import type { Workspace } from '../service/workspace';
import { isDefined, uniqueBy } from '../util/collections';
import { mask } from '../util/mask';
import { lazy } from '../util/memo';
import { listOf } from '../util/words';
import { type Options, UsageError } from './options';
import { Positions } from './positions';
import { describeRendering, withProgress } from './progress';
import { showProgress } from './terminal';
import { existing, openWorkspace } from './workspace';

export class Run {
  readonly cwd = asOnDisk(process.cwd());
  /** The made-up file that holds standard input. */
  readonly stdin = path.join(this.cwd, '-');
  /** The made-up file that holds the images of `--image`. */
  readonly loose = path.join(this.cwd, '--image');
  /** What came in on standard input, if the user asked for it. */
  piped?: Buffer;
  /** The files at and below those paths. */
  readonly files = new Set<string>();
  /** The other files that their targets report on. What only these lead to is not rendered. */
  private readonly related = new Set<string>();
  /** What the summary must mention. */
  readonly warnings = new Set<string>();
  /** `--fetch` could not get something. */
  fetchFailed = false;
  /** The root of the git repository that the command runs in, if it runs in one. */
  private readonly repository = lazy(() => {
    const { root } = this.workspace.projectIn(this.cwd);
    return isRepository(DISK, root) && root;
  });

  private constructor(
    /** The paths that the user gave. */
    readonly named: readonly string[],
    readonly options: Options,
    readonly workspace: Workspace,
  ) {}

  /** Finds the files below the paths, and renders the targets that they are checked through. */
  static async start(paths: readonly string[], options: Options): Promise<Run> {
    const run = await Run.gather(paths, options);
    await run.prepare();
    return run;
  }

  /** Only finds the files. */
  static async gather(paths: readonly string[], options: Options): Promise<Run> {
    const named = [...new Set(paths)].filter((given) => given !== '-').map(existing);
    const run = new Run(named, options, openWorkspace(named, options));
    for (const one of named) await run.add(one);
    if (paths.includes('-')) await run.addStream(run.stdin, process.stdin);
    run.requireValidConfigs();
    return run;
  }

  /** Starts the same run on the files that the workspace has now. They may lack one of the paths. */
  async again(): Promise<Run> {
    const { workspace } = this;
    const run = new Run(
      this.named.filter((one) => workspace.files.exists(one)),
      this.options,
      workspace,
    );
    for (const one of run.named) await run.add(one);
    await run.prepare();
    return run;
  }

  async prepare(): Promise<void> {
    if (this.options.fetch) await this.fetchFirst();
    await this.render();
  }

  async render(): Promise<void> {
    const files = [...this.files];
    await withProgress(this.workspace.render(files), () => describeRendering(this.workspace, files));
    for (const file of this.workspace.relatedTo(files)) this.related.add(file);
    for (const { admissions } of this.workspace.byProject(files).keys()) {
      for (const sentence of admissions?.assumptions ?? []) this.warnings.add(sentence);
    }
    this.requireKnownCluster();
    this.requireValidConfigs();
  }

  /** Goes on as if `--cluster` had been given. */
  async narrowTo(cluster: string): Promise<void> {
    this.workspace.configure({ ...this.workspace.settings, cluster });
    await this.render();
  }

  /** The files, and those that their targets report on. */
  get everyFile(): string[] {
    return [...new Set([...this.files, ...this.related])].sort();
  }

  /** For a sentence that is about no one file. */
  mask(text: string): string {
    return mask(text, this.workspace.secrets);
  }

  /** Each file in the order of the output. One that the config excludes is left out. */
  async *checked(): AsyncGenerator<CheckedFile> {
    const seen = new Set<string | undefined>();
    const all = this.everyFile;
    const withPolicies = new Map<string, Project>();
    const used = new Set<ClusterFacts>();
    for (const file of all) {
      const checked = await this.workspace.check(file);
      const { report, analysis, own, project } = checked;
      for (const { namespace } of [...report.workloads, ...(report.notRendered ?? [])]) seen.add(namespace);
      if (checked.excluded) this.warnings.add(`${this.display(file)} was not checked, because the config excludes it.`);
      else yield checked;
      if (analysis.inputs.options.template && !own.isOwned && report.workloads.length > 0)
        this.warnings.add(
          `${this.display(file)} was not rendered, because its chart is ignored or outside the project.`,
        );
      for (const facts of checked.facts.filter((one) => report.workloads.length > 0 && !used.has(one))) {
        used.add(facts);
        for (const policy of facts.policies.fromOutside) withPolicies.set(policy.file, project);
      }
    }
    for (const file of all) withPolicies.delete(file);
    for (const [file, project] of withPolicies) {
      const checked = checkFile(project, file, { policiesOnly: true });
      if (checked.report.findings.length > 0) yield checked;
    }
    if (used.size > 0) this.noteUnrenderedElsewhere();
    for (const name of this.options.onlyNamespace ?? []) {
      if (!seen.has(name)) this.warnings.add(`Nothing was found in the namespace ${name}.`);
    }
  }

  /** For a command that needs them all at once. */
  async checkAll(): Promise<CheckedFile[]> {
    const files: CheckedFile[] = [];
    for await (const checked of this.checked()) files.push(checked);
    return files;
  }

  /** Adds a made-up file. */
  addContent(file: string, content: Text | Unread): void {
    this.workspace.setBuffer(file, content);
    this.files.add(file);
  }

  display(file: string): string {
    return relativePath(this.cwd, file);
  }

  /** The path as a code host knows it. A submodule's files are part of the repository that the command runs in. */
  fromRepository(file: string): string {
    const repository = this.repository();
    if (repository && isInside(repository, file)) return relativePath(repository, file);
    const folder = this.files.has(file) || !isFolder(DISK, file) ? path.dirname(file) : file;
    return relativePath(this.workspace.projectIn(folder).root, file);
  }

  /** Only a config or snapshot that applies to a checked file counts. One elsewhere is another team's concern. */
  requireValidConfigs(): void {
    const folders = new Set([
      ...this.named.filter((named) => isFolder(DISK, named)),
      ...this.everyFile.map((file) => path.dirname(file)),
    ]);
    const problems = [...folders].flatMap((folder) => {
      const project = this.workspace.projectIn(folder);
      const file = path.join(folder, CONFIG_NAME);
      // Until the project has been read, nobody knows which snapshots count.
      const names = project.index.isReady ? project.selected(project.deployment.names) : [];
      const { file: configFile = '', problems: own } = this.workspace.configs.in(folder);
      return own.length > 0 ? [[configFile, own] as const] : [...project.configProblemsFor(file, names)];
    });
    this.refuse(new Map(problems));
  }

  /** For a command that would write something, or contact a registry, on the strength of the policies. */
  requireListedPolicies(): void {
    for (const [project, files] of this.workspace.byProject(this.everyFile)) {
      const names = project.selected(project.deployment.names);
      const groups = uniqueBy(files, (file) => path.dirname(file)).flatMap((file) => project.groupsOf(names, file));
      const listed = groups.flatMap(({ facts }) => facts.policies.broken).find(({ isListed }) => isListed);
      if (listed) throw new UsageError(`${this.display(listed.file)}: This policy could not be read. ${listed.why}.`);
    }
  }

  requireKnownCluster(): void {
    const { cluster } = this.options;
    if (cluster === undefined) return;
    const projects = [this.workspace.projectIn(this.cwd), ...this.workspace.byProject(this.everyFile).keys()];
    const names = [...new Set(projects.flatMap(({ deployment }) => deployment.names))].filter(isDefined);
    if (names.includes(cluster)) return;
    const hint =
      names.length > 0
        ? `The project has ${listOf(names)}.`
        : `The project names none. List them under clusters in ${CONFIG_NAME}.`;
    throw new UsageError(`There is no cluster ${cluster}. ${hint}`);
  }

  /** Those that were asked about have a note each. */
  private noteUnrenderedElsewhere(): void {
    const counts = Array.from(
      this.workspace.byProject(this.everyFile),
      ([{ admissions }, files]) => admissions?.unrenderedBesides(files) ?? 0,
    );
    const count = counts.reduce((sum, one) => sum + one, 0);
    if (count > 0 && this.options.render)
      this.warnings.add(
        `Not rendered elsewhere in the project, so any policies in them are missing: ${count} of the charts, overlays and releases.`,
      );
  }

  async fetch(): Promise<FetchOutcome[]> {
    const { fetchRemotes } = await import('../service/fetch');
    const progress = (done: number, total: number): void => showProgress(`Fetching: ${done} of ${total}`);
    return fetchRemotes(this.workspace, [...this.files], { progress }).finally(() => showProgress(''));
  }

  /** For `--fetch`. A failure shows as a note, unless an older copy is in the cache, so the summary names it as well. */
  async fetchFirst(): Promise<void> {
    const failed = (await this.fetch()).filter(({ failure }) => failure !== undefined);
    const { describeFetch } = await import('../service/fetch');
    if (failed.length > 0) for (const sentence of describeFetch(failed)) this.warnings.add(sentence);
    this.fetchFailed = failed.length > 0;
  }

  /** Throws a `UsageError` if there is any problem. */
  refuse(problemsByFile: ReadonlyMap<string, readonly ConfigProblem[]>): void {
    const messages = [...problemsByFile].flatMap(([file, problems]) =>
      problems.map(({ span, message }) => {
        const { line, column } = new Positions(this.workspace.files.read(file).text ?? '').of(span);
        return `${this.display(file)}:${line}:${column}: ${message}`;
      }),
    );
    if (messages.length > 0) throw new UsageError(messages.join('\n'));
  }

  private async add(named: string): Promise<void> {
    const { kind } = this.workspace.files.info(named) ?? {};
    if (kind === 'folder') return this.addFolder(named);
    // A pipe, as from `podmit check <(kustomize build)`, belongs to the working folder as standard input does.
    if (kind !== 'file')
      return this.addStream(path.join(this.cwd, `<${path.basename(named)}>`), fs.createReadStream(named));
    this.files.add(named);
    this.workspace.projectOf(named).index.include(named);
  }

  private async addStream(file: string, stream: NodeJS.ReadableStream): Promise<void> {
    const bytes = await buffer(stream);
    if (file === this.stdin) this.piped = bytes;
    this.addContent(file, decode(bytes));
  }

  private addFolder(start: string): void {
    const { configs } = this.workspace;
    const { root, index } = this.workspace.projectIn(start);
    // A folder that git ignores, such as rendered output, is checked all the same when it is named.
    const isIgnored = index.gitignore.ignores(start, true);
    const skip = (file: string, folder: boolean): boolean =>
      (!isIgnored && index.gitignore.ignores(file, folder)) || configs.of(file).excludes(file);
    for (const { folder, files, error } of walk(this.workspace.files, start, {
      root: isInside(root, start) ? root : start,
      skip,
    })) {
      if (error) throw new UsageError(`cannot list ${this.display(folder)}: ${describeError(error)}`);
      for (const file of files) {
        this.files.add(file);
        if (isIgnored) index.include(file);
      }
    }
  }
}
