// Tables by cluster and workload, for a job's summary or a comment on a pull request.
import type { Mended } from '../../service/gate/mended';
import { groupBy } from '../../util/collections';
import { codeSpan, counted, listOf } from '../../util/words';
import type { Results } from '../result';
import { printable } from '../terminal';
import { type Frame, layOut, type NoteList, type Remarks, type TextBlock } from './blocks';
import { findingsOf, placeOf, type Shown } from './groups';
import { describeOutcome, SEVERITY_NOUNS, summaryLines } from './summary';

/**
 * GitHub takes 65,536 characters for a comment, and more for a job's summary. Each part has its own share of that, in
 * bytes, so that no number of findings hides what went unchecked.
 */
const SHARES = { blocks: 23_000, unchecked: 12_000, others: 7000, mended: 4000, footnotes: 10_000, summary: 6000 };
/** In characters, of one text from elsewhere. */
const MAX_TEXT = 600;
/** Of one cell, or one list of notes. */
const MOST_LINES = 20;

const SECTIONS = [
  { title: 'Blocks', effect: 'blocks', share: SHARES.blocks },
  { title: 'Not checked', effect: 'unchecked', share: SHARES.unchecked },
  { title: 'Does not block', effect: undefined, share: SHARES.others },
];

interface TableRow {
  readonly clusters: readonly string[];
  /** Each is Markdown. */
  readonly cells: readonly string[];
}

export function formatMarkdown(results: Results): string {
  const { parts, settings, footnotes, phrases } = layOut(findingsOf(results).flatMap(inEachCluster), { isTable: true });
  const sections = SECTIONS.flatMap(({ title, effect, share }) => {
    const own = parts.filter(({ worst }) => worst.effect === effect);
    const lists = own.filter((part) => 'items' in part);
    const blocks = own.filter((part) => 'frames' in part);
    const room = lists.length > 0 && blocks.length > 0 ? share / 2 : share;
    const head = ['Workload', 'Namespace', 'Result', 'Findings'];
    return titled(title, [table(head, blocks.map(rowOf), room), within(lists.flatMap(listLines), room, 'line')]);
  });
  const mended = table(['Mended', 'File', 'Rules'], results.since?.mended.map(mendedRow) ?? [], SHARES.mended);
  const reference = [
    ...settings.map(([rule, text]) => `- Where ${code(rule)} is not set: ${prose(text)}`),
    ...footnotes.map((text, index) => `- <sup>${index + 1}</sup> ${prose(text)}`),
    ...(phrases ? [`- ${prose(phrases)}`] : []),
  ];
  const outcome = describeOutcome(results);
  const summary = summaryLines(results).filter((line) => line !== outcome);
  const paragraphs = [
    [`## Podmit: ${(outcome ?? 'Nothing blocks.').replace(/\.$/, '')}`],
    ...sections,
    ...titled('Mended by this change', [mended]),
    ...titled('Reasons', [within(reference, SHARES.footnotes, 'line')]),
    ...titled('Summary', [
      within(
        summary.map((line) => `- ${prose(line)}`),
        SHARES.summary,
        'line',
      ),
    ]),
  ];
  return `${paragraphs.map((lines) => lines.join('\n')).join('\n\n')}\n`;
}

/** With paths from the repository's root, as a code host knows them. */
function inEachCluster(finding: Shown): Shown[] {
  const { parts, repositoryPath } = finding;
  const each = parts?.map((part) => ({ ...part, cluster: part.clusters[0], clusters: [] })) ?? [finding];
  return each.map(({ related, ...rest }) => ({
    ...rest,
    path: repositoryPath,
    repositoryPath,
    related: related && { ...related, path: related.repositoryPath },
  }));
}

function titled(title: string, paragraphs: readonly string[][]): string[][] {
  const filled = paragraphs.filter((lines) => lines.length > 0);
  return filled.length > 0 ? [[`### ${title}`], ...filled] : [];
}

