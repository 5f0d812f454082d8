// Which of the Applications that were generated for clusters that are not known are worth judging.
import { isOwnServer } from '../../kubernetes/declaration';
import { uniqueBy } from '../../util/collections';
import { mapAt, mapStrings, stringAt, valuesUnder } from '../../yaml/data';
import type { Data, DataMap } from '../../yaml/node';
import { isThisRepositoryByName } from '../repositories';
import type { Sources } from '../sources';
import type { Assembly } from './assembled';
import { UNKNOWN } from './clusters-generator';

export interface GeneratedApplication extends Assembly {
  /** Its cluster may not be there. */
  readonly isGuess?: boolean;
}

/** Podmit reads this as a value that it cannot see, and as a destination that may be any cluster. */
const UNSEEN = '${CLUSTER}';
/** Without these, there is no telling what is deployed. */
const ESSENTIALS = [
  'repoURL',
  'path',
  'chart',
  'targetRevision',
  'valueFiles',
  'components',
  'releaseName',
  'namespace',
];

/** `isInDoubt` means that a note already says that Applications may be missing. */
export function worthJudging(
  all: readonly GeneratedApplication[],
  isInDoubt: boolean,
  sources: Sources,
): GeneratedApplication[] {
  const marked = all.map((one) => {
    const spec = mapStrings(mapAt(one.data, 'spec'), (text) => text.replaceAll(UNKNOWN, UNSEEN), { inKeys: true });
    return { ...one, data: { ...mapAt(one.data), spec } };
  });
  const whole = marked.filter(
    ({ data }) =>
      !isInDoubt || !JSON.stringify(ESSENTIALS.map((key) => valuesUnder(mapAt(data, 'spec'), key))).includes(UNSEEN),
  );
  // Overlays often share one list of clusters, and have folders only for their own.
  const likely = withFolders(whole, sources);
  // One stays, so that a path that is wrong for all gets its note.
  const kept = likely.length > 0 || isInDoubt ? likely : whole.slice(0, 1);
  const certain = kept.filter(({ isGuess }) => !isGuess);
  const judged = new Set(certain.map(({ data }) => deployedBy(data)));
  const guesses = uniqueBy(
    kept.filter(({ isGuess }) => isGuess),
    ({ data }) => deployedBy(data),
  );
  return [...certain, ...guesses.filter(({ data }) => !judged.has(deployedBy(data)))];
}

/** Without the guesses whose folder this project should have, and has not. */
function withFolders(all: readonly GeneratedApplication[], sources: Sources): GeneratedApplication[] {
  const urlOf = ({ data }: Assembly): string | undefined => stringAt(data, 'spec', 'source', 'repoURL');
  const hasFolder = ({ data }: Assembly): boolean =>
    sources.guard.resolve(sources.root, stringAt(data, 'spec', 'source', 'path') || '.').kind === 'folder';
  const seenHere = new Set(all.filter(hasFolder).map(urlOf));
  const isFromHere = (one: Assembly): boolean =>
    seenHere.has(urlOf(one)) || isThisRepositoryByName(urlOf(one), sources);
  return all.filter((one) => !one.isGuess || hasFolder(one) || !isFromHere(one));
}

/** Equal for Applications that deploy the same, and not to different clusters that have a name. */
function deployedBy(application: Data): string {
  const { destination, ...rest }: DataMap = mapAt(application, 'spec');
  const cluster = stringAt(destination, 'name') || stringAt(destination, 'server') || UNSEEN;
  const isNamed = cluster !== 'in-cluster' && !isOwnServer(cluster) && !cluster.includes(UNSEEN);
  return JSON.stringify([rest, stringAt(destination, 'namespace'), isNamed && cluster]);
}
