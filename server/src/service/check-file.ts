// Puts together all that is known of one file, from its own text and from the renderings that it went into.
import type { ClusterFacts } from '../cluster/facts';
import { analyseFile, ownAdditions, type OwnAnalysis, ownReport, type RenderedCoverage } from '../deploy/as-it-stands';
import { FileView } from '../deploy/file-view';
import { isFailed, type RenderResult } from '../deploy/notes';
import { Sources } from '../deploy/sources';
import type { Target } from '../deploy/target';
import { analyse, type Analysis } from '../engine/analyse';
import type { ClusterNames, Report } from '../engine/report';
import { type Finding, inFileOrder } from '../findings/finding';
import { IGNORE, ignoreName, silencer } from '../findings/ignore-comments';
import type { Config } from '../project/config/config';
import { isTerraform } from '../project/files/paths';
import { describeError } from '../project/files/text';
import { TrackedReads } from '../project/files/tracked-reads';
import { terraformAsYaml } from '../project/tool-files';
import { fileUnreadable } from '../rules/unreadable';
import { groupBy, uniqueBy } from '../util/collections';
import { joinSecrets, type Secrets } from '../util/mask';
import { readDocuments } from '../yaml/document';
import type { JudgedPlacement } from './admissions';
import type { ClusterGroup } from './host';
import type { Project } from './project';

/** One version of one file, checked. */
export interface CheckedFile {
  /** An absolute path. For text that is in no file, a made-up one in the folder whose config should apply. */
  readonly file: string;
  readonly text: string;
  readonly report: Report;
  /** What the text shows by itself, in the first of its clusters. */
  readonly analysis: Analysis;
  readonly own: OwnPart;
  readonly project: Project;
  /** The nearest one. */
  readonly config: Config;
  /** Those of all clusters that anything in it is judged in. */
  readonly facts: readonly ClusterFacts[];
  readonly clusters: ClusterNames;
  /** The config leaves the file out, so the report is empty. */
  readonly excluded: boolean;
  /** The project is not indexed or rendered yet, or one of the file's targets has changed since it was judged. */
  readonly provisional: boolean;
  /** What must be masked in all that is said of it. */
  readonly secrets: Secrets;
  readonly inputs: CheckInputs;
}

/** The part of a report that comes from the text alone, and how it was found. */
export interface OwnPart extends RenderedCoverage {
  readonly analyses: readonly (ClusterGroup & { readonly analysis: OwnAnalysis })[];
  readonly report: Report;
}

/** All that a check depends on. It keeps no part of the result alive. */
export interface CheckInputs {
  readonly values: readonly unknown[];
  /** The other files that were read for it. */
  readonly reads: TrackedReads;
}

const NOTHING: Report = { workloads: [], images: [], findings: [] };

export function inputsOfCheck(project: Project, file: string): unknown[] {
  const { admissions, host, index } = project;
  const ofTargets = admissions
    ?.placementsOf(file)
    .flatMap((one) => [one.id, one.environment.id, admissions.resultOf(one), admissions.isCurrent(one)]);
  const ofOwnText = ownGroups(project, file, []).flatMap(({ facts, clusters }) => [
    facts.environment.id,
    clusters.join(),
  ]);
  return [host.files.revisionOf(file), index.isReady, admissions?.renderer.isBusy, ...ofOwnText, ...(ofTargets ?? [])];
}

/**
 * `previous` is a check of another version of the file, and only the documents that differ from it are judged again.
 * `policiesOnly` is for a file of listed policies that was not itself asked about.
 */
