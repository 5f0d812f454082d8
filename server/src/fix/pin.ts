// Writes verified digests beside the tags of images, and keeps every other image as it is.
import type { Occurrence } from '../deploy/file-view';
import { hasOnlyDigest, ignoredTag } from '../deploy/ignored-tag';
import { traceImages } from '../deploy/locate';
import type { SourceChange } from '../deploy/source-map';
import type { JudgedRendering } from '../deploy/target';
import type { ImageReport } from '../engine/report';
import type { FileEdit } from '../findings/fix';
import { withoutDigest } from '../images/result';
import { parseImageReference } from '../kubernetes/image-reference';
import type { ImageUse } from '../kubernetes/image-use';
import { isDefined } from '../util/collections';
import { listOf } from '../util/words';
import { assess, describeSurprise, type Surprise } from './assess';
import { Declined, Draft } from './draft';

export interface PinRequest {
  /** In each rendering that has the image on its line. */
  readonly occurrences: readonly Occurrence<ImageReport>[];
  readonly digest: string;
}

export interface PinResult {
  readonly edits: readonly FileEdit[];
  /** The requests that could not be met. */
  readonly declined: ReadonlyMap<PinRequest, Declined>;
}

/** The changes that make up one way to write a digest. */
type PinWay = readonly SourceChange[];

interface ImageInRendering {
  readonly rendering: JudgedRendering;
  readonly use: ImageUse;
}

const SHARED_DIGEST = new Declined('the value for its digest also serves another tag');
const OUT_OF_REACH = new Declined('the digest would not reach the image');

/** Tries the best way for all images at once, which nearly always works, and otherwise each way for each image. */
export async function addDigests(start: Draft, all: readonly PinRequest[]): Promise<PinResult> {
  const declined = new Map<PinRequest, Declined>();
  for (const request of all) if (!(await hasOneTag(start, request))) declined.set(request, SHARED_DIGEST);
  const requests = all.filter((request) => !declined.has(request));
  const bestWays = await Promise.all(
    requests.map(async (request) => (await waysToPin(await imageIn(start, request), request.digest))[0]),
  );
  const together = bestWays.every(isDefined) ? await tryPins(start, bestWays.flat(), requests) : undefined;
  if (together instanceof Draft) return { edits: together.editsSince(start), declined };

  let draft = start;
  for (const request of requests) {
    const result = await pinOne(draft, request);
    if (result instanceof Draft) draft = result;
    else declined.set(request, result);
  }
  return { edits: draft.editsSince(start), declined };
}

/**
 * Images that are rendered with their digest alone look alike, whatever their tags. Rendering them without it shows
 * whether all that read it stand for the tag that was looked up.
 */
async function hasOneTag(start: Draft, request: PinRequest): Promise<boolean> {
  const image = await imageIn(start, request);
  if (!image || !hasOnlyDigest(image.use)) return true;
  const { text } = image.use;
  const [tag, otherTag] = new Set(request.occurrences.map(ignoredTag).filter(isDefined));
  if (otherTag) return false;
  for (const way of await waysToPin(image, '')) {
    const draft = start.apply(way);
    if (draft instanceof Declined) continue;
    const unpinned = new Set<string | undefined>();
    await assess(start, draft, ({ before, after }) => {
      if (before.string === text) unpinned.add(after.string);
      return true;
    });
    if (unpinned.size > 0) return unpinned.size === 1 && unpinned.has(`${withoutDigest(text)}:${tag}`);
  }
  return false;
}

async function pinOne(start: Draft, request: PinRequest): Promise<Draft | Declined> {
  // A value that several images read is pinned with the first of them.
  if (await isMet(start, request)) return start;
  let reason: Declined | undefined;
  for (const way of await waysToPin(await imageIn(start, request), request.digest)) {
    const result = await tryPins(start, way, [request]);
    if (result instanceof Draft) return result;
    if (!reason || reason === OUT_OF_REACH) reason = result;
  }
  return reason ?? new Declined('no value can take a digest');
}

/** Earlier pins have moved the text, so the image is looked for again in the draft's rendering. */
async function imageIn(draft: Draft, { occurrences: [first] }: PinRequest): Promise<ImageInRendering | undefined> {
  const index = first?.rendering.analysis.images.indexOf(first.item) ?? -1;
  const rendering = first && (await draft.rendering(first.rendering));
  const use = rendering?.analysis.images[index]?.use;
  return rendering && use && { rendering, use };
}

async function isMet(draft: Draft, request: PinRequest): Promise<boolean> {
  return (await imageIn(draft, request))?.use.reference?.digest === request.digest;
}

