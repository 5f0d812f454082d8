// Workflow commands, which GitHub Actions turns into annotations.
import type { Closing, FindingResult, Results } from '../result';
import { printable, withoutControls } from '../terminal';
import { fullMessage, summaryLines } from './summary';

const COMMANDS = { error: 'error', warning: 'warning', info: 'notice' };

export function formatGithub(results: Results, closing: Closing): string {
  const annotations = results.files.flatMap(({ repositoryPath, findings }) =>
    findings.map((finding) => annotation(repositoryPath, finding)),
  );
  const summary = summaryLines(results, closing).map((line) => `podmit: ${printable(line)}`);
  return `${[...annotations, ...summary].join('\n')}\n`;
}

function annotation(file: string, finding: FindingResult): string {
  const { rule, severity, line, endLine, column, endColumn } = finding;
  // GitHub takes columns only for an annotation on one line.
  const columns = line === endLine ? { col: column, endColumn } : {};
  const place = finding.looseImage ? {} : { file, line, endLine, ...columns };
  const properties = Object.entries({ title: `podmit (${rule})`, ...place });
  const list = properties.map(([name, value]) => `${name}=${escape(String(value), /[%\r\n:,]/g)}`).join(',');
  // Past ten annotations of a level, GitHub shows only the message, in the log.
  const message = finding.looseImage ? fullMessage(finding) : `${file}:${line}:${column}: ${fullMessage(finding)}`;
  return `::${COMMANDS[severity]} ${list}::${escape(message.split(/\r?\n/).map(printable).join('\n'), /[%\n]/g)}`;
}

function escape(text: string, special: RegExp): string {
  return withoutControls(text.replace(special, encodeURIComponent));
}
