// What the output formats are given: plain data with lines and columns, which keeps no parsed file alive.
import { isSeparateMatter } from '../engine/privileges';
import { type DeclaredReport, together, type WorkloadReport } from '../engine/report';
import { joinVerdicts, stateOf, type Unchecked, type Verdict, verdictOfFindings } from '../engine/verdict';
import {
  blocks,
  describeVia,
  type Finding,
  hasSafeProposal,
  isNote,
  type RelatedLocation,
  type Via,
} from '../findings/finding';
import type { WorkloadName } from '../findings/fix';
import type { BulkFix } from '../fix/bulk';
import type { ImageVerdict } from '../images/result';
import { haveDifferentLevels } from '../kubernetes/namespace';
import { describeWorkload, type Workload } from '../kubernetes/workload';
import type { PolicyName } from '../policy';
import type { PolicyResult } from '../policy/report';
import { isGenerated } from '../project/files/text';
import { isMalformed } from '../rules';
import type { CheckedFile } from '../service/check-file';
import { type FindingSubject, partsOf, subjectOf } from '../service/gate/entry';
import { allFindings, hasImageRules, masked, type Verdicts } from '../service/images';
import { verdictOfDryRun, verdictOfInputs } from '../service/verdict';
import { getOrCompute, groupBy, isDefined } from '../util/collections';
import { maskData } from '../util/mask';
import { namedPath } from '../yaml/paths';
import { frameOf } from './frames';
import type { Baseline } from './gate/baseline';
import type { Since } from './gate/since';
import { EXIT } from './options';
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

/** A release, an application or a kustomization of Flux or Argo CD. */
export interface DeclaredResult extends Pick<DeclaredReport, 'kind' | 'name' | 'rendered'> {
  readonly path: string;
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

/** What `fix` or `verify --pin` did. */
export interface Changes extends Partial<Omit<BulkFix, 'edits'>> {
  readonly files: readonly string[];
  readonly pinned?: number;
}

/** Gathers what a command found. */
export class Results {
  /** Only those with a workload, an image or a finding. */
  readonly files: FileResult[] = [];
  readonly configs = new Set<string>();
  readonly policies = new Set<string>();
  /** The cluster snapshots that were used, each with its version of Kubernetes. */
  readonly snapshots = new Set<string>();
  readonly baseline?: Baseline;
  readonly since?: Since;
  /** The policies for pods of kinds that Podmit does not evaluate. */
  readonly unevaluated = new Set<string>();
  /** Set by a command that edits files. */
  changes?: Changes;
  filesRead = 0;
  /** How many `not-rendered` notes there are, with those that a comment ignores. */
  notRendered = 0;
  ignoredNotes = 0;
  readonly declared: DeclaredResult[] = [];
  private readonly verdicts: Verdict[] = [];
  /** A workload lacks only settings that the bulk fix adds. */
  mayBeFixable = false;
  /** The Namespaces and policies that one cluster has in several versions. */
  readonly conflicts = new Set<string>();
  readonly clusters = new Set<string>();
  /** The exceptions that spared some workload a rule. */
  readonly exceptions = new Set<string>();
  /** How many images were not looked up, in projects that say who must sign them. */
  unverifiedImages = 0;
  /** This is a dry run, so the webhooks have had their say. */
  hasAskedCluster = false;
  private readonly noted = new Set<string>();
  private readonly otherFiles = new Map<string, Positions>();
  private readonly knownPaths = new Map<string, Paths>();

  constructor(
    readonly run: Run,
    { baseline, since }: Pick<Results, 'baseline' | 'since'> = {},
  ) {
    this.baseline = baseline;
    this.since = since;
  }

  get exitCode(): number {
    return stateOf(joinVerdicts(this.verdicts)) === 'refused'
      ? EXIT.blocked
      : this.isIncomplete
        ? EXIT.unchecked
        : EXIT.clean;
  }

  /** Something that could refuse a pod was not checked. */
  get isIncomplete(): boolean {
    const { render } = this.run.options;
    const counts = ({ about, reason, failsCommand }: Unchecked): boolean =>
      failsCommand === true && (render || about !== 'target') && !this.since?.excused.has(reason);
    return this.run.fetchFailed || this.verdicts.some(({ unchecked }) => unchecked.some(counts));
  }

  /** No parsed file outlives this, so the memory is free again for the output. */
  async addEveryFile(): Promise<void> {
    for await (const checked of this.run.checked()) this.add(checked);
  }

