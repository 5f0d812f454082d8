// SARIF 2.1.0, as GitHub code scanning and other viewers read it.
import { createHash } from 'node:crypto';
import { version } from '../../../../package.json';
import { RULES } from '../../rules';
import { rulePage } from '../../rules/page';
import type { Rule } from '../../rules/rule';
import type { Place } from '../positions';
import type { FileResult, Results } from '../result';
import { fullMessage } from './summary';

const LEVELS = { error: 'error', warning: 'warning', info: 'note' };

export function formatSarif({ files }: Results): string {
  const run = {
    tool: { driver: { name: 'Podmit', version, semanticVersion: version, rules: RULES.map(describeRule) } },
    columnKind: 'utf16CodeUnits',
    results: files.flatMap(resultsOf),
  };
  const log = { $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] };
  return `${JSON.stringify(log, undefined, 2)}\n`;
}

function describeRule(rule: Rule): object {
  return {
    id: rule.id,
    shortDescription: { text: rule.summary },
    fullDescription: { text: rule.summary },
    help: { text: [rule.summary, rule.details, rule.fix].join('\n\n'), markdown: rulePage(rule) },
    properties: { tags: [rule.group] },
  };
}

function resultsOf({ path, findings }: FileResult): object[] {
  const occurrences = new Map<string, number>();
  return findings.map((finding) => {
    const { rule, severity, mode, via, related, subject, looseImage } = finding;
    const hash = createHash('sha256').update([path, rule, subject].join('\n')).digest('hex').slice(0, 32);
    const occurrence = (occurrences.get(hash) ?? 0) + 1;
    occurrences.set(hash, occurrence);
    return {
      ruleId: rule,
      ruleIndex: RULES.findIndex(({ id }) => id === rule),
      level: LEVELS[severity],
      message: { text: fullMessage(finding) },
      locations: [looseImage ? { logicalLocations: [{ name: looseImage }] } : location(path, finding)],
      relatedLocations: related && [{ ...location(related.path, related), message: { text: related.message } }],
      partialFingerprints: { 'podmit/v1': `${hash}:${occurrence}` },
      properties: { mode, via },
    };
  });
}

function location(path: string, { line, column, endLine, endColumn }: Place): object {
  const uri = path.split('/').map(encodeURIComponent).join('/');
  return {
    physicalLocation: {
      artifactLocation: { uri },
      region: { startLine: line, startColumn: column, endLine, endColumn },
    },
  };
}
