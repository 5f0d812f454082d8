// SARIF 2.1.0, as GitHub code scanning and other viewers read it.
import { version } from '../../../../package.json';
import { RULES } from '../../rules';
import { rulePage } from '../../rules/page';
import type { Rule } from '../../rules/rule';
import { maskData } from '../../util/mask';
import { withoutLinks } from '../../util/words';
import type { Place } from '../positions';
import type { FileResult } from '../file-result';
import type { Results } from '../result';
import { printable, toJson } from '../terminal';
import { fingerprinter } from './fingerprints';
import { fullMessage, SEVERITY_NOUNS } from './summary';

/** GitHub reads these as CVSS scores. */
const SECURITY_SEVERITIES = { high: '7.5', medium: '5.0', low: '2.0' };

export function formatSarif({ files, run: { warnings, workspace } }: Results): string {
  const toolExecutionNotifications = maskData([...warnings], workspace.secrets).map((text) => ({
    level: 'warning',
    message: messageOf(text),
  }));
  const run = {
    tool: { driver: { name: 'Podmit', version, semanticVersion: version, rules: RULES.map(describeRule) } },
    invocations: [{ executionSuccessful: true, toolExecutionNotifications }],
    columnKind: 'utf16CodeUnits',
    results: files.flatMap(resultsOf),
  };
  const log = { $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] };
  return toJson(log);
}

/** In SARIF's plain text, `[text](target)` is a link and `{0}` a placeholder. A brace is written twice. */
function messageOf(text: string): object {
  return { text: withoutLinks(printable(text)).replace(/[{}]/g, '$&$&') };
}

function describeRule(rule: Rule): object {
  return {
    id: rule.id,
    shortDescription: { text: rule.summary },
    fullDescription: { text: rule.summary },
    help: { text: [rule.summary, rule.details, rule.fix].join('\n\n'), markdown: rulePage(rule) },
    properties: { tags: [rule.group, 'security'], 'security-severity': SECURITY_SEVERITIES[rule.risk ?? 'medium'] },
  };
}

function resultsOf({ path, repositoryPath, findings }: FileResult): object[] {
  const fingerprint = fingerprinter();
  return findings.map((finding) => {
    const { rule, severity, mode, via, clusters, related, subject, looseImage } = finding;
    // GitHub rejects a result that is in no file, so an image of `--image` goes to the rule that it fails, if any.
    const place = looseImage && related ? location(related.repositoryPath, related) : location(repositoryPath, finding);
    return {
      ruleId: rule,
      ruleIndex: RULES.findIndex(({ id }) => id === rule),
      level: SEVERITY_NOUNS[severity],
      message: messageOf(fullMessage(finding)),
      locations: [{ ...place, logicalLocations: looseImage && [{ name: looseImage }] }],
      relatedLocations: related && [
        { ...location(related.repositoryPath, related), message: messageOf(related.message) },
      ],
      partialFingerprints: { 'podmit/v1': fingerprint([path, rule, subject].join('\n')) },
      properties: { mode, via, clusters },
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