export function checkFile(
  project: Project,
  file: string,
  { previous, policiesOnly }: { readonly previous?: CheckedFile; readonly policiesOnly?: boolean } = {},
): CheckedFile {
  const { host, admissions } = project;
  const config = host.configs.of(file);
  const excluded = config.excludes(file);
  const read = excluded ? { text: '' } : host.files.read(file);
  const text = read.text ?? '';
  const inputs = { values: inputsOfCheck(project, file), reads: new TrackedReads(host.files) };

  const all = excluded ? [] : (admissions?.placementsOf(file) ?? []);
  // For a file that is only related to those that were asked about, its other targets do not count.
  const judged = all.filter((placement) => admissions?.resultOf(placement));
  const placements = judged.length > 0 ? judged : all;
  const results = placements.flatMap((placement) => admissions?.resultOf(placement) ?? []);
  const groups = ownGroups(project, file, placements);
  const facts = [...new Set([...groups, ...placements].map((one) => one.facts))];
  const ofResults = results.map((result) => (isFailed(result) ? result.error : result).secrets);
  const common = {
    file,
    text,
    project,
    config,
    facts,
    excluded,
    inputs,
    clusters: [...new Set([...groups, ...placements].flatMap(({ clusters }) => clusters))],
    provisional:
      !project.index.isReady ||
      admissions?.renderer.isBusy === true ||
      !placements.every((one) => admissions?.isCurrent(one)),
    secrets: joinSecrets([...ofResults, ...facts.map(({ secrets }) => secrets)]),
  };
  const only = (findings: readonly Finding[]): CheckedFile => ({
    ...common,
    analysis: analyse('', { id: 0 }),
    report: { ...NOTHING, findings },
    own: { analyses: [], report: NOTHING, isOwned: false },
  });
  if (excluded) return only([]);
  if ('why' in read) return only([fileUnreadable(read.why)]);
  if (policiesOnly || project.allFacts.some(({ snapshot }) => snapshot?.file === file))
    return only(auditFindings(project, file, text));

  try {
    const sources = admissions?.renderer.outputs.sourcesAt(inputs.reads) ?? new Sources(project.root, inputs.reads);
    const asYaml = isTerraform(file) ? terraformAsYaml(text) : text;
    let earlier = previous?.analysis;
    const analyses = groups.map(({ owners, ...group }, index) => {
      const known = previous?.own.analyses[index]?.analysis ?? earlier;
      const analysis = analyseFile({ file, text: asYaml, owners }, sources, group.facts.environment, known);
      earlier = analysis;
      return { ...group, analysis };
    });
    const analysis = analyses[0]?.analysis;
    if (!analysis) return only([]);
    const own = ownReport(analyses);
    if (!admissions || placements.length === 0)
      return { ...common, analysis, report: own, own: { analyses, report: own, isOwned: false } };

    const owners = placements.map(({ target }) => target).filter((target) => target.includes(file));
    const view = new FileView(file, text, results, owners);
    const isCurrent = (result: RenderResult): boolean =>
      placements.some((one) => one.id === result.id && admissions.isCurrent(one));
    const rendered = view.report(analysis, isCurrent);
    const added = ownAdditions(own, text, rendered, view.coverage);
    const outdated = !results.every((result) => !result.target.includes(file) || isCurrent(result));
    const report = {
      ...rendered,
      workloads: inFileOrder([...rendered.workloads, ...added.workloads]),
      images: inFileOrder([...rendered.images, ...added.images.map((image) => ({ ...image, outdated }))]),
      findings: inFileOrder([
        ...rendered.findings.filter((finding) => !analysis.silences(ignoreName(finding), finding.span)),
        ...added.findings,
      ]),
    };
    return { ...common, analysis, report, own: { analyses, report: added, ...view.coverage } };
  } catch (error) {
    host.onFault(error, file);
    return only([fileUnreadable(`Podmit failed on it: ${describeError(error)}`)]);
  }
}

/** Of the policies in a snapshot or a listed file: that one can block although it only audits. It is mended elsewhere. */
function auditFindings(project: Project, file: string, text: string): Finding[] {
  const findings = project.allFacts.flatMap(({ policies, environment }) =>
    policies.fromOutside.flatMap((policy) => (policy.file === file && environment.policies?.auditBlocks(policy)) || []),
  );
  const silences = silencer(text.includes(IGNORE) ? readDocuments(text) : []);
  return uniqueBy(findings, ({ span }) => span.start)
    .filter(({ rule, span }) => !silences(rule, span))
    .map((finding) => ({ ...finding, proposals: [] }));
}

/** The clusters to judge a file's own text for, each with the targets that it is to be read as a part of. */
export function ownGroups(
  project: Project,
  file: string,
  placements: readonly JudgedPlacement[],
  narrow = (names: ClusterNames): ClusterNames => project.selected(names),
): (ClusterGroup & { owners: Target[] })[] {
  const { admissions } = project;
  const owning = placements.filter(({ target }) => target.includes(file));
  if (!admissions?.renderer.graph.checking(file).some((target) => target.includes(file)))
    return project
      .groupsOf(narrow(project.deployment.clustersOfFile(file)), file)
      .map((group) => ({ ...group, owners: [] }));

  // Where some of its owners have rendered, its own text stands in for the others only.
  const failed = owning.filter((placement) => {
    const result = admissions.resultOf(placement);
    return result !== undefined && isFailed(result);
  });
  return Array.from(
    groupBy(failed.length > 0 ? failed : owning, ({ facts }) => facts),
    ([facts, same]) => ({
      facts,
      clusters: [...new Set(same.flatMap(({ clusters }) => clusters))],
      owners: same.map(({ target }) => target),
    }),
  );
}
