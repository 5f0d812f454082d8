import type { Context } from '../engine/context';
import type { Resource } from '../kubernetes/resource';
import type { PolicySet, ProjectResource } from '../policy/contract';
import type { Config } from './config/config';
import { dataHoldersIn, factsOf } from './facts';
import { isInside } from './files/paths';
import { isFolder, walk } from './files/walk';
import { ProjectIndex, type IndexOptions } from './project-index';
import type { Builds } from './render/contract';

export interface ProjectOptions extends IndexOptions {
  /** What the command line or the editor says, as it is now. */
  readonly overrides: () => Pick<Context, 'flags' | 'setting' | 'defaultNamespace'>;
  /** Files or folders of policies that apply besides those of the config. */
  readonly policyPaths: readonly string[];
  /** Why nothing may be rendered, if that is so. */
  readonly renderForbidden: () => string | undefined;
}

/** One repository or folder. The policy and rendering code is loaded only when something needs it. */
export class Project {
  readonly index: ProjectIndex;
  /** Set once `loadBuilds` has found a chart or a kustomization. */
  builds?: Builds;
  private compile?: typeof import('../policy').compilePolicies;
  private readonly policySets = new Map<Config, PolicySet>();

  constructor(
    readonly root: string,
    private readonly options: ProjectOptions,
  ) {
    this.index = new ProjectIndex(root, options);
  }

  contextOf(file: string): Context {
    const config = this.options.configs.of(file);
    return {
      ...this.options.overrides(),
      config: config.podSecurity,
      kinds: config.kinds,
      namespaces: (name) => this.index.namespaces(name).filter((namespace) => namespace.file !== file),
      policies: this.compile && this.policySet(config, this.compile),
      template: this.index.isTemplate(file),
    };
  }

  get hasLoadedPolicies(): boolean {
    return this.compile !== undefined;
  }

  async loadPolicies(config: Config): Promise<PolicySet> {
    this.compile ??= (await import('../policy')).compilePolicies;
    return this.policySet(config, this.compile);
  }

  async loadBuilds(): Promise<Builds | undefined> {
    if (this.builds || !this.index.hasBuilds()) return this.builds;
    const { createBuilds } = await import('./render');
    const { source, configs, renderForbidden } = this.options;
    return (this.builds ??= createBuilds({
      root: this.root,
      forbidden: renderForbidden,
      read: (file) => source.read(file).text,
      kustomizations: () => this.index.kustomizations(),
      charts: () => this.index.charts(),
      releases: (chart) => configs.in(chart).helm.filter((release) => release.chart === chart),
      contextOf: (file) => this.contextOf(file),
    }));
  }

  /** Takes in a change to a file or a buffer, and says whether other files may now be judged differently. */
  update(file: string): boolean {
    const { facts, builds } = isInside(this.root, file) ? this.index.update(file) : { facts: false, builds: false };
    const listed = [...this.policySets.keys()].flatMap((config) => this.listedPaths(config));
    const affectsOthers = facts || builds || listed.some((policyPath) => isInside(policyPath, file));
    if (affectsOthers) this.forget();
    return affectsOthers;
  }

  /** Drops all that was derived from the index, the config or the settings. */
  forget(): void {
    this.policySets.clear();
    this.builds?.invalidate();
  }

  private policySet(config: Config, compile: NonNullable<Project['compile']>): PolicySet {
    let set = this.policySets.get(config);
    if (!set) {
      const { source } = this.options;
      const listed = new Map(this.listedFiles(config).map((file) => [file, source.read(file).text ?? '']));
      const discovered = config.discoverPolicies ? this.index.policies().filter(({ file }) => !listed.has(file)) : [];
      const policiesIn = ([file, text]: [string, string]): ProjectResource[] =>
        (factsOf(file, text)?.policies ?? []).map((resource) => ({ file, resource }));
      const outside = [...listed].filter(([file]) => !isInside(this.root, file)).map(([, text]) => text);
      const find = (kind: string, name: string): Resource[] => [
        ...this.index.dataHolders(kind, name),
        ...outside.flatMap((text) => dataHoldersIn(text, kind, name)),
      ];
      const policies = [...discovered, ...[...listed].flatMap(policiesIn)];
      set = compile({ images: config.images, policies, find });
      this.policySets.set(config, set);
    }
    return set;
  }

  private listedPaths(config: Config): string[] {
    return [...config.policies, ...this.options.policyPaths];
  }

  listedFiles(config: Config): string[] {
    const filesIn = (root: string): string[] =>
      [...walk(root, { root, skip: () => false })].flatMap(({ files }) => files);
    return this.listedPaths(config).flatMap((listed) => (isFolder(listed) ? filesIn(listed) : listed));
  }
}
