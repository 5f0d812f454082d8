// GitLab's Code Quality report.
import { keyOfSubject } from '../../service/gate/entry';
import type { Results } from '../result';
import { toJson } from '../terminal';
import { fingerprinter } from './fingerprints';
import { fullMessage } from './summary';

const SEVERITIES = { error: 'critical', warning: 'major', info: 'info' };

export function formatGitlab({ files }: Results): string {
  const fingerprint = fingerprinter();
  const entries = files.flatMap(({ repositoryPath, findings }) =>
    findings.map((finding) => ({
      description: fullMessage(finding),
      check_name: finding.rule,
      fingerprint: fingerprint(keyOfSubject(finding.entry)),
      severity: finding.severity === 'warning' && finding.mode === 'audit' ? 'minor' : SEVERITIES[finding.severity],
      location: { path: repositoryPath, lines: { begin: finding.line } },
    })),
  );
  return toJson(entries);
}
