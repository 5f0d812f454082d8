import type { Hover, Position } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { compareModes, describeClusters, type Finding, isNote, quoteApiServer } from '../findings/finding';
import { findRule } from '../rules';
import type { ShownFile } from '../service/basis';
import { groupBy, isDefined } from '../util/collections';
import { overlaps, type Span } from '../yaml/span';
import type { ClientFeatures } from './capabilities';
import { linkTo } from './diagnostics';
import { rangeOf } from './documents';
import { ageOf, describeImage, imagesAt } from './image-hover';
import { MARKDOWN, type Markup, masking, PLAIN_TEXT } from './markup';

/** VS Code puts each finding's message above the text, in a hover of fixed height. Past this many, it leaves no room for that part. */
const ROOM = { quote: 2, level: 3 };

/** What the cluster will do about the findings under the pointer and what cures them, and then the images there. */
export function hover(state: ShownFile, lines: TextDocument, position: Position, can: ClientFeatures): Hover | null {
  const markup = masking(can.markdown ? MARKDOWN : PLAIN_TEXT, state.secrets);
  const offset = lines.offsetAt(position);
  const isHere = ({ span }: { span: Span }): boolean => overlaps(span, { start: offset, end: offset });
  const images = imagesAt(state, offset);
  const findings = state.findings.filter(isHere);
  const [first] = [...images, ...findings];
  if (!first) return null;

  // An image's own text tells of its findings.
  const told = findings.filter(({ rule }) => images.length === 0 || findRule(rule)?.group !== 'Images');
  // VS Code shows each finding's message and the link to its rule above this text. Other editors may show neither.
  const named = can.customMessages ? [] : told;
  const paragraphs = [
    ...describeVerdicts(
      state.clusterCount === 1 ? told.map(withoutClusters) : told,
      markup,
      can.customMessages ? findings.length : 0,
    ),
    ...named.map((finding) => describeRule(finding, markup, can)),
    ...images.map((image) => describeImage(state, image, markup, can.customMessages ? findings : [])),
  ];
  if (paragraphs.length === 0) return null;
  return {
    contents: { kind: markup.kind, value: [...new Set(paragraphs)].join('\n\n') },
    range: rangeOf(lines, first.span),
  };
}

function withoutClusters(finding: Finding): Finding {
  return { ...finding, clusters: undefined };
}

/** The gravest verdict and the cure, and then the reasons and the other verdicts. Each is said once. */
function describeVerdicts(findings: readonly Finding[], { strong, text }: Markup, messagesAbove: number): string[] {
  const explained = findings.filter(({ explanation }) => explanation).sort((a, b) => compareModes(a.mode, b.mode));
  const alike = groupBy(explained, ({ explanation, clusters = [] }) => `${explanation?.outcome} ${clusters.join()}`);
  return [...alike.values()].flatMap((same, index) => {
    const [{ explanation, clusters }] = same;
    const [, outcome, reason] = /^(.*?)\.(?: (.*))?$/s.exec(explanation?.outcome ?? '') ?? [];
    const askedAt = explanation?.dryRun?.askedAt;
    const where = askedAt === undefined ? describeClusters(clusters) : `(dry run, ${ageOf(askedAt)})`;
    const verdict = `${[outcome, where].filter(isDefined).join(' ')}.`;
    const quote = quoteApiServer(same.flatMap((finding) => finding.explanation?.phrases ?? []));
    // The status bar names the level's origin too, but nothing else has a policy's reason.
    const hasRoom = quote === undefined || messagesAbove <= ROOM.level;
    const more = text([hasRoom && reason, messagesAbove <= ROOM.quote && quote].filter(Boolean).join(' '));
    if (index > 0) return `${strong(verdict)} ${more}`.trim();
    // What a dry run could not tell is not for the user to change.
    const open = explained.filter((finding) => !isNote(finding) || !finding.explanation?.dryRun);
    return [`${strong(verdict)} ${open.length > 0 ? cureOf(open) : ''}`.trim(), more].filter(Boolean);
  });
}

/** The messages say what to set. Fixes are tried only when the lightbulb opens, which says why if one fails. */
function cureOf(findings: readonly Finding[]): string {
  const { length } = findings.filter(({ explanation }) => explanation?.hasProposal);
  if (length === 0) return 'This takes a change by hand.';
  if (length < findings.length) return `Open the lightbulb to fix ${length} of these ${findings.length} findings.`;
  if (!findings.every(({ missing }) => missing)) return 'Open the lightbulb to fix this.';
  return `Open the lightbulb to add the missing ${length > 1 ? 'settings' : 'setting'}.`;
}

function describeRule({ rule: id }: Finding, { link }: Markup, can: ClientFeatures): string {
  const summary = findRule(id)?.summary ?? '';
  return `${link(id, linkTo(id, can))}: ${summary}`;
}
