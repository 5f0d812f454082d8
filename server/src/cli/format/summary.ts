// The closing lines of the formats that people read, and the sentences that the formats share.
import path from 'node:path';
import { describeClusters, quoteApiServer } from '../../findings/finding';
import { describeRefused, describeRisks, type WorkloadName } from '../../findings/fix';
import { CONFIG_NAME } from '../../project/config/config';
import { notRendered } from '../../rules/not-rendered';
import { summarize } from '../../service/images';
import { groupBy, isDefined } from '../../util/collections';
import { maskData } from '../../util/mask';
import { counted, listOf } from '../../util/words';
import type { Changes, Closing, FindingResult, Results } from '../result';
import type { Run } from '../run';

/** The JSON format lists them all. */
const MOST_POLICIES_NAMED = 3;
export const SEVERITY_NOUNS = { error: 'error', warning: 'warning', info: 'note' };

export function summaryLines(results: Results, { changes, advice }: Closing): string[] {
  const { files, filesRead, configs, snapshots, policies, unevaluated, unverifiedImages, run } = results;
  const gate = results.baseline ?? results.since;
  const findings = files.flatMap((file) => file.findings);
  const workloads = files.flatMap((file) => file.workloads);
  const images = files.flatMap((file) => file.images);
  const undecided = workloads.filter((one) => one.policies.some(({ result }) => result === 'unknown')).length;
  const partly = workloads.filter(({ complete }) => !complete).length;
  const checked = `${counted(workloads.length, 'workload')}${partly > 0 ? ` (${partly} only in part)` : ''}`;
  const looseImages = run.options.image && run.named.length === 0 && !run.piped;
  const learnMore =
    findings.length > 0 && !changes?.fixed && 'Run "podmit explain RULE" to learn more about a finding.';
  const lines = [
    changes && describeChanges(changes, run),
    looseImages
      ? findings.length > 0 && `Found ${tally(findings)}.`
      : `Checked ${checked} in ${counted(filesRead, 'file')}: ${tally(findings, gate ? 'no new findings' : 'no findings')}.`,
    ...(gate?.describe() ?? []),
    run.options.onlyNamespace &&
      `Passed over: all that is not in ${listOf(run.options.onlyNamespace)}, or names no namespace.`,
    images.length > 0 && `Images: ${summarize(images.map(({ verdict }) => verdict))}.`,
    unverifiedImages > 0 &&
      `Not verified: ${counted(unverifiedImages, 'image')}. Run "podmit verify" to hold them to the project's rules.`,
    describeDeclared(results),
    describeNotRendered(results, findings),

    results.clusters.size > 0 && `Clusters: ${listOf([...results.clusters].sort())}.`,
    configs.size > 0 && `Config: ${listOf([...configs])}.`,
    snapshots.size > 0 && `Cluster snapshot: ${listOf([...snapshots])}.`,
    policies.size > 0 && `Policies: ${listOf([...policies], MOST_POLICIES_NAMED)}.`,
    results.exceptions.size > 0 && `Excused by: ${[...results.exceptions].join(', ')}.`,
    undecided > 0 && `Not decided: a policy has no result for ${counted(undecided, 'workload')}.`,
    unevaluated.size > 0 && `Not evaluated: ${listOf([...unevaluated], MOST_POLICIES_NAMED)}.`,
    results.conflicts.size > 0 &&
      `There are several versions of ${listOf([...results.conflicts], MOST_POLICIES_NAMED)}, and the strictest counts. If they are for different clusters, list those under clusters in ${CONFIG_NAME}.`,
    ...run.warnings,
    ...(changes ? describeAftermath(changes, run) : []),
    suggestExclude(results),
    advice ?? learnMore,
  ];
  return maskData(
    lines.filter((line) => typeof line === 'string'),
    run.workspace.secrets,
  );
}

/** Such as "Rendered 3 of 4 HelmReleases and 2 Kustomizations." */
function describeDeclared({ declared }: Results): string | undefined {
  const parts = Array.from(
    groupBy(declared, ({ kind }) => kind),
    ([kind, all]) => {
      const { length } = all.filter(({ rendered }) => rendered);
      return { kind, text: (length < all.length ? `${length} of ` : '') + counted(all.length, kind) };
    },
  );
  const texts = parts.sort((a, b) => a.kind.localeCompare(b.kind)).map(({ text }) => text);
  return texts.length > 0 ? `Rendered ${texts.join(', ')}.` : undefined;
}

