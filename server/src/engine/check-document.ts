// Finds the resources, workloads and images of one document, and runs the rules on them.
import { blocks, type Finding, identify, isNote } from '../findings/finding';
import { type ClusterObject, isObjectKind, objectsInForce } from '../kubernetes/cluster-objects';
import { isDeclaringKind, mayDeclare } from '../kubernetes/declaration';
import { imageAt, imagesOf, type ImageUse } from '../kubernetes/image-use';
import type { KindRow } from '../kubernetes/kind-row';
import { builtInLike, KINDS, rowOf } from '../kubernetes/kinds';
import { type Namespace, withCluster } from '../kubernetes/namespace';
import { type ConstraintGrants, NO_GRANTS } from '../kubernetes/openshift/grants';
import { withMadePod } from '../kubernetes/operators';
import { isPolicyKind, mayHoldPolicy } from '../kubernetes/policy-kinds';
import { isCore, isWrapperKind, type Resource, resourcesOf } from '../kubernetes/resource';
import { workloadsByShape } from '../kubernetes/shapes';
import { type Workload, workloadsOf } from '../kubernetes/workload';
import type { ResourceContext } from '../rules/rule';
import { uniqueBy } from '../util/collections';
import type { Document } from '../yaml/document';
import { checkWorkload, runRules } from './check-workload';
import { type Environment, isInScope, namespaceOf, type TextOptions } from './environment';
import { type ImageReport, joinReports, onImage, type Report, type WorkloadReport } from './report';
import { standardsFor } from './standards';

/** All that a document's results depend on, besides its text. */
export interface DocumentInputs {
  readonly environment: Environment;
  readonly options: TextOptions;
  /** The Namespaces that the same text defines. */
  readonly ownNamespaces: ReadonlyMap<string, readonly Namespace[]>;
  readonly ownGrants: ConstraintGrants;
  readonly ownObjects: readonly ClusterObject[];
}

/** Whether documents of this kind are worth parsing. */
export function isWanted(kind: string, { kinds = [], policies }: Pick<Environment, 'kinds' | 'policies'>): boolean {
  const hasRow = (row: KindRow): boolean => row.kind === kind;
  const special = kind === 'Namespace' || builtInLike(kind) !== undefined || isWrapperKind(kind) || isPolicyKind(kind);
  return special || KINDS.some(hasRow) || kinds.some(hasRow) || policies?.extractsFrom(kind) === true;
}

/** Ignore comments are not applied yet. */
export function checkDocument(
  document: Document,
  inputs: DocumentInputs,
): Report & { document: Document; resources: Resource[] } {
  const resources = resourcesOf(document);
  const { workloads, images, findings } = joinReports(resources.map((resource) => checkResource(resource, inputs)));
  const isOurs = (kind: string): boolean =>
    isWanted(kind, inputs.environment) ||
    isObjectKind(kind) ||
    mayHoldPolicy(document.text) ||
    (isDeclaringKind(kind) && mayDeclare(document.text));
  const own = runRules((rule) => rule.checkDocument?.(document, isOurs));
  return { document, resources, workloads, images, findings: [...own, ...findings] };
}

