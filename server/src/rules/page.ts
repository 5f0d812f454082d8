import { CHECKS, type CheckId } from './pod-security/checks';
import type { Rule } from './rule';

/** A rule's page, in Markdown. */
export function rulePage(rule: Rule): string {
  const podSecurity = rule.checks !== undefined;
  const checks = (Object.keys(rule.checks ?? {}) as CheckId[]).map(describeCheck).join('\n');
  const example = (yaml: string): string =>
    ['```yaml', podSecurity ? `spec:\n${yaml.replace(/^/gm, '  ')}` : yaml, '```'].join('\n');
  const sections = [
    [`# ${rule.id}`, rule.summary, rule.details],
    checks ? ['## Pod Security checks', checks] : [],
    ['## Example', 'Reported:', example(rule.bad), 'Not reported:', example(rule.good)],
    ['## Fix', rule.fix],
  ];
  return `${sections.flat().join('\n\n')}\n`;
}

function describeCheck(id: CheckId): string {
  const { level, since, reason, skipsWindowsSince, skipsUserNamespacesSince } = CHECKS[id];
  const exceptions = [
    skipsWindowsSince && ` From v1.${skipsWindowsSince} it skips pods with \`os.name: windows\`.`,
    skipsUserNamespacesSince && ` From v1.${skipsUserNamespacesSince} it skips pods with \`hostUsers: false\`.`,
  ];
  return `- \`${id}\`, in ${level} from v1.${since}, is refused as \`${reason}\`.${exceptions.filter(Boolean).join('')}`;
}
