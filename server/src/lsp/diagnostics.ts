// Findings as diagnostics, and the links to their rules.
import fs from 'node:fs';
import path from 'node:path';
import { type Diagnostic, DiagnosticSeverity, type Range } from 'vscode-languageserver';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { URI } from 'vscode-uri';
import { COMMANDS } from '../../../shared/messages';
import { describeClusters, describeVia, type Finding, type Via } from '../findings/finding';
import { isInside, relativePath } from '../project/files/paths';
import { readText } from '../project/files/text';
import { DISK } from '../project/files/tree';
import type { ShownFile, Surroundings } from '../service/basis';
import { getOrCompute } from '../util/collections';
import { shortListOf } from '../util/words';
import type { ClientFeatures } from './capabilities';
import { type Documents, rangeOf } from './documents';
import { oneLine } from './markup';

const SOURCE = 'podmit';
const SEVERITIES = {
  error: DiagnosticSeverity.Error,
  warning: DiagnosticSeverity.Warning,
  info: DiagnosticSeverity.Information,
};

/** In characters. A longer list of charts and overlays would bury the message that it follows. */
const ROOM_FOR_TARGETS = 80;

/** The command may have been started through a link. */
const PACKAGE_ROOT = path.resolve(fs.realpathSync(process.argv[1] ?? '.'), '../..');
const PAGES = URI.file(installedFile('docs/rules')).toString();

/** A file that ships with Podmit. */
export function installedFile(name: string): string {
  return path.join(PACKAGE_ROOT, name);
}

export function pageOf(rule: string): string {
  return `${PAGES}/${rule}.md`;
}

/** VS Code would open the page's Markdown source, so there the link runs a command that shows it rendered. */
export function linkTo(rule: string, can: ClientFeatures): string {
  return can.customMessages ? `command:${COMMANDS.explain}?%5B%22${rule}%22%5D` : pageOf(rule);
}

/** The file's findings or, if it is a config, what is wrong with it. */
export function diagnosticsOf(state: ShownFile, can: ClientFeatures, documents: Documents): Diagnostic[] {
  const { file, text, findings, configProblems } = state;
  const lines = documents.linesOf(file, text);
  const linesByFile = new Map([[file, lines]]);
  const linesIn = (other: string): TextDocument =>
    getOrCompute(
      linesByFile,
      other,
      () => documents.get(other) ?? documents.linesOf(other, readText(DISK, other).text ?? ''),
    );

  // The findings on one container all lead to the same label. A hover has no room to say so for each.
  const linked = new Set<string>();
  const withRelated = (finding: Finding): Diagnostic => {
    const diagnostic = diagnosticOf(state, lines, finding, can);
    const link = JSON.stringify([finding.span, finding.related]);
    if (!finding.related || (can.customMessages && linked.has(link))) return diagnostic;
    linked.add(link);
    const { span, message } = finding.related;
    const target = linesIn(finding.related.file ?? file);
    const location = { uri: target.uri, range: rangeOf(target, span) };
    const label = finding.message.includes(message) ? 'It is defined here' : oneLine(message);
    return { ...diagnostic, relatedInformation: [{ location, message: label }] };
  };
  const problems = configProblems.map(({ span, message }) => ({
    range: rangeOf(lines, span),
    severity: DiagnosticSeverity.Error,
    source: SOURCE,
    message: oneLine(message),
  }));
  return [...problems, ...findings.map(withRelated)];
}

export function diagnosticOf(
  { root, file, clusterCount }: Surroundings,
  lines: TextDocument,
  finding: Finding,
  can: ClientFeatures,
): Diagnostic {
  const { rule, span, severity, message, via, clusters = [] } = finding;
  // In a file of a chart or an overlay, that one goes without saying, unless there are others too.
  const isObvious = via.every((one) => isPlainFolder(one) && isInside(one.folder, file));
  // Where each cluster has one rendering, it adds nothing to say which overlay each release is in.
  const named = via.length <= clusters.length ? via.map((one) => ({ ...one, within: undefined })) : via;
  const range = rangeOf(lines, span);
  const isOnItsName = named.every((one) => one.within === undefined && isNamedAt(one, lines, range));
  const targets = isOnItsName || (isObvious && via.length <= 1) ? '' : describeTargets(root, named);
  const asked = finding.explanation?.dryRun;
  const where = [
    targets && `via ${targets}`,
    clusters.length < clusterCount && describeClusters(clusters),
    asked && `dry run in "${asked.context}"`,
  ]
    .filter(Boolean)
    .join(', ');
  return {
    range,
    severity: SEVERITIES[severity],
    source: SOURCE,
    code: rule,
    codeDescription: { href: linkTo(rule, can) },
    message: oneLine(where ? `${message} (${where})` : message),
  };
}

/** Empty for a chart or an overlay that is the whole project, since naming it would tell nothing. */
export function describeTargets(root: string, via: readonly Via[]): string {
  const telling = via.filter((one) => one.folder !== root || !isPlainFolder(one));
  const names = telling.map((one) => describeTarget(one, (file) => relativePath(root, file)));
  return shortListOf([...new Set(names)].sort(), ROOM_FOR_TARGETS);
}

/** A values file in the chart's folder is named from there, as in "charts/web with ci/tls.yaml". */
export function describeTarget(via: Via, nameOf: (file: string) => string): string {
  const isOwnValues = (file: string): boolean => via.valuesFiles.includes(file) && isInside(via.folder, file);
  return describeVia(via, (file) => (isOwnValues(file) ? relativePath(via.folder, file) : nameOf(file)));
}

/** Whether the range is the name of the very release or application. */
function isNamedAt({ name = '' }: Via, lines: TextDocument, range: Range): boolean {
  const [kind, own] = name.split(' ');
  return own === lines.getText(range) && lines.getText().includes(`kind: ${kind}`);
}

function isPlainFolder({ valuesFiles, name }: Via): boolean {
  return valuesFiles.length === 0 && name === undefined;
}
