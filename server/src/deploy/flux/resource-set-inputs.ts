// The sets of inputs that a ResourceSet's templates are filled with.
import { stringsOf } from '../../kubernetes/resource';
import { selects } from '../../kubernetes/selector';
import { uniqueBy } from '../../util/collections';
import { type DataMap, isDataMap } from '../../yaml/node';
import { NotRendered } from '../not-rendered';
import { below, itemsBelow, type Origin } from '../origin';
import { type PlanContext, textAt } from '../references';

export interface Inputs {
  readonly sets: readonly DataMap[];
  /** Why the cluster may have others. */
  readonly doubts: readonly NotRendered[];
}

/** The ResourceSet itself, or a ResourceSetInputProvider. */
interface Provider {
  readonly name: string;
  readonly sets: readonly DataMap[];
  /** Set if its one set is only a sample. */
  readonly doubt?: NotRendered;
}

const PROVIDER_KIND = 'ResourceSetInputProvider';
const MAX_PERMUTATIONS = 10_000;
/** What providers take from a git host or a registry. Each text is a placeholder, which no rule takes for a value. */
const SAMPLE: DataMap = {
  ...Object.fromEntries(
    ['author', 'branch', 'digest', 'sha', 'slug', 'tag', 'title'].map((key) => [key, `\${${key}}`]),
  ),
  labels: [],
};
const SAMPLE_CURE =
  'Pipe "flux-operator build resourceset -f FILE --inputs-from SAMPLES" to "podmit check -", with sample inputs.';

export async function inputsOf(declaration: Origin, context: PlanContext): Promise<Inputs> {
  const spec = below(declaration, 'spec');
  const references = itemsBelow(spec, 'inputsFrom');
  const results = (await Promise.all(references.map((reference) => providersOf(reference, context)))).flat();
  const found = results.filter((result): result is Provider => !(result instanceof NotRendered));
  const doubts = [
    ...new Set(results.flatMap((result) => (result instanceof NotRendered ? result : (result.doubt ?? [])))),
  ];
  const own = spec.value.get('inputs').items.map((input) => input.toData());
  const providers = [
    providerOf(declaration, own.filter(isDataMap), context),
    ...uniqueBy(found, ({ name }) => name).sort((a, b) => (a.name < b.name ? -1 : 1)),
  ];

  const strategy = below(spec, 'inputStrategy');
  const permutes = textAt(strategy.value, 'name') === 'Permute';
  const sets = permutes ? permutationsOf(providers, strategy) : providers.flatMap((provider) => provider.sets);
  if (doubts[0] && (sets.length === 0 || (permutes && found.length < results.length))) throw doubts[0];
  // A set with no inputs and no providers is filled once.
  return { sets: sets.length + references.length === 0 ? [{}] : sets, doubts };
}

/** Those that an entry of `inputsFrom` names or selects. */
async function providersOf(reference: Origin, context: PlanContext): Promise<(Provider | NotRendered)[]> {
  const named = textAt(reference.value, 'name');
  const selector = reference.value.get('selector');
  const isMeant = ({ value }: Origin): boolean =>
    named !== undefined || selects(selector, { known: stringsOf(value.get('metadata', 'labels')) }) === true;
  const names = named === undefined ? context.namesOf(PROVIDER_KIND) : [named];
  const candidates = await Promise.all(
    names.map((name) => context.find({ kind: PROVIDER_KIND, name, namespace: context.namespace })),
  );
  const meant = candidates.filter((one) => one !== undefined).filter(isMeant);
  if (meant.length === 0) {
    const reason = `the project has no ${PROVIDER_KIND} ${named ?? 'that its selector matches'}`;
    return [new NotRendered(reason, undefined, 'Add it to the repository.').about(reference)];
  }
  return meant.map((provider) => {
    const { name } = provider.resource;
    const type = textAt(provider.value, 'spec', 'type');
    const written = provider.value.get('spec', 'defaultValues').toData();
    // The cluster makes the ID from what only it knows, so it is some other number there.
    const defaults = { ...(isDataMap(written) ? written : {}), id: idOf(name) };
    if (type === 'Static') return providerOf(provider, [defaults], context);
    const reason = `only the cluster knows the inputs that ${PROVIDER_KIND} ${name} finds as a ${type}`;
    const doubt = new NotRendered(reason, undefined, SAMPLE_CURE).about(reference);
    return { ...providerOf(provider, [{ ...SAMPLE, ...defaults }], context), doubt };
  });
}

function providerOf({ resource }: Origin, sets: readonly DataMap[], { namespace = '' }: PlanContext): Provider {
  const { kind, name } = resource;
  const provider = { apiVersion: 'fluxcd.controlplane.io/v1', kind, name, namespace };
  return { name, sets: sets.map((set) => ({ ...set, provider })) };
}

/** Each way to take one set from every provider. A set is then found under its provider's name. */
function permutationsOf(all: readonly Provider[], strategy: Origin): DataMap[] {
  const includesEmpty = strategy.value.get('includeEmptyProviders').boolean === true;
  const providers = all.filter(({ sets }) => includesEmpty || sets.length > 0);
  if (providers.reduce((count, { sets }) => count * sets.length, 1) > MAX_PERMUTATIONS) {
    const reason = `its inputs have more than ${MAX_PERMUTATIONS} permutations, which Flux Operator refuses`;
    throw new NotRendered(reason, undefined, 'Split it into several sets.').about(strategy);
  }
  let permutations = providers.length > 0 ? [{ chosen: {}, choices: [] as string[] }] : [];
  for (const { name, sets } of providers) {
    const key = (name.match(/[a-z\d]+/g) ?? []).join('_');
    permutations = permutations.flatMap(({ chosen, choices }) =>
      sets.map((set, index) => ({ chosen: { ...chosen, [key]: set }, choices: [...choices, `${key}=${index}`] })),
    );
  }
  return permutations.map(({ chosen, choices }) => ({ ...chosen, id: idOf(choices.join('/')) }));
}

/** The Adler-32 checksum, in decimal. */
function idOf(text: string): string {
  const modulus = 65_521;
  let [low, high] = [1, 0];
  for (const byte of Buffer.from(text)) {
    low = (low + byte) % modulus;
    high = (high + low) % modulus;
  }
  return String(high * 2 ** 16 + low);
}
