// What a generator of an ApplicationSet makes: one set of parameters for each Application.
import { allEntriesOf, dataAt, mapAt, mergedData } from '../../yaml/data';
import type { Data, DataMap } from '../../yaml/node';
import type { NotRendered } from '../not-rendered';
import { below, type Origin } from '../origin';
import type { RepositoryContext } from '../repositories';
import type { ClusterFact, Fleet } from './cluster-secrets';
import { namesIn, type TemplateFiller } from './templates';

export interface Parameters {
  /** In the older syntax it is flat, with names such as `path.basename`, and has only strings. */
  readonly data: DataMap;
  /** Where those are written that are written anywhere, by their names with dots. */
  readonly origins: ReadonlyMap<string, Origin>;
  /** It is for a cluster that may not be there. */
  readonly isGuess?: boolean;
}

/** The settings of one generator, once those around it have filled them in. */
export interface Generator {
  readonly settings: DataMap;
  readonly origin: Origin;
}

export interface GeneratorContext extends RepositoryContext {
  readonly isGo: boolean;
  readonly fill: TemplateFiller;
  readonly fleet: Fleet;
  readonly reading: ClusterReading;
  /** The clusters that the generators and selectors around this one name. */
  readonly mentioned: readonly DataMap[];
  /** The parameters of the first generator of a matrix, for the second. */
  readonly outer?: DataMap;
  /** Says that there may be more Applications than those generated. */
  doubt(reason: NotRendered): void;
}

/** What an ApplicationSet reads of a cluster. `labels` and `annotations` are the keys that it names. */
export interface ClusterReading extends Readonly<Record<'labels' | 'annotations', readonly string[]>> {
  /** Those that decide what it deploys, and not only where, or by which name. */
  readonly facts: readonly ClusterFact[];
}

/** Each scalar by its name with dots, as Go prints it. */
export function flattened(data: DataMap): Record<string, string> {
  return Object.fromEntries(leavesIn(data).map((leaf) => [leaf.path.join('.'), printed(leaf.data)]));
}

/** For data that is written at `origin`. */
export function originsOf(data: DataMap, origin: Origin): Map<string, Origin> {
  return new Map(leavesIn(data).map(({ path }) => [path.join('.'), below(origin, ...path)]));
}

function leavesIn(data: DataMap): ReturnType<typeof allEntriesOf> {
  return allEntriesOf(data).filter((entry) => entry.data === null || typeof entry.data !== 'object');
}

/** Every number is a float there, so a million is `1e+06`. */
function printed(scalar: Data): string {
  if (typeof scalar === 'string') return scalar;
  const isFar = typeof scalar === 'number' && scalar !== 0 && (Math.abs(scalar) >= 1e6 || Math.abs(scalar) < 1e-4);
  if (isFar) return scalar.toExponential().replace(/(?<=e[+-])\d$/, '0$&');
  return scalar === null ? '<nil>' : JSON.stringify(scalar);
}

export function merged(under: Parameters, over: Parameters): Parameters {
  const replaced = flattened(over.data);
  const origins = [...under.origins].filter(([name]) => !Object.hasOwn(replaced, name));
  return {
    data: mapAt(mergedData(under.data, over.data)),
    origins: new Map([...origins, ...over.origins]),
    isGuess: under.isGuess || over.isGuess,
  };
}

/** Adds a generator's own `values`, which are templates. They take the place of any `values` that were there. */
export async function withValues(
  all: readonly Parameters[],
  { settings, origin }: Generator,
  { fill, isGo, outer }: GeneratorContext,
): Promise<Parameters[]> {
  const written = Object.entries(flattened(mapAt(settings, 'values')));
  if (written.length === 0) return [...all];
  // In a matrix, the first generator fills in a Go template if it has all that the template reads, and else none of it.
  const isForOuter = ([, text]: [string, string]): boolean =>
    !isGo || namesIn(text, isGo).every((name) => dataAt(outer, name.split('.')) !== undefined);
  const [early] = outer ? await fill(Object.fromEntries(written.filter(isForOuter)), [outer]) : [];
  const filled = await fill(
    { ...Object.fromEntries(written), ...mapAt(early) },
    all.map(({ data }) => data),
  );

  const origins = written.map(([key]): [string, Origin] => [`values.${key}`, below(origin, 'values', key)]);
  return all.map((one, index) => {
    const values = { values: mapAt(filled[index]) };
    const data = { ...one.data, ...(isGo ? values : flattened(values)) };
    return { ...one, data, origins: new Map([...one.origins, ...origins]) };
  });
}

/** Argo CD's `normalize`, which makes a text fit to be the name of a resource. */
export function normalized(name: string): string {
  return name
    .toLowerCase()
    .replace(/[^-a-z\d.]/gu, '-')
    .slice(0, 253)
    .replace(/^[-.]+|[-.]+$/g, '');
}
