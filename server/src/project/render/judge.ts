// Renders a build, judges the result, and moves each verdict to its line in the sources.
import { analyse, type Analysis } from '../../engine/analyse';
import type { Context } from '../../engine/context';
import type { Finding, ImageReport, WorkloadReport } from '../../engine/report';
import type { Resource } from '../../kubernetes/resource';
import type { Workload } from '../../kubernetes/workload';
import type { Span } from '../../yaml/span';
import type { Build, Field, Place, Recipe, Rendering, Tracer } from './build';
import { addressOf, firstKeyOf, valueAt } from './paths';
import type { Sources } from './sources';
import type { Run } from './tools/runner';

/** Its spans are in the rendered text. */
export interface Judged {
  readonly build: Build;
  readonly sources: Sources;
  readonly rendering: Rendering;
  readonly analysis: Analysis;
}

/** Something of a rendering, and its place in the sources. */
export interface Placed<T> extends Place {
  readonly item: T;
}

export interface Traced extends Judged {
  readonly tracer: Tracer;
  readonly workloads: readonly Placed<WorkloadReport>[];
  readonly images: readonly Placed<ImageReport>[];
  readonly findings: readonly Placed<Finding>[];
}

export async function judge(
  build: Build,
  recipe: Recipe,
  sources: Sources,
  context: Context,
  run: Run,
): Promise<Judged> {
  const rendering = await recipe.render(run);
  const defaultNamespace = recipe.namespace ?? context.defaultNamespace;
  const analysis = analyse(rendering.text, { ...context, defaultNamespace, template: false, partial: false });
  return { build, sources, rendering, analysis };
}

export async function trace(judged: Judged, run: Run): Promise<Traced> {
  const { analysis, rendering, build } = judged;
  const imageField = ({ use }: ImageReport): Field => use;
  const fields = [
    ...analysis.images.map(imageField),
    ...analysis.findings.flatMap((finding) => fieldsOf(finding, analysis)),
  ];
  const tracer = await rendering.trace(fields, run);
  const top = { file: build.manifest, span: firstKeyOf(judged.sources.document(build.manifest).root) };
  const locate = (field: Field | undefined): Place => (field ? tracer.locate(field) : top);
  return {
    ...judged,
    tracer,
    workloads: analysis.workloads.map((item) => ({ item, ...tracer.home(item.workload) })),
    images: analysis.images.map((item) => ({ item, ...locate(imageField(item)) })),
    findings: analysis.findings.map((finding) => {
      const { related } = finding;
      const moved = related && !related.file ? { ...related, ...locate(fieldAt(related.span, analysis)) } : related;
      return { item: { ...finding, related: moved }, ...locate(faultOf(finding, analysis)) };
    }),
  };
}

/** The same for a workload in every rendering of its build. */
export function workloadId({ rendering }: Judged, { resource, value }: Workload): string {
  return `${rendering.identify(resource)} ${addressOf(value, resource.value)}`;
}

/** The same for a finding in every rendering of its build. */
export function findingId(judged: Judged, finding: Finding): string {
  const resource = resourceOf(finding, judged.analysis);
  return `${resource && judged.rendering.identify(resource)} ${subjectOf(finding)}`;
}

/** The same for a finding in every resource that has it. */
export function subjectOf({ rule, field, workload, message }: Finding): string {
  return `${rule} ${field && workload ? addressOf(field, workload.pod?.spec ?? workload.value) : message}`;
}

export function resourceOf({ workload, span }: Finding, analysis: Analysis): Resource | undefined {
  return workload?.resource ?? fieldAt(span, analysis)?.resource;
}

function faultOf({ field, span, missing, workload }: Finding, analysis: Analysis): Field | undefined {
  const shown = fieldAt(span, analysis);
  const resource = workload?.resource ?? shown?.resource;
  return field && resource ? { resource, value: field, standIn: missing ? shown?.value : undefined } : shown;
}

/** All that must be traced to place a finding and to fix it. */
function fieldsOf(finding: Finding, analysis: Analysis): Field[] {
  const fault = faultOf(finding, analysis);
  if (!fault) return [];
  const { resource } = fault;
  const changed = finding.fixes.flatMap(({ changes }) =>
    changes.map(({ path }) => ({ resource, value: resource.document.root.get(...path) })),
  );
  const { related } = finding;
  const label = related && !related.file ? fieldAt(related.span, analysis) : undefined;
  return [fault, ...changed, ...(label ? [label] : [])];
}

function fieldAt(span: Span, { resources }: Analysis): Field | undefined {
  const resource = resources.find(({ value }) => value.span.start <= span.start && span.end <= value.span.end);
  return resource && { resource, value: valueAt(resource.value, span) };
}
