// Follows the text of Secrets into a build, so that nothing that is said of the build shows it.
import { contentsOfSecret, secretsOf } from '../project/secrets';
import { joinSecrets, type Secrets } from '../util/mask';
import { lazy } from '../util/memo';
import type { Origin } from './derived';
import { NotRendered, orReason } from './not-rendered';
import type { FetchedChart, FetchedContent } from './remote/remote';
import type { Build, BuildContext, Renderable } from './target';

export interface SecretInputs {
  /** The decoded entries of the Secrets that the build reads. */
  readonly contents: readonly string[];
  /** Only an error can quote them, since nothing copies them into another resource. */
  readonly stayPut?: boolean;
  /** Those of the builds that it takes resources from. */
  readonly inherited?: Secrets;
  /** The other texts that go into it. */
  readonly publicTexts: () => readonly string[];
}

const DOCUMENT_START = /^(?=---)/m;
const IS_SECRET = /^kind: *["']?Secret\b/m;
const GENERATORS = /^secretGenerator:.*\r?\n(?:(?:[ \t#-].*)?\r?\n)*/gm;
const MAY_HOLD_SECRET = /kind\W+Secret\b|secretGenerator/i;

/** The build gets its `secrets`. They are masked in the reason why it fails, in whole or in part. */
export async function withSecrets(inputs: SecretInputs, run: () => Promise<Build>): Promise<Build> {
  const { contents, stayPut, inherited, publicTexts } = inputs;
  if (contents.length === 0 && !inherited?.length) return run();
  const publicText = lazy(() => publicTexts().join('\n'));
  const secretsIn = (shown: string): Secrets =>
    joinSecrets([inherited, contents.length > 0 ? secretsOf(contents, shown, publicText()) : []]);
  const masked = (reason: NotRendered): NotRendered => reason.masked(secretsIn(`${reason.message}\n${reason.cure}`));

  const build = await orReason(run);
  if (build instanceof NotRendered) throw masked(build);
  if (stayPut) return build;
  // No message quotes a Secret of the output itself, and a target that reads one finds its contents there.
  const secrets = joinSecrets([build.secrets, secretsIn(withoutDocuments(build.text, IS_SECRET))]);
  return { ...build, secrets, gaps: build.gaps?.map(masked) };
}

/** Builds what a declaration deploys. `inputs` are the declaration and the resources that it refers to. */
export function buildWithInputs(
  deployed: Renderable,
  inputs: readonly Origin[],
  context: BuildContext,
): Promise<Build> {
  const inherited = joinSecrets(inputs.map(({ build }) => build.secrets));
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
    ...deployed.files().map((file) => publicPartOf(context.sources.text(file))),
    ...charts.flatMap(({ mount }) => [...mount.files.values()].filter((content) => typeof content === 'string')),
  ];
  const contents = inputs.flatMap(({ resource }) => contentsOfSecret(resource));
  return withSecrets({ contents, inherited, publicTexts }, () => deployed.build({ ...context, fetched }));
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