/** The best first. With an empty digest, they are the ways to say that the image has none. */
async function waysToPin(image: ImageInRendering | undefined, digest: string): Promise<PinWay[]> {
  if (!image) return [];
  const { resource, value, reference } = image.use;
  const text = withoutDigest(image.use.text);
  const sourceMap = await traceImages(image.rendering);
  // With neither tag nor digest, the text would pass for the value that names only the repository.
  const ways = [...sourceMap.pins(hasOnlyDigest(image.use) ? image.use : { ...image.use, text }, digest)];
  // One value may hold the whole reference with its old digest.
  const whole =
    reference?.digest && sourceMap.toSource(resource, { op: 'set', path: value.path, value: `${text}@${digest}` });
  if (whole) ways.push(whole);
  return digest === '' ? ways.map((way) => way.map(withoutBareAt)) : ways;
}

function withoutBareAt(sourceChange: SourceChange): SourceChange {
  const { change } = sourceChange;
  if (change.op !== 'set' || typeof change.value !== 'string') return sourceChange;
  return { ...sourceChange, change: { ...change, value: withoutDigest(change.value) } };
}

/**
 * Another rendering may read the same digest with a tag or repository of its own. Its own values or overlay are then
 * made to say which image it has now.
 */
async function tryPins(start: Draft, way: PinWay, requests: readonly PinRequest[]): Promise<Draft | Declined> {
  const first = await tryChanges(start, way, requests);
  if (!Array.isArray(first)) return first;
  const unrelated = first.find((surprise) => !imageChangedBy(surprise));
  if (unrelated) return new Declined(describeSurprise(unrelated));

  const others = first.map(imageChangedBy).filter(isDefined);
  const waysToKeep = await Promise.all(others.map((other) => waysToPin(other, other.use.reference?.digest ?? '')));
  for (let rank = 0; waysToKeep.some((ways) => rank < ways.length); rank++) {
    const keeping = waysToKeep.flatMap((ways) => ways[rank] ?? ways[0] ?? []);
    const result = await tryChanges(start, [...way, ...keeping], requests);
    if (result instanceof Draft) return result;
  }
  const texts = [...new Set(others.map(({ use }) => use.text))];
  return new Declined(`it would also change ${listOf(texts, 2)}, which no value of its own can keep as it is`);
}

/** The draft if it pins the images and does nothing else. Otherwise the reason, or what else it does. */
async function tryChanges(
  start: Draft,
  sourceChanges: PinWay,
  requests: readonly PinRequest[],
): Promise<Draft | Declined | Surprise[]> {
  const draft = start.apply(sourceChanges);
  if (draft instanceof Declined) return draft;
  const digests = new Map(requests.map(({ occurrences, digest }) => [occurrences[0]?.item.use.text, digest]));
  const assessment = await assess(
    start,
    draft,
    ({ before, after }) =>
      isPinned(before.string, after.string, digests.get(before.string)) && !before.path.includes('labels'),
  );
  if (assessment instanceof Declined) return assessment;
  const met = await Promise.all(requests.map((request) => isMet(draft, request)));
  if (met.includes(false)) return OUT_OF_REACH;
  if (assessment.surprises.length > 0) return [...assessment.surprises];
  return (await unseenReader(start, draft, requests)) ?? draft;
}

/** What does not render cannot show that it keeps its image. */
async function unseenReader(
  start: Draft,
  draft: Draft,
  requests: readonly PinRequest[],
): Promise<Declined | undefined> {
  const pinned = new Set(requests.map(({ occurrences }) => occurrences[0]?.rendering.target.declaration?.name));
  for (const { file } of draft.editsSince(start)) {
    for (const placement of start.context.placementsIncluding(file)) {
      const { noun, manifest, declaration } = placement.target;
      // A release that is merely declared in the same file reads only its own document.
      const isNeighbour = declaration !== undefined && manifest === file && !pinned.has(declaration.name);
      if (isNeighbour || (await start.rendering(placement))) continue;
      return new Declined(
        `another ${noun} that reads ${start.nameOf(file)} does not render, and its image might change`,
      );
    }
  }
  return undefined;
}

function imageChangedBy({ effect, resourceId, before }: Surprise): ImageInRendering | undefined {
  const rendering = effect?.rendering;
  const isChanged = ({ use }: ImageReport): boolean =>
    rendering?.resourceId(use.resource) === resourceId && use.value.path.join() === before.path.join();
  const use = rendering?.analysis.images.find(isChanged)?.use;
  return rendering && use && { rendering, use };
}

/** A chart may write the digest in place of the tag. */
function isPinned(before = '', after = '', digest: string | undefined): boolean {
  const old = parseImageReference(before);
  const now = parseImageReference(after);
  if (!old || !now || digest === undefined) return false;
  const keepsTag = now.tag === undefined || now.tag === (old.tag ?? 'latest');
  return now.digest === digest && now.registry === old.registry && now.path === old.path && keepsTag;
}
