// Helmfile and Skaffold list what they deploy in files of their own. Such a file is a root that puts out one made-up
// resource for each entry, and each of those declares a target as a resource of Flux or Argo CD does.
import type { Location } from '../../findings/finding';
import type { Resource } from '../../kubernetes/resource';
import { groupBy, uniqueBy } from '../../util/collections';
import { sha256 } from '../../util/digest';
import { listOf } from '../../util/words';
import { Release } from '../helm/release';
import { NotRendered, orReason } from '../not-rendered';
import { plainFile } from '../plain';
import type { DeclarationPlanner, PlanContext } from '../references';
import type { SourceMap } from '../source-map';
import { type Renderable, type RenderContext, type Rendering, type Target, withoutFiles, withRender } from '../target';

const API_VERSION = 'listed.podmit.invalid/v1';

/** A release or a folder, as one environment or profile has it. */
export interface ListedTarget {
  readonly kind: 'HelmfileRelease' | 'SkaffoldRelease' | 'SkaffoldPath';
  readonly name: string;
  /** The environment or profile. Absent where the file has no choice of those, or none is chosen. */
  readonly variant?: string;
  readonly definedAt: Location;
  /** The tool's files that it is read from. */
  readonly files: readonly string[];
  readonly contents: Contents | NotRendered;
  /** The folder of its chart, which is not judged alone even if the rest of the entry cannot be read. */
  readonly chart?: string;
}

export interface Contents {
  readonly namespace?: string;
  /** Nothing unknown goes into it. */
  readonly isCertain: boolean;
  /** Plain data. Equal for entries that deploy the same. */
  readonly signature: unknown;
  readonly plan: (context: PlanContext) => Renderable;
}

export interface ToolListing {
  readonly entries: readonly ListedTarget[];
  /** Why there may be more entries than these. */
  readonly notes: readonly NotRendered[];
}

/** A rendering is copied on its way to `planListed`, and its function for IDs stays the same. */
const entriesByRendering = new WeakMap<Rendering['resourceId'], readonly ListedTarget[]>();

/** `variantNoun` is the tool's word for a variant. */
export function listingTarget(
  file: string,
  variantNoun: string,
  list: (context: RenderContext) => Promise<ToolListing>,
): Target {
  const render = async (context: RenderContext): Promise<Rendering> => {
    const listing = await list(context);
    const notes = uniqueBy(listing.notes, (note) => JSON.stringify(signatureOf(note)));
    const alike = groupBy(listing.entries, ({ name, definedAt, contents }) =>
      JSON.stringify([name, definedAt, signatureOf(contents)]),
    );
    const entries = Array.from(alike.values(), (same) => ({
      ...same[0],
      name: nameWithVariants(same, variantNoun),
      files: [...new Set(same.flatMap(({ files }) => files))].filter((one) => one !== file),
    }));
    const digests = Array.from(alike.keys(), (key) => sha256(key));
    const documents = entries.map(({ kind, name, contents }, index) => {
      const targetNamespace = contents instanceof NotRendered ? undefined : contents.namespace;
      const spec = { index, digest: digests[index], targetNamespace };
      return `---\n${JSON.stringify({ apiVersion: API_VERSION, kind, metadata: { name }, spec })}\n`;
    });
    const resourceId = (resource: Resource): string => String(indexOf(resource));
    entriesByRendering.set(resourceId, entries);
    const map = mapOf(entries, file);
    return { text: documents.join(''), unrenderedParts: notes, resourceId, trace: () => Promise.resolve(map) };
  };
  return { ...plainFile(file), id: `list ${file}`, via: { folder: file, valuesFiles: [] }, render };
}

/** The other files of the tool count as the entry's, so that none of them is also judged alone. */
export const planListed: DeclarationPlanner = async ({ rendering, resource }, context) => {
  const entry = entriesByRendering.get(rendering.resourceId)?.[indexOf(resource)];
  if (!entry) throw new NotRendered('its API group is reserved', undefined, 'Remove it.');
  const { contents, files, chart } = entry;
  const failing = (reason: NotRendered): Renderable => {
    const render = (): Promise<never> => Promise.reject(reason);
    return chart ? withRender(new Release({ chart, values: [] }, context.sources), render) : withoutFiles(render);
  };
  const planned = contents instanceof NotRendered ? contents : await orReason(() => contents.plan(context));
  const inner = planned instanceof NotRendered ? failing(planned) : planned;
  return {
    folder: inner.folder,
    includes: (file) => files.includes(file) || inner.includes(file),
    files: () => [...new Set([...files, ...inner.files()])],
    unrendered: (file, sources) => (inner.includes(file) ? inner.unrendered(file, sources) : { partial: true }),
    render: (now) => inner.render(now),
  };
};

function signatureOf(contents: ListedTarget['contents']): unknown {
  return contents instanceof NotRendered ? [contents.message, contents.place] : contents.signature;
}

/** Such as "web (environments prod, staging)". What is deployed when none is chosen needs no such addition. */
function nameWithVariants(same: readonly [ListedTarget, ...ListedTarget[]], noun: string): string {
  const [{ name }] = same;
  const variants = [...new Set(same.map(({ variant }) => variant))];
  if (!variants.every((variant) => variant !== undefined)) return name;
  return `${name} (${noun}${variants.length > 1 ? 's' : ''} ${listOf(variants)})`;
}

function indexOf({ value }: Resource): number {
  return value.get('spec', 'index').number ?? -1;
}

function mapOf(entries: readonly ListedTarget[], file: string): SourceMap {
  const locate: SourceMap['locate'] = ({ resource }) =>
    entries[indexOf(resource)]?.definedAt ?? { file, span: { start: 0, end: 0 } };
  return { locate, definedAt: locate, filesBehind: () => [file], toSource: () => undefined, pins: () => [] };
}
