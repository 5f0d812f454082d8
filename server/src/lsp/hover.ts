import type { Hover, Position } from 'vscode-languageserver';
import type { Finding, ImageReport } from '../engine/report';
import type { ImageSigner } from '../images/result';
import { formatStandard } from '../kubernetes/standard';
import { findRule } from '../rules';
import { labelOf } from '../service/images';
import { overlaps, type Span } from '../yaml/span';
import type { Abilities } from './abilities';
import { pageOf } from './diagnostics';
import { rangeOf } from './documents';
import { MARKDOWN, PLAIN_TEXT, type Markup } from './markup';
import type { Review } from './reviews';

const AGE_UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

/** What is known of the image under the pointer, or else what the rules that are broken there ask for. */
export function hover(review: Review, position: Position, can: Abilities): Hover | null {
  const markup = can.markdown ? MARKDOWN : PLAIN_TEXT;
  const offset = review.lines.offsetAt(position);
  const isHere = ({ span }: { span: Span }): boolean => overlaps(span, { start: offset, end: offset });
  const [images, findings] = [review.report.images.filter(isHere), review.findings.filter(isHere)];
  const [first] = [...images, ...findings];
  if (!first) return null;
  const paragraphs =
    images.length > 0
      ? images.map((image) => describeImage(review, image, markup))
      : [...findings.flatMap(({ rule }) => describeRule(rule, markup)), ...describeLevels(review, findings, markup)];
  return {
    contents: { kind: markup.kind, value: [...new Set(paragraphs)].join('\n\n') },
    range: rangeOf(review.lines, first.span),
  };
}

function describeRule(id: string, { link }: Markup): string[] {
  const rule = findRule(id);
  return rule ? [`${link(id, pageOf(id))}: ${rule.summary}`] : [];
}

function describeLevels({ report }: Review, findings: readonly Finding[], { code, text }: Markup): string[] {
  const judged = findings.filter(({ rule }) => findRule(rule)?.group === 'Pod Security');
  return report.workloads
    .filter(({ workload }) => judged.some((finding) => finding.workload === workload))
    .map(({ standard }) => `The level is ${code(formatStandard(standard))}, ${text(standard.source)}.`);
}

function describeImage({ verdicts, pending }: Review, image: ImageReport, markup: Markup): string {
  const { code, strong, text } = markup;
  const verdict = verdicts.get(image);
  if (!verdict) return `${code(image.use.text)} ${pending.has(image) ? 'is being' : 'has not been'} verified.`;
  const { detail, signers, digest, attestationTypes, checkedAt } = verdict;
  const facts: [string, string | undefined][] = [
    // In a chart or an overlay, the line may hold only a part of the reference.
    ['Image', image.via.length > 0 ? code(image.use.text) : undefined],
    ...signers.flatMap((signer) => factsOf(signer, markup)),
    ['Digest', digest && code(digest)],
    ['Attestations', attestationTypes.map(code).join(', ')],
    ['Checked', checkedAt === undefined ? undefined : ageOf(checkedAt)],
  ];
  const list = facts.flatMap(([name, value]) => (value ? `- ${name}: ${value}` : []));
  return [`${strong(labelOf(verdict))}: ${text(detail)}`, list.join('\n')].filter(Boolean).join('\n\n');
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
