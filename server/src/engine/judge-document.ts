import { imageAt, imagesOf, type ImageUse } from '../kubernetes/image-use';
import { KINDS, rowOf } from '../kubernetes/kinds';
import { toNamespace, type Namespace } from '../kubernetes/namespace';
import { isPolicy, isPolicyKind, isWrapperKind, resourcesOf, type Resource } from '../kubernetes/resource';
import { workloadsOf, type Workload } from '../kubernetes/workload';
import { builtInLike, hiddenPod } from '../rules/hidden-pod';
import { injectedSidecar, injectionsOfNamespace } from '../rules/injected-sidecar';
import { checkLabels, namespaceLabel } from '../rules/namespace-label';
import { unreadable } from '../rules/unreadable';
import type { Document } from '../yaml/document';
import { mayHold, mentionedKinds } from '../yaml/split';
import type { Context } from './context';
import { plainFinding, toFinding } from './finding';
import { judgeWorkload } from './judge-workload';
import type { Finding, WorkloadReport } from './report';
import { standardsFor, type AppliedStandards } from './standards';

/** One document's results, before ignore comments are applied. */
export interface DocumentReport {
  readonly workloads: readonly WorkloadReport[];
  readonly images: readonly ImageUse[];
  readonly findings: readonly Finding[];
}

export function isWanted(kind: string, { kinds = [], policies }: Context): boolean {
  const hasRow = (row: { kind: string }): boolean => row.kind === kind;
  const special = kind === 'Namespace' || builtInLike(kind) !== undefined || isWrapperKind(kind) || isPolicyKind(kind);
  return special || KINDS.some(hasRow) || kinds.some(hasRow) || policies?.extractsFrom(kind) === true;
}

export function judgeDocument(document: Document, context: Context): DocumentReport {
  const reports = resourcesOf(document).map((resource) => judgeResource(resource, context));
  return {
    workloads: reports.flatMap((report) => report.workloads),
    images: reports.flatMap((report) => report.images),
    findings: [...problemOf(document, context), ...reports.flatMap((report) => report.findings)],
  };
}

function problemOf({ problem, templated, root, text, end }: Document, context: Context): Finding[] {
  const wanted = (kind: string): boolean => isWanted(kind, context);
  // A template need not be YAML until it is rendered, and a broken file that is no manifest is not ours to report.
  if (!problem || (templated && !root.isUnset) || !mayHold(text, wanted) || !mentionedKinds(text).some(wanted))
    return [];
  const start = Math.min(problem.start, end - 1);
  const span = { start, end: Math.min(Math.max(problem.end, start + 1), start + 80, end) };
  return [plainFinding(unreadable.id, 'enforce', span, `This document was not checked. ${problem.message}.`)];
}

function judgeResource(resource: Resource, context: Context): DocumentReport {
  const namespace = resource.namespace ?? context.defaultNamespace;
  const row = rowOf(resource, context.kinds ?? []) ?? rowOf(resource, KINDS);
  const found = (row ? workloadsOf(resource, row) : []).map((workload) =>
    context.partial ? { ...workload, complete: false } : workload,
  );

  // Asking may start a scan of the project, which a resource without pods does not need.
  const asks = namespace && (row ?? context.policies?.extractsFrom(resource.kind));
  const definitions = (asks && context.namespaces?.(namespace)) || [];

  const judged = found.map((workload) => {
    const standards = standardsFor(definitions, context);
    const { checks, complete, findings } = judgeWorkload(workload, standards);
    const span = workload.value.get(workload.value.keys[0] ?? '').keySpan ?? workload.value.focus;
    const report = { workload, namespace, span, standard: standards[0], checks, complete };
    return { report, findings: [...findings, ...injectedFromElsewhere(workload, definitions, standards)] };
  });
  const lintViolations =
    isPolicy(resource) && !resource.document.problem ? (context.policies?.lint(resource) ?? []) : [];

  const images = row ? imagesOf(resource, row, found) : [];
  const listed = new Set(images.map(({ value }) => value.span.start));
  const extracted = (context.policies?.extractImages(resource) ?? []).filter(({ span }) => !listed.has(span.start));
  const { problem } = resource.document;
  return {
    workloads: judged.map(({ report }) => report),
    images: [...images, ...extracted.flatMap((value) => imageAt(value, resource))]
      .filter(({ value }) => !problem || value.span.end < problem.start)
      .map((use) => ({ ...use, namespace, definitions })),
    findings: [
      ...judged.flatMap(({ findings }) => findings),
      ...(found.length > 0 ? [] : judgePodless(resource, context)),
      ...judgeNamespace(resource, context),
      ...lintViolations.map((violation) => toFinding(violation.rule, violation, 'enforce')),
    ],
  };
}

/** A patch that has a target may call itself anything. */
function judgePodless(resource: Resource, { partial }: Context): Finding[] {
  if (partial || resource.document.problem || resource.document.templated) return [];
  return hiddenPod(resource).map((violation) => toFinding(violation.rule, violation, 'enforce'));
}

function judgeNamespace(resource: Resource, context: Context): Finding[] {
  const namespace = toNamespace(resource);
  if (!namespace || resource.document.problem) return [];
  const injections = limitsPods(standardsFor([namespace], context)) ? injectionsOfNamespace(namespace) : [];
  return [
    ...checkLabels(resource).map((violation) => toFinding(namespaceLabel, violation, 'enforce')),
    ...injections.map(({ label, message }) => plainFinding(injectedSidecar.id, 'note', label.span, message)),
  ];
}

/** The note on a Namespace's label is out of sight from another file, so there the workload gets one. */
function injectedFromElsewhere(
  workload: Workload,
  definitions: readonly Namespace[],
  standards: AppliedStandards,
): Finding[] {
  const { pod, resource } = workload;
  if (!pod || !workload.complete || !limitsPods(standards)) return [];
  const span = resource.value.get('metadata', resource.namespace ? 'namespace' : 'name').focus;
  const notes = definitions.flatMap((namespace) =>
    (namespace.file ? injectionsOfNamespace(namespace) : [])
      .filter((injection) => !injection.overriddenBy(pod))
      .map(({ label, message }) => ({
        ...plainFinding(injectedSidecar.id, 'note', span, message),
        related: { file: namespace.file, span: label.span, message: `Injection is on in namespace ${namespace.name}` },
      })),
  );
  return notes.slice(0, 1);
}

function limitsPods(standards: AppliedStandards): boolean {
  return standards.some(({ level }) => level !== 'privileged');
}
