// A target is something that gets deployed. It renders to objects, and has a way back from those to its sources.
import type { Analysis } from '../engine/analyse';
import type { Environment, TextOptions } from '../engine/environment';
import type { ClusterNames } from '../engine/report';
import type { Location, Via } from '../findings/finding';
import type { ClusterObject } from '../kubernetes/cluster-objects';
import type { Namespace } from '../kubernetes/namespace';
import type { Resource } from '../kubernetes/resource';
import type { ClusterEntry } from '../project/config/config';
import type { TrackedReads } from '../project/files/tracked-reads';
import type { Secrets } from '../util/mask';
import { lazy } from '../util/memo';
import { mapAt } from '../yaml/data';
import type { Document } from '../yaml/document';
import type { DataMap } from '../yaml/node';
import type { Span } from '../yaml/span';
import type { Path, Value } from '../yaml/value';
import type { NotRendered } from './not-rendered';
import type { FetchedContent, Remote } from './remote/remote';
import type { Field, SourceMap } from './source-map';
import type { Sources } from './sources';
import type { RunJob } from './tools/job';

/** Files, and the way to make objects of them. */
export interface Renderable {
  /** The folder of the project that it is rendered from, if there is one. */
  readonly folder?: string;
  /** Whether the file goes into it, as resources, a patch, a template or values. */
  includes(file: string): boolean;
  /** Podmit's own files in a folder that its controller takes every file of. They are among those that it includes. */
  readonly misplacedFiles?: readonly string[];
  /** The YAML files that it includes. */
  files(): readonly string[];
  /** How to read one of its files when there is no rendering. */
  unrendered(file: string, sources: Sources): UnrenderedReading;
  /** Rejects with `NotRendered`. */
  render(context: RenderContext): Promise<Rendering>;
}

/** A plain file, an overlay, one release of a chart, or what a resource of Flux or Argo CD deploys. */
export interface Target extends Renderable {
  /** Stays the same while the project changes. */
  readonly id: string;
  readonly noun: 'file' | 'chart' | 'overlay' | 'release' | 'kustomization' | 'application';
  /** The file itself, its kustomization, its `Chart.yaml`, or the file that declares it. */
  readonly manifest: string;
  /** Absent for a plain file. */
  readonly via?: Via;
  /** False for a component or a library chart, which means nothing by itself and is never rendered. */
  readonly deployable: boolean;
  readonly declaration?: Declaration;
  /** The config lists it, so it is judged even if another target uses its chart too. */
  readonly isListed?: boolean;
  /** Absent in a project that has one cluster. */
  readonly site?: Site;
  /** Where it puts its pods, if it says so without being rendered. */
  readonly namespace?: string;
}

/** Where a target is deployed, as far as the project shows it. */
export interface Site {
  /** Absent if no cluster is seen to deploy it. It then holds in all that are `like` the same one. */
  readonly cluster?: string;
  /** More than the name of a folder says that this is a cluster. */
  readonly isCertain?: boolean;
  /** The first of the clusters that it is rendered alike for. */
  readonly like?: string;
  /** It goes to the cluster that this controller itself runs in. */
  readonly hubOf?: 'argocd' | 'flux';
  /** Flux sends it there through a `kubeConfig`. */
  readonly isSpoke?: boolean;
}

/** What a cluster and the user's flags give to a rendering. */
export interface RenderSettings extends Pick<
  Environment,
  'clusterVersion' | 'defaultNamespace' | 'kinds' | 'platform'
> {
  readonly apiVersions?: readonly string[];
  /** The APIs of the definitions that the cluster gets, in the wanted groups. `reads` then depend on the answer. */
  readonly customApis?: (isWanted: (group: string) => boolean, reads: TrackedReads) => readonly string[];
  /** What Flux substitutes from outside the repository. */
  readonly variables?: Readonly<Record<string, string>>;
  /** All the clusters that the config lists. */
  readonly clusters?: readonly Pick<ClusterEntry, 'name' | 'destinations' | 'labels'>[];
}

/** The resource, in the output of another target, that has a target deployed. */
export interface Declaration {
  readonly parent: Target;
  readonly kind: string;
  readonly name: string;
  /** Where its name is written. */
  readonly definedAt: Location;
  /** The resource and those that it refers to, each as `inputKey` names it. */
  readonly inputs: ReadonlySet<string>;
  /** The files that those are made from. */
  readonly inputFiles: ReadonlySet<string>;
  /** A digest of what all those resources say. */
  readonly content: string;
  /** Equal for declarations that deploy the same, from the same lines, to the same cluster. */
  readonly signature: string;
  /** A digest of its kind, and of the parts of its `spec` that say what it deploys. */
  readonly deploys: string;
  /** Whether a null in what it deploys reaches the cluster. */
  readonly keepsNulls: boolean;
}

export interface RenderContext {
  readonly sources: Sources;
  readonly settings: RenderSettings;
  readonly run: RunJob;
  readonly fetched: FetchedContent;
  /** What another target puts out once these sources' edits are made. Rejects with `NotRendered`. */
  afterEdits(output: Output): Promise<Rendering>;
}

/** What came of rendering a target, and what that tells of its cluster. */
export interface Output {
  readonly target: Target;
  readonly sources: Sources;
  /** One of these two is set. */
  readonly rendering?: Rendering;
  readonly error?: NotRendered;
  /** What it asked the cache of fetched content for, be it there or not. */
  readonly remotes: readonly Remote[];
  /** Sentences on where its sources were taken to be. */
  readonly assumptions?: readonly string[];
  readonly namespaces: readonly Namespace[];
  readonly policies: readonly LocatedPolicy[];
  /** Those that the built-in plugins read. */
  readonly objects?: readonly ClusterObject[];
}

