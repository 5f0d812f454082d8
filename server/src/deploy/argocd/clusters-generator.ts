// The `clusters` generator. Where the project does not list its clusters, it also generates for each cluster that the
// ApplicationSet names and for one that stands for any other, since those are all that Argo CD could deploy.
import { isOwnServer } from '../../kubernetes/declaration';
import { selects } from '../../kubernetes/selector';
import { uniqueBy } from '../../util/collections';
import { asValue, listAt, mapAt, stringAt, valuesUnder } from '../../yaml/data';
import type { Data, DataMap } from '../../yaml/node';
import type { Value } from '../../yaml/value';
import { NotRendered } from '../not-rendered';
import { textAt } from '../references';
import { type Cluster, type ClusterFact, SECRET_TYPE } from './cluster-secrets';
import {
  type ClusterReading,
  flattened,
  type Generator,
  type GeneratorContext,
  normalized,
  type Parameters,
  withValues,
} from './parameters';
import { actionsIn, GENERATE_CURE } from './templates';

/** Stands for what is not known of a cluster. It is a valid name, so an Application or a release may be called by it. */
export const UNKNOWN = 'unlisted-cluster';

const IN_CLUSTER: Cluster = {
  name: 'in-cluster',
  server: 'https://kubernetes.default.svc',
  labels: {},
  annotations: {},
  unknown: [],
};

const READS: Readonly<Record<ClusterFact, RegExp>> = {
  name: /(?<![\w.])\.?(?:name|nameNormalized|clusters)\b/,
  server: /(?<![\w.])\.?(?:server|project)\b/,
  labels: /(?<![\w.])\.?metadata\b(?!\.annotations)/,
  annotations: /(?<![\w.])\.?metadata\b(?!\.labels)/,
};
const METADATA_KEY = /\bmetadata\.(labels|annotations)(?:\.([\w./-]+)|\s+"([^"]+)")/g;

export async function fromClusters(generator: Generator, context: GeneratorContext): Promise<Parameters[]> {
  const { fleet, reading, isGo } = context;
  const selector = asValue(generator.settings).get('selector');
  const isSelective = selector.get('matchLabels').keys.length + selector.get('matchExpressions').items.length > 0;
  const answerFor = ({ labels, unknown }: Cluster): ReturnType<typeof selects> =>
    selects(selector, {
      known: new Map(Object.entries(labels)),
      open: unknown.includes('labels') ? UNKNOWN : undefined,
    });
  const known = fleet.clusters.filter((cluster) => answerFor(cluster) !== false);
  const isOwn = ({ name, server }: Cluster): boolean => name === IN_CLUSTER.name || isOwnServer(server);
  const local = isSelective || known.some(isOwn) ? [] : [IN_CLUSTER];
  // A selector that picks Argo CD's own cluster by the labels in its Secret has found what it is there for.
  const isSettled = fleet.isComplete || (isSelective && known.length > 0 && !fleet.hasHidden);
  const guesses = fleet.isComplete
    ? []
    : guessesFor(selector, [...context.mentioned, ...(isSettled ? [] : [{}])], [...fleet.clusters, ...local]);

  const lacking = [...known, ...(isSettled ? [] : guesses)]
    .flatMap(({ unknown }) => unknown)
    .filter((fact) => reading.facts.includes(fact));
  if (known.some((cluster) => answerFor(cluster) !== true)) lacking.push('labels');
  if (lacking.length > 0) context.doubt(whyInDoubt(lacking, fleet.isComplete).about(generator.origin));

  const all = [...known, ...local, ...guesses].map((cluster) => ({
    data: parametersOf(cluster, context),
    origins: new Map(),
    isGuess: guesses.includes(cluster),
  }));
  const each = await withValues(all, generator, context);
  if (generator.settings['flatList'] !== true) return each;
  return [{ data: isGo ? { clusters: each.map(({ data }) => data) } : {}, origins: new Map() }];
}

function whyInDoubt(lacking: readonly ClusterFact[], isListed: boolean): NotRendered {
  const cure = lacking.includes('annotations')
    ? `Add the Secrets of the clusters to the project, without their logins. Or else: ${GENERATE_CURE}`
    : 'Give each cluster its destinations and labels under clusters in .podmit.yaml.';
  const reason = isListed
    ? `the ${lacking[0]} of its clusters, which the config lacks`
    : 'clusters that the project does not list';
  return new NotRendered(`what it deploys depends on ${reason}`, undefined, cure);
}

