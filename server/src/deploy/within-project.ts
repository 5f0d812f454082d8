// Keeps every place in the project. A file of a fetched repository gives way to the line that names the repository, and a
// file that was copied into an artifact to the one that it was copied from.
import path from 'node:path';
import type { Location } from '../findings/finding';
import { groupBy } from '../util/collections';
import { lazy, weakMemo } from '../util/memo';
import type { Sources } from './sources';
import { withStandIns } from './stand-ins';
import type { Renderable } from './target';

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