function describeNotRendered({ notRendered: count }: Results, findings: readonly FindingResult[]): string | undefined {
  if (count === 0) return undefined;
  const ignored = count - findings.filter(({ rule }) => rule === notRendered.id).length;
  const why = ignored > 0 ? `Comments ignore ${ignored} of the not-rendered notes.` : 'The not-rendered notes say why.';
  return `Not rendered, so checked only in part: ${count} of the charts, overlays and releases. ${why}`;
}

const TEST_FOLDER =
  /^(?:.*?\/)??(?:tests?|e2e(?:[-_]tests?)?|test[-_]?data|fixtures|__tests__|\.(?:kyverno|chainsaw)-test)(?=\/)/;

/** Tests often hold pods that are bad on purpose. A test folder that the user named is meant to be checked. */
function suggestExclude({ files, run }: Results): string | undefined {
  const named = run.named.map((one) => `${run.fromRepository(one)}/`);
  const folders = files.flatMap(({ repositoryPath, findings }) =>
    findings.map(() => TEST_FOLDER.exec(repositoryPath)?.[0]),
  );
  const inTests = folders.filter(isDefined).filter((folder) => !named.some((one) => one.startsWith(`${folder}/`)));
  if (inTests.length * 2 <= folders.length) return undefined;
  const patterns = new Set(
    inTests.map((folder) => (folder.includes('/') ? `"**/${path.posix.basename(folder)}"` : folder)),
  );
  return `Most findings are under test folders. To leave those out, put this in ${CONFIG_NAME}: exclude: [${[...patterns].join(', ')}]`;
}

function describeChanges({ fixed, pinned = 0, files }: Changes, run: Run): string {
  if (files.length === 0) return fixed ? 'Nothing was changed.' : 'No image was pinned.';
  // Only an edit that failed halfway changes a file to no end.
  if ((fixed?.length ?? pinned) === 0 && !run.options.diff) return `Changed ${listOf(files)}.`;
  const verb = run.options.diff ? 'Would fix' : 'Fixed';
  const what = fixed ? `${verb} ${counted(fixed.length, 'workload')}` : `Pinned ${counted(pinned, 'image')}`;
  return `${what} in ${listOf(files)}.`;
}

/** What `fix` leaves to the user. */
function describeAftermath({ risks = [], skipped = [], fixed = [] }: Changes, run: Run): string[] {
  const nameOf = ({ kind, name, file, via }: WorkloadName): string =>
    `${kind} ${name} (${run.display(via?.folder ?? file)})`;
  const left = Array.from(
    groupBy(skipped, ({ reason }) => reason),
    ([reason, workloads]) => `Left alone, as ${reason}: ${listOf(workloads.map(nameOf))}.`,
  );
  const needsUser = risks.some(({ caveat }) => caveat === undefined);
  const advice = needsUser
    ? ['"podmit fix --images" looks up their users, and "podmit fix --run-as-user N" sets a UID.']
    : [];
  return [...describeRisks(risks), ...advice, ...describeRefused(fixed, nameOf), ...left];
}

function tally(findings: readonly FindingResult[], ifNone = ''): string {
  const parts = Object.entries(SEVERITY_NOUNS).map(([severity, noun]) => {
    const { length } = findings.filter((finding) => finding.severity === severity);
    return length > 0 ? counted(length, noun) : undefined;
  });
  return parts.filter(isDefined).join(', ') || ifNone;
}

/** What the cluster will do, and the API server's own words. */
export function explanationOf({ explanation }: FindingResult): string[] {
  return [explanation?.outcome, quoteApiServer(explanation?.phrases)].filter(isDefined);
}

/** For formats that have one field for all that there is to say. */
export function fullMessage(finding: FindingResult): string {
  const { message, renderedThrough, looseImage } = finding;
  if (looseImage) return `${looseImage}: ${message}`;
  const through = renderedThrough.length > 0 ? [`Rendered through ${listOf(renderedThrough)}.`] : [];
  const where = describeClusters(finding.clusters);
  return [message, ...explanationOf(finding), ...through, ...(where ? [`This holds ${where}.`] : [])].join(' ');
}

/** Such as `warning[capabilities]`. */
export function labelOfFinding({ severity, rule }: FindingResult): string {
  return `${SEVERITY_NOUNS[severity]}[${rule}]`;
}
