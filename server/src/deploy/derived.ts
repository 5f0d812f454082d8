// Helm and Kustomize take files, but a release's values or an application's patches are parts of a resource. Such a part
// becomes a derived file, which exists only in memory.
import type { Location } from '../findings/finding';
import { type Resource, resourcesOf } from '../kubernetes/resource';
import { getOrCompute } from '../util/collections';
import { type Document, readDocuments } from '../yaml/document';
import type { Data } from '../yaml/node';
import { normalizeBreaks, split } from '../yaml/split';
import { startsWith } from '../yaml/value';
import { type DerivedFile, DerivedFiles, DerivedSourceMap } from './derived-map';
import { NotRendered, orReason } from './not-rendered';
import type { Origin } from './origin';
import { asWritten } from './plain';
import { Mount } from './sources';
import { type StandIn, withStandIns } from './stand-ins';
import type { RenderContext, Rendering } from './target';

/** Fetched files, and the line of the project that names them. */
export interface FetchedFiles {
  readonly mount: Mount;
  readonly namedAt: Location;
}

/** A file with the data of a map. The map may be absent, and a fix then creates it. */
export function fileOfData(file: string, { rendering, resource, value }: Origin, data: Data): DerivedFile {
  const text = JSON.stringify(data);
  return { file, text, rendering, form: 'data', fieldOf: (at) => ({ resource, value: value.get(...at) }) };
}

/** A file with the content of a string. */
export function fileOfText(file: string, origin: Origin, text = origin.value.string ?? ''): DerivedFile {
  return { file, text, rendering: origin.rendering, form: 'text', fieldOf: () => origin };
}

/** A file with all that a rendering has put out, or with `text`, which has the same documents in the same order. */
export function fileOfOutput(file: string, rendering: Rendering, text = rendering.text): DerivedFile {
  let originalStarts: ReadonlyMap<number, number | undefined> | undefined;
  const originals = new Map<number, Resource[]>();
  const originalOf = (document: Document): Resource[] => {
    originalStarts ??= pairStarts(text, rendering.text);
    const start = originalStarts.get(document.start);
    return readDocuments(rendering.text, { select: (_, offset) => offset === start, known: [document] }).flatMap(
      resourcesOf,
    );
  };
  const fieldOf: DerivedFile['fieldOf'] = (at, document) => {
    const resources = getOrCompute(originals, document.start, () => originalOf(document));
    const resource = resources.find(({ value }) => startsWith(at, value.path));
    return resource && { resource, value: resource.document.root.get(...at) };
  };
  return { file, text, rendering, form: 'output', fieldOf };
}

/** For each document of one text, where the one in its position starts in another. */
function pairStarts(text: string, other: string): Map<number, number | undefined> {
  const others = split(normalizeBreaks(other));
  return new Map(split(normalizeBreaks(text)).map(({ start }, index) => [start, others[index]?.start]));
}

/** A rendering that is just a derived file. */
export function renderingOfFile(derived: DerivedFile, context: Pick<RenderContext, 'sources'>): Promise<Rendering> {
  return renderWith(context, { derived: [derived] }, ({ sources }) =>
    Promise.resolve(asWritten(derived.file, sources)),
  );
}

export function mountOf(derived: readonly DerivedFile[]): Mount {
  return new Mount(new Map(derived.map(({ file, text }) => [file, text])));
}

/**
 * Runs a rendering that sees the derived and fetched files too. No place in its result, or in the reason why it fails, is
 * in one of those files.
 */
export async function renderWith<Context extends Pick<RenderContext, 'sources'>>(
  context: Context,
  {
    derived = [],
    fetched = [],
  }: { readonly derived?: readonly DerivedFile[]; readonly fetched?: readonly FetchedFiles[] },
  render: (context: Context) => Promise<Rendering>,
): Promise<Rendering> {
  if (derived.length + fetched.length === 0) return render(context);
  const sources = context.sources.mounting(mountOf(derived), ...fetched.map(({ mount }) => mount));
  const standIn: StandIn = (file) => fetched.find(({ mount }) => mount.files.has(file))?.namedAt;
  const run = (): Promise<Rendering> => render({ ...context, sources });
  const inner = await orReason(() => (fetched.length > 0 ? withStandIns(standIn, run) : run()));
  const files = new DerivedFiles(derived, sources);
  const inProject = (reason: NotRendered): NotRendered =>
    reason.place && files.derivedAt(reason.place.file) ? reason.at(undefined) : reason;
  if (inner instanceof NotRendered) throw inProject(inner);
  return {
    ...inner,
    unrenderedParts: inner.unrenderedParts?.map(inProject),
    trace: async (fields) => DerivedSourceMap.create(await inner.trace(fields), files, fields),
  };
}
