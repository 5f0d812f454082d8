// One checked file as the output formats are given it: plain data with lines and columns, which keeps no parsed file alive.
import { together, type WorkloadReport } from '../engine/report';
import { joinVerdicts, verdictOfFindings } from '../engine/verdict';
import { blocks, describeVia, type Finding, type RelatedLocation, type Via } from '../findings/finding';
import type { WorkloadName } from '../findings/fix';
import type { ImageVerdict } from '../images/result';
import { describeWorkload, type Workload } from '../kubernetes/workload';
import type { PolicyResult } from '../policy/report';
import type { CheckedFile } from '../service/check-file';
import { type FindingSubject, partsOf, subjectOf } from '../service/gate/entry';
import { masked, type Verdicts } from '../service/images';
import { verdictOfDryRun } from '../service/verdict';
import { getOrCompute, groupBy, isDefined } from '../util/collections';
import { maskData } from '../util/mask';
import { namedPath } from '../yaml/paths';
import { frameOf } from './frames';
import { type Excerpt, type Place, Positions } from './positions';
import type { Run } from './run';

export interface WorkloadResult extends Pick<WorkloadReport, 'checks' | 'complete'> {
  readonly kind: string;
  readonly name: string;
  readonly namespace: string | null;
  readonly cluster: string | null;
  readonly line: number;
  readonly level: string;
  readonly version: string;
  readonly policies: readonly (Omit<PolicyResult, 'mode' | 'rule'> & { readonly rule: string | null })[];
  readonly via: string | null;
  /** Those that its chart was rendered with. */
  readonly valuesFiles: readonly string[];
  /** Only after a dry run. */
  readonly dryRun?: string;
}

export interface ImageResult {
  readonly image: string;
  readonly line: number;
  readonly verdict: ImageVerdict;
  readonly via: readonly string[];
  readonly clusters: readonly string[];
  /** Those of the releases that deploy it. */
  readonly valuesFiles: readonly string[];
}

export interface FindingResult
  extends Place, Pick<Finding, 'rule' | 'severity' | 'mode' | 'message' | 'explanation' | 'needsFetch'> {
  /** The fault is a field that is not there. */
  readonly isUnset?: boolean;
  /** The workload that it is about. Where several renderings have the finding, this is as the first one names it. */
  readonly workload?: Pick<WorkloadName, 'kind' | 'name' | 'namespace'>;
  /** Where it holds in this mode, if its renderings are in several namespaces. */
  readonly namespaces?: readonly string[];
  /** Only for the markdown format: the finding as it is for each cluster and workload. */
  readonly parts?: readonly FindingResult[];
  /** It gives exit code 1, or 3, unless something worse is found. */
  readonly effect?: 'blocks' | 'unchecked';
  /** The folders of its charts and overlays. */
  readonly via: readonly string[];
  readonly valuesFiles: readonly string[];
  /** The same with their values files, as a sentence names them. */
  readonly renderedThrough: readonly string[];
  readonly clusters: readonly string[];
  /** Only for the text format. */
  readonly excerpt?: Excerpt;
  /** The image of `--image` that it is about. Its place is then in no real file. */
  readonly looseImage?: string;
  readonly related?: Place & Paths & { readonly message: string };
  /** What SARIF's fingerprint is made of. It must stay as it was released, or every known alert would open again. */
  readonly subject: string;
  readonly entry: FindingSubject;
}

export interface Paths {
  /** From the working folder. */
  readonly path: string;
  /** From the repository's root. */
  readonly repositoryPath: string;
}

export interface FileResult extends Paths {
  readonly workloads: readonly WorkloadResult[];
  readonly images: readonly ImageResult[];
  readonly findings: readonly FindingResult[];
}

/** One for each run, since it remembers the other files that findings lead to. */
export class FileConverter {
  private readonly otherFiles = new Map<string, Positions>();
  private readonly knownPaths = new Map<string, Paths>();

  constructor(private readonly run: Run) {}

  convert(checked: CheckedFile, verdicts: Verdicts, findings: readonly Finding[]): FileResult {
    const { file, text, report, secrets } = checked;
    const positions = new Positions(text);
    const paths = this.pathsOf(file);
    const images = Array.from(verdicts, ([{ use, span, via, clusters = [] }, verdict]) => ({
      image: use.text,
      line: positions.of(span).line,
      verdict,
      via: this.foldersOf(via),
      clusters,
      valuesFiles: this.valuesFilesOf(via),
    }));
    const workloads = report.workloads.map((workload) => this.workload(workload, positions));
    const convert = (finding: Finding): FindingResult => this.finding(finding, checked, positions, paths);
    return {
      path: paths.path,
      repositoryPath: paths.repositoryPath,
      workloads: secrets.length > 0 ? maskData(workloads, secrets) : workloads,
      images: maskData(images, secrets).sort((a, b) => a.line - b.line),
      findings: findings.map((finding) => {
        const result = convert(finding);
        const isSplit = this.run.options.format === 'markdown' && result.workload;
        return isSplit ? { ...result, parts: byClusterAndWorkload(finding, checked).map(convert) } : result;
      }),
    };
  }

  private pathsOf(file: string): Paths {
    return getOrCompute(this.knownPaths, file, () => ({
      path: this.run.display(file),
      repositoryPath: this.run.fromRepository(file),
    }));
  }

