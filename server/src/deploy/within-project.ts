// Keeps every place in the project. A file of a fetched repository gives way to the line that names the repository, and a
// file that was copied into an artifact to the one that it was copied from.
import path from 'node:path';
import type { Location } from '../findings/finding';
import { groupBy, isDefined } from '../util/collections';
import { lazy, weakMemo } from '../util/memo';
import { NotRendered, orReason } from './not-rendered';
import type { Sources } from './sources';
import type { Renderable, Rendering, SourceChange, SourceLocation, SourceMap } from './target';

/** The line that stands for a file. Nothing for a file that stands for itself. */
export type StandIn = (file: string) => Location | undefined;

const copiesByOrigin = weakMemo((origins: ReadonlyMap<string, string>) =>
  groupBy(origins.keys(), (copy) => origins.get(copy)),
);

/** What a declaration deploys. `namedAt` stands for all that is fetched. */
export function withinProject(contents: Renderable, namedAt: Location, sources: Sources): Renderable {
  const { mounts } = sources.reads.files;
  const isOwn = (file: string): boolean => mounts.rootOf(file) === undefined;
  const own = (files: readonly string[]): string[] => files.map((file) => sources.originOf(file)).filter(isOwn);
  const { folder } = contents;
  const origins = folder === undefined ? undefined : mounts.originsAt(folder);
  const namesOf = (file: string): string[] => [file, ...((origins && copiesByOrigin(origins).get(file)) ?? [])];
  const [nearest] = origins ? own(contents.files().filter((file) => path.dirname(file) === folder)) : [];
  return {
    folder: folder === undefined || isOwn(folder) ? folder : nearest && path.dirname(nearest),
    misplacedFiles: contents.misplacedFiles && own(contents.misplacedFiles),
    includes: (file) => (origins ? namesOf(file).some((name) => contents.includes(name)) : contents.includes(file)),
    files: lazy(() => own(contents.files())),
    unrendered: (file, now) => contents.unrendered(namesOf(file).find((name) => contents.includes(name)) ?? file, now),
    render: (context) =>
      withStandIns(
        (file) => (isOwn(file) ? undefined : namedAt),
        () => contents.render(context),
        (file) => sources.originOf(file),
      ),
  };
}

/** Runs a rendering. No place in its result, or in the reason why it fails, is in a file that has a stand-in. */
export async function withStandIns(
  standIn: StandIn,
  render: () => Promise<Rendering>,
  originOf = (file: string): string => file,
): Promise<Rendering> {
  const move = (place: SourceLocation): SourceLocation => {
    const file = originOf(place.file);
    const line = standIn(file);
    return line ? { ...line, isStandIn: true } : { ...place, file };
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
