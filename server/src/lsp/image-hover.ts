// What a hover says of an image.
import type { Finding } from '../findings/finding';
import { type ImageSigner, type UnnamedSigner, withoutDigest } from '../images/result';
import type { ShownFile, Surroundings } from '../service/basis';
import { partsOf, partsOfOthers } from '../service/image-parts';
import { labelOf } from '../service/images';
import type { ShownImage } from '../service/shown-image';
import { overlaps } from '../yaml/span';
import { describeTargets } from './diagnostics';
import type { Markup } from './markup';

const UNNAMED: Readonly<Record<UnnamedSigner, string>> = {
  key: 'A signature was made with a key. To verify it, choose "Trust a public key…" from the lightbulb.',
  notary: 'It has a Notary signature. To verify that, name its certificates under images.trust in .podmit.yaml.',
  'unknown-authority':
    "The trusted root does not know a signature's authority. For a private Sigstore, set images.trustedRoot in .podmit.yaml.",
};

const AGE_UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

/** An image that has a part there comes with the span of that part. */
export function imagesAt({ images, imagesElsewhere, text }: ShownFile, offset: number): ShownImage[] {
  const isHere = ({ span }: ShownImage): boolean => overlaps(span, { start: offset, end: offset });
  const rendered = images
    .filter((image) => image.via.length > 0 && !isHere(image))
    .map((image) => ({ ...image, reference: image.image }));
  const others = imagesElsewhere.map((image) => ({ ...image, reference: image.image }));
  return [...images, ...partsOf(rendered, text, offset), ...partsOfOthers(others, text, offset)].filter(isHere);
}

/** `above` are the findings whose messages the editor shows with it. */
export function describeImage(
  { root, clusterCount }: Surroundings,
  image: ShownImage,
  markup: Markup,
  above: readonly Finding[],
): string {
  const { code, strong, text } = markup;
  const { verdict, lookingUp, addedBy } = image;
  // A digest would take up two lines of the hover.
  if (!verdict) return `${code(withoutDigest(image.image))} ${lookingUp ? 'is being' : 'has not been'} verified.`;
  const { detail, signers, digest, attestationTypes, checkedAt, unnamed = [] } = verdict;
  const tagged = verdict.tag?.current;
  const targets = describeTargets(root, image.via);
  const facts: [string, string | undefined][] = [
    // In a chart or an overlay, the line may hold only a part of the reference.
    ['Image', image.via.length > 0 || addedBy ? code(image.image) : undefined],
    ['Added by', addedBy && text(addedBy)],
    ['Rendered through', targets && text(targets)],
    ['Clusters', clusterCount === 1 ? undefined : image.clusters && text(image.clusters.join(', '))],
    ...signers.flatMap((signer) => factsOf(signer, markup)),
    ['Digest', digest && code(digest)],
    ['The tag now names', tagged?.digest && `${code(tagged.digest)} (${labelOf(tagged)})`],
    ['Attestations', attestationTypes.map(code).join(', ')],
    ['Checked', checkedAt === undefined ? undefined : ageOf(checkedAt)],
  ];
  const list = facts.flatMap(([name, value]) => (value ? `- ${name}: ${value}` : []));
  return [
    strong(labelOf(verdict)) + (above.some(({ message }) => message.includes(detail)) ? '' : `: ${text(detail)}`),
    ...[...new Set(unnamed)].map((why) => text(UNNAMED[why])),
    list.join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function factsOf(signer: ImageSigner, { code }: Markup): [string, string | undefined][] {
  const { subject, key, issuer, sourceRepository, signedAt } = signer;
  return [
    ['Signer', subject && code(subject)],
    ['Key', key && code(key)],
    ['Issuer', issuer && code(issuer)],
    ['Source repository', sourceRepository && code(sourceRepository)],
    [
      'Signed',
      signedAt === undefined ? undefined : `${new Date(signedAt).toISOString().slice(0, 16).replace('T', ' ')} UTC`,
    ],
  ];
}

export function ageOf(time: number): string {
  const age = Date.now() - time;
  const [unit, length] = AGE_UNITS.find(([, ms]) => age >= ms) ?? [];
  return unit ? new Intl.RelativeTimeFormat('en').format(-Math.floor(age / length), unit) : 'just now';
}
