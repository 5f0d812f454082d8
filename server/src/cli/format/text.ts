import stringWidth from 'fast-string-width';
import { describeClusters, quoteApiServer } from '../../findings/finding';
import type { ImageSigner } from '../../images/result';
import { notRendered } from '../../rules/not-rendered';
import { groupBy, isDefined } from '../../util/collections';
import { listOf } from '../../util/words';
import type { Closing, FileResult, FindingResult, ImageResult, Results } from '../result';
import { type Colors, printable } from '../terminal';
import { labelOfFinding, summaryLines } from './summary';

const MIN_FOLDED = 3;
const MOST_LISTED = 3;

export function formatText(results: Results, closing: Closing, colors: Colors): string {
  const all = results.files.flatMap((file) => file.findings.map((finding) => ({ file, finding })));
  // Notes that one action would cure are told once.
  const alike = groupBy(all, (one) => (one.finding.rule === notRendered.id && one.finding.cause) || one);
  const shown = [...alike.values()].flatMap((same): ShownFinding[] => {
    if (same.length < MIN_FOLDED) return same;
    const [first, ...others] = same;
    const places = others.map((other) => `${other.file.path}:${other.finding.line}`);
    return [{ ...first, folded: `the same goes for ${others.length} more: ${listOf(places, MOST_LISTED)}` }];
  });
  // Findings on one token share a frame.
  const keyOf = ({ file, finding, folded }: ShownFinding): string => {
    const { line, column, endLine, endColumn, renderedThrough, clusters } = finding;
    return JSON.stringify([file.path, line, column, endLine, endColumn, renderedThrough, clusters, folded]);
  };
  const frames = Array.from(groupBy(shown, keyOf).values(), (same) => frame(same, colors));
  const images = new Set(results.files.flatMap((file) => file.images.map((image) => imageLine(image, colors))));
  const summary = summaryLines(results, closing).map(printable);
  const blocks = [...frames, ...(images.size > 0 ? [[...images].join('\n')] : []), summary.join('\n')];
  return `${blocks.join('\n\n')}\n`;
}

interface ShownFinding {
  readonly file: FileResult;
  readonly finding: FindingResult;
  /** Names the other places that it speaks for. */
  readonly folded?: string;
}

function frame(shown: readonly [ShownFinding, ...ShownFinding[]], colors: Colors): string {
  const [{ file, finding: first, folded }] = shown;
  const { path } = file;
  const { line, column, excerpt, looseImage, renderedThrough } = first;
  const findings = shown.map(({ finding }) => finding);
  const { bold, blue } = colors;
  const paints = { error: colors.red, warning: colors.yellow, info: colors.cyan };
  const paint = paints[findings.some(({ severity }) => severity === 'error') ? 'error' : first.severity];
  const gutter = ' '.repeat(String(line).length);
  const heading = findings
    .map((finding) => `${bold(paints[finding.severity](labelOfFinding(finding)))}: ${bold(printable(finding.message))}`)
    .join('\n');
  const sentences = [
    ...findings.map(({ explanation }) => explanation?.outcome),
    quoteApiServer(findings.flatMap(({ explanation }) => explanation?.phrases ?? [])),
    renderedThrough.length > 0 ? `rendered through ${listOf(renderedThrough)}` : undefined,
    describeClusters(first.clusters),
    ...findings.map(({ related }) => related && `${related.path}:${related.line}: ${related.message}`),
    folded,
  ];
  const notes = Array.from(new Set(sentences.filter(isDefined)), (note) => `${gutter} ${blue('=')} ${printable(note)}`);
  if (looseImage) return [heading, `${gutter}${blue('-->')} ${printable(looseImage)}`, ...notes].join('\n');

  const location = `${gutter}${blue('-->')} ${printable(path)}:${line}:${column}`;
  if (!excerpt?.text.trim()) return [heading, location, ...notes].join('\n');

  const underline =
    ' '.repeat(stringWidth(printable(excerpt.text.slice(0, excerpt.from)))) +
    paint('^'.repeat(stringWidth(printable(excerpt.text.slice(excerpt.from, excerpt.to))) || 1));
  const code = [
    `${gutter} ${blue('|')}`,
    `${blue(`${line} |`)} ${printable(excerpt.text)}`,
    `${gutter} ${blue('|')} ${underline}`,
  ];
  return [heading, location, ...code, ...notes].join('\n');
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
