// All the targets of a project that are known so far, and which of them check a file. What Flux and Argo CD deploy is
// found by rendering the targets that declare it, so the graph is made again whenever more has been found.
import { isInside } from '../project/files/paths';
import { getOrCompute, groupBy } from '../util/collections';
import { earlierVersionOf } from './declared';
import type { StandaloneTargets } from './standalone';
import { lineage, rootOf, type Target } from './target';

/** The targets that a target's output declares, as far as they are known. */
export type DeclaredBy = (parent: Target) => readonly Target[];

/** A chart, an overlay or a plain file that nothing declares, with all that it leads to. */
interface TargetTree {
  readonly root: Target;
  /**
   * The IDs of the targets that are deployed again from below, each with the one child that leads there. Such a target is not judged
   * by itself, and its other children do not count, since they are declared again too.
   */
  readonly replaced: ReadonlyMap<string, Target>;
  readonly descendants: readonly Target[];
}

export class TargetGraph {
  /** All that must be rendered, each after what declares it. */
  readonly targets: readonly Target[];
  /** Those whose output goes to a cluster. A plain file is not among them, since it is judged as it is written. */
  readonly deployed: TargetSet;
  /** The overlays that the user named although another includes them, with what they declare. */
  private readonly named: TargetSet;
  private readonly children = new Map<Target, readonly Target[]>();

  constructor(
    private readonly standalone: StandaloneTargets,
    private readonly declaredBy: DeclaredBy,
  ) {
    const trees = independent(standalone.roots.map((root) => this.treeOf(root)));
    const all = this.unfold(trees);
    const replaced = new Set(trees.flatMap((tree) => [...tree.replaced.keys()]));
    this.deployed = new TargetSet(
      all.filter((target) => target.via && !replaced.has(target.id)),
      this.children,
    );

    // An overlay that Flux or Argo CD deploy is judged as they deploy it, even if it is named.
    const { targets: deployed } = this.deployed;
    const isDeployed = (overlay: Target): boolean =>
      standalone.roots.includes(overlay)
        ? !deployed.includes(overlay)
        : deployed.some(({ folder }) => folder === overlay.folder);
    const named = standalone.named.filter((overlay) => !isDeployed(overlay));
    const known = new Map(all.map((target) => [target.declaration?.signature, target]));
    this.named = new TargetSet(
      this.unfold(
        named.map((overlay) => this.treeOf(overlay)),
        known,
      ),
      this.children,
    );
    this.targets = [...new Set([...all, ...this.named.targets])].filter(({ deployable }) => deployable);
  }

  /** The targets that a file is checked through. If the user named an overlay that has it, other overlays do not count. */
  checking(file: string): readonly Target[] {
    const asked = this.named.dependingOn(file);
    if (asked.length === 0) return this.deployed.dependingOn(file);
    const isAskedFor = (target: Target): boolean =>
      this.standalone.namedPaths.some((name) => isInside(name, rootOf(target).manifest));
    return [...new Set([...asked, ...this.deployed.dependingOn(file).filter(isAskedFor)])];
  }

  /** Every target that an edit to the file would reach, whether the user asked about it or not. */
  including(file: string): readonly Target[] {
    return [...new Set([...this.named.dependingOn(file), ...this.deployed.dependingOn(file)])];
  }

  /** The roots and all below them. What several declare alike is there once, as in `known` if it is there. */
  private unfold(trees: readonly TargetTree[], known = new Map<string | undefined, Target>()): Target[] {
    const replaced = new Map(trees.flatMap((tree) => [...tree.replaced]));
    const all = new Set(trees.map(({ root }) => root));
    for (const target of all) {
      const children = this.childrenOf(target, replaced).map((child) =>
        getOrCompute(known, child.declaration?.signature, () => child),
      );
      this.children.set(target, children);
      for (const child of children) all.add(child);
    }
    return [...all];
  }

  private childrenOf(target: Target, replaced: TargetTree['replaced']): readonly Target[] {
    const only = replaced.get(target.id);
    return only ? [only] : this.declaredBy(target);
  }