/** Clusters with the labels that the selector asks for. There are none if no cluster could have those. */
function guessesFor(selector: Value, mentioned: readonly DataMap[], known: readonly Cluster[]): Cluster[] {
  const required = selector
    .get('matchExpressions')
    .items.filter((one) => ['In', 'Exists'].includes(textAt(one, 'operator') ?? ''))
    .map((one) => [textAt(one, 'key') ?? '', textAt(one, 'values', 0) ?? UNKNOWN] as const);
  const labels = {
    [SECRET_TYPE]: 'cluster',
    ...Object.fromEntries(required),
    ...flattened(mapAt(selector.get('matchLabels').toData())),
  };
  const isForbidden = (one: Value): boolean =>
    textAt(one, 'operator') === 'DoesNotExist' && Object.hasOwn(labels, textAt(one, 'key') ?? '');
  if (selector.get('matchExpressions').items.some(isForbidden)) return [];

  const guesses = mentioned.map((one): Cluster => {
    const name = stringAt(one, 'name') ?? stringAt(one, 'nameNormalized');
    const server = stringAt(one, 'server');
    return {
      name: name ?? UNKNOWN,
      server: server ?? UNKNOWN,
      labels,
      annotations: {},
      unknown: ['name', 'server', 'labels', 'annotations'],
    };
  });
  const isKnown = ({ name, server }: Cluster): boolean =>
    known.some((one) => normalized(one.name) === normalized(name) || one.server === server);
  return uniqueBy(
    guesses.filter((guess) => !isKnown(guess)),
    ({ name, server }) => `${name} ${server}`,
  );
}

function parametersOf(cluster: Cluster, { reading, isGo }: GeneratorContext): DataMap {
  const { name, server, project = '', unknown } = cluster;
  const parts = (['labels', 'annotations'] as const).map((part) => {
    const missing = unknown.includes(part) ? reading[part].map((key) => [key, UNKNOWN] as const) : [];
    return [part, { ...Object.fromEntries(missing), ...cluster[part] }] as const;
  });
  const metadata = Object.fromEntries(parts.filter(([, pairs]) => Object.keys(pairs).length > 0));
  const data = { name, nameNormalized: normalized(name), server, project, ...(cluster !== IN_CLUSTER && { metadata }) };
  return isGo ? data : flattened(data);
}

/** `spec` is that of the ApplicationSet, and `generator` one of its own. */
export function clusterReadingOf(spec: DataMap, generator: Data): ClusterReading {
  const { destination, project: _, ...deployed } = mapAt(spec, 'template', 'spec');
  const actions = actionsIn([
    deployed,
    stringAt(destination, 'namespace') ?? '',
    spec['templatePatch'] ?? '',
    generator,
  ]);
  // Merges and selectors that go by a name are followed, but those that go by labels cannot be.
  const clusterGenerators = valuesUnder(generator, 'clusters');
  const keys = ['mergeKeys', 'selector'].flatMap((key) => valuesUnder(generator, key));
  const goesByLabels = clusterGenerators.length > 1 || JSON.stringify(keys).includes('"metadata');
  const facts = (Object.keys(READS) as ClusterFact[]).filter(
    (fact) => actions.some((action) => READS[fact].test(action)) || (fact === 'labels' && goesByLabels),
  );
  const read = [...actionsIn(spec).join().matchAll(METADATA_KEY)];
  const keysOf = (part: string): string[] =>
    read.filter((match) => match[1] === part).map((match) => match[2] ?? match[3] ?? '');
  return { facts, labels: keysOf('labels'), annotations: keysOf('annotations') };
}

/** The clusters that the `selector` beside a generator lets through by name. */
export function clustersNamedBy(selector: Data | undefined): DataMap[] {
  const listed = listAt(selector, 'matchExpressions')
    .filter((one) => stringAt(one, 'operator') === 'In')
    .flatMap((one) => listAt(one, 'values').map((value) => ({ [stringAt(one, 'key') ?? '']: value })));
  return [mapAt(selector, 'matchLabels'), ...listed].filter(namesCluster);
}

export function namesCluster(parameters: DataMap): boolean {
  return ['name', 'nameNormalized', 'server'].some((key) => Object.hasOwn(parameters, key));
}
