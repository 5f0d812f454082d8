// What the output formats are given: plain data with lines and columns, which keeps no parsed file alive.
import type { Environment } from '../engine/environment';
import type { DeclaredReport, WorkloadReport } from '../engine/report';
import {
  blocks,
  describeVia,
  hasSafeProposal,
  isNote,
  type Finding,
  type RelatedLocation,
  type Via,
} from '../findings/finding';
import type { BulkFix } from '../fix/bulk';
import type { ImageVerdict } from '../images/result';
import { describeWorkload } from '../kubernetes/workload';
import type { PolicyName } from '../policy';
import type { PolicyResult } from '../policy/report';
import { imageUnverifiable } from '../rules/images';
import { notRendered } from '../rules/not-rendered';
import { policyUnsupported } from '../rules/policy-unsupported';
import { allFindings, brokenPoliciesOf, describeBroken, hasImageRules, type Verdicts } from '../service/images';
import type { CheckedFile } from '../service/workspace';
import { getOrCompute } from '../util/collections';
import { maskData } from '../util/mask';
import { namedPath } from '../yaml/paths';
import { Baseline, entryOf, type BaselineEntry } from './baseline';
import { frameOf } from './frames';
import { EXIT, UsageError } from './options';
import { Positions, type Excerpt, type Place } from './positions';
import type { Run } from './run';

export interface WorkloadResult extends Pick<WorkloadReport, 'checks' | 'complete'> {
  readonly kind: string;
  readonly name: string;
  readonly namespace: string | null;
  readonly line: number;
  readonly level: string;
  readonly version: string;
  readonly policies: readonly (Omit<PolicyResult, 'mode' | 'rule'> & { readonly rule: string | null })[];
  readonly via: string | null;
}

export interface ImageResult {
  readonly image: string;
  readonly line: number;
  readonly verdict: ImageVerdict;
  readonly via: readonly string[];
  /** Those of the releases that deploy it. */
  readonly valuesFiles: readonly string[];
}