  private treeOf(root: Target): TargetTree {
    const replaced = new Map<string, Target>();
    const below = (tops: readonly Target[]): Target[] => {
      const found = new Map(tops.map((top) => [top.declaration?.signature, top]));
      for (const target of found.values()) {
        for (const child of this.childrenOf(target, replaced))
          getOrCompute(found, child.declaration?.signature, () => child);
      }
      return [...found.values()];
    };
    const own = this.declaredBy(root).find((branch) =>
      below([branch]).some((target) => !root.isListed && target.files().includes(root.manifest)),
    );
    if (own) replaced.set(root.id, own);
    for (const target of below(this.childrenOf(root, replaced))) {
      const earlier = earlierVersionOf(target);
      const child = earlier && lineage(target).find(({ declaration }) => declaration?.parent === earlier);
      // One that a lasting target deploys keeps coming back, so both versions count.
      const isOnlyAtFirst = earlier?.declaration && replaced.has(earlier.declaration.parent.id);
      if (child && isOnlyAtFirst && !replaced.has(earlier.id)) replaced.set(earlier.id, child);
    }
    return { root, replaced, descendants: below(this.childrenOf(root, replaced)) };
  }
}

/** Some targets, by the files that they are made from. */
class TargetSet {
  private readonly byFile = new Map<string, Target[]>();
  private readonly byInputFile = new Map<string, Target[]>();
  private readonly dependents = new Map<string, readonly Target[]>();

  constructor(
    readonly targets: readonly Target[],
    private readonly children: ReadonlyMap<Target, readonly Target[]>,
  ) {
    for (const target of targets) {
      for (const file of new Set(target.files())) getOrCompute(this.byFile, file, (): Target[] => []).push(target);
      for (const file of target.declaration?.inputFiles ?? [])
        getOrCompute(this.byInputFile, file, (): Target[] => []).push(target);
    }
  }

  /** Those that have the file's own text in them. A chart also includes files that it does not list, such as its helpers. */
  owning(file: string): readonly Target[] {
    return getOrCompute(this.byFile, file, () => this.targets.filter((target) => target.includes(file)));
  }

  /** Also those that are declared with it, and all below these. */
  dependingOn(file: string): readonly Target[] {
    return getOrCompute(this.dependents, file, () => {
      const declared = new Set(this.byInputFile.get(file));
      for (const target of declared) for (const child of this.children.get(target) ?? []) declared.add(child);
      return [...new Set([...this.owning(file), ...declared])];
    });
  }
}

/** Without the trees whose root another tree deploys. Of some that deploy each other, the first stays. */
function independent(trees: readonly TargetTree[]): TargetTree[] {
  // A chart with a values file beside it gives way only to what uses that file.
  const byManifest = groupBy(trees, ({ root }) => root.via?.valuesFiles[0] ?? root.manifest);
  const deployers = new Map(trees.map((tree) => [tree, new Set<TargetTree>()]));
  for (const tree of trees) {
    for (const target of tree.descendants) {
      const covered = target
        .files()
        .flatMap((file) => (file === tree.root.manifest ? [] : (byManifest.get(file) ?? [])));
      for (const other of covered.filter(({ root }) => takesPlaceOf(target, root))) deployers.get(other)?.add(tree);
    }
  }
  const isDeployedBy = (some: ReadonlySet<TargetTree>, tree: TargetTree): boolean =>
    [...(deployers.get(tree) ?? [])].some((deployer) => some.has(deployer));
  const kept = new Set<TargetTree>();
  for (let open = trees; open.length > 0; open = open.filter((tree) => !kept.has(tree) && !isDeployedBy(kept, tree))) {
    const undecided = new Set(open);
    const free = open.filter((tree) => !isDeployedBy(undecided, tree));
    for (const tree of free.length > 0 ? free : open.slice(0, 1)) kept.add(tree);
  }
  return trees.filter((tree) => kept.has(tree));
}

/** What another cluster deploys too is still a root of its own. */
function takesPlaceOf(target: Target, { isListed, site }: Target): boolean {
  return !isListed && (!site?.isCertain || site.cluster === target.site?.cluster);
}
