// Adds verified digests to images, and keeps their tags.
import type { Occurrence } from '../deploy/file-view';
import { traceImages } from '../deploy/locate';
import type { SourceChange } from '../deploy/target';
import type { ImageReport } from '../engine/report';
import type { FileEdit } from '../findings/fix';
import { parseImageReference } from '../kubernetes/image-reference';
import { isDefined } from '../util/collections';
import { assess, describeSurprise } from './assess';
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

/** Tries the best way for all images at once, which nearly always works, and otherwise each way for each image. */
export async function addDigests(start: Draft, requests: readonly PinRequest[]): Promise<PinResult> {
  const declined = new Map<PinRequest, Declined>();
  const bestWays = await Promise.all(requests.map(async (request) => (await waysToPin(start, request))[0]));
  const together = bestWays.every(isDefined) ? await tryPins(start, bestWays.flat(), requests) : undefined;
  if (together instanceof Draft) return { edits: together.editsSince(start), declined };

  let draft = start;
  for (const request of requests) {
    let result: Draft | Declined = new Declined('no value can take a digest');
    for (const way of await waysToPin(draft, request)) {
      result = await tryPins(draft, way, [request]);
      if (result instanceof Draft) break;
    }
    if (result instanceof Draft) draft = result;
    else declined.set(request, result);
  }
  return { edits: draft.editsSince(start), declined };
}

/** Earlier pins have moved the text, so the image is looked for again in the draft's rendering. */
async function waysToPin(
  draft: Draft,
  { occurrences: [first], digest }: PinRequest,
): Promise<readonly (readonly SourceChange[])[]> {
  const index = first?.rendering.analysis.images.indexOf(first.item) ?? -1;
  const rendering = first && (await draft.rendering(first.rendering));
  const use = rendering?.analysis.images[index]?.use;
  return rendering && use && !use.reference?.digest ? (await traceImages(rendering)).pins(use, digest) : [];
}

async function tryPins(
  start: Draft,
  sourceChanges: readonly SourceChange[],
  requests: readonly PinRequest[],
): Promise<Draft | Declined> {
  const draft = start.apply(sourceChanges);
  if (draft instanceof Declined) return draft;
  const digests = new Map(requests.map(({ occurrences, digest }) => [occurrences[0]?.item.use.text, digest]));
  const pinned = new Set<string | undefined>();
  const assessment = await assess(start, draft, ({ before, after }) => {
    const isPin = isPinned(before.string, after.string, digests.get(before.string)) && !before.path.includes('labels');
    if (isPin) pinned.add(before.string);
    return isPin;
  });
  if (assessment instanceof Declined) return assessment;
  const [surprise] = assessment.surprises;
  if (surprise) return new Declined(describeSurprise(surprise));
  return pinned.size === digests.size ? draft : new Declined('the digest would not reach the image');
}

function isPinned(before = '', after = '', digest: string | undefined): boolean {
  const old = parseImageReference(before);
  const now = parseImageReference(after);
  return digest !== undefined && now?.digest === digest && now.registry === old?.registry && now.path === old.path;
}
