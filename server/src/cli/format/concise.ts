// One line for each finding, as compilers print them and editors read them.
import { Results } from '../result';
import { printable } from '../terminal';
import { labelOfFinding } from './summary';

export function formatConcise({ files }: Results): string {
  const lines = files.flatMap(({ path, findings }) =>
    findings.map((finding) => {
      const place = finding.looseImage ?? `${path}:${finding.line}:${finding.column}`;
      return `${printable(`${place}: ${labelOfFinding(finding)}: ${finding.message}`)}\n`;
    }),
  );
  return lines.join('');
}