function rowOf(block: TextBlock): TableRow {
  const { worst, verdict, frames, notes } = block;
  const { workload, cluster, clusters, severity, mode } = worst;
  const severityNoun = SEVERITY_NOUNS[severity] + (severity === 'warning' && !verdict ? ` (${mode})` : '');
  return {
    clusters: cluster === undefined ? clusters : [cluster],
    cells: [
      workload ? `${prose(workload.kind)} ${code(workload.name)}` : '',
      code(workload?.namespace ?? ''),
      `**${severityNoun}**${verdict ? `: ${prose(verdict.replace(/\.$/, ''))}` : ''}${marksOf(block)}`,
      [...atMost(frames.flatMap(frameLines)), ...notes.map(prose)].join('<br>'),
    ],
  };
}

function frameLines(frame: Frame): string[] {
  const labels = frame.labels.flatMap((label) => {
    const rules = label.rules.map(code).join(', ') + (label.mode ? ` (${label.mode})` : '');
    return [`${rules}: ${prose(label.text)}${marksOf(frame)}${marksOf(label)}`, ...label.notes.map(prose)];
  });
  return [`**${code(placeOf(frame.first))}**`, ...labels, ...frame.notes.map(prose)];
}

function marksOf({ marks }: Remarks): string {
  return marks.map((mark) => ` <sup>${mark}</sup>`).join('');
}

function listLines({ worst, shared, notes, items }: NoteList): string[] {
  return [
    `- ${code(worst.rule)}: ${[shared, ...notes.map((note) => `(${note})`)].map(prose).join(' ')}`,
    ...atMost(items.map(({ first, own }) => `${code(placeOf(first))} ${prose(own)}`)).map(
      (line) => `  - ${line.trimEnd()}`,
    ),
  ];
}

function mendedRow({ clusters, resource = '', path, rules }: Mended): TableRow {
  return { clusters, cells: [code(resource), code(path), rules.map(code).join(', ')] };
}

/** Clusters that would have the same row share it. Where the project names no cluster, there is no such column. */
function table(head: readonly string[], rows: readonly TableRow[], room: number): string[] {
  if (rows.length === 0) return [];
  const merged = Array.from(groupBy(rows, ({ cells }) => cells.join('\n')).values(), (same) => ({
    clusters: listOf([...new Set(same.flatMap(({ clusters }) => clusters))].sort().map(code)),
    cells: same[0].cells,
  })).sort((a, b) => a.clusters.localeCompare(b.clusters));
  const hasClusters = merged.some(({ clusters }) => clusters !== '');
  // A table is cut into cells before anything else is read, so even a pipe in a code span needs its backslash.
  const line = (first: string, rest: readonly string[]): string =>
    `| ${(hasClusters ? [first, ...rest] : rest).map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  const body = merged.map(({ clusters, cells }) => line(clusters, cells));
  return [
    line('Cluster', head),
    line(
      '---',
      head.map(() => '---'),
    ),
    ...within(body, room, 'row'),
  ];
}

function atMost(lines: readonly string[]): string[] {
  const more = lines.length - MOST_LINES;
  return more > 0 ? [...lines.slice(0, MOST_LINES), `_and ${counted(more, 'more line')}_`] : [...lines];
}

/** As many lines as fit the bytes, and a sentence on the others. */
function within(lines: readonly string[], room: number, noun: string): string[] {
  let used = 0;
  const count = lines.findIndex((line) => (used += Buffer.byteLength(line) + 1) > room);
  if (count < 0) return [...lines];
  const leftOut = `Left out to keep this short: ${counted(lines.length - count, `more ${noun}`)}.`;
  return [...lines.slice(0, count), '', `_${leftOut} \`--format concise\` lists every finding._`];
}

/** Punctuation around a word, and the word. */
const WORD = /^(["(]*)(.*?)([.,:;")]*)$/;
const PLAIN = /^(?:\p{L}+(?:['-]\p{L}+)*|\d{0,6})$/u;

/**
 * Every word that is more than letters goes into a code span. A backslash would not do, as GitHub makes mentions and
 * links to issues out of the text that is left after parsing.
 */
function prose(text: string): string {
  return shortened(text).replace(/\S+/g, (whole) => {
    const [, before, word = '', after] = WORD.exec(whole) ?? [];
    return PLAIN.test(word) ? whole : `${before}${codeSpan(word)}${after}`;
  });
}

function code(text: string): string {
  return text.trim() && codeSpan(shortened(text));
}

function shortened(text: string): string {
  const whole = printable(text);
  return whole.length > MAX_TEXT ? `${whole.slice(0, MAX_TEXT)}…` : whole;
}
