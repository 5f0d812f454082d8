// All the targets of a project that are known so far, and which of them check a file. What Flux and Argo CD deploy is
// found by building the targets that declare it, so the index is made again whenever more has been found.
import { isCore, resourcesOf } from '../kubernetes/resource';
import { isInside } from '../project/files/paths';
import { isChartTemplate } from '../project/files/roots';
import type { ProjectContents } from '../project/project-index';
import { getOrCompute, groupBy, uniqueBy } from '../util/collections';
import { LocalChartTarget } from './helm/local-charts';
import type { StandaloneTargets } from './standalone';
import { dependsOn, lineage, type Target } from './target';

/** The targets that a target's output declares. Nothing if it has not been built. */
export type DeclaredBy = (parent: Target) => readonly Target[] | undefined;

/** A chart, an overlay or a plain file that nothing declares, with all that it leads to. */
interface TargetTree {
  readonly root: Target;
  readonly descendants: readonly Target[];
  /** The files that the descendants include. */
  readonly covered: ReadonlySet<string>;
}

export class TargetIndex {
  /** The targets that may point at other files of the project. Until they are built, any file may yet get a target. */
  readonly pointing: readonly Target[];
  /** The plain files that declare something, and that no target includes. */
  private readonly plainRoots: ReadonlyMap<string, Target>;
  private readonly judged: readonly Target[];
  private readonly named: readonly TargetTree[];
  private readonly byFile = new Map<string, readonly Target[]>();
  private providers?: ReadonlyMap<string | undefined, readonly Target[]>;

  constructor(
    private readonly standalone: StandaloneTargets,
    private readonly contents: Pick<ProjectContents, 'declaringFiles' | 'pointingFiles' | 'namespaceFiles'>,
    private readonly declaredBy: DeclaredBy,
  ) {
    const plain = contents.declaringFiles.filter(
      (file) => standalone.including(file).length === 0 && !isChartTemplate(standalone.sources.reads.files, file),
    );
    const trees = independent(
      [...plain.map((file) => standalone.plainFile(file)), ...standalone.tops].map((root) => this.treeOf(root)),
    );
    const all = trees.flatMap(({ root, descendants }) => [root, ...descendants]);
    const replaced = new Set(trees.filter((tree) => covers(tree, tree.root)).map(({ root }) => root));
    this.judged = all.filter((target) => target.via && !replaced.has(target));
    this.plainRoots = new Map(trees.flatMap(({ root }) => (root.via ? [] : [[root.manifest, root] as const])));

    const pointingFiles = new Set(contents.pointingFiles);
    const points = (target: Target): boolean =>
      target.declaration?.kind === 'ApplicationSet' || target.files().some((file) => pointingFiles.has(file));
    this.pointing = pointingFiles.size > 0 ? all.filter((target) => target.deployable && points(target)) : [];

    // An overlay that Flux or Argo CD deploy is judged as they deploy it, even if it is named.
    const isDeployed = (overlay: Target): boolean =>
      standalone.tops.includes(overlay)
        ? !this.judged.includes(overlay)
        : this.judged.some(({ folder }) => folder === overlay.folder);
    this.named = standalone.named.filter((overlay) => !isDeployed(overlay)).map((overlay) => this.treeOf(overlay));
  }

  /** The targets that a file is checked through. If the user named an overlay that has it, other overlays do not count. */
  checking(file: string): readonly Target[] {
    const asked = this.named
      .flatMap(({ root, descendants }) => [root, ...descendants])
      .filter((target) => dependsOn(target, file));
    if (asked.length === 0) return this.dependingOn(file);
    const isAskedFor = (target: Target): boolean =>
      this.standalone.namedPaths.some((name) => isInside(name, lineage(target).at(-1)?.manifest ?? ''));
    return uniqueBy([...asked, ...this.dependingOn(file).filter(isAskedFor)], ({ id }) => id);
  }

  /** Every target that an edit to the file would reach, whether the user asked about it or not. */
  including(file: string): readonly Target[] {
    return uniqueBy([...this.checking(file), ...this.dependingOn(file)], ({ id }) => id);
  }

  /** The file as a target, if it declares something and is in no other. */
  plainRoot(file: string): Target | undefined {
    return this.plainRoots.get(file);
  }

  /** The targets whose output may have a Namespace of this name. */
  providersOf(name: string): readonly Target[] {
    this.providers ??= this.findProviders();
    return [...new Set([...(this.providers.get(name) ?? []), ...(this.providers.get(undefined) ?? [])])];
  }

  get hasProviders(): boolean {
    this.providers ??= this.findProviders();
    return this.providers.size > 0;
  }

  /** By the name of the Namespace. Under `undefined` are those for which only a rendering shows the name. */
  private findProviders(): Map<string | undefined, Target[]> {
    const sources = this.standalone.sources.detached();
    const namesIn = (file: string, target: Target): (string | undefined)[] => {
      const { hidesNamespaces, forcedNamespace } = target.unrendered(file, sources);
      if (hidesNamespaces) return [undefined];
      const written = sources
        .documents(file)
        .flatMap(resourcesOf)
        .filter((resource) => isCore(resource, 'Namespace'));
      return written.map(({ name }) => forcedNamespace ?? name).map((name) => (name.includes('${') ? undefined : name));
    };
    const fromFiles = this.contents.namespaceFiles.flatMap((file) =>
      this.dependingOn(file)
        .filter((target) => target.deployable && target.includes(file))
        .flatMap((target) => namesIn(file, target).map((name) => ({ name, target }))),
    );
    const created = this.judged.flatMap((target) => {
      const name = target.declaration?.createsNamespace;
      return name === undefined ? [] : { name, target };
    });
    const byName = groupBy([...fromFiles, ...created], ({ name }) => name);
    return new Map(Array.from(byName, ([name, entries]) => [name, entries.map(({ target }) => target)]));
  }

  private dependingOn(file: string): readonly Target[] {
    return getOrCompute(this.byFile, file, () => this.judged.filter((target) => dependsOn(target, file)));
  }

  /** A root that one of its own targets deploys keeps only that one, which declares all the others again. */
  private treeOf(root: Target): TargetTree {
    const withDescendants = (target: Target): Target[] => [
      target,
      ...(this.declaredBy(target) ?? []).flatMap(withDescendants),
    ];
    const branches = (this.declaredBy(root) ?? []).map(withDescendants);
    const deploysRoot = (branch: readonly Target[]): boolean => branch.some((target) => target.includes(root.manifest));
    const descendants = branches.find(deploysRoot) ?? branches.flat();
    return { root, descendants, covered: new Set(descendants.flatMap((target) => target.files())) };
  }
}

/** Without the trees whose root another tree deploys. Of two that deploy each other, the first stays. */
function independent(trees: readonly TargetTree[]): TargetTree[] {
  const kept: TargetTree[] = [];
  const covering: TargetTree[] = [];
  for (const tree of trees) {
    if (covering.some((earlier) => covers(earlier, tree.root))) continue;
    kept.push(tree);
    if (tree.covered.size > 0) covering.push(tree);
  }
  const replaced = new Set(kept.filter((tree) => covering.some((other) => other !== tree && covers(other, tree.root))));
  // What only a replaced tree covered must be looked at again.
  return replaced.size === 0 ? kept : independent(trees.filter((tree) => !replaced.has(tree)));
}

function covers({ covered }: TargetTree, target: Target): boolean {
  return covered.has(target.manifest) && !(target instanceof LocalChartTarget && target.isListed);
}