function checkResource(resource: Resource, inputs: DocumentInputs): Report {
  const { environment, options, ownNamespaces, ownGrants, ownObjects } = inputs;
  const row = rowOf(resource, environment.kinds ?? []) ?? rowOf(resource, KINDS);
  const namespace = row?.runsIn ?? namespaceOf(resource, environment, options);
  const name = namespace ?? '';
  if (!isInScope(isCore(resource, 'Namespace') ? resource.name : namespace, environment)) return joinReports([]);
  const inProject = ownNamespaces.get(name) ?? environment.namespaces?.get(name) ?? [];
  const definitions = withCluster(inProject, environment.clusterNamespaces?.get(name));
  const grants = [ownGrants, environment.grants ?? NO_GRANTS];
  const objects = objectsInForce(namespace, ownObjects, environment.objects, environment.recorded);

  const written = row ? workloadsOf(resource, row) : workloadsByShape(resource);
  const workloads = options.partial
    ? written.map((workload) => ({ ...workload, complete: false }))
    : written.map((workload) => withMadePod(workload, row, namespace, environment.operatorFacts));
  const checked = workloads.map((workload) =>
    checkWorkload(workload, { namespace, definitions, environment, grants, objects }),
  );

  const uses = imagesIn(resource, imagesOf(resource, row, workloads), environment).concat(
    ...checked.map(({ addedImages }) => addedImages),
  );
  // Where OpenShift assigns the UID, the image's own user does not matter.
  const filled = new Set(
    checked.filter(({ report }) => report.constraints.byDefault === 'yes').map(({ report }) => report.workload),
  );
  const placed = (use: ImageUse): ImageUse => ({
    ...use,
    namespace,
    definitions,
    userTested: use.workload && filled.has(use.workload) ? undefined : use.userTested,
  });
  const images = uses.map((use): ImageReport => ({
    use: placed(use),
    span: use.addedBy ? use.value.focus : use.value.span,
    via: [],
    environment,
  }));
  const ofImages = images.flatMap(refusalsOfImage);
  return {
    workloads: checked.map(({ report }) => withRefusedImages(report, ofImages)),
    images,
    findings: [
      ...withEachNoteOnce(checked.flatMap(({ findings }) => findings)),
      ...ofImages,
      ...findingsOfResource(resource, workloads, inputs),
    ],
  };
}

/** Those that need no look-up. Each has the identity that verifying the image gives it, so one baseline serves both. */
function refusalsOfImage(image: ImageReport): Finding[] {
  const { use, environment } = image;
  return (environment.policies?.refusalsOf(use) ?? []).map((refusal) => {
    const finding = onImage(refusal, image);
    return {
      ...finding,
      identity: identify(finding),
      field: use.value,
      resource: use.resource,
      workload: use.workload,
    };
  });
}

function withRefusedImages(report: WorkloadReport, ofImages: readonly Finding[]): WorkloadReport {
  const own = ofImages.filter((finding) => finding.workload === report.workload && blocks(finding, false));
  return own.length > 0 ? { ...report, otherRefusals: [...report.otherRefusals, ...own] } : report;
}

/** The workloads of one resource may have the same to say about it. */
function withEachNoteOnce(findings: readonly Finding[]): readonly Finding[] {
  if (!findings.some(isNote)) return findings;
  return uniqueBy(findings, (finding) => (isNote(finding) ? `${finding.span.start} ${finding.message}` : finding));
}

function findingsOfResource(resource: Resource, workloads: readonly Workload[], inputs: DocumentInputs): Finding[] {
  if (resource.document.problem) return [];
  const { environment, options } = inputs;
  const context: ResourceContext = {
    workloads,
    partial: options.partial === true,
    limitsPods: (namespace) =>
      standardsFor(namespace.name, [namespace], environment).some(({ level }) => level !== 'privileged'),
  };
  const findings = [
    ...runRules((rule) => rule.checkResource?.(resource, context)),
    ...(environment.policies?.lint(resource, options) ?? []),
  ];
  return findings.map((finding) => ({ ...finding, resource }));
}

/** Adds the images that only a policy finds. What follows a syntax error is guesswork, and is left out. */
function imagesIn(resource: Resource, known: readonly ImageUse[], { policies }: Environment): ImageUse[] {
  const starts = new Set(known.map(({ value }) => value.span.start));
  const extracted = (policies?.extractImages(resource) ?? []).filter(({ span }) => !starts.has(span.start));
  const { problem } = resource.document;
  const all = [...known, ...extracted.flatMap((value) => imageAt(value, resource))];
  return all.filter(({ value }) => !problem || value.span.end < problem.start);
}
