import stringWidth from 'fast-string-width';
import type { ImageSigner } from '../../images/result';
import { notRendered } from '../../rules/not-rendered';
import { groupBy } from '../../util/collections';
import { listOf } from '../../util/words';
import type { Closing, FileResult, FindingResult, ImageResult, Results } from '../result';
import { printable, type Colors } from '../terminal';
import { summaryLines } from './summary';

const MIN_FOLDED = 3;
const MOST_LISTED = 3;

export function formatText(results: Results, closing: Closing, colors: Colors): string {
  const all = results.files.flatMap((file) => file.findings.map((finding) => ({ file, finding })));
  // Notes that one action would cure are told once.
  const alike = groupBy(all, (one) => (one.finding.rule === notRendered.id && one.finding.cause) || one);
  const frames = [...alike.values()].flatMap((same) => {
    if (same.length < MIN_FOLDED) return same.map(({ file, finding }) => frame(file, finding, colors));
    const [{ file, finding }, ...others] = same;
    const places = others.map((other) => `${other.file.path}:${other.finding.line}`);
    return frame(file, finding, colors, `the same goes for ${others.length} more: ${listOf(places, MOST_LISTED)}`);
  });
  const images = new Set(results.files.flatMap((file) => file.images.map((image) => imageLine(image, colors))));
  const summary = summaryLines(results, closing).map(printable);
  const blocks = [...frames, ...(images.size > 0 ? [[...images].join('\n')] : []), summary.join('\n')];
  return `${blocks.join('\n\n')}\n`;
}

function frame({ path }: FileResult, finding: FindingResult, colors: Colors, others?: string): string {
  const { rule, severity, message, line, column, excerpt, looseImage, related, explanation, renderedThrough } = finding;
  const { bold, blue } = colors;
  const paint = { error: colors.red, warning: colors.yellow, info: colors.cyan }[severity];
  const gutter = ' '.repeat(String(line).length);
  const heading = `${bold(paint(`${severity === 'info' ? 'note' : severity}[${rule}]`))}: ${bold(printable(message))}`;
  const notes = [
    ...(explanation ? [explanation] : []),
    ...(renderedThrough.length > 0 ? [`rendered through ${listOf(renderedThrough)}`] : []),
    ...(related ? [`${related.path}:${related.line}: ${related.message}`] : []),
    ...(others ? [others] : []),
  ].map((note) => `${gutter} ${blue('=')} ${printable(note)}`);
  if (looseImage) return [heading, `${gutter}${blue('-->')} ${printable(looseImage)}`, ...notes].join('\n');

  const underline =
    ' '.repeat(stringWidth(printable(excerpt.text.slice(0, excerpt.from)))) +
    paint('^'.repeat(stringWidth(printable(excerpt.text.slice(excerpt.from, excerpt.to))) || 1));
  const code = [
    `${gutter} ${blue('|')}`,
    `${blue(`${line} |`)} ${printable(excerpt.text)}`,
    `${gutter} ${blue('|')} ${underline}`,
  ];
  const location = `${gutter}${blue('-->')} ${printable(path)}:${line}:${column}`;
  return [heading, location, ...(excerpt.text.trim() ? code : []), ...notes].join('\n');
}

function imageLine({ image, verdict, valuesFiles }: ImageResult, colors: Colors): string {
  const { status, reason, signers } = verdict;
  const { green, red, yellow, dim } = colors;
  const paint = { verified: green, signed: green, unsigned: red, rejected: red, unknown: yellow, skipped: dim }[status];
  const who = reason ?? signers.map(describeSigner).filter(Boolean).join(', ');
  const detail = valuesFiles.length > 0 ? `${who} (with ${listOf(valuesFiles)})`.trim() : who;
  return `${paint(status.padEnd('verified'.length))}  ${printable(image)}${detail && dim(`  ${printable(detail)}`)}`;
}

function describeSigner({ subject, issuer, key }: ImageSigner): string {
  return subject ? `${subject} (${issuer})` : (key ?? '');
}
