// The closing lines of the text and GitHub formats.
import { summarize } from '../../service/images';
import { counted } from '../../util/words';
import type { Changes, FindingResult, Results } from '../result';

const MAX_LISTED = 10;

export function summaryLines(
  { files, filesRead, configs, policies, run }: Results,
  changes: Changes | undefined,
): string[] {
  const findings = files.flatMap((file) => file.findings);
  const workloads = files.flatMap((file) => file.workloads);
  const images = files.flatMap((file) => file.images);
  const partly = workloads.filter(({ complete }) => !complete).length;
  const unrendered = findings.filter(({ rule }) => rule === 'not-rendered').length;
  const checked = `${counted(workloads.length, 'workload')}${partly > 0 ? ` (${partly} only in part)` : ''}`;
  const looseImages = run.options.image && run.named.length === 0 && !run.piped;
  return [
    changes && describeChanges(changes),
    looseImages
      ? findings.length > 0 && `Found ${tally(findings)}.`
      : `Checked ${checked} in ${counted(filesRead, 'file')}: ${tally(findings)}.`,
    images.length > 0 && `Images: ${summarize(images.map(({ verdict }) => verdict))}.`,
    unrendered > 0 &&
      `Not rendered, so checked only in part: ${unrendered} of the charts and overlays. The not-rendered notes say why.`,
    configs.size > 0 && `Config: ${list([...configs])}.`,
    policies.size > 0 && `Policies: ${list([...policies])}.`,
    ...run.warnings,
    advice(
      files.flatMap(({ path, findings: own }) => own.map((finding) => ({ ...finding, path }))),
      changes,
    ),
  ].filter((line) => typeof line === 'string');
}

function describeChanges({ fixed, setsNonRoot, pinned = 0, files, dryRun }: Changes): string {
  if (files.length === 0) return fixed ? 'Nothing was changed.' : 'No image was pinned.';
  const what = fixed
    ? `${dryRun ? 'Would fix' : 'Fixed'} ${counted(fixed.length, 'workload')}`
    : `Pinned ${counted(pinned, 'image')}`;
  const caveat = setsNonRoot
    ? ' With runAsNonRoot, an image needs a numeric non-root user: "podmit verify" checks that.'
    : '';
  return `${what} in ${list(files)}.${caveat}`;
}

function tally(findings: readonly FindingResult[]): string {
  const nouns = { error: 'error', warning: 'warning', info: 'note' };
  const parts = Object.entries(nouns).flatMap(([severity, noun]) => {
    const { length } = findings.filter((finding) => finding.severity === severity);
    return length > 0 ? counted(length, noun) : [];
  });
  return parts.join(', ') || 'no findings';
}

function advice(
  findings: readonly (FindingResult & { path: string })[],
  changes: Changes | undefined,
): string | undefined {
  const open = findings.filter(({ workload, severity }) => workload && severity !== 'info');
  // The findings of one rendered workload may be spread over several files.
  const namesOf = ({ workload, path, via }: (typeof open)[number]): string[] =>
    (via.length > 0 ? via : [path]).map((place) => `${workload} (${place})`);
  const undecided = new Set(open.filter(({ safelyFixable }) => !safelyFixable).flatMap(namesOf));
  if (changes?.fixed)
    return undecided.size > 0 ? `Left alone, as they need a decision: ${list([...undecided])}.` : undefined;
  const fixable = new Set(open.flatMap(namesOf).filter((name) => !undecided.has(name)));
  if (fixable.size > 0)
    return `Run "podmit fix" for the ${counted(fixable.size, 'workload')} that only ${fixable.size > 1 ? 'lack' : 'lacks'} settings.`;
  return findings.length > 0 ? 'Run "podmit explain RULE" to learn more about a finding.' : undefined;
}

function list(items: readonly string[]): string {
  const more = items.length > MAX_LISTED ? ` and ${items.length - MAX_LISTED} more` : '';
  return items.slice(0, MAX_LISTED).join(', ') + more;
}

/** For formats that have no field for the overlays or charts, or for an image that is in no file. */
export function fullMessage({ message, via, looseImage }: FindingResult): string {
  if (looseImage) return `${looseImage}: ${message}`;
  return via.length > 0 ? `${message} Rendered through ${via.join(', ')}.` : message;
}
