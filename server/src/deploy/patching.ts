// What no value or line of the project can say about somebody else's resource, a patch in the project says.
import { isDeepStrictEqual } from 'node:util';
import { apiVersionOf, type Resource } from '../kubernetes/resource';
import { isDefined } from '../util/collections';
import { lazy } from '../util/memo';
import { type Document, documentsInPlace, readDocuments } from '../yaml/document';
import type { Change } from '../yaml/edit/change';
import type { Data } from '../yaml/node';
import type { Value } from '../yaml/value';
import { isHook } from './helm/hooks';
import { isInline } from './kustomize/fields';
import { asText, bodyFor, extending, listInTheWay } from './kustomize/merge-patch';
import { NotRendered, unless } from './not-rendered';
import type { Origin } from './origin';
import { resourcesIn } from './resources';
import { type Field, mostDirect, type SourceChange, type SourceMap, sourceMapOfParts } from './source-map';
import type { Sources } from './sources';
import type { RenderContext, Rendering, Target } from './target';
import type { Job } from './tools/job';

/** Charts give these a random name, or the number of the release's revision, so that each upgrade runs them again. */
const ONE_OFF_KINDS = ['Job', 'Pod'];

/** Where the project can have patches for a rendering. */
export interface PatchList extends Origin {
  /** The patches that are there, in order. Each is an entry of `patches`, or the name or the text of a patch. */
  readonly entries: readonly Value[];
  /** The folder that their files are named from. */
  readonly folder?: string;
  /** A release's list of post-renderers. It gets a new one if the list of patches cannot take the entry. */
  readonly postRenderers?: Value;
}

/** A patch as it stands in a file of the project. */
interface WrittenPatch {
  readonly file: string;
  readonly document: Document;
}

/** Runs a rendering. `listFor` gets a fetched resource and the file that stands for it. */
export async function withPatching(
  context: RenderContext,
  render: (context: RenderContext) => Promise<Rendering>,
  listFor: (resource: Resource, file: string) => PatchList | undefined,
): Promise<Rendering> {
  const { sources } = context;
  const rendering = await render(context);
  const again = lazy(() => unless(NotRendered, () => render(withHelmAfresh(context))));
  const keepsName = async ({ kind, name }: Resource): Promise<boolean> => {
    const other = ONE_OFF_KINDS.includes(kind) ? await again() : rendering;
    return other !== undefined && resourcesIn(other, kind).has(name);
  };

  const trace = async (fields: readonly Field[]): Promise<SourceMap> => {
    const inner = await rendering.trace(fields);
    const inProject = (resource: Resource, change: Change): readonly SourceChange[] | undefined => {
      const changes = inner.toSource(resource, change);
      return changes?.some(({ file }) => sources.isFetched(file)) ? undefined : changes;
    };
    const writers = new Map<string, PatchWriter>();
    const maps = new Map<PatchList, SourceMap>();
    // This may take further renderings, so it is done only for a resource that needs a patch.
    for (const { resource, value } of fields) {
      if (value.step === 'image' || writers.has(rendering.resourceId(resource))) continue;
      const { file, isStandIn } = inner.definedAt({ resource, value: resource.value });
      const list = isStandIn || sources.isFetched(file) ? listFor(resource, file) : undefined;
      if (!list || inProject(resource, anyChangeTo(value)) || !(await keepsName(resource))) continue;
      const map = maps.get(list) ?? (await traceList(list));
      maps.set(list, map);
      writers.set(rendering.resourceId(resource), new PatchWriter(rendering, list, map, sources));
    }
    if (writers.size === 0) return inner;
    // A security context that the chart has behind a switch is the user's to turn on, since it may bring a UID along.
    const isSwitchedOff = (resource: Resource, { path }: Change): boolean => {
      const at = path.slice(0, path.indexOf('securityContext') + 1);
      const isAbsent = resource.document.root.get(...at).kind === 'absent';
      return isAbsent && inProject(resource, { op: 'set', path: at, value: {} }) !== undefined;
    };
    const inPatch = (resource: Resource, change: Change): SourceChange[] | undefined => {
      // A patch with an image would keep it at that version through every update of the chart.
      if (change.path.at(-1) === 'image' || isSwitchedOff(resource, change)) return undefined;
      const changes = writers.get(rendering.resourceId(resource))?.write(resource, change);
      return changes?.map((one) => ({ ...one, isPatch: true }));
    };
    return {
      ...sourceMapOfParts((field) => ({ map: inner, field })),
      toSource: (resource, change) => inProject(resource, change) ?? inPatch(resource, change),
    };
  };
  return { ...rendering, trace };
}

function traceList({ rendering, resource, value, postRenderers, entries }: PatchList): Promise<SourceMap> {
  const values = [value, postRenderers, ...entries.map(textOf)].filter(isDefined);
  return rendering.trace(values.map((one) => ({ resource, value: one })));
}

function anyChangeTo({ isSet, path }: Value): Change {
  return isSet ? { op: 'remove', path } : { op: 'set', path, value: true };
}

/** One more file keeps a job from being answered by the cache. */
function withHelmAfresh(context: RenderContext): RenderContext {
  const changed = (job: Job): Job => ({ ...job, files: new Map([...job.files, ['podmit-again', '']]) });
  return { ...context, run: (job) => context.run(job.tool === 'helm' ? changed(job) : job) };
}

