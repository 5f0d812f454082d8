// One repository or folder: its index, its clusters, and the facts of each.
import { isDeepStrictEqual } from 'node:util';
import { Clusters } from '../cluster/clusters';
import { Deployment } from '../cluster/deployment';
import { type ClusterFacts, gatherFacts } from '../cluster/facts';
import type { ClusterNames } from '../engine/report';
import { mayDeclare } from '../kubernetes/declaration';
import { type EngineName, enginesNamedIn, enginesOf } from '../kubernetes/policy-kinds';
import type { PolicyCode } from '../policy';
import type { RegoProgram } from '../policy/gatekeeper/rego/program';
import type { Config, ConfigProblem } from '../project/config/config';
import { policyDocumentsIn } from '../project/file-summary';
import { Cache } from '../project/files/cache';
import { isInside } from '../project/files/paths';
import { type ProjectContents, ProjectIndex } from '../project/project-index';
import { groupBy } from '../util/collections';
import { sameItems } from '../util/memo';
import type { Document } from '../yaml/document';
import type { AdmissionHost, Admissions } from './admissions';
import type { ClusterGroup, ProjectHost } from './host';
import { RegoStore } from './rego-store';

/** The code for policies and for rendering is loaded only when something needs it, so that `check` starts fast. */
export class Project implements AdmissionHost {
  readonly index: ProjectIndex;
  /** As of the last `update`. */
  contents: ProjectContents;
  /** Set once the project is known to have a chart, a kustomization, or a resource that declares one. */
  admissions?: Admissions;
  private code?: PolicyCode;
  private readonly regoStores: Cache<RegoStore>;
  private readonly clustersCache: Cache<Clusters>;
  private readonly deployments: Cache<Deployment>;
  private readonly facts: Cache<ClusterFacts>;
  private readonly policyDocuments: Cache<readonly Document[]>;

  constructor(
    readonly root: string,
    readonly host: ProjectHost,
  ) {
    const { files } = host;
    const excludes = (file: string): boolean => host.configs.of(file).excludes(file);
    this.index = new ProjectIndex(root, { files, excludes, mayRunGit: !host.settings.untrusted });
    this.contents = this.index.contents;
    this.regoStores = new Cache(files);
    this.clustersCache = new Cache(files);
    this.deployments = new Cache(files);
    this.facts = new Cache(files);
    this.policyDocuments = new Cache(files);
  }

  get clusters(): Clusters {
    const { configs, settings } = this.host;
    const { configFiles, fluxFiles, syncs } = this.contents;
    return this.clustersCache.get(
      '',
      [configs, settings, configFiles, fluxFiles, syncs],
      (reads) => new Clusters(this.root, this.contents, configs, settings, reads),
    );
  }

  get deployment(): Deployment {
    const { clusters, contents, admissions } = this;
    return (
      admissions?.renderer.deployment ??
      this.deployments.get('', [clusters, contents], () => new Deployment(clusters, contents))
    );
  }

  /** Takes in the changes to its files. Until then, other files are checked against the project as it was. */
  async update(): Promise<void> {
    this.index.update();
    const contents = this.withBuffers(this.index.contents);
    if (contents.targetFiles.length + contents.declaringFiles.length > 0 && !this.admissions) {
      const loaded = await import('./admissions');
      this.admissions ??= new loaded.Admissions(this);
    }
    if (!isDeepStrictEqual(contents, this.contents)) this.contents = contents;
    this.admissions?.renderer.findRoots();
    const policyFiles = new Set([
      ...contents.policyFiles,
      ...this.facts.values.flatMap(({ policies }) => policies.listed),
    ]);
    this.policyDocuments.retain((file) => policyFiles.has(file));
  }

  /** Loads the engines that the project's files and renderings are seen to need, and those that this text does. */
  async loadCodeFor(text = ''): Promise<void> {
    await this.load([...this.contents.engines, ...this.deployment.engines, ...enginesNamedIn(text)]);
  }

  /**
   * Completes the facts that `gather` asks for. Only they show which policies a snapshot or a listed file has, so this loads
   * the engines of those too. It then compiles the Rego of the templates.
   */
  async prepare(gather: () => unknown): Promise<void> {
    const gathered = (): ClusterFacts[] => {
      gather();
      return this.allFacts;
    };
    const lacking = (): EngineName[] => {
      const pending = gathered().filter(({ environment }) => environment.pendingPolicies);
      return this.unloaded(enginesOf(pending.flatMap(({ policies }) => policies.policies.map((one) => one.resource))));
    };
    const programs = (): RegoProgram[] =>
      gathered().flatMap(({ environment }) => environment.policies?.regoPrograms ?? []);
    // A policy may be added while either is awaited.
    let engines = lacking();
    while (engines.length > 0 || (this.code?.engines.includes('gatekeeper') && this.rego.lacksAny(programs()))) {
      await this.load(engines);
      await this.rego.compile(programs);
      engines = lacking();
    }
  }

