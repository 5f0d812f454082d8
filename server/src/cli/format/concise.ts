// One line for each finding, as compilers print them and editors read them.
import { describeClusters } from '../../findings/finding';
import type { Results } from '../result';
import { printable } from '../terminal';
import { labelOfFinding } from './summary';

export function formatConcise({ files }: Results): string {
  const lines = files.flatMap(({ path, findings }) =>
    findings.map((finding) => {
      // The same file, by a name that starts no workflow command.
      const name = /^\s*::/.test(path) ? `./${path}` : path;
      const where = describeClusters(finding.clusters);
      const place = finding.looseImage ?? `${name}:${finding.line}:${finding.column}`;
      return `${printable(`${place}: ${labelOfFinding(finding)}: ${finding.message}${where ? ` (${where})` : ''}`)}\n`;
    }),
  );
  return lines.join('');
}
