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
import type { FindingResult } from '../file-result';
import type { Changes, Results } from '../result';
import type { Run } from '../run';

/** The JSON format lists them all. */
const MOST_NAMED = 3;
export const SEVERITY_NOUNS = { error: 'error', warning: 'warning', info: 'note' };

/** They end with the next step, if there is one. */
export function summaryLines(results: Results): string[] {
  const { files, filesRead, configs, snapshots, policies, unevaluated, unverifiedImages, changes, run } = results;
  const gate = results.baseline ?? results.since;
  const findings = files.flatMap((file) => file.findings);
  const workloads = files.flatMap((file) => file.workloads);
  const images = files.flatMap((file) => file.images);
  const undecided = workloads.filter((one) => one.policies.some(({ result }) => result === 'unknown')).length;
  const partly = workloads.filter(({ complete }) => !complete).length;
  const checked = `${counted(workloads.length, 'workload')}${partly > 0 ? ` (${partly} only in part)` : ''}`;
  const looseImages = run.options.image && run.named.length === 0 && !run.piped;
  const lines = [
    changes && describeChanges(changes, run),
    looseImages
      ? findings.length > 0 && `Found ${tally(findings)}.`
      : `Checked ${checked} in ${counted(filesRead, 'file')}: ${tally(findings, gate ? 'no new findings' : 'no findings')}.`,
    ...(gate?.describe() ?? []),
    describeMended(results),
    run.options.onlyNamespace &&
      `Passed over: all that is not in ${listOf(run.options.onlyNamespace)}, or names no namespace.`,
    describeOtherClusters(run),
    images.length > 0 && `Images: ${summarize(images.map(({ verdict }) => verdict))}.`,
    unverifiedImages > 0 &&
      `Not verified: ${counted(unverifiedImages, 'image')}. Only "podmit verify" and --images look up signatures.`,
    describeDeclared(results),
    describeNotRendered(results),

    results.clusters.size > 0 && `Clusters: ${listOf([...results.clusters].sort())}.`,
    configs.size > 0 && `Config: ${listOf([...configs])}.`,
    snapshots.size > 0 && `Cluster snapshot: ${listOf([...snapshots])}.`,
    policies.size > 0 && `Policies: ${listOf([...policies], MOST_NAMED)}.`,
    results.exceptions.size > 0 && `Excused by: ${[...results.exceptions].join(', ')}.`,
    undecided > 0 && `Not decided: a policy has no result for ${counted(undecided, 'workload')}.`,
    unevaluated.size > 0 && `Not evaluated: ${listOf([...unevaluated], MOST_NAMED)}.`,
    results.conflicts.size > 0 &&
      `There are several versions of ${listOf([...results.conflicts], MOST_NAMED)}, and the strictest counts. If they are for different clusters, list those under clusters in ${CONFIG_NAME}.`,
    ...run.warnings,
    ...(changes ? describeAftermath(changes, run) : []),
    suggestExclude(results),
    describeOutcome(results),
    nextStep(results, findings),
  ];
  return maskData(
    lines.filter((line) => typeof line === 'string'),
    run.workspace.secrets,
  );
}

/** A pipeline with a job for each cluster may lack the job of a new one. */
function describeOtherClusters({ options: { cluster }, workspace, everyFile }: Run): string | undefined {
  if (cluster === undefined) return undefined;
  const names = [...workspace.byProject(everyFile).keys()].flatMap(({ deployment }) => deployment.names);
  const others = [...new Set(names)].filter(isDefined).filter((name) => name !== cluster);
  return others.length > 0 ? `Passed over: what is deployed only ${describeClusters(others.sort())}.` : undefined;
}

/** The formats with room for it list them too. */
function describeMended({ since }: Results): string | undefined {
  const names = since?.mended.map(({ resource, path: file }) => resource ?? file) ?? [];
  return names.length > 0 ? `The change mends findings of ${listOf([...new Set(names)], MOST_NAMED)}.` : undefined;
}

