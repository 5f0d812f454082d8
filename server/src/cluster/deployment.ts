// What each cluster is seen to get, as far as the project has been rendered. It never changes.
import type { TargetGraph } from '../deploy/graph';
import { hasWord, matchesIn, type Referent, type ResourceReference, resourcesIn } from '../deploy/resources';
import { lineage, type Output, type Rendering, rootOf, type Site, type Target } from '../deploy/target';
import type { ClusterNames } from '../engine/report';
import { apisDefinedIn, DEFINITION } from '../kubernetes/definitions';
import { type EngineName, enginesOf } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import type { ProjectContents } from '../project/project-index';
import { getOrCompute, isDefined, uniqueBy } from '../util/collections';
import { weakMemo } from '../util/memo';
import type { Clusters } from './clusters';

/** What has been rendered. A project without targets has none. */
export interface RenderedSoFar {
  readonly graph: TargetGraph;
  readonly outputs: ReadonlyMap<string, Output>;
  /** A file as it is written, in the form of an output. */
  readonly written: (file: string) => Output;
}

export class Deployment {
  /** Every cluster. */
  readonly names: ClusterNames;
  /** Those that the rendered policies need. */
  readonly engines: readonly EngineName[];
  private readonly hubs: ReadonlySet<Site['hubOf']>;
  private readonly likes: ReadonlyMap<string | undefined, string | undefined>;
  private readonly holders = new Map<string, readonly Output[]>();

  constructor(
    readonly clusters: Clusters,
    readonly contents: ProjectContents,
    private readonly rendered?: RenderedSoFar,
  ) {
    const targets = rendered?.graph.targets ?? [];
    const certain = clusters.named.filter(({ isCertain }) => isCertain).map(({ name }) => name);
    const names = [...new Set([...certain, ...targets.map(({ site }) => site?.cluster).filter(isDefined)])].sort();
    // The cluster that a controller runs in is told apart only from those that it deploys to.
    const sendingOut = targets
      .filter(({ site, declaration }) => site?.cluster !== undefined && declaration?.parent.site?.cluster === undefined)
      .map(({ site, declaration }) => (site?.isSpoke ? 'flux' : declaration?.kind === 'Application' && 'argocd'));
    const hubs = targets.map(({ site }) => site?.hubOf).filter(isDefined);
    this.hubs = new Set([...new Set(hubs)].filter((hub) => sendingOut.includes(hub)));
    this.names = names.length === 0 || this.hubs.size > 0 ? [...names, undefined] : names;
    const policies = targets.flatMap(({ id }) => rendered?.outputs.get(id)?.policies ?? []);
    this.engines = enginesOf(policies.map(({ resource }) => resource));
    this.likes = new Map(this.names.map((name) => [name, clusters.firstLike(name)]));
  }

  /** What no cluster is seen to deploy holds in all. */
  clustersAt(site: Site | undefined): ClusterNames {
    if (site?.cluster !== undefined) return [site.cluster];
    if (this.hubs.has(site?.hubOf)) return [undefined];
    return this.names.filter((name) => this.likes.get(name) === site?.like);
  }

  /** For a file that no target has. */
  clustersOfFile(file: string): ClusterNames {
    const own = this.clusters
      .at(file)
      .map(({ name }) => name)
      .filter((name) => this.names.includes(name));
    return own.length > 0 ? own : this.names;
  }

  /** With those that failed. */
  outputsIn(name: string | undefined): Output[] {
    const { graph, outputs } = this.rendered ?? {};
    const targets = graph?.deployed.targets.filter(({ site }) => this.clustersAt(site).includes(name)) ?? [];
    return targets.flatMap(({ id }) => outputs?.get(id) ?? []);
  }

  /** Whether a cluster gets a file as it is written. It does where no target has it, or none of the cluster's was rendered. */
  getsAsWritten(name: string | undefined, file: string): boolean {
    const { graph, outputs } = this.rendered ?? {};
    const owners = graph?.deployed.owning(file).filter(({ deployable }) => deployable) ?? [];
    if (owners.length === 0) return this.clustersOfFile(file).includes(name);
    const own = owners.filter(({ site }) => this.clustersAt(site).includes(name));
    return own.length > 0 && !own.some(({ id }) => outputs?.get(id)?.rendering);
  }