  private workload(
    { workload, namespace, span, standard, checks, policies, complete, via, cluster, dryRun }: WorkloadReport,
    positions: Positions,
  ): WorkloadResult {
    return {
      kind: workload.resource.kind,
      name: workload.name,
      namespace: namespace ?? null,
      cluster: cluster ?? null,
      line: positions.of(span).line,
      level: standard.level,
      version: standard.version,
      checks,
      complete,
      policies: policies.map(({ kind, name, rule = null, result }) => ({ kind, name, rule, result })),
      via: via === undefined ? null : this.run.display(via.folder),
      valuesFiles: this.valuesFilesOf(via ? [via] : []),
      dryRun: dryRun?.result,
    };
  }

  private finding(finding: Finding, checked: CheckedFile, positions: Positions, paths: Paths): FindingResult {
    const { file, report } = checked;
    const { rule, severity, mode, message, explanation, span, workload, field, related } = finding;
    const excerpt = positions.excerpt(span);
    const loose = file === this.run.loose ? report.images.find((image) => image.span.start === span.start) : undefined;
    const owner = workload && describeWorkload(workload);
    const { line, column, endLine, endColumn } = positions.of(span);
    return {
      line,
      column,
      endLine,
      endColumn,
      rule,
      severity,
      mode,
      message,
      isUnset: finding.missing && field?.isUnset,
      needsFetch: finding.needsFetch,
      workload: loose ? undefined : nameOf(finding, checked),
      namespaces: namespacesOf(finding, checked),
      effect: effectOf(finding, this.run.options.strict),
      excerpt: this.run.options.format === 'text' ? frameOf(finding, checked, positions) : undefined,
      looseImage: loose?.use.text,
      via: this.foldersOf(finding.via),
      valuesFiles: this.valuesFilesOf(finding.via),
      clusters: finding.clusters ?? [],
      related: related && this.related(related, file, positions),
      renderedThrough: finding.via.map((via) => describeVia(via, (name) => this.run.display(name))).sort(),
      explanation,
      entry: subjectOf(finding, paths.repositoryPath, excerpt.text),
      subject: [workload?.resource.namespace, owner, field ? namedPath(field) : excerpt.text.trim()].join(' '),
    };
  }

  private related({ file, span, message }: RelatedLocation, ownFile: string, own: Positions): FindingResult['related'] {
    const read = (other: string): Positions => new Positions(this.run.workspace.files.read(other).text ?? '');
    const positions = file ? getOrCompute(this.otherFiles, file, () => read(file)) : own;
    const { line, column, endLine, endColumn } = positions.of(span);
    const { path, repositoryPath } = this.pathsOf(file ?? ownFile);
    return { line, column, endLine, endColumn, path, repositoryPath, message };
  }

  private valuesFilesOf(via: readonly Via[]): string[] {
    return [...new Set(via.flatMap(({ valuesFiles }) => valuesFiles))].map((file) => this.run.display(file));
  }

  private foldersOf(via: readonly Via[]): string[] {
    return [...new Set(via.map(({ folder }) => this.run.display(folder)))].sort();
  }
}

function workloadOf({ workload, image, about, span }: Finding, { report }: CheckedFile): Workload | undefined {
  if (workload || image || about === undefined) return workload ?? image?.workload;
  // What a cluster has answered in a dry run has only the name.
  const named = report.workloads.filter((one) => describeWorkload(one.workload) === about);
  return (named.findLast((one) => one.span.start <= span.start) ?? named[0])?.workload;
}

function nameOf(finding: Finding, checked: CheckedFile): FindingResult['workload'] {
  const workload = workloadOf(finding, checked);
  if (!workload) return undefined;
  const { kind, namespace } = workload.resource;
  const name = { kind, name: workload.name, namespace: namespaceOf(finding) ?? namespace };
  return checked.secrets.length > 0 ? maskData(name, checked.secrets) : name;
}

function namespaceOf({ namespace, image }: Finding): string | undefined {
  return namespace ?? image?.namespace;
}

function namespacesOf({ parts, mode }: Finding, { secrets }: CheckedFile): string[] | undefined {
  const names = new Set(parts?.filter((part) => part.mode === mode).map(namespaceOf));
  return names.size > 1 ? maskData([...names].filter(isDefined).sort(), secrets) : undefined;
}

/** Undoes the merging of a finding, except for the renderings that give one cluster the same workload. */
function byClusterAndWorkload(finding: Finding, checked: CheckedFile): readonly Finding[] {
  const { span, mode, severity, explanation } = finding;
  // A cluster's answer was given to the merged finding.
  const answer = explanation?.dryRun && { mode, severity, explanation };
  const parts = partsOf(finding).map((part) => ({ ...part, span, ...answer }));
  const alike = groupBy(parts, (part) => JSON.stringify([part.clusters, part.mode, nameOf(part, checked)]));
  return masked(Array.from(alike.values(), together), checked.secrets);
}

function effectOf(finding: Finding, strict = false): FindingResult['effect'] {
  if (blocks(finding, strict)) return 'blocks';
  const { unchecked } = joinVerdicts([verdictOfFindings([finding]), verdictOfDryRun([finding])]);
  return unchecked.length > 0 ? 'unchecked' : undefined;
}
