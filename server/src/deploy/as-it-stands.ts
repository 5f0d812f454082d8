// What a file's own text shows, with no rendering: all of a plain manifest, and a part of a file of a chart or an overlay.
import { analyse, type Analysis } from '../engine/analyse';
import type { Environment, TextOptions } from '../engine/environment';
import { type ClusterNames, inClusters, mergeReports, type Report } from '../engine/report';
import type { Finding } from '../findings/finding';
import { ignoreName, silencer } from '../findings/ignore-comments';
import { isTemplateName } from '../project/files/paths';
import { isChartTemplate } from '../project/files/roots';
import { groupBy } from '../util/collections';
import { blankedOut, overlaps, type Span } from '../yaml/span';
import { PositionMap } from './position-map';
import type { Sources } from './sources';
import type { Fragment, Target, UnrenderedReading } from './target';

/** How to read a file. Plain data. */
export interface TextReading {
  readonly options: TextOptions;
  /** Stretches of a template that the values switch off. */
  readonly skipped: readonly Span[];
}

export interface OwnAnalysis extends Analysis {
  readonly reading: TextReading;
}

/**
 * `owners` are the charts and overlays that the file belongs to. If one of them may patch it, only explicit bad values
 * are found.
 */
export function analyseFile(
  { file, text, owners }: { readonly file: string; readonly text: string; readonly owners: readonly Target[] },
  sources: Sources,
  environment: Environment,
  previous?: Analysis,
): OwnAnalysis {
  const readings = owners.map((owner) => owner.unrendered(file, sources));
  const [first] = readings;
  const plain = { options: { template: isChartTemplate(sources.reads.files, file) }, skipped: [] };
  const agreed = first ? agreedOn(first, readings) : plain;
  const reading = isTemplateName(file) ? { ...agreed, options: { ...agreed.options, template: true } } : agreed;
  const analysis = analyseText(text, reading, environment, previous);
  if (!first) return { ...analysis, reading };

  const { embedded = [], fragments = [] } = first;
  const documents = analysis.documents.map(({ document }) => document);
  const silences = embedded.length > 0 ? silencer([...documents, ...embedded]) : analysis.silences;
  const inFragments = fragments.flatMap((fragment) => findingsIn(fragment, environment, reading.options));
  return {
    ...analysis,
    reading,
    silences,
    findings: [...analysis.findings, ...inFragments.filter((one) => !silences(ignoreName(one), one.span))],
    images: analysis.images.filter(({ use }) => !readings.every(({ replaces }) => replaces?.(use.text))),
  };
}

/** What is skipped is blanked, except for comments. No offset moves, and a template is never edited as a plain file. */
export function analyseText(
  text: string,
  { options, skipped }: TextReading,
  environment: Environment,
  previous?: Analysis,
): Analysis {
  return analyse(blankedOut(text, skipped, /^[ \t]*#/), environment, options, previous);
}

function agreedOn(
  { defaultNamespace, forcedNamespace }: UnrenderedReading,
  readings: readonly UnrenderedReading[],
): TextReading {
  const agreed = readings.every(
    (one) => one.defaultNamespace === defaultNamespace && one.forcedNamespace === forcedNamespace,
  );
  const skippedByAll = ({ start, end }: Span): boolean =>
    readings.every(({ skipped }) => skipped?.some((other) => other.start <= start && end <= other.end));
  return {
    options: {
      ...(agreed && { defaultNamespace, forcedNamespace }),
      template: readings.some(({ template }) => template),
      partial: !agreed || readings.some(({ partial }) => partial),
    },
    skipped: readings.flatMap(({ skipped = [] }) => skipped.filter(skippedByAll)),
  };
}

/** What a file's renderings say of it, for telling which of its own findings they lack. Plain data. */
export interface RenderedCoverage {
  /** It is part of a chart or an overlay. */
  readonly isOwned: boolean;
  /** If all of those were rendered: the texts that the file had for them. */
  readonly renderedTexts?: readonly string[];
}

/** The own findings and workloads that add something: those of a file that was not rendered, or on lines edited since. */
export function ownAdditions(
  own: Report,
  text: string,
  rendered: Pick<Report, 'findings'> & Partial<Report>,
  { isOwned, renderedTexts }: RenderedCoverage,
): Report {
  if (!isOwned) return own;
  const positions = renderedTexts?.map((before) => new PositionMap(before, text));
  const isNew = ({ span }: { readonly span: Span }): boolean => !positions?.every((map) => map.isOld(span));
  const byRule = groupBy(rendered.findings, ({ rule }) => rule);
  const addsSomething = (finding: Finding): boolean => {
    const sameRule = byRule.get(finding.rule) ?? [];
    if (!finding.workload) return sameRule.length === 0;
    const says = ({ span, clusters = [] }: Finding): boolean =>
      overlaps(span, finding.span) && (finding.clusters ?? []).every((name) => clusters.includes(name));
    return isNew(finding) && !sameRule.some(says);
  };
  return {
    workloads: own.workloads.filter(isNew),
    images: own.images.filter(
      (image) => isNew(image) && !rendered.images?.some(({ span }) => overlaps(span, image.span)),
    ),
    findings: own.findings.filter(addsSomething),
  };
}

/** Findings in patches. Their proposals are dropped, because they refer to the rewritten text and not to the file. */
function findingsIn(fragment: Fragment, environment: Environment, options: TextOptions): Finding[] {
  const { findings } = analyse(fragment.text, environment, options);
  return findings.map((finding) => ({
    ...finding,
    span: fragment.spanOf(finding.field?.path ?? []),
    resource: undefined,
    proposals: [],
  }));
}

/** Of one text, from its analysis for each group of clusters. */
export function ownReport(analyses: readonly { readonly analysis: Report; readonly clusters: ClusterNames }[]): Report {
  const reports = analyses.map(({ analysis, clusters }) => inClusters(analysis, clusters));
  return reports.length === 1 && reports[0] ? reports[0] : mergeReports(reports);
}
