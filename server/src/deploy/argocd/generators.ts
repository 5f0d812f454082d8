// The generators of an ApplicationSet that need no service, and those that combine others.
import { selects } from '../../kubernetes/selector';
import { asValue, dataAt, listAt, mapAt, stringAt } from '../../yaml/data';
import { readDocument } from '../../yaml/document';
import { type Data, type DataMap, isDataMap } from '../../yaml/node';
import { NotRendered } from '../not-rendered';
import { below, type Origin } from '../origin';
import { clustersNamedBy, fromClusters, namesCluster } from './clusters-generator';
import { fromGit } from './git-generator';
import { flattened, type Generator, type GeneratorContext, merged, originsOf, type Parameters } from './parameters';
import { GENERATE_CURE } from './templates';

const MAX_APPLICATIONS = 2000;

type Expander = (generator: Generator, context: GeneratorContext) => Parameters[] | Promise<Parameters[]>;

const EXPANDERS = new Map<string, Expander>([
  ['list', fromList],
  ['git', fromGit],
  ['clusters', fromClusters],
  ['matrix', fromMatrix],
  ['merge', fromMerge],
]);

/** The key that has the settings of an entry of `generators`. */
export function typeOf(entry: Data | undefined): string {
  return Object.entries(mapAt(entry)).find(([key, settings]) => key !== 'selector' && settings !== null)?.[0] ?? '';
}

/** The parameters for each Application. `entry` is what is written at `origin`, filled in. Rejects with `NotRendered`. */
export async function generate(
  entry: Data | undefined,
  origin: Origin,
  context: GeneratorContext,
): Promise<Parameters[]> {
  const type = typeOf(entry);
  const expand = EXPANDERS.get(type);
  const generator = { settings: mapAt(entry, type), origin: below(origin, type) };
  if (type === '') throw refused('one of its generators is empty', 'Fill it in, or remove it.', origin);
  if (!expand) {
    const reason = `its ${type} generator cannot be expanded without the cluster`;
    throw new NotRendered(reason, undefined, GENERATE_CURE).about(generator.origin);
  }
  const mentioned = [...context.mentioned, ...clustersNamedBy(dataAt(entry, ['selector']))];
  const all = await expand(generator, { ...context, mentioned });
  if (all.length > MAX_APPLICATIONS) {
    const reason = `it generates more than ${MAX_APPLICATIONS} applications`;
    throw new NotRendered(reason, undefined, GENERATE_CURE).about(generator.origin);
  }
  const selector = asValue(mapAt(entry)).get('selector');
  return all.filter(({ data }) => selects(selector, { known: new Map(Object.entries(flattened(data))) }) === true);
}

/** For what Argo CD itself generates nothing from. */
function refused(reason: string, cure: string, origin: Origin): NotRendered {
  return new NotRendered(`${reason}, which Argo CD refuses`, undefined, cure).about(origin);
}

function fromList({ settings, origin }: Generator, { isGo }: GeneratorContext): Parameters[] {
  const elements = listAt(settings, 'elements').map((element, index) => {
    const data = mapAt(element);
    const place = below(origin, 'elements', index);
    const { values, ...others } = data;
    if (!isGo && [...Object.values(others), ...Object.values(mapAt(values))].some((one) => typeof one !== 'string'))
      throw refused('its list has a value that is no string', 'Quote the value, or set goTemplate.', place);
    return { data: isGo ? data : flattened(data), origins: originsOf(data, place) };
  });
  const inText = listAt(readDocument(stringAt(settings, 'elementsYaml') ?? '').root.toData());
  return [...elements, ...inText.filter(isDataMap).map((data) => ({ data, origins: new Map() }))];
}

/** The second generator may use the parameters of the first, which also win where both have one. */
async function fromMatrix({ settings, origin }: Generator, context: GeneratorContext): Promise<Parameters[]> {
  const [first, second, third] = listAt(settings, 'generators');
  const originOf = (index: number): Origin => below(origin, 'generators', index);
  if (!first || !second || third)
    throw refused('its matrix does not have exactly two generators', 'Nest one matrix in another.', origin);
  const outers = await generate(first, originOf(0), context);
  // Its `values` may use its own parameters too, so it fills those in itself.
  const type = typeOf(second);
  const { values = {}, ...rest } = mapAt(second, type);
  const filled = await context.fill(
    { ...mapAt(second), [type]: rest },
    outers.map(({ data }) => data),
  );

  const all: Parameters[] = [];
  for (const [index, outer] of outers.entries()) {
    const entry = { ...mapAt(filled[index]), [type]: { ...mapAt(filled[index], type), values } };
    for (const inner of await generate(entry, originOf(1), { ...context, outer: outer.data })) {
      const differs = (key: string): boolean => Object.hasOwn(inner.data, key) && inner.data[key] !== outer.data[key];
      const clash = context.isGo ? undefined : Object.keys(outer.data).find(differs);
      if (clash !== undefined)
        throw refused(`both generators of its matrix set ${clash}`, 'Rename one, or set goTemplate.', origin);
      all.push(merged(inner, outer));
    }
    if (all.length > MAX_APPLICATIONS) break;
  }
  return all;
}

/** The first generator says which Applications there are. Each later one overrides those with the same merge keys. */
async function fromMerge({ settings, origin }: Generator, context: GeneratorContext): Promise<Parameters[]> {
  const keys = listAt(settings, 'mergeKeys').map((key) => stringAt(key) ?? '');
  const [first, ...later] = listAt(settings, 'generators');
  if (later.length === 0 || keys.length === 0)
    throw refused('its merge has no mergeKeys or only one generator', 'Add what is missing.', origin);
  const keysOf = ({ data }: Parameters): DataMap =>
    Object.fromEntries(keys.filter((key) => Object.hasOwn(data, key)).map((key) => [key, data[key] ?? null]));
  const byKeys = async (
    entry: Data | undefined,
    index: number,
    mentioned: readonly DataMap[],
  ): Promise<Map<string, Parameters>> => {
    const place = below(origin, 'generators', index);
    const all = await generate(entry, place, { ...context, mentioned, outer: undefined });
    // Clusters that are guessed at may share a key, since they are alike in all that is not known of them.
    const found = new Map(all.toReversed().map((one) => [JSON.stringify(keysOf(one)), one]));
    if (all.some((one) => !one.isGuess && found.get(JSON.stringify(keysOf(one))) !== one))
      throw refused(`its merge has two entries with the same ${keys.join(' and ')}`, 'Remove one of them.', place);
    return new Map([...found].reverse());
  };

  const overrides = await Promise.all(later.map((entry, index) => byKeys(entry, index + 1, context.mentioned)));
  const named = overrides.flatMap((one) => [...one.values()].map(keysOf)).filter(namesCluster);
  const bases = await byKeys(first, 0, [...context.mentioned, ...named]);
  return Array.from(bases, ([key, base]) => {
    const whole = overrides.flatMap((one) => one.get(key) ?? []).reduce(merged, base);
    return { ...whole, isGuess: base.isGuess };
  });
}