export interface FindingResult
  extends Place, Pick<Finding, 'rule' | 'severity' | 'mode' | 'message' | 'cause' | 'explanation'> {
  /** The folders of its charts and overlays. */
  readonly via: readonly string[];
  /** The same with their values files, as a sentence names them. */
  readonly renderedThrough: readonly string[];
  /** Only for the text format. */
  readonly excerpt?: Excerpt;
  /** The image of `--image` that it is about. Its place is then in no real file. */
  readonly looseImage?: string;
  readonly related?: Place & Paths & { readonly message: string };
  /** What SARIF's fingerprint is made of. It must stay as it was released, or every known alert would open again. */
  readonly subject: string;
  readonly entry: BaselineEntry;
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

/** What a command has to say besides its findings. */
export interface Closing {
  readonly changes?: Changes;
  /** What to do next. */
  readonly advice?: string;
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
  /** The policies for pods of kinds that Podmit does not evaluate. */
  readonly unevaluated = new Set<string>();
  filesRead = 0;
  /** How many `not-rendered` notes there are, with those that a comment ignores. */
  notRendered = 0;
  readonly declared: DeclaredResult[] = [];
  private blocked = false;
  /** Something that could refuse a pod was not checked. */
  unchecked = false;
  /** The files with findings that the bulk fix may mend, their total length, and the declared targets of those. */
  readonly fixable = { characters: 0, files: [] as string[], releases: new Set<Via>() };
  /** How many images were not looked up, in projects that say who must sign them. */
  unverifiedImages = 0;
  private readonly environments = new Set<Environment>();
  private readonly otherFiles = new Map<string, Positions>();
  private readonly knownPaths = new Map<string, Paths>();

  constructor(
    readonly run: Run,
    private readonly shows: (finding: Finding) => boolean = () => true,
  ) {
    this.baseline = Baseline.of(run);
  }

  get exitCode(): number {
    return this.blocked ? EXIT.blocked : this.unchecked || this.run.fetchFailed ? EXIT.unchecked : EXIT.clean;
  }

  add(checked: CheckedFile, verdicts: Verdicts = new Map()): void {
    const { file, text, report, config, secrets } = checked;
    const { strict = false, render } = this.run.options;
    const positions = new Positions(text);
    const findings = this.newAmong(allFindings(checked, verdicts).filter(this.shows), checked, positions);
    const cluster = checked.project.clusterFor(config);
    if (cluster) this.snapshots.add(`${this.run.display(cluster.file)} (${cluster.serverVersion})`);
    if (file !== config.file) this.filesRead++;
    if (config.file) this.configs.add(this.run.display(config.file));
    this.blocked ||= findings.some((finding) => blocks(finding, strict));
    this.unchecked ||= findings.some(({ rule, mode }) =>
      rule === notRendered.id
        ? render
        : [imageUnverifiable.id, policyUnsupported.id].includes(rule) && mode !== 'audit',
    );
    if (report.workloads.length > 0 && !this.environments.has(checked.environment)) {
      this.environments.add(checked.environment);
      this.notePolicies(checked, checked.environment.policies?.forPods ?? []);
    }
    const fixable = findings.filter(hasSafeProposal);
    for (const via of fixable.flatMap((finding) => finding.via)) if (via.name) this.fixable.releases.add(via);
    if (fixable.length > 0) {
      this.fixable.files.push(file);
      this.fixable.characters += text.length;
    }
    if (hasImageRules(checked)) this.unverifiedImages += report.images.length - verdicts.size;
    this.notRendered += report.notRendered?.length ?? 0;
    for (const { kind, name, rendered } of report.declared ?? [])
      this.declared.push({ kind, name, path: this.run.display(file), rendered });
    if (report.workloads.length + verdicts.size + findings.length === 0) return;

    const paths = this.pathsOf(file);
    const images = Array.from(verdicts, ([{ use, span, via }, verdict]) => ({
      image: use.text,
      line: positions.of(span).line,
      verdict,
      via: this.foldersOf(via),
      valuesFiles: via.flatMap(({ valuesFiles }) => valuesFiles).map((name) => this.run.display(name)),
    }));
    const workloads = report.workloads.map((workload) => this.workload(workload, positions));
    this.files.push({
      path: paths.path,
      repositoryPath: paths.repositoryPath,
      workloads: secrets.length > 0 ? maskData(workloads, secrets) : workloads,
      images: maskData(images, secrets).sort((a, b) => a.line - b.line),
      findings: findings.map((finding) => this.finding(finding, checked, positions, paths)),
    });
  }

  /** Lists the policies that were applied, and those of the file's project that could not be. */
  notePolicies(checked: CheckedFile, applied: readonly PolicyName[]): void {
    const { run } = this;
    for (const broken of brokenPoliciesOf(checked)) {
      // To go on without a policy that the user asked for would give a verdict that looks complete.
      if (broken.isListed)
        throw new UsageError(`${run.display(broken.file)}: This policy could not be read. ${broken.why}.`);
      run.warnings.add(describeBroken(broken, (file) => run.display(file)));
      this.unchecked ||= run.options.render || !broken.isUnrendered;
    }
    const describe = ({ kind, name, file }: PolicyName): string => `${kind} ${name} (${run.display(file)})`;
    for (const policy of applied) this.policies.add(describe(policy));
    for (const policy of checked.environment.policies?.unevaluated ?? []) this.unevaluated.add(describe(policy));
  }

  /** Not knowing is never accepted through a baseline, so notes stay. */
  private newAmong(
    findings: readonly Finding[],
    { file, secrets }: CheckedFile,
    positions: Positions,
  ): readonly Finding[] {
    const { baseline, run } = this;
    if (!baseline || findings.length + secrets.length === 0) return findings;
    const repositoryPath = run.fromRepository(file);
    baseline.secrets.set(repositoryPath, secrets);
    return findings.filter(
      (finding) =>
        isNote(finding) || !baseline.covers(entryOf(finding, repositoryPath, positions.excerpt(finding.span).text)),
    );
  }

  private pathsOf(file: string): Paths {
    return getOrCompute(this.knownPaths, file, () => ({
      path: this.run.display(file),
      repositoryPath: this.run.fromRepository(file),
    }));
  }

  private workload(
    { workload, namespace, span, standard, checks, policies, complete, via }: WorkloadReport,
    positions: Positions,
  ): WorkloadResult {
    return {
      kind: workload.resource.kind,
      name: workload.name,
      namespace: namespace ?? null,
      line: positions.of(span).line,
      level: standard.level,
      version: standard.version,
      checks,
      complete,
      policies: policies.map(({ kind, name, rule = null, result }) => ({ kind, name, rule, result })),
      via: via === undefined ? null : this.run.display(via.folder),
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
      cause: finding.cause,
      excerpt: this.run.options.format === 'text' ? frameOf(finding, checked, positions) : undefined,
      looseImage: loose?.use.text,
      via: this.foldersOf(finding.via),
      related: related && this.related(related, file, positions),
      renderedThrough: finding.via.map((via) => describeVia(via, (name) => this.run.display(name))).sort(),
      explanation,
      entry: entryOf(finding, paths.repositoryPath, excerpt.text),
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

  private foldersOf(via: readonly Via[]): string[] {
    return [...new Set(via.map(({ folder }) => this.run.display(folder)))].sort();
  }
}