  /**
   * What a declaration in the output of `parent` refers to. It looks beside the declaration and in what leads to that,
   * then in all else that its root puts out, then in what its cluster deploys, and last in what holds for all.
   */
  find(reference: ResourceReference, parent: Target): Referent {
    const matchesOf = (holder: Output | undefined): Exclude<Referent, undefined | string>[] =>
      holder?.rendering ? matchesIn(holder.rendering, reference).map((resource) => ({ holder, resource })) : [];
    const [beside] = lineage(parent).flatMap(({ id }) => matchesOf(this.rendered?.outputs.get(id)));
    if (beside) return beside;

    const names = this.clustersAt(parent.site);
    const distanceOf = ({ target }: Output): number => {
      if (rootOf(target).id === rootOf(parent).id) return 0;
      return (target.via ? target.site?.cluster !== undefined : this.clusters.at(target.manifest).length > 0) ? 1 : 2;
    };
    const all = this.mentioning(reference.kind, reference.name)
      .flatMap(matchesOf)
      .filter(({ holder }) => this.isIn(names, holder) && holder.sources.reads.isCurrent());
    const nearest = Math.min(...all.map(({ holder }) => distanceOf(holder)));
    const near = all.filter(({ holder }) => distanceOf(holder) === nearest);
    const inNamespace = near.filter(({ resource }) => resource.namespace === reference.namespace);
    const [found, another] = uniqueBy(inNamespace.length > 0 ? inNamespace : near, ({ resource }) =>
      contentOf(resource),
    );
    return another ? 'ambiguous' : found;
  }

  /** The names of all resources of a kind that have the word, in any cluster. */
  namesOf(kind: string, word = ''): string[] {
    const resources = this.mentioning(kind, word).flatMap(({ rendering }) =>
      rendering ? [...resourcesIn(rendering, kind).values()].flat() : [],
    );
    return [
      ...new Set(resources.filter(({ document }) => document.text.includes(word)).map(({ name }) => name)),
    ].sort();
  }

  /** The APIs that the target's clusters get definitions for. What it deploys itself is not there before it. */
  customApisFor(target: Target): string[] {
    const names = this.clustersAt(target.site);
    return this.holdersOf(DEFINITION)
      .filter((holder) => this.isIn(names, holder) && !lineage(holder.target).some(({ id }) => id === target.id))
      .flatMap(({ rendering }) => (rendering ? definedApisOf(rendering) : []));
  }

  private isIn(names: ClusterNames, { target }: Output): boolean {
    return target.via
      ? this.clustersAt(target.site).some((name) => names.includes(name))
      : names.some((name) => this.getsAsWritten(name, target.manifest));
  }

  private mentioning(kind: string, word: string): readonly Output[] {
    return getOrCompute(this.holders, `${kind} ${word}`, () =>
      this.holdersOf(kind).filter(({ rendering }) => rendering && hasWord(rendering, word)),
    );
  }

  private holdersOf(kind: string): readonly Output[] {
    return getOrCompute(this.holders, kind, () => {
      const { rendered, contents } = this;
      if (!rendered) return [];
      const outputs = rendered.graph.deployed.targets.flatMap(({ id }) => rendered.outputs.get(id) ?? []);
      const files = (contents.filesByKind.get(kind) ?? []).filter((file) =>
        this.names.some((name) => this.getsAsWritten(name, file)),
      );
      return [
        ...outputs.filter(({ rendering }) => rendering && mayHave(rendering, kind)),
        ...files.map(rendered.written),
      ];
    });
  }
}

function mayHave(rendering: Rendering, kind: string): boolean {
  return hasWord(rendering, kind) || (kind === DEFINITION && rendering.unprintedApis !== undefined);
}

const definedApisOf = weakMemo((rendering: Rendering): string[] => [
  ...apisDefinedIn(rendering.text),
  ...(rendering.unprintedApis?.() ?? []),
]);

export function contentOf({ value }: Resource): string {
  return JSON.stringify(['spec', 'data', 'stringData'].map((key) => value.get(key).toData()));
}
