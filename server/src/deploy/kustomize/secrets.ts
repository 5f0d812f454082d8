// The Secrets that an overlay holds or generates. Kustomize quotes its input in many of its errors.
import { resourcesOf } from '../../kubernetes/resource';
import { contentsOfSecret } from '../../project/secrets';
import { publicPartOf, type SecretInputs } from '../secrets';
import type { Sources } from '../sources';
import { listed } from './fields';
import type { Generated } from './model';
import type { OverlayTree } from './tree';

/** In a literal or a line of an env file, the name is no secret. Base64 may end in `=` as well. */
const NAME = /^[\w.-]+=(?=[^=\r\n])/;
/** The ways in which Kustomize copies a value from one resource to another. */
const COPIES = /\b(?:replacements|vars|ReplacementTransformer)\b/i;

/** `files` are all that the overlay includes of the project. */
export function secretInputsOf(
  { kustomizations }: OverlayTree,
  files: readonly string[],
  sources: Sources,
): SecretInputs {
  const generators = kustomizations.flatMap((one) => one.generators).filter(({ kind }) => kind === 'Secret');
  const written = files
    .filter((file) => sources.text(file)?.includes('Secret'))
    .flatMap((file) => sources.documents(file).flatMap(resourcesOf));
  const instructions = kustomizations.flatMap((one) => one.instructions);
  return {
    contents: [...generators.flatMap((one) => contentsOfGenerator(one, sources)), ...written.flatMap(contentsOfSecret)],
    stayPut: !instructions.some((file) => COPIES.test(sources.text(file) ?? '')),
    publicTexts: () => files.map((file) => publicPartOf(sources.text(file))),
  };
}

function contentsOfGenerator({ entry, files }: Generated, sources: Sources): string[] {
  const textOf = ({ file }: { readonly file: string }): string => sources.text(file) ?? '';
  const literals = listed(entry.value, 'literals').map(({ scalar }) => String(scalar ?? ''));
  const lines = files.filter(({ key }) => key === undefined).flatMap((envFile) => textOf(envFile).split('\n'));
  const wholeFiles = files.filter(({ key }) => key !== undefined).map(textOf);
  return [...[...literals, ...lines].map((pair) => pair.replace(NAME, '')), ...wholeFiles];
}