class PatchWriter {
  constructor(
    private readonly rendering: Rendering,
    private readonly list: PatchList,
    /** That of the rendering that has the list. */
    private readonly map: SourceMap,
    private readonly sources: Sources,
  ) {}

  write(resource: Resource, change: Change): readonly SourceChange[] | undefined {
    const { list } = this;
    const original = this.originalOf(resource);
    const body = bodyFor(resource, change, original);
    if (!body || original.value.get('metadata', 'name').isUnset) return undefined;
    const target = this.targetOf(resource);
    const present = list.entries.flatMap((entry) => this.patchesIn(entry, resource, target)).at(-1);
    if (present) return extending(present.document.root, body).map((one) => ({ ...present, change: one }));

    const { kind, name } = original;
    const entry = { target, patch: asText({ apiVersion: apiVersionOf(original), kind, metadata: { name }, ...body }) };
    const append = ({ path }: Value, value: Data): readonly SourceChange[] | undefined =>
      this.map.toSource(list.resource, { op: 'append', path, value });
    const { postRenderers } = list;
    return mostDirect([
      postRenderers?.items.length === 0 ? undefined : append(list.value, entry),
      postRenderers && append(postRenderers, { kustomize: { patches: [entry] } }),
    ]);
  }

  private originalOf(resource: Resource): Resource {
    return this.rendering.originalOf?.(resource) ?? resource;
  }

  /**
   * Kustomize knows a resource by the name in its base at every stage, whatever prefixes it gets. The namespace is
   * given only where it must be, since many a resource gets its own after the patches.
   */
  private targetOf(resource: Resource): Record<string, string> {
    const { kind, name, namespace } = this.originalOf(resource);
    const alike = [...resourcesIn(this.rendering, kind).values()].flat().map((one) => this.originalOf(one));
    const hasNamesake = alike.some((one) => one.name === name && one.namespace !== namespace);
    // A name that ends in 1 may have the release's revision, which is 2 after the first upgrade.
    const stem = ONE_OFF_KINDS.includes(kind) ? /^(.*-)1$/.exec(name)?.[1] : undefined;
    const mayBeRevision = stem !== undefined && alike.every((one) => one.name === name || !one.name.startsWith(stem));
    return {
      kind,
      name: mayBeRevision ? `${stem}[0-9]+` : name,
      ...(hasNamesake && { namespace: namespace ?? 'default' }),
    };
  }

  /** The strategic-merge patches of an entry that are for this resource and no other. */
  private patchesIn(entry: Value, resource: Resource, wanted: Record<string, string>): WrittenPatch[] {
    const target = entry.get('target');
    if (target.keys.some((key) => key.endsWith('Selector'))) return [];
    const namespaces = [wanted.namespace, resource.namespace, this.originalOf(resource).namespace].map(
      (namespace) => namespace ?? wanted.namespace,
    );
    return this.written(textOf(entry)).filter(({ document: { root } }) => {
      const [typed, named] = target.isSet ? [target, target] : [root, root.get('metadata')];
      return (
        root.kind === 'map' &&
        typed.get('kind').string === wanted.kind &&
        [wanted.name, resource.name].includes(named.get('name').string) &&
        namespaces.includes(named.get('namespace').string)
      );
    });
  }

  /** Nothing for a patch that is fetched, or that is written with escapes or folded lines. */
  private written(text: Value): WrittenPatch[] {
    const { list, sources } = this;
    if (text.string === undefined) return [];
    if (!isInline(text)) {
      const found = list.folder === undefined ? undefined : sources.guard.resolve(list.folder, text.string);
      if (found?.kind !== 'file' || sources.isFetched(found.path)) return [];
      return sources.documents(found.path).map((document) => ({ file: found.path, document }));
    }
    const { file, span, isStandIn } = this.map.locate({ resource: list.resource, value: text });
    const meant = readDocuments(text.string).map(({ root }) => root.toData());
    return (isStandIn ? [] : documentsInPlace(span, sources.text(file) ?? ''))
      .filter(({ root, problem }) => !problem && meant.some((data) => isDeepStrictEqual(data, root.toData())))
      .map((document) => ({ file, document }));
  }
}

/** The text of an entry's patch, or the name of its file. */
function textOf(entry: Value): Value {
  return [entry.get('patch'), entry.get('path')].find(({ isSet }) => isSet) ?? entry;
}

/** Why no patch makes these changes to a fetched resource either, and what the user can do. A clause. */
export function whyNoPatch(
  { declaration }: Target,
  resource: Resource,
  changes: readonly Change[],
): string | undefined {
  const list = changes.map((change) => listInTheWay(resource, change)).find(isDefined);
  if (list) return `a patch would replace the whole list of ${list.step} in this ${resource.kind}`;
  const kind = declaration?.kind ?? '';
  const ofChart = resource.document.text.includes('# Source: ');
  if (kind.startsWith('Application') && ofChart)
    return 'Argo CD has no patches or post-renderer for a chart: deploy it from the helmCharts of a kustomization, which can patch it';
  if (kind === 'HelmfileRelease')
    return "Podmit writes no patch for Helmfile: add one to the release's strategicMergePatches";
  if (kind === 'SkaffoldRelease')
    return 'Podmit writes no patch for Skaffold: deploy the chart from the helmCharts of a kustomization, which can patch it';
  if (kind === 'HelmRelease' && (isHook(resource) || ONE_OFF_KINDS.includes(resource.kind)))
    return 'a post-renderer reaches no hook under postRenderStrategy: nohooks, and no workload with a random name';
  return undefined;
}