/** Such as "Rendered 2 Kustomizations, 3 of 4 HelmReleases." */
function describeDeclared({ declared }: Results): string | undefined {
  const parts = Array.from(
    groupBy(declared, ({ kind }) => kind),
    ([kind, all]) => {
      const { length } = all.filter(({ rendered }) => rendered);
      const isShort = length < all.length;
      return { kind, isShort, text: (isShort ? `${length} of ` : '') + counted(all.length, kind) };
    },
  );
  // "3 of" would seem to hold for a kind that follows it too.
  parts.sort((a, b) => Number(a.isShort) - Number(b.isShort) || a.kind.localeCompare(b.kind));
  return parts.length > 0 ? `Rendered ${parts.map(({ text }) => text).join(', ')}.` : undefined;
}

function describeNotRendered({ notRendered: count, ignoredNotes, declared }: Results): string | undefined {
  const isSaid = count <= declared.filter(({ rendered }) => !rendered).length;
  const sentences = [
    !isSaid && `Not rendered: ${count} of the charts, overlays and releases.`,
    ignoredNotes > 0 && `Comments ignore ${ignoredNotes} of the not-rendered notes.`,
  ];
  return sentences.filter(Boolean).join(' ') || undefined;
}

/** A warning may or may not block, so the counts alone do not tell. */
export function describeOutcome({ isIncomplete, files }: Results): string | undefined {
  const findings = files.flatMap((file) => file.findings);
  const { length } = findings.filter(({ effect }) => effect === 'blocks');
  const blocking = `${counted(length, 'finding')} ${length === 1 ? 'blocks' : 'block'}`;
  if (length > 0) return isIncomplete ? `${blocking}, and not everything was checked.` : `${blocking}.`;
  if (isIncomplete) return 'Nothing blocks, but not everything was checked.';
  return findings.length > 0 ? 'Nothing blocks.' : undefined;
}

/** What blocks comes before what went unchecked, and that before the rest. */
function nextStep({ run, mayBeFixable, changes }: Results, findings: readonly FindingResult[]): string | undefined {
  const { risks = [], files = [] } = changes ?? {};
  if (risks.some(({ caveat }) => caveat === undefined))
    return 'Run "podmit fix --images" to look up the users of those images, or set a UID with --run-as-user N.';
  if (run.options.diff && files.length > 0) return 'Run the same without --diff to write the changes.';

  const byEffect = groupBy(findings, ({ effect }) => effect);
  const urgent = byEffect.get('blocks') ?? byEffect.get('unchecked') ?? findings;
  if (!run.fetchFailed && urgent.some(({ needsFetch }) => needsFetch))
    return `${run.options.since ? 'Add --fetch' : 'Run "podmit fetch", or add --fetch,'} to get what has not been fetched.`;
  // Only a trial shows that a fix works, and none has been made. So this promises nothing.
  if (mayBeFixable && !changes?.fixed && urgent.some(({ severity }) => severity !== 'info'))
    return 'Run "podmit fix --diff" to see which of these Podmit can fix.';
  const [commonest] = [...groupBy(urgent, ({ rule }) => rule).values()].sort((a, b) => b.length - a.length);
  return commonest && `Run "podmit explain ${commonest[0].rule}" to see what to do about it.`;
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
  return [...describeRisks(risks), ...describeRefused(fixed, nameOf), ...left];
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
  const { message, looseImage } = finding;
  return looseImage ? `${looseImage}: ${message}` : [message, ...explanationOf(finding), ...scopeOf(finding)].join(' ');
}

/** Sentences on the targets and the clusters that a finding holds for. */
export function scopeOf(finding: FindingResult): string[] {
  const { renderedThrough, clusters } = finding;
  const verb = verbOf(finding).replace(/^r/, 'R');
  const through = renderedThrough.length > 0 ? [`${verb} through ${listOf(renderedThrough)}.`] : [];
  const where = describeClusters(clusters);
  return [...through, ...(where ? [`This holds ${where}.`] : [])];
}

/** What was not rendered cannot have been "rendered through" anything. */
export function verbOf({ rule }: FindingResult): 'rendered' | 'reached' {
  return rule === notRendered.id ? 'reached' : 'rendered';
}

/** Such as `warning[capabilities]`. */
export function labelOfFinding({ severity, rule }: FindingResult): string {
  return `${SEVERITY_NOUNS[severity]}[${rule}]`;
}