  /** `findings` are those of the file that are to be shown. */
  add(checked: CheckedFile, verdicts: Verdicts = new Map(), findings = allFindings(checked, verdicts)): void {
    const { file, text, report, config, secrets } = checked;
    const { strict } = this.run.options;
    const positions = new Positions(text);
    if (file !== config.file) this.filesRead++;
    this.verdicts.push(verdictOfFindings(findings, strict), verdictOfDryRun(findings));
    this.noteInputs(checked);
    if (report.workloads.length > 0) this.notePolicies(checked, 'forPods');
    this.mayBeFixable ||= lacksOnlySettings(findings) && (this.run.named.includes(file) || !isGenerated(text));
    this.unverifiedImages += report.images.filter(
      (image) => !verdicts.has(image) && hasImageRules({ checked, image }),
    ).length;
    this.notRendered += report.notRendered?.length ?? 0;
    this.ignoredNotes +=
      report.notRendered?.filter(({ rule, span }) => checked.analysis.silences(rule, span)).length ?? 0;
    for (const { kind, name, rendered } of report.declared ?? [])
      this.declared.push({ kind, name, path: this.run.display(file), rendered });
    if (report.workloads.length + verdicts.size + findings.length === 0) return;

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
    this.files.push({
      path: paths.path,
      repositoryPath: paths.repositoryPath,
      workloads: secrets.length > 0 ? maskData(workloads, secrets) : workloads,
      images: maskData(images, secrets).sort((a, b) => a.line - b.line),
      findings: findings.map((finding) => {
        const result = convert(finding);
        const isSplit = this.run.options.format === 'markdown' && result.workload;
        return isSplit ? { ...result, parts: byClusterAndWorkload(finding, checked).map(convert) } : result;
      }),
    });
  }

  /** Lists the policies that were applied, and those of the file's clusters that could not be. */
  notePolicies(checked: CheckedFile, applied: 'forPods' | 'inForce'): void {
    const { run } = this;
    if (!this.isNews(applied, checked)) return;
    const verdict = verdictOfInputs(checked, (file) => run.display(file));
    this.verdicts.push(verdict);
    for (const { reason, failsCommand } of verdict.unchecked) if (failsCommand !== undefined) run.warnings.add(reason);
    const describe = ({ kind, name, file }: PolicyName): string => `${kind} ${name} (${run.display(file)})`;
    for (const { environment, policies } of checked.facts) {
      for (const policy of environment.policies?.[applied] ?? []) this.policies.add(describe(policy));
      for (const policy of environment.policies?.unevaluated ?? []) this.unevaluated.add(describe(policy));
      for (const name of policies.conflicts) this.conflicts.add(name);
    }
  }

  /** Lists the configs, snapshots and clusters in force, and what may have been missed of them. */
  private noteInputs(checked: CheckedFile): void {
    const { run } = this;
    for (const { cluster, namespace, definitions, exceptions = [] } of checked.report.workloads) {
      for (const exception of exceptions) this.exceptions.add(exception);
      if (cluster !== undefined) this.clusters.add(cluster);
      if (haveDifferentLevels(definitions)) this.conflicts.add(`Namespace ${namespace}`);
    }
    for (const { use, environment } of checked.report.images) {
      for (const exception of environment.policies?.exceptionsFor(use) ?? []) this.exceptions.add(exception);
    }
    if (!this.isNews('inputs', checked)) return;
    for (const { configFile, snapshot } of checked.facts) {
      if (configFile) this.configs.add(run.display(configFile));
      if (snapshot) this.snapshots.add(`${run.display(snapshot.file)} (${snapshot.serverVersion})`);
    }
    for (const { about, reason } of verdictOfInputs(checked).unchecked) {
      if (about === 'project' || (about === 'webhooks' && !this.hasAskedCluster)) run.warnings.add(reason);
    }
  }

  /** Most files have the same facts as one before them. */
  private isNews(topic: string, { project, facts }: CheckedFile): boolean {
    const key = [topic, project.root, ...facts.map(({ environment }) => environment.id)].join();
    return this.noted.size < this.noted.add(key).size;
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

/** Whether some workload has no finding that takes a decision. */
function lacksOnlySettings(findings: readonly Finding[]): boolean {
  const open = findings.filter((finding) => finding.workload && !isNote(finding));
  const isSafe = (own: readonly Finding[]): boolean =>
    (own.some(hasSafeProposal) && own.every((finding) => hasSafeProposal(finding) || isSeparateMatter(finding))) ||
    own.filter(isMalformed).some(hasSafeProposal);
  return [...groupBy(open, ({ workload }) => workload).values()].some(isSafe);
}
