// The workloads that a file has a say in, each with what is needed to send it and to place the answer.
import { type LocatedRendering, objectIdOf } from '../../deploy/locate';
import { isFailed } from '../../deploy/notes';
import { withoutMarks } from '../../deploy/target';
import type { ClusterNames, WorkloadReport } from '../../engine/report';
import type { Finding, Location } from '../../findings/finding';
import { apiVersionOf, isPlaceholder, type Resource } from '../../kubernetes/resource';
import { getOrCompute, groupBy } from '../../util/collections';
import type { Secrets } from '../../util/mask';
import { mapAt } from '../../yaml/data';
import { patched, toPatch } from '../../yaml/edit/change';
import { type DataMap, isDataMap } from '../../yaml/node';
import { firstKeyOf, focusOf, leavesOf } from '../../yaml/paths';
import { shift } from '../../yaml/span';
import { formatPath, type Value } from '../../yaml/value';
import type { CheckedFile, OwnPart } from '../check-file';
import type { Project } from '../project';
import { unquotedIn } from './words';

/** One workload of one target. */
export interface DryRunCandidate {
  /** It changes when the workload does, and not when it moves. */
  readonly key: string;
  /** The same for a workload as it is installed and as it is upgraded. */
  readonly id: string;
  readonly report: WorkloadReport;
  readonly clusters: ClusterNames;
  readonly project: Project;
  /** It comes from a rendering, or else from a file as it is written. */
  readonly rendering?: LocatedRendering;
  readonly written?: Pick<CheckedFile, 'text'> & Pick<OwnPart, 'isOwned'>;
  readonly secrets: Secrets;
  readonly definedAt: Location;
  /** Podmit's own, each at its place in the sources. */
  readonly findings: readonly (Location & { readonly item: Finding })[];
}

/** What the API server writes. A manifest that was saved from a cluster has these. */
const SERVER_METADATA = new Set(
  'uid resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink'.split(
    ' ',
  ),
);
/** A shell or a program reads these, so `${NAME}` in them is most often meant as it stands. */
const FREE_TEXT = new Set<string | number>(['args', 'command', 'env']);

/** Every file of a target asks for the same. */
const OF_RENDERINGS = new WeakMap<LocatedRendering, DryRunCandidate[]>();

/** Those of the file's own text, and all those of the targets that it goes into. */
export function candidatesOf(checked: CheckedFile): DryRunCandidate[] {
  const results = checked.project.admissions?.resultsOf(checked.file) ?? [];
  const rendered = results.flatMap((result) =>
    isFailed(result) ? [] : getOrCompute(OF_RENDERINGS, result, () => ofRendering(checked, result)),
  );
  return [...ofOwnText(checked), ...rendered];
}

function ofOwnText(checked: CheckedFile): DryRunCandidate[] {
  const { file, text, own, project, secrets } = checked;
  const written = { text, isOwned: own.isOwned };
  const byWorkload = groupBy(
    own.analyses.flatMap(({ analysis }) => analysis.findings),
    ({ workload }) => workload,
  );
  return own.report.workloads.map((report) => {
    const key = keyOf(file, report);
    const findings = (byWorkload.get(report.workload) ?? []).map((item) => ({ item, file, span: item.span }));
    return {
      key,
      id: key,
      report,
      clusters: [report.cluster],
      project,
      written,
      secrets,
      definedAt: { file, span: report.span },
      findings,
    };
  });
}

function ofRendering({ project, secrets }: CheckedFile, rendering: LocatedRendering): DryRunCandidate[] {
  const byWorkload = groupBy(rendering.findings, ({ item }) => item.workload);
  return rendering.workloads.map(({ item: report, file, span }) => ({
    key: keyOf(rendering.target.id, report),
    id: `${rendering.id} ${objectIdOf(rendering, report.workload)}`,
    report,
    clusters: rendering.clusters,
    project,
    secrets,
    rendering,
    definedAt: { file, span },
    findings: byWorkload.get(report.workload) ?? [],
  }));
}

function keyOf(target: string, { namespace, workload }: WorkloadReport): string {
  const { resource, value } = workload;
  return [target, namespace, value.path.join(), sourceOf(resource, resource.value)].join('\n');
}

function sourceOf({ document }: Resource, { span }: Value): string {
  return document.text.slice(span.start - document.start, span.end - document.start).trim();
}

/** The version of a file that the candidate's places are in. */
export function textOf({ rendering, written }: DryRunCandidate, file: string): string {
  return (rendering ? rendering.sources.text(file) : written?.text) ?? '';
}

/** The line that set a field of the workload. Tracing it through a chart may run Helm again. */
export async function locateField({ rendering, report, definedAt }: DryRunCandidate, value: Value): Promise<Location> {
  const { workload, span } = report;
  // The fields keep the offsets that they had when the document was parsed, and it may have moved since.
  if (!rendering) return { ...definedAt, span: shift(focusOf(value), span.start - firstKeyOf(workload.value).start) };
  const field = { resource: workload.resource, value, span: focusOf(value) };
  return (await rendering.trace([field])).locate(field);
}

/** A clause, if what Podmit has of the workload is not what would be applied. */
export function whyNotSent({ report: { workload }, rendering, written }: DryRunCandidate): string | undefined {
  const { value, document } = workload.resource;
  if (written?.isOwned) return 'its chart or overlay was not rendered';
  if (rendering?.unreadValues?.length) return 'some of its values cannot be read';
  if (document.problem || document.templated || !isDataMap(value.toData())) return 'it could not be read whole';
  if (!workload.complete && !workload.made) return 'a patch, a template or a controller may add to it';
  const variable = [value.get('apiVersion'), value.get('metadata'), value.get('spec'), value.get('template')]
    .flatMap(leavesOf)
    .find((leaf) => isPlaceholder(leaf) && !leaf.path.some((step) => FREE_TEXT.has(step)));
  return variable && `its ${formatPath(variable.path.slice(value.path.length))} is filled in when it is applied`;
}

/** The resource as it would be applied to a namespace. */
export function toObject({ value, group, version, kind }: Resource, namespace: string): DataMap {
  const { status: _, ...data } = withoutMarks(value);
  const metadata = Object.entries(mapAt(data.metadata)).filter(([key]) => !SERVER_METADATA.has(key));
  return {
    ...data,
    apiVersion: apiVersionOf({ group, version }),
    kind,
    metadata: { ...Object.fromEntries(metadata), namespace },
  };
}

/** The object with its labels and annotations as the text that was written. Nothing if they are all text already. */
export function withQuotes(resource: Resource, object: DataMap): DataMap | undefined {
  const changes = unquotedIn(resource).map((value) => ({
    op: 'set' as const,
    path: value.path.slice(resource.value.path.length),
    value: sourceOf(resource, value),
  }));
  return changes.length > 0 ? mapAt(patched(object, toPatch(changes))) : undefined;
}