/** A policy, and where it is written. */
export interface LocatedPolicy {
  readonly file: string;
  readonly resource: Resource;
  /** For one of a rendering, whose own spans are in no file: the lines that a finding may link to, by their path. */
  readonly places?: ReadonlyMap<string, Location>;
  /** It comes from a cluster's snapshot. */
  readonly isStored?: boolean;
}

/** What a target puts out, before it is judged. */
export interface Rendering {
  readonly text: string;
  /** For resources that name none. */
  readonly defaultNamespace?: string;
  /** The values that went in without being seen, each as the end of "its values from …". */
  readonly unreadValues?: readonly string[];
  /** What it has taken from Secrets. */
  readonly secrets?: Secrets;
  /** The APIs of the definitions that it deploys without having them in its text. */
  readonly unprintedApis?: () => readonly string[];
  /** For a chart: its own defaults and templates. What they say is no secret, even where it passes through a Secret. */
  readonly publicTexts?: () => readonly string[];
  /** Why parts of the target are not in the text. */
  readonly unrenderedParts?: readonly NotRendered[];
  /** Tells a rendered resource from the others, and is the same for it in the next rendering. */
  readonly resourceId: (resource: Resource) => string;
  /** For a rendering that has an install and an upgrade: the same for an object in both. */
  readonly objectId?: (resource: Resource) => string;
  /** For what Kustomize has built: the resource as its base has it, before any prefix or patch. */
  readonly originalOf?: (resource: Resource) => Resource | undefined;
  /** Finds out where these fields come from. It may take further renderings. */
  readonly trace: (fields: readonly Field[]) => Promise<SourceMap>;
  /** What the tool would refuse in its input, but was not asked to check. */
  readonly inputErrors?: () => Promise<readonly string[]>;
}

/** A target in those of its clusters that have the same facts, and so judge it alike. */
export interface Placement {
  readonly id: string;
  readonly target: Target;
  readonly clusters: ClusterNames;
  readonly environment: Environment;
}

export interface JudgedRendering extends Rendering, Placement {
  readonly sources: Sources;
  /** Its spans are in the rendered text. */
  readonly analysis: Analysis;
}

export interface UnrenderedReading extends TextOptions {
  /** Stretches of a template that the values switch off. */
  readonly skipped?: readonly Span[];
  /** Whether the target deploys another image in place of this one. */
  readonly replaces?: (image: string) => boolean;
  /** What the file says about workloads without being one as it stands. */
  readonly fragments?: readonly Fragment[];
  /** YAML within the file's strings, which may have ignore comments of its own. */
  readonly embedded?: readonly Document[];
}

/** A patch, rewritten as the resource that it is for. */
export interface Fragment {
  readonly text: string;
  /** Where the file says what the text has at this path. */
  spanOf(path: Path): Span;
}

/** Top-level keys that Podmit adds to a rendered resource, to learn where it came from, start with this. */
export const MARK_PREFIX = 'podmit';

/** The data of a rendered resource, as its cluster would get it. */
export function withoutMarks(value: Value): DataMap {
  return Object.fromEntries(Object.entries(mapAt(value.toData())).filter(([key]) => !key.startsWith(MARK_PREFIX)));
}

/** The target, then the one that declares it, and so on. */
export function lineage(target: Target): Target[] {
  return [target, ...(target.declaration ? lineage(target.declaration.parent) : [])];
}

/** The chart, overlay or plain file that leads to it. */
export function rootOf(target: Target): Target {
  return target.declaration ? rootOf(target.declaration.parent) : target;
}

/** Whether an edit to the file can change what the target deploys. */
export function dependsOn(target: Target, file: string): boolean {
  return target.includes(file) || isDeclaredWith(target, file);
}

function isDeclaredWith({ declaration }: Target, file: string): boolean {
  return declaration !== undefined && (declaration.inputFiles.has(file) || isDeclaredWith(declaration.parent, file));
}

/** Names a resource that a declaration reads. The hash that Kustomize adds changes with the content, and is left out. */
export function inputKey({ kind, name }: Pick<Resource, 'kind' | 'name'>): string {
  return `${kind} ${name.replace(/-[24-9bcdfghkmt]{10}$/, '')}`;
}

/** The same files, rendered in another way. */
export function withRender(inner: Renderable, render: Renderable['render']): Renderable {
  return {
    folder: inner.folder,
    misplacedFiles: inner.misplacedFiles,
    includes: (file) => inner.includes(file),
    files: lazy(() => inner.files()),
    unrendered: (file, sources) => inner.unrendered(file, sources),
    render,
  };
}

/** The same target at one of several sites. */
export function atSite(target: Target, site: Site): Target {
  const { id, noun, manifest, via, deployable, namespace, isListed } = target;
  const contents = withRender(target, (context) => target.render(context));
  return {
    ...contents,
    id: `${id} in ${site.cluster ?? `any like ${site.like}`}`,
    noun,
    manifest,
    via,
    deployable,
    namespace,
    isListed,
    site,
  };
}

/** For what includes no file of the project. */
export function withoutFiles(render: Renderable['render']): Renderable {
  return { includes: () => false, files: () => [], unrendered: () => ({}), render };
}
