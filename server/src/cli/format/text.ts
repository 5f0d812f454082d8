// Draws the text format. `blocks.ts` decides what is said where.
import stringWidth from 'fast-string-width';
import { describeClusters } from '../../findings/finding';
import { describeWorkloadName } from '../../findings/fix';
import type { ImageSigner } from '../../images/result';
import type { Mended } from '../../service/gate/mended';
import { listOf } from '../../util/words';
import type { Excerpt } from '../positions';
import type { ImageResult } from '../file-result';
import type { Results } from '../result';
import { type Colors, printable, type OutputStyle } from '../terminal';
import {
  type TextBlock,
  type Remarks,
  type Frame,
  type FrameLabel,
  type TextLayout,
  layOut,
  type NoteList,
} from './blocks';
import { findingsOf, placeOf, type Shown } from './groups';
import { labelOfFinding, SEVERITY_NOUNS, summaryLines } from './summary';

const MOST_LISTED = 10;
/** Labels that would start further right go below the underline. */
const MAX_LABEL_COLUMN = 40;

type Paint = (text: string) => string;

export function formatText(results: Results, style: OutputStyle): string {
  const layout = layOut(findingsOf(results));
  const pen = new Pen(style);
  const images = new Set(results.files.flatMap((file) => file.images.map((image) => imageLine(image, style.colors))));
  const paragraphs = [
    ...layout.parts.map((part) => ('items' in part ? pen.list(part) : pen.block(part))),
    pen.settings(layout),
    pen.footnotes(layout),
    [...images],
    pen.mended(results.since?.mended ?? []),
    summaryLines(results).flatMap((line) => pen.wrap('', printable(line), '  ')),
  ];
  const texts = paragraphs.filter((lines) => lines.length > 0).map((lines) => lines.join('\n'));
  return `${texts.join('\n\n')}\n`;
}

class Pen {
  private readonly colors: Colors;
  private readonly width: number;
  /** The places whose line has been shown. All workloads of a fetched chart have the line of its release. */
  private readonly framed = new Set<string>();

  constructor({ colors, width }: OutputStyle) {
    this.colors = colors;
    this.width = width;
  }

  block(block: TextBlock): string[] {
    const { worst, verdict, frames } = block;
    const gutter = ' '.repeat(frames.reduce((most, { first }) => Math.max(most, String(first.line).length), 2));
    if (!worst.workload) {
      const headings = frames.flatMap(({ labels }) =>
        labels.flatMap((label) => [
          ...this.heading(label.first, label.text, this.marks(block, label)),
          ...this.notes(gutter, label),
        ]),
      );
      const code = frames.flatMap((frame) => this.frame(gutter, { ...frame, labels: [] }));
      return [...headings, ...code, ...this.notes(gutter, block)];
    }
    const noun = this.colors.bold(this.paintOf(worst)(SEVERITY_NOUNS[worst.severity]));
    const name = this.words(describeWorkloadName(worst.workload), this.colors.bold);
    const outcome = verdict ? `: ${printable(verdict.replace(/\.$/, ''))}` : '';
    const heading = this.wrap('', `${noun} in ${name}${outcome}${this.marks(block)}`, '  ');
    const notes = this.notes(gutter, block);
    const code = frames.flatMap((frame) => this.frame(gutter, frame));
    // Below several frames, the notes would seem to be about the last one.
    return frames.length > 1 ? [...heading, ...notes, ...code] : [...heading, ...code, ...notes];
  }

  list(list: NoteList): string[] {
    const { worst, shared, items } = list;
    const arrow = `  ${this.colors.blue('-->')} `;
    const more = items.length - MOST_LISTED;
    const rows = items
      .slice(0, MOST_LISTED)
      .map(({ first, own }) => [placeOf(first), own].filter(Boolean).map(printable));
    const onOneLine = rows.map((row) => arrow + row.join(': '));
    const fits = onOneLine.every((line) => stringWidth(line) <= this.width);
    return [
      ...this.heading(worst, shared),
      ...(fits ? onOneLine : rows.flatMap((row) => this.paragraph(arrow, row.join('\n')))),
      ...(more > 0 ? [`      and ${more} more, which --format concise lists`] : []),
      ...this.notes('  ', list),
    ];
  }

  settings({ settings }: TextLayout): string[] {
    const widest = Math.max(...settings.map(([rule]) => rule.length));
    const rows = settings.flatMap(([rule, text]) =>
      this.wrap(`  ${this.colors.bold(rule.padEnd(widest))}  `, printable(text)),
    );
    return rows.length > 0 ? ['Where it says "not set":', ...rows] : [];
  }

  footnotes({ footnotes, phrases }: TextLayout): string[] {
    return [
      ...footnotes.flatMap((text, index) => this.paragraph(`${this.colors.blue(`[${index + 1}]`)} `, text)),
      ...(phrases ? this.wrap('', printable(phrases), '  ') : []),
    ];
  }

  mended(all: readonly Mended[]): string[] {
    const start = `${this.colors.bold(this.colors.green('mended'))} in `;
    const lines = all.slice(0, MOST_LISTED).flatMap(({ resource, path, rules, clusters }) => {
      const where = [resource && path, describeClusters(clusters)].filter(Boolean).join(', ');
      return this.wrap(start, printable(`${resource ?? path}${where && ` (${where})`}: ${rules.join(', ')}`), '  ');
    });
    return all.length > MOST_LISTED
      ? [...lines, `and ${all.length - MOST_LISTED} more, which --format json lists`]
      : lines;
  }

