// One repository or folder, and what has been computed from it. Each result is kept for as long as its inputs are.
import { once } from 'node:events';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Environment } from '../engine/environment';
import type { ImageVerifier } from '../images/verifier';
import { mayDeclare } from '../kubernetes/declaration';
import { type ConstraintGrants, NO_GRANTS } from '../kubernetes/openshift/grants';
import { mentionsPolicies } from '../kubernetes/policy-kinds';
import type { compilePolicies, PolicySet } from '../policy';
import { type ClusterSnapshot, describeUnread, describeWebhooks, parseSnapshot } from '../project/cluster/snapshot';
import type { Config, ConfigProblem } from '../project/config/config';
import type { ConfigStore } from '../project/config/store';
import { createEnvironment } from '../project/environment';
import type { FileSummary } from '../project/file-summary';
import type { Files } from '../project/files/files';
import { isInside, SNAPSHOT_NAME } from '../project/files/paths';
import { TrackedReads } from '../project/files/tracked-reads';
import { loadGrants } from '../project/grants';
import { loadPolicies, type ProjectPolicies } from '../project/policies';
import { type ProjectContents, ProjectIndex } from '../project/project-index';
import { getOrCompute, isDefined } from '../util/collections';
import { Memo } from '../util/memo';
import type { Renderings } from './renderings';
import type { WorkspaceSettings } from './workspace';

/** What all projects of a workspace share. */
export interface ProjectHost {
  readonly files: Files;
  readonly settings: WorkspaceSettings;
  readonly configs: ConfigStore;
  /** For a fault in Podmit itself. */
  readonly onFault: (error: unknown, file: string) => void;
}

interface ConfigResults {
  readonly cluster: Memo<{ readonly value?: ClusterSnapshot; readonly read: TrackedReads }>;
  readonly policies: Memo<ProjectPolicies>;
  readonly environment: Memo<Environment>;
  readonly withoutPolicies: Memo<Environment>;
  readonly verifier: Memo<ImageVerifier>;
}

/** The code for policies, images and rendering is loaded only when something needs it, so that `check` starts fast. */
export class Project {
  readonly index: ProjectIndex;
  /** Set once the project is known to have a chart, a kustomization, or a resource that declares one. */
  renderings?: Renderings;
  private readonly declaringFiles = new Memo<readonly string[]>();
  private compile?: typeof compilePolicies;
  private readonly byConfig = new WeakMap<Config, ConfigResults>();
  private readonly grantsMemo = new Memo<TrackedReads>();
  private lastGrants = NO_GRANTS;

  constructor(
    readonly root: string,
    readonly host: ProjectHost,
  ) {
    const { untrusted, summaryWorker } = host.settings;
    this.index = new ProjectIndex(root, {
      files: host.files,
      excludes: (file) => host.configs.of(file).excludes(file),
      mayRunGit: !untrusted,
      summarizeElsewhere: summaryWorker ? (file) => summarizeInWorker(summaryWorker, file) : undefined,
    });
  }

  /** Takes in the changes to its files. Until then, other files are checked against the project as it was. */
  async update(): Promise<void> {
    await this.index.update();
    const contents = this.contentsWithBuffers();
    if (contents.targetFiles.length + contents.declaringFiles.length > 0 && !this.renderings) {
      const loaded = await import('./renderings');
      const environments = {
        forBuilding: (file: string): Environment => this.environmentWithoutPolicies(this.host.configs.of(file)),
        forJudging: (file: string): Environment => this.environmentFor(this.host.configs.of(file)),
      };
      this.renderings ??= new loaded.Renderings(this.root, this.host, environments, contents);
    }

    this.renderings?.targets.reindex(this.contentsWithBuffers());
  }

  /** Text that is in no file, such as standard input, adds nothing to the project. What it declares is still rendered. */
  private contentsWithBuffers(): ProjectContents {
    const { contents } = this.index;
    const { files } = this.host;
    const isUnlisted = (file: string): boolean => isInside(this.root, file) && !contents.declaringFiles.includes(file);
    const unlisted = files.buffered.filter((file) => isUnlisted(file) && mayDeclare(files.read(file).text ?? ''));
    const declaringFiles = this.declaringFiles.get([contents.declaringFiles, ...unlisted], () => [
      ...contents.declaringFiles,
      ...unlisted,
    ]);
    return { ...contents, declaringFiles };
  }

  /** Loads the policy code if files under this config need it, or if this text does. */
  async loadCodeFor(config: Config, text = ''): Promise<void> {
    const lists = [config.policies, this.host.settings.policyPaths, this.clusterFor(config)?.resources];
    const listsPolicies = lists.some((list) => list?.length);
    const { mentionsPolicies: anyMentions, policyFiles } = this.index.contents;
    if (this.compile || !(listsPolicies || anyMentions || policyFiles.length > 0 || mentionsPolicies(text))) return;
    this.compile = (await import('../policy')).compilePolicies;
  }

  snapshotFileFor(config: Config): string {
    return config.cluster.snapshot ?? path.join(this.root, SNAPSHOT_NAME);
  }

