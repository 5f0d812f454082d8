import fs from 'node:fs';
import path from 'node:path';
import { DiagnosticSeverity, type Diagnostic } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { URI } from 'vscode-uri';
import type { Finding } from '../engine/report';
import { relativePath } from '../project/files/paths';
import type { FileSource } from '../project/files/source';
import { rangeOf, type Documents } from './documents';
import type { Review } from './reviews';

const SOURCE = 'podmit';
const SEVERITIES = {
  error: DiagnosticSeverity.Error,
  warning: DiagnosticSeverity.Warning,
  info: DiagnosticSeverity.Information,
};
/** The rule pages ship beside dist/. The command may have been started through a link. */
const PAGES = URI.file(path.resolve(fs.realpathSync(process.argv[1] ?? '.'), '../../docs/rules')).toString();

export function pageOf(rule: string): string {
  return `${PAGES}/${rule}.md`;
}

/** The file's findings or, if it is a config, what is wrong with it. */
export function diagnosticsOf(review: Review, documents: Documents, source: FileSource): Diagnostic[] {
  const { file, lines, config, findings } = review;
  const known = new Map([[file, lines]]);
  const linesIn = (other: string): TextDocument => {
    const found = known.get(other) ?? documents.linesOf(other, source.read(other).text ?? '');
    known.set(other, found);
    return found;
  };
  const withLink = (finding: Finding): Diagnostic => {
    const diagnostic = diagnosticOf(review, finding);
    if (!finding.related) return diagnostic;
    const { span, message } = finding.related;
    const target = linesIn(finding.related.file ?? file);
    const location = { uri: target.uri, range: rangeOf(target, span) };
    return { ...diagnostic, relatedInformation: [{ location, message }] };
  };
  const problems = (config.file === file ? config.problems : []).map(({ span, message }) => ({
    range: rangeOf(lines, span),
    severity: DiagnosticSeverity.Error,
    source: SOURCE,
    message,
  }));
  return [...problems, ...findings.map(withLink)];
}

export function diagnosticOf({ lines, project }: Review, { rule, span, severity, message, via }: Finding): Diagnostic {
  const builds = via.filter((folder) => folder !== project.root).map((folder) => relativePath(project.root, folder));
  return {
    range: rangeOf(lines, span),
    severity: SEVERITIES[severity],
    source: SOURCE,
    code: rule,
    codeDescription: { href: pageOf(rule) },
    message: builds.length > 0 ? `${message} (via ${builds.join(', ')})` : message,
  };
}
