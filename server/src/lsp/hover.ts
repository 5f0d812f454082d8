import type { Hover, Position } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { describeClusters, type Finding, quoteApiServer } from '../findings/finding';
import { findRule } from '../rules';
import type { ShownFile } from '../service/basis';
import { isDefined } from '../util/collections';
import { overlaps, type Span } from '../yaml/span';
import type { ClientFeatures } from './capabilities';
import { linkTo } from './diagnostics';
import { rangeOf } from './documents';
import { describeImage, imagesAt } from './image-hover';
import { MARKDOWN, type Markup, masking, PLAIN_TEXT } from './markup';

/** What is known of the image under the pointer, or else what the cluster will do about the findings there, and why. */
export function hover(state: ShownFile, lines: TextDocument, position: Position, can: ClientFeatures): Hover | null {
  const markup = masking(can.markdown ? MARKDOWN : PLAIN_TEXT, state.secrets);
  const offset = lines.offsetAt(position);
  const isHere = ({ span }: { span: Span }): boolean => overlaps(span, { start: offset, end: offset });
  const images = imagesAt(state, offset);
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
