// A fetched file is in no project. The line that names it stands in for it, in every finding and note.
import type { Location } from '../findings/finding';
import { isDefined } from '../util/collections';
import { NotRendered, orReason } from './not-rendered';
import type { SourceChange, SourceLocation, SourceMap } from './source-map';
import type { Rendering } from './target';

/** The line that stands for a file. Nothing for a file that stands for itself. */
export type StandIn = (file: string) => Location | undefined;

/** Runs a rendering. No place in its result, or in the reason why it fails, is in a file that has a stand-in. */
export async function withStandIns(
  standIn: StandIn,
  render: () => Promise<Rendering>,
  originOf = (file: string): string => file,
): Promise<Rendering> {
  const move = (place: SourceLocation): SourceLocation => {
    const file = originOf(place.file);
    const line = standIn(file);
    return line ? { ...place, ...line, isStandIn: true } : { ...place, file };
  };
  const moveReason = (reason: NotRendered): NotRendered => (reason.place ? reason.at(move(reason.place)) : reason);
  const moveChanges = (changes: readonly SourceChange[] | undefined): SourceChange[] | undefined => {
    const moved = changes?.map((change) => ({ ...change, file: originOf(change.file) }));
    return moved?.some(({ file }) => standIn(file)) ? undefined : moved;
  };
  const moveMap = (map: SourceMap): SourceMap => ({
    locate: (field) => move(map.locate(field)),
    definedAt: (field) => move(map.definedAt(field)),
    filesBehind: (resource) =>
      map
        .filesBehind(resource)
        .map(originOf)
        .map((file) => standIn(file)?.file ?? file),
    toSource: (resource, change) => moveChanges(map.toSource(resource, change)),
    pins: (use, digest) => map.pins(use, digest).map(moveChanges).filter(isDefined),
  });

  const rendering = await orReason(render);
  if (rendering instanceof NotRendered) throw moveReason(rendering);
  return {
    ...rendering,
    unrenderedParts: rendering.unrenderedParts?.map(moveReason),
    trace: async (fields) => moveMap(await rendering.trace(fields)),
  };
}