  /** Nothing if the config names no snapshot and the project has none. */
  clusterFor(config: Config): ClusterSnapshot | undefined {
    const { files } = this.host;
    const load = (): { value?: ClusterSnapshot; read: TrackedReads } => {
      const file = this.snapshotFileFor(config);
      const read = new TrackedReads(files);
      if (!read.exists(file) && !config.cluster.snapshot) return { read };
      const content = read.observe('content', file, () => files.read(file));
      return { read, value: parseSnapshot(file, content) };
    };
    return this.resultsFor(config).cluster.get([], load, ({ read }) => read.isCurrent()).value;
  }

  /** What is wrong with the config or with its snapshot, by file. */
  settingsProblems(config: Config): ReadonlyMap<string, readonly ConfigProblem[]> {
    if (config.file && config.problems.length > 0) return new Map([[config.file, config.problems]]);
    const cluster = this.clusterFor(config);
    return new Map(cluster?.problem && [[cluster.file, [cluster.problem]]]);
  }

  policiesFor(config: Config): ProjectPolicies | undefined {
    const { root, compile, host } = this;
    if (!compile) return undefined;
    const { contents } = this.index;
    const { policyPaths } = host.settings;
    const renderings = this.renderings?.policies.known;
    const cluster = this.clusterFor(config);
    return this.resultsFor(config).policies.get(
      [contents.policyFiles, contents.filesByKind, policyPaths, renderings, cluster],
      (earlier) =>
        loadPolicies(
          {
            root,
            config,
            contents,
            cluster,
            renderings: renderings ?? [],
            namedPaths: policyPaths ?? [],
            reads: new TrackedReads(host.files),
            earlierFiles: earlier?.files,
          },
          compile,
        ),
      ({ reads }) => reads.isCurrent(),
    );
  }

  /** The text of a file that a finding links to. A policy's is at hand, and is not read again at each keystroke. */
  relatedText(file: string, config: Config): string {
    const read = this.policiesFor(config)?.reads;
    return (read?.hasRead(file) ? read.text(file) : this.host.files.read(file).text) ?? '';
  }

  environmentFor(config: Config): Environment {
    return this.environmentIn(this.resultsFor(config).environment, config, this.policiesFor(config)?.set);
  }

  async imageVerifierFor(config: Config, { policies }: Environment): Promise<ImageVerifier> {
    const loaded = await import('../images/verifier');
    return this.resultsFor(config).verifier.get([policies], () => new loaded.ImageVerifier(config.images, policies));
  }

  private environmentWithoutPolicies(config: Config): Environment {
    return this.environmentIn(this.resultsFor(config).withoutPolicies, config, undefined);
  }

  private environmentIn(memo: Memo<Environment>, config: Config, policies: PolicySet | undefined): Environment {
    const { settings } = this.host;
    const { namespaces } = this.index.contents;
    const facts = { namespaces, policies, grants: this.grants(), cluster: this.clusterFor(config) };
    return memo.get([settings, ...Object.values(facts)], () => createEnvironment(settings, config, facts));
  }

  /** They are replaced only when they differ, so that typing beside a binding has nothing rendered again. */
  private grants(): ConstraintGrants {
    const { contents } = this.index;
    const load = (): TrackedReads => {
      const snapshot = new TrackedReads(this.host.files);
      const grants = loadGrants(contents, snapshot);
      if (!isDeepStrictEqual(grants, this.lastGrants)) this.lastGrants = grants;
      return snapshot;
    };
    this.grantsMemo.get([contents.constraintFiles, contents.filesByKind], load, (snapshot) => snapshot.isCurrent());
    return this.lastGrants;
  }

  private resultsFor(config: Config): ConfigResults {
    return getOrCompute(this.byConfig, config, () => ({
      cluster: new Memo(),
      policies: new Memo<ProjectPolicies>(),
      environment: new Memo<Environment>(),
      withoutPolicies: new Memo<Environment>(),
      verifier: new Memo<ImageVerifier>(),
    }));
  }
}

async function summarizeInWorker(script: string, file: string): Promise<FileSummary | undefined> {
  const { Worker } = await import('node:worker_threads');
  const [summary] = (await once(new Worker(script, { workerData: file }), 'message')) as [FileSummary | undefined];
  return summary;
}

/** Sentences on what may have been missed, of a project and of its cluster. */
export function gapsIn(project: Project, config: Config): string[] {
  const { index } = project;
  return [
    index.truncated && 'The project is too large to search whole, so a Namespace or policy in it may have been missed.',
    index.gitignore.isUnsure &&
      'Git could not say which files are tracked, so all that .gitignore matches was left out.',
    describeUnread(project.clusterFor(config) ?? {}),
  ].filter((sentence) => typeof sentence === 'string');
}

/** The same, with the cluster's webhooks. Nearly every cluster has some, and no file can show what they do. */
export function caveatsOf(project: Project, config: Config): string[] {
  return [...gapsIn(project, config), describeWebhooks(project.clusterFor(config) ?? {})].filter(isDefined);
}
