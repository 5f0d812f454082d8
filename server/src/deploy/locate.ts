// Moves each workload, image and finding of a rendering to its line in the sources.
import type { Analysis } from '../engine/analyse';
import type { ImageReport, WorkloadReport } from '../engine/report';
import type { Finding } from '../findings/finding';
import { describeWorkload, type Workload } from '../kubernetes/workload';
import { isDefined } from '../util/collections';
import { firstKeyOf, namedPath, valueAt } from '../yaml/paths';
import type { Span } from '../yaml/span';
import type { Field, SourceLocation, SourceMap } from './source-map';
import type { JudgedRendering } from './target';

/** Something of a rendering, and its place in the sources. */
export interface Located<T> extends SourceLocation {
  readonly item: T;
}

/** Its lists are in the order of those of its analysis. */
export interface LocatedRendering extends JudgedRendering {
  readonly sourceMap: SourceMap;
  readonly workloads: readonly Located<WorkloadReport>[];
  readonly images: readonly Located<ImageReport>[];
  readonly findings: readonly Located<Finding>[];
}

/** Tracing a chart's field takes further runs of Helm. So without `withImages`, each image is put where its resource begins. */
export async function locate(rendering: JudgedRendering, withImages = false): Promise<LocatedRendering> {
  const { analysis, target, sources } = rendering;
  const fieldAt = (span: Span): Field | undefined => fieldIn(analysis, span);
  // A related line without a file is in the rendered text, as the label of a rendered Namespace is.
  const relatedField = ({ related }: Finding): Field | undefined =>
    related && !related.file && target.via ? fieldAt(related.span) : undefined;

  // A field that is missing has no origin. Where the image beside it came from shows where its container did.
  const faulty = new Set(analysis.findings.map(({ resource }) => resource));
  const fields = [
    ...analysis.findings.flatMap(fieldsToTrace),
    ...analysis.images.filter(({ use }) => faulty.has(use.resource)).map(imageField),
    ...analysis.findings.map(relatedField).filter(isDefined),
  ];
  const [sourceMap, imageMap] = await Promise.all([rendering.trace(fields), withImages && traceImages(rendering)]);
  const locateImage = (image: ImageReport): SourceLocation =>
    imageMap ? imageMap.locate(imageField(image)) : sourceMap.definedAt(imageField(image));
  const locateFinding = (finding: Finding): Located<Finding> => {
    const label = relatedField(finding);
    const related = finding.related && label ? { ...finding.related, ...sourceMap.locate(label) } : finding.related;
    const item = label ? { ...finding, related } : finding;
    const fault = faultOf(finding);
    if (fault) return { item: named(item, sourceMap), ...sourceMap.locate(fault) };
    if (target.declaration) return { item, ...target.declaration.definedAt };
    const span = target.via ? firstKeyOf(sources.document(target.manifest).root) : finding.span;
    return { item, file: target.manifest, span };
  };
  return {
    ...rendering,
    sourceMap,
    workloads: analysis.workloads.map((item) => ({
      item,
      ...sourceMap.definedAt({ ...item.workload, span: item.span }),
    })),
    images: analysis.images.map((item) => ({ item, ...locateImage(item) })),
    findings: analysis.findings.map(locateFinding),
  };
}

export function traceImages({ trace, analysis }: JudgedRendering): Promise<SourceMap> {
  return trace(analysis.images.map(imageField));
}

function imageField({ use, span }: ImageReport): Field {
  return { resource: use.resource, value: use.value, span };
}

/** Equal for a workload as it is installed and as it is upgraded. */
export function objectIdOf({ objectId, resourceId }: JudgedRendering, { resource, value }: Workload): string {
  return `${(objectId ?? resourceId)(resource)} ${namedPath(value, resource.value)}`;
}

/** The same for a workload in every rendering of its target. */
export function workloadId(rendering: JudgedRendering, { resource, value }: Workload): string {
  return `${rendering.resourceId(resource)} ${namedPath(value, resource.value)}`;
}

/** The workloads of a fetched chart all share the lines of its release, so a finding must say which one it is about. */
function named(finding: Finding, sourceMap: SourceMap): Finding {
  const { workload, message } = finding;
  if (!workload || !sourceMap.definedAt(workload).isStandIn) return finding;
  const about = describeWorkload(workload);
  return { ...finding, about, message: `${about}: ${message}` };
}

function faultOf({ resource, field, span, isAboutTag }: Finding): Field | undefined {
  if (!resource || !field) return undefined;
  return { resource, value: field, span, isAboutTag };
}

/** All that must be traced to place a finding and to fix it. */
function fieldsToTrace(finding: Finding): Field[] {
  const fault = faultOf(finding);
  if (!fault) return [];
  const { resource } = fault;
  const changes = finding.proposals.flatMap((proposal) => proposal.changes);
  return [fault, ...changes.map((change) => ({ resource, value: resource.document.root.get(...change.path) }))];
}

function fieldIn({ documents }: Analysis, span: Span): Field | undefined {
  const resources = documents.find(({ document }) => span.start < document.end)?.resources;
  const resource = resources?.find(({ value }) => value.span.start <= span.start && span.end <= value.span.end);
  return resource && { resource, value: valueAt(resource.value, span) };
}
