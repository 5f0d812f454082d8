// The releases of a helmfile and of those that it names, in each of their environments.
import path from 'node:path';
import { isDefined } from '../../util/collections';
import type { ListedTarget, ToolListing } from '../listed/listing';
import { Unknowns } from '../listed/unknowns';
import { placeOf, textOf, type Written } from '../listed/written';
import { namesIn } from '../listing';
import { NotRendered, orReason } from '../not-rendered';
import { below, itemsBelow } from '../origin';
import type { RenderContext } from '../target';
import { Reader } from './reader';
import { entryOf } from './release';
import { type Fields, type HelmfileState, layersOf, loadState, mayLackFiles, type StateRequest } from './state';

const DEFAULT = 'default';
const MAX_ENVIRONMENTS = 100;

/** What a helmfile gets from those above it. */
interface Above extends Omit<StateRequest, 'defined'> {
  readonly reader: Reader;
  readonly chain: readonly string[];
  readonly top?: Fields;
  /** Gets the names of the environments that any of them defines. */
  readonly names: Set<string>;
}

export async function listHelmfile(file: string, { sources, run }: RenderContext): Promise<ToolListing> {
  const unknowns = new Unknowns((one) => sources.guard.name(one));
  const names = new Set<string>();
  const listFor = (environment: string): Promise<ToolListing> =>
    listingOf(file, { environment, overrides: [], reader: new Reader({ sources, run, unknowns }), chain: [], names });
  const unchosen = await listFor(DEFAULT);
  const others = [...names].filter((name) => name !== DEFAULT).sort();
  if (others.length === 0) return unchosen;
  if (others.length > MAX_ENVIRONMENTS)
    throw new NotRendered(`it has more than ${MAX_ENVIRONMENTS} environments`, undefined, 'Split it.');

  const inEnvironment = ({ entries, notes }: ToolListing, variant: string): ToolListing => ({
    entries: entries.map((entry) => ({ ...entry, variant })),
    notes,
  });
  // Helmfile has `default` even where it is not defined. There it is seldom meant to work, and counts only where it does.
  const works = ({ contents }: ListedTarget): boolean => !(contents instanceof NotRendered) && contents.isCertain;
  const byDefault = names.has(DEFAULT) ? unchosen : { entries: unchosen.entries.filter(works), notes: [] };
  const chosen = await Promise.all(others.map(async (name) => inEnvironment(await listFor(name), name)));
  return joined([inEnvironment(byDefault, DEFAULT), ...chosen]);
}

async function listingOf(file: string, above: Above): Promise<ToolListing> {
  const { environment, names } = above;
  const reader = new Reader(above.reader.context, above.reader);
  const defined = new Set<string>();
  const loaded = await orReason(() => loadState(file, { ...above, defined }, reader));
  for (const name of defined) names.add(name);
  if (environment !== DEFAULT && defined.size > 0 && !defined.has(environment)) return { entries: [], notes: [] };
  if (loaded instanceof NotRendered) return { entries: [], notes: [reader.doubts[0] ?? loaded] };

  const state = above.top ? { ...loaded, top: above.top.with(loaded.top, 'add') } : loaded;
  const { unknowns } = reader.context;
  // An unknown value may also stand for a whole list of releases, or for a whole release.
  const lists = ['releases', 'helmfiles'].flatMap((key) => [...state.top.all(key), ...state.top.items(key)]);
  const unlisted = lists.flatMap(({ value }) => unknowns.in(value.string ?? ''));
  const releases = state.top.items('releases').filter(({ value }) => value.kind === 'map');
  const entries = (await Promise.all(releases.map((one) => entryOf(one, state, reader)))).filter(isDefined);
  const nested = state.top.items('helmfiles').map(async (entry) => {
    const listing = await orReason(() =>
      listingBelow(entry, state, { ...above, reader, chain: [...above.chain, file] }),
    );
    return listing instanceof NotRendered ? { entries: [], notes: [listing] } : listing;
  });
  // Each release has the doubts of its helmfile. Without any, they would be lost.
  const notes = [...unlisted, ...(entries.length === 0 ? reader.doubts.slice(0, 1) : [])];
  return joined([...(await Promise.all(nested)), { entries, notes }]);
}

/** `entry` is an item of `helmfiles`. */
async function listingBelow(entry: Written, state: HelmfileState, above: Above): Promise<ToolListing> {
  const reader = new Reader(above.reader.context, above.reader);
  const { sources } = reader.context;
  const { folder } = state;
  const named = entry.value.kind === 'map' ? below(entry, 'path') : entry;
  const mayLack = mayLackFiles(textOf(state.top.last('missingFileHandler')));
  const files = reader.find(textOf(named), named, folder, mayLack).flatMap((found) => {
    if (sources.isFile(found)) return found;
    const inFolder = namesIn(found, sources).filter((name) => /\.ya?ml(?:\.gotmpl)?$/.test(name));
    return inFolder.map((name) => path.join(found, name)).filter((one) => sources.isFile(one));
  });
  if (files.some((file) => above.chain.includes(file)))
    throw new NotRendered('a helmfile includes itself', placeOf(named), 'Take it out of helmfiles.');

  const scope = { environment: state.environment, layers: [] };
  const given = await layersOf(itemsBelow(entry, 'values'), { folder, scope }, reader);
  const inherits = entry.value.get('inherits').strings;
  const passed = {
    ...above,
    reader,
    overrides: [...above.overrides, ...given],
    inherited: inherits.includes('environments') ? state.layers : [],
    top: state.top.only(inherits),
  };
  return joined(await Promise.all(files.map((file) => listingOf(file, passed))));
}

function joined(listings: readonly ToolListing[]): ToolListing {
  return { entries: listings.flatMap(({ entries }) => entries), notes: listings.flatMap(({ notes }) => notes) };
}