  /** Breaks only at spaces, so that a path stays whole. The text is `printable` already. */
  wrap(start: string, text: string, indent = ' '.repeat(stringWidth(start))): string[] {
    if (this.width === Infinity) return [start + text];
    const [first = '', ...words] = text.split(' ');
    const lines: string[] = [];
    let line = start + first;
    for (const word of words) {
      const fits = stringWidth(`${line} ${word}`) <= this.width;
      if (!fits) lines.push(line);
      line = fits ? `${line} ${word}` : indent + word;
    }
    return [...lines, line];
  }

  private frame(gutter: string, frame: Frame): string[] {
    const { first, labels } = frame;
    const { blue } = this.colors;
    const place = placeOf(first);
    const hasCode = !first.looseImage && !this.framed.has(place);
    const excerpt = hasCode ? fitted(first.excerpt, this.width - gutter.length - ' | '.length) : undefined;
    this.framed.add(place);

    const bar = `${gutter} ${blue('|')} `;
    const underline = excerpt
      ? ' '.repeat(excerpt.from) + this.paintOf(first)('^'.repeat(Math.max(excerpt.to - excerpt.from, 1)))
      : '';
    const column = stringWidth(`${bar}${underline} `);
    const isBeside = excerpt && labels.length > 0 && column <= Math.min(MAX_LABEL_COLUMN, this.width * 0.4);
    const indent = isBeside ? bar + ' '.repeat(stringWidth(underline) + 1) : bar;
    const labelLines = labels.flatMap((label, index) => [
      ...this.wrap(
        isBeside && index === 0 ? `${bar}${underline} ` : indent,
        this.label(label) + this.marks(frame, label),
        `${indent}  `,
      ),
      ...label.notes.flatMap((note) => this.paragraph(`${indent}  ${blue('=')} `, note, `${indent}    `)),
    ]);
    return [
      `${gutter}${blue('-->')} ${printable(place)}`,
      ...(excerpt ? [`${blue(`${String(first.line).padStart(gutter.length)} |`)} ${excerpt.text}`] : []),
      ...(excerpt && !isBeside ? [bar + underline] : []),
      ...labelLines,
      ...this.notes(gutter, frame),
    ];
  }

  /** Such as `policy-violation/house (audit): …`. */
  private label({ first, rules, mode, text }: FrameLabel): string {
    return `${this.words(rules.join(', ') + (mode ? ` (${mode})` : ''), this.paintOf(first))}: ${printable(text)}`;
  }

  private heading(finding: Shown, text: string, marks = ''): string[] {
    const { bold } = this.colors;
    return this.wrap(
      '',
      `${bold(this.paintOf(finding)(labelOfFinding(finding)))}: ${this.words(text, bold)}${marks}`,
      '  ',
    );
  }

  private notes(gutter: string, { notes }: Pick<Remarks, 'notes'>): string[] {
    return notes.flatMap((note) => this.paragraph(`${gutter} ${this.colors.blue('=')} `, note));
  }

  private marks(...all: Remarks[]): string {
    return all.flatMap(({ marks }) => marks.map((mark) => ` ${this.colors.blue(`[${mark}]`)}`)).join('');
  }

  private paragraph(start: string, text: string, indent = ' '.repeat(stringWidth(start))): string[] {
    return text.split('\n').flatMap((line, index) => this.wrap(index === 0 ? start : indent, printable(line), indent));
  }

  /** Where a line may be broken, each word gets its own colour, so that none runs into the margin. */
  private words(text: string, paint: Paint): string {
    return this.width === Infinity ? paint(printable(text)) : printable(text).replace(/\S+/g, (word) => paint(word));
  }

  private paintOf({ severity }: Shown): Paint {
    return { error: this.colors.red, warning: this.colors.yellow, info: this.colors.cyan }[severity];
  }
}

/** The line without its indentation, printable, and cut to the room. `from` and `to` are then columns. */
function fitted(excerpt: Excerpt | undefined, room: number): Excerpt | undefined {
  if (!excerpt?.text.trim()) return undefined;
  const { text, from, to } = excerpt;
  let before = printable(text.slice(0, from).trimStart());
  let rest = printable(text.slice(from));
  if (stringWidth(before + rest) > room) {
    if (stringWidth(before) > room / 2) before = `…${before.slice(-Math.floor(room / 4))}`;
    while (stringWidth(before + rest) > room) rest = `${rest.slice(0, -2)}…`;
  }
  const start = stringWidth(before);
  const length = Math.min(stringWidth(printable(text.slice(from, to))), stringWidth(rest));
  return { text: printable(before + rest), from: start, to: start + length };
}

function imageLine({ image, verdict, valuesFiles, clusters }: ImageResult, colors: Colors): string {
  const { status, reason, signers } = verdict;
  const { green, red, yellow, dim } = colors;
  const paint = { verified: green, signed: green, unsigned: red, rejected: red, unknown: yellow, skipped: dim }[status];
  const who = reason ?? signers.map(describeSigner).filter(Boolean).join(', ');
  const where = [valuesFiles.length > 0 && `with ${listOf(valuesFiles)}`, describeClusters(clusters)]
    .filter(Boolean)
    .join(', ');
  const detail = where ? `${who} (${where})`.trim() : who;
  return `${paint(status.padEnd('verified'.length))}  ${printable(image)}${detail && dim(`  ${printable(detail)}`)}`;
}

function describeSigner({ subject, issuer, key }: ImageSigner): string {
  return subject ? `${subject} (${issuer})` : (key ?? '');
}
