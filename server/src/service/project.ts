// One repository or folder, and what has been computed from it. Each result is kept for as long as its inputs are.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Environment } from '../engine/environment';
import type { ImageVerifier } from '../images/verifier';
import { mayDeclare } from '../kubernetes/declaration';
import { mentionsPolicies } from '../kubernetes/policy-kinds';
import type { compilePolicies } from '../policy';
import type { Config } from '../project/config/config';
import type { ConfigStore } from '../project/config/store';
import { createEnvironment } from '../project/environment';
import type { FileSummary } from '../project/file-summary';
import { Snapshot, type Files } from '../project/files/files';
import { isInside } from '../project/files/paths';
import { loadPolicies, type ProjectPolicies } from '../project/policies';
import { type ProjectContents, ProjectIndex } from '../project/project-index';
import { getOrCompute } from '../util/collections';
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
    const listsPolicies = config.policies.length > 0 || Boolean(this.host.settings.policyPaths?.length);
    const { mentionsPolicies: anyMentions, policyFiles } = this.index.contents;
    if (this.compile || !(listsPolicies || anyMentions || policyFiles.length > 0 || mentionsPolicies(text))) return;
    this.compile = (await import('../policy')).compilePolicies;
  }

  policiesFor(config: Config): ProjectPolicies | undefined {
    const { root, compile, host } = this;
    if (!compile) return undefined;
    const { contents } = this.index;
    const { policyPaths } = host.settings;
    const renderings = this.renderings?.policies.known;
    return this.resultsFor(config).policies.get(
      [contents.policyFiles, contents.filesByKind, policyPaths, renderings],
      () =>
        loadPolicies(
          {
            root,
            config,
            contents,
            renderings: renderings ?? [],
            namedPaths: policyPaths ?? [],
            snapshot: new Snapshot(host.files),
          },
          compile,
        ),
      ({ snapshot }) => snapshot.isCurrent(),
    );
  }

  environmentFor(config: Config): Environment {
    const { settings } = this.host;
    const { namespaces } = this.index.contents;
    const policies = this.policiesFor(config)?.set;
    const create = (): Environment => createEnvironment(settings, config, namespaces, policies);
    return this.resultsFor(config).environment.get([settings, namespaces, policies], create);
  }

  async imageVerifierFor(config: Config, { policies }: Environment): Promise<ImageVerifier> {
    const loaded = await import('../images/verifier');
    return this.resultsFor(config).verifier.get([policies], () => new loaded.ImageVerifier(config.images, policies));
  }

  private environmentWithoutPolicies(config: Config): Environment {
    const { settings } = this.host;
    const { namespaces } = this.index.contents;
    const create = (): Environment => createEnvironment(settings, config, namespaces, undefined);
    return this.resultsFor(config).withoutPolicies.get([settings, namespaces], create);
  }

  private resultsFor(config: Config): ConfigResults {
    return getOrCompute(this.byConfig, config, () => ({
      policies: new Memo<ProjectPolicies>(),
      environment: new Memo<Environment>(),
      withoutPolicies: new Memo<Environment>(),
      verifier: new Memo<ImageVerifier>(),
    }));
  }
}

async function summarizeInWorker(script: string, file: string): Promise<FileSummary | undefined> {
  const [summary] = (await once(new Worker(script, { workerData: file }), 'message')) as [FileSummary | undefined];
  return summary;
}

/** Sentences on the files of a project that may have been missed. */
export function gapsIn({ index }: Project): string[] {
  return [
    index.truncated && 'The project is too large to search whole, so a Namespace or policy in it may have been missed.',
    index.gitignore.isUnsure &&
      'Git could not say which files are tracked, so all that .gitignore matches was left out.',
  ].filter((sentence) => typeof sentence === 'string');
}
