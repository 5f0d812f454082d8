// Gathers what a command found: the result of each file, the facts for the summary, and the exit code.
import { isSeparateMatter } from '../engine/privileges';
import type { DeclaredReport } from '../engine/report';
import { joinVerdicts, stateOf, type Unchecked, type Verdict, verdictOfFindings } from '../engine/verdict';
import { type Finding, hasSafeProposal, isNote } from '../findings/finding';
import type { BulkFix } from '../fix/bulk';
import { haveDifferentLevels } from '../kubernetes/namespace';
import type { PolicyName } from '../policy';
import { isGenerated } from '../project/files/text';
import { isMalformed } from '../rules';
import type { CheckedFile } from '../service/check-file';
import { allFindings, hasImageRules, type Verdicts } from '../service/images';
import { verdictOfDryRun, verdictOfInputs } from '../service/verdict';
import { groupBy } from '../util/collections';
import { FileConverter, type FileResult } from './file-result';
import type { Baseline } from './gate/baseline';
import type { Since } from './gate/since';
import { EXIT } from './options';
import type { Run } from './run';

/** A release, an application or a kustomization of Flux or Argo CD. */
export interface DeclaredResult extends Pick<DeclaredReport, 'kind' | 'name' | 'rendered'> {
  readonly path: string;
}

/** What `fix` or `verify --pin` did. */
export interface Changes extends Partial<Omit<BulkFix, 'edits'>> {
  readonly files: readonly string[];
  readonly pinned?: number;
}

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
  private readonly converter: FileConverter;

  constructor(
    readonly run: Run,
    { baseline, since }: Pick<Results, 'baseline' | 'since'> = {},
  ) {
    this.baseline = baseline;
    this.since = since;
    this.converter = new FileConverter(run);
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
    const { file, text, report, config } = checked;
    const { strict } = this.run.options;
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
    if (report.workloads.length + verdicts.size + findings.length > 0)
      this.files.push(this.converter.convert(checked, verdicts, findings));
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
}

/** Whether some workload has no finding that takes a decision. */
function lacksOnlySettings(findings: readonly Finding[]): boolean {
  const open = findings.filter((finding) => finding.workload && !isNote(finding));
  const isSafe = (own: readonly Finding[]): boolean =>
    (own.some(hasSafeProposal) && own.every((finding) => hasSafeProposal(finding) || isSeparateMatter(finding))) ||
    own.filter(isMalformed).some(hasSafeProposal);
  return [...groupBy(open, ({ workload }) => workload).values()].some(isSafe);
}
