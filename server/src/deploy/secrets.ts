// Follows the text of Secrets into a rendering, so that nothing that is said of the rendering shows it.
import { contentsOfSecret, secretsOf } from '../project/secrets';
import { joinSecrets, type Secrets } from '../util/mask';
import { lazy } from '../util/memo';
import { NotRendered, orReason } from './not-rendered';
import type { Origin } from './origin';
import type { FetchedChart, FetchedContent } from './remote/remote';
import type { Renderable, RenderContext, Rendering } from './target';

export interface SecretInputs {
  /** The decoded entries of the Secrets that the rendering reads. */
  readonly contents: readonly string[];
  /** Only an error can quote them, since nothing copies them into another resource. */
  readonly stayPut?: boolean;
  /** Those of the renderings that it takes resources from. */
  readonly inherited?: Secrets;
  /** The other texts that go into it. */
  readonly publicTexts: () => readonly string[];
}

const DOCUMENT_START = /^(?=---)/m;
const IS_SECRET = /^kind: *["']?Secret\b/m;
const GENERATORS = /^secretGenerator:.*\r?\n(?:(?:[ \t#-].*)?\r?\n)*/gm;
const MAY_HOLD_SECRET = /kind\W+Secret\b|secretGenerator/i;

/** The rendering gets its `secrets`. They are masked in the reason why it fails, in whole or in part. */
export async function withSecrets(inputs: SecretInputs, run: () => Promise<Rendering>): Promise<Rendering> {
  const { contents, stayPut, inherited, publicTexts } = inputs;
  if (contents.length === 0 && !inherited?.length) return run();
  const rendering = await orReason(run);
  const ofChart = rendering instanceof NotRendered ? undefined : rendering.publicTexts;
  const publicText = lazy(() => [...publicTexts(), ...(ofChart?.() ?? [])].join('\n'));
  const secretsIn = (shown: string): Secrets =>
    joinSecrets([inherited, contents.length > 0 ? secretsOf(contents, shown, publicText()) : []]);
  const masked = (reason: NotRendered): NotRendered => reason.masked(secretsIn(`${reason.message}\n${reason.cure}`));

  if (rendering instanceof NotRendered) throw masked(rendering);
  if (stayPut) return rendering;
  // No message quotes a Secret of the output itself, and a target that reads one finds its contents there.
  const secrets = joinSecrets([rendering.secrets, secretsIn(withoutDocuments(rendering.text, IS_SECRET))]);
  return { ...rendering, secrets, unrenderedParts: rendering.unrenderedParts?.map(masked) };
}

/** Renders what a declaration deploys. `inputs` are the declaration and the resources that it refers to. */
export function renderWithInputs(
  deployed: Renderable,
  inputs: readonly Origin[],
  context: RenderContext,
): Promise<Rendering> {
  const inherited = joinSecrets(inputs.map(({ rendering }) => rendering.secrets));
  const charts: FetchedChart[] = [];
  const fetched: FetchedContent = {
    file: (file) => context.fetched.file(file),
    async chart(wanted) {
      // Its address may have come from a Secret too, and a fetch tells of it.
      const chart = await context.fetched.chart({ ...wanted, secrets: inherited });
      charts.push(chart);
      return chart;
    },
  };
  const publicTexts = (): string[] => [
    ...inputs.filter(({ resource }) => resource.kind !== 'Secret').map(({ value }) => JSON.stringify(value.toData())),
    ...[...new Set(inputs.map(({ rendering }) => rendering))].flatMap((rendering) => rendering.publicTexts?.() ?? []),
    ...deployed.files().map((file) => publicPartOf(context.sources.text(file))),
    ...charts.flatMap(({ mount }) => [...mount.files.values()].filter((content) => typeof content === 'string')),
  ];
  const contents = inputs.flatMap(({ resource }) => contentsOfSecret(resource));
  return withSecrets({ contents, inherited, publicTexts }, () => deployed.render({ ...context, fetched }));
}

/** The part of a file that certainly holds no Secret. */
export function publicPartOf(text = ''): string {
  return withoutDocuments(`${text}\n`.replace(GENERATORS, ''), MAY_HOLD_SECRET);
}

function withoutDocuments(text: string, unwanted: RegExp): string {
  return text
    .split(DOCUMENT_START)
    .filter((document) => !unwanted.test(document))
    .join('');
}
