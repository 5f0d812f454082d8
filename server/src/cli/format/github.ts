// Workflow commands, which GitHub Actions turns into annotations.
import { quoteApiServer } from '../../findings/finding';
import { groupBy } from '../../util/collections';
import type { Results } from '../result';
import { printable, withoutControls } from '../terminal';
import { findingsOf, type Group, mostUrgent, placeOf, urgentFirst } from './groups';
import { scopeOf, summaryLines } from './summary';

const COMMANDS = { error: 'error', warning: 'warning', info: 'notice' };

/** GitHub shows only ten annotations of each level, so each place gets one, and what blocks comes first. */
export function formatGithub(results: Results): string {
  const annotations = urgentFirst(groupBy(findingsOf(results), placeOf).values()).map(annotation);
  const summary = summaryLines(results).map((line) => `podmit: ${printable(line)}`);
  return `${[...annotations, ...summary].join('\n')}\n`;
}

function annotation(findings: Group): string {
  const { severity, repositoryPath: file, looseImage, line, endLine, column, endColumn } = mostUrgent(findings);
  // GitHub takes columns only for an annotation on one line.
  const columns = line === endLine ? { col: column, endColumn } : {};
  const place = looseImage ? {} : { file, line, endLine, ...columns };
  const rules = [...new Set(findings.map(({ rule }) => rule))];
  const properties = Object.entries({ title: `podmit (${rules.join(', ')})`, ...place });
  const list = properties.map(([name, value]) => `${name}=${escape(String(value), /[%\r\n:,]/g)}`).join(',');

  const alike = groupBy(findings, (one) => [one.explanation?.outcome, ...scopeOf(one)].join());
  const sentences = urgentFirst(alike.values()).flatMap(describe);
  // Past the tenth annotation, GitHub shows only the message, in the log.
  const message = `${looseImage ?? `${file}:${line}:${column}`}: ${sentences.join('\n')}`;
  return `::${COMMANDS[severity]} ${list}::${escape(message.split(/\r?\n/).map(printable).join('\n'), /[%\n]/g)}`;
}

/** The messages of findings that hold for the same reason, and then that reason. */
function describe(same: Group): string[] {
  const [first] = same;
  const phrases = quoteApiServer(same.flatMap(({ explanation }) => explanation?.phrases ?? []));
  const reason = [first.explanation?.outcome, phrases, ...scopeOf(first)].filter(Boolean).join(' ');
  return [...same.map(({ message }) => message), reason].filter(Boolean);
}

function escape(text: string, special: RegExp): string {
  return withoutControls(text.replace(special, encodeURIComponent));
}
