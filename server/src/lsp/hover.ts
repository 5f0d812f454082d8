import type { Hover, Position } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { describeClusters, type Finding, quoteApiServer } from '../findings/finding';
import type { ImageSigner, UnnamedSigner } from '../images/result';
import { findRule } from '../rules';
import type { ShownFile, ShownImage } from '../service/basis';
import { labelOf } from '../service/images';
import { isDefined } from '../util/collections';
import { overlaps, type Span } from '../yaml/span';
import type { ClientFeatures } from './capabilities';
import { describeTargets, linkTo } from './diagnostics';
import { rangeOf } from './documents';
import { MARKDOWN, type Markup, masking, PLAIN_TEXT } from './markup';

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

/** What is known of the image under the pointer, or else what the cluster will do about the findings there, and why. */
export function hover(state: ShownFile, lines: TextDocument, position: Position, can: ClientFeatures): Hover | null {
  const markup = masking(can.markdown ? MARKDOWN : PLAIN_TEXT, state.secrets);
  const offset = lines.offsetAt(position);
  const isHere = ({ span }: { span: Span }): boolean => overlaps(span, { start: offset, end: offset });
  const images = state.images.filter(isHere);
  const findings = state.findings.filter(isHere);
  const [first] = [...images, ...findings];
  if (!first) return null;

  const paragraphs =
    images.length > 0
      ? images.map((image) => describeImage(state.root, image, markup))
      : [
          ...findings.map((finding) => describeOutcome(finding, markup)),
          ...findings.map((finding) => describeRule(finding, markup, can)),
        ];
  return {
    contents: { kind: markup.kind, value: [...new Set(paragraphs.filter(isDefined))].join('\n\n') },
    range: rangeOf(lines, first.span),
  };
}

function describeOutcome({ explanation, clusters }: Finding, { text }: Markup): string | undefined {
  const where = describeClusters(clusters);
  const sentences = [explanation?.outcome, where && `This holds ${where}.`].filter(isDefined);
  return sentences.length > 0 ? text(sentences.join(' ')) : undefined;
}

function describeRule({ rule: id, explanation }: Finding, { link, text }: Markup, can: ClientFeatures): string {
  const quote = quoteApiServer(explanation?.phrases);
  const words = quote ? ` ${text(quote)}` : '';
  return `${link(id, linkTo(id, can))}: ${findRule(id)?.summary}${words}`;
}

function describeImage(root: string, image: ShownImage, markup: Markup): string {
  const { code, strong, text } = markup;
  const { verdict, lookingUp, addedBy } = image;
  if (!verdict) return `${code(image.image)} ${lookingUp ? 'is being' : 'has not been'} verified.`;
  const { detail, signers, digest, attestationTypes, checkedAt, unnamed = [] } = verdict;
  const targets = describeTargets(root, image.via);
  const facts: [string, string | undefined][] = [
    // In a chart or an overlay, the line may hold only a part of the reference.
    ['Image', image.via.length > 0 || addedBy ? code(image.image) : undefined],
    ['Added by', addedBy && text(addedBy)],
    ['Rendered through', targets && text(targets)],
    ['Clusters', image.clusters && text(image.clusters.join(', '))],
    ...signers.flatMap((signer) => factsOf(signer, markup)),
    ['Digest', digest && code(digest)],
    ['Attestations', attestationTypes.map(code).join(', ')],
    ['Checked', checkedAt === undefined ? undefined : ageOf(checkedAt)],
  ];
  const list = facts.flatMap(([name, value]) => (value ? `- ${name}: ${value}` : []));
  return [
    `${strong(labelOf(verdict))}: ${text(detail)}`,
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

function ageOf(time: number): string {
  const age = Date.now() - time;
  const [unit, length] = AGE_UNITS.find(([, ms]) => age >= ms) ?? [];
  return unit ? new Intl.RelativeTimeFormat('en').format(-Math.floor(age / length), unit) : 'just now';
}