  groupsOf(names: ClusterNames, file: string): ClusterGroup[] {
    const byFacts = groupBy(names, (name) => this.factsIn(name, this.clusters.configIn(name, file)));
    return Array.from(byFacts, ([facts, clusters]) => ({ facts, clusters }));
  }

  /** With `--cluster`, or where the user named only what is in the folders of clusters, the others are passed over. */
  selected(names: ClusterNames): ClusterNames {
    const { cluster, named = [] } = this.host.settings;
    if (cluster !== undefined) return names.filter((name) => name === cluster);
    const { deployment } = this;
    if (deployment.names.length === 1 || named.length === 0) return names;
    return names.filter((name) => named.some((one) => deployment.clustersOfFile(one).includes(name)));
  }

  /** What is wrong with the config of a file, or with the snapshot of one of these clusters, by file. */
  configProblemsFor(file: string, names: ClusterNames): ReadonlyMap<string, readonly ConfigProblem[]> {
    const { clusters } = this;
    const problemsOf = (config: Config): [string, readonly ConfigProblem[]][] => {
      if (config.file && config.problems.length > 0) return [[config.file, config.problems]];
      const snapshot = clusters.snapshotFor(config);
      return snapshot?.problem ? [[snapshot.file, [snapshot.problem]]] : [];
    };
    // Without the config at the root, nobody knows which clusters there are.
    const { problems, file: atRoot = '' } = this.host.configs.in(this.root);
    const mayName = problems.length > 0 && /^clusters:/m.test(this.host.files.read(atRoot).text ?? '');
    return new Map([
      ...(mayName ? [[atRoot, problems] as const] : []),
      ...names.flatMap((name) => problemsOf(clusters.configIn(name, file))),
    ]);
  }

  /** Sentences on what may have been missed of the project itself. */
  get unchecked(): string[] {
    return [
      this.index.truncated &&
        'The project is too large to search whole, so a Namespace or policy in it may have been missed.',
      this.index.gitignore.isUnsure &&
        'Git could not say which files are tracked, so all that .gitignore matches was left out.',
    ].filter((sentence) => typeof sentence === 'string');
  }

  /** The latest of every cluster, under every config. */
  get allFacts(): ClusterFacts[] {
    return [...new Set(this.facts.values)];
  }

  get inputsOfFacts(): readonly unknown[] {
    const { deployment, clusters, code, rego, host } = this;
    return [deployment, clusters, code, rego.builds, host.settings, host.files.revision];
  }

  private unloaded(engines: readonly EngineName[]): EngineName[] {
    return [...new Set(engines)].filter((engine) => !this.code?.engines.includes(engine));
  }

  private async load(engines: readonly EngineName[]): Promise<void> {
    while (this.unloaded(engines).length > 0) {
      const before = this.code;
      const all = [...(before?.engines ?? []), ...this.unloaded(engines)];
      const code = await (await import('../policy')).loadPolicyCode(all);
      // Another call may have loaded others meanwhile.
      if (this.code === before) this.code = code;
    }
  }

  private get rego(): RegoStore {
    const { renderForbidden, registries } = this.host.settings;
    const cacheDir = registries?.cacheDir;
    return this.regoStores.get('', [renderForbidden, cacheDir], () => new RegoStore(renderForbidden, cacheDir));
  }

  private factsIn(name: string | undefined, config: Config): ClusterFacts {
    const { root, deployment, code, host } = this;
    const { settings } = host;
    const regoBuilds = this.rego.builds;
    return this.facts.get(`${name} ${config.file}`, [deployment, config, settings, code, regoBuilds], (reads) =>
      gatherFacts(name, {
        root,
        config,
        deployment,
        code,
        regoBuilds,
        reads,
        overrides: settings,
        namedPaths: settings.policyPaths ?? [],
        known: this.allFacts,
        documentsOf: (file, text) =>
          this.policyDocuments.get(file, [text], () => policyDocumentsIn(text, this.policyDocuments.latest(file))),
      }),
    );
  }

  /** Text that is in no file, such as standard input, adds nothing to the project. What it declares is still rendered. */
  private withBuffers(contents: ProjectContents): ProjectContents {
    const { files } = this.host;
    const isUnlisted = (file: string): boolean => isInside(this.root, file) && !contents.declaringFiles.includes(file);
    const unlisted = files.buffered.filter((file) => isUnlisted(file) && mayDeclare(files.read(file).text ?? ''));
    if (unlisted.length === 0) return contents;
    const all = [...contents.declaringFiles, ...unlisted];
    return {
      ...contents,
      declaringFiles: sameItems(all, this.contents.declaringFiles) ? this.contents.declaringFiles : all,
    };
  }
}
