// What the output formats are given: plain data with lines and columns, which keeps no parsed file alive.
import { blocks, type Finding, type Related, type WorkloadReport } from '../engine/report';
import type { ImageVerdict } from '../images/result';
import { describeWorkload } from '../kubernetes/workload';
import { imageUnverifiable } from '../rules/images';
import { notRendered } from '../rules/not-rendered';
import { allFindings, type Verdicts } from '../service/images';
import type { Checked } from '../service/workspace';
import type { Value } from '../yaml/value';
import { EXIT } from './exit';
import { Positions, type Excerpt, type Place } from './positions';
import type { Run } from './run';

export interface WorkloadResult extends Pick<WorkloadReport, 'checks' | 'complete'> {
  readonly kind: string;
  readonly name: string;
  readonly namespace: string | null;
  readonly line: number;
  readonly level: string;
  readonly version: string;
  readonly via: string | null;
}

export interface ImageResult {
  readonly image: string;
  readonly line: number;
  readonly verdict: ImageVerdict;
  readonly via: readonly string[];
}

export interface FindingResult extends Place, Pick<Finding, 'rule' | 'severity' | 'mode' | 'message' | 'via'> {
  readonly excerpt: Excerpt;
  /** The image of `--image` that it is about. Its place is then in no real file. */
  readonly looseImage?: string;
  readonly related?: Place & { readonly path: string; readonly message: string };
  /** The workload, as `Deployment web`. */
  readonly workload?: string;
  /** Names what the finding is about, and does not change when lines move. */
  readonly subject: string;
  /** Its best fix overrules nobody. */
  readonly safelyFixable: boolean;
}

export interface FileResult {
  readonly path: string;
  readonly workloads: readonly WorkloadResult[];
  readonly images: readonly ImageResult[];
  readonly findings: readonly FindingResult[];
}

/** What `fix` or `verify --pin` did. */
export interface Changes {
  /** Such as `Deployment web`. */
  readonly fixed?: readonly string[];
  /** A fix set `runAsNonRoot`, which not every image can start under. */
  readonly setsNonRoot?: boolean;
  readonly pinned?: number;
  readonly files: readonly string[];
  /** Nothing was written. */
  readonly dryRun?: boolean;
}

/** Gathers what a command found. */
export class Results {
  /** Only those with a workload, an image or a finding. */
  readonly files: FileResult[] = [];
  readonly configs = new Set<string>();
  readonly policies = new Set<string>();
  filesRead = 0;
  private blocked = false;
  private unchecked = false;
  private readonly otherFiles = new Map<string, Positions>();

  constructor(
    readonly run: Run,
    private readonly shows: (finding: Finding) => boolean = () => true,
  ) {}

  get exitCode(): number {
    return this.blocked ? EXIT.blocked : this.unchecked ? EXIT.unchecked : EXIT.clean;
  }

  add(checked: Checked, verdicts: Verdicts = new Map()): void {
    const { file, text, report, config } = checked;
    const { strict = false, render } = this.run.options;
    const findings = allFindings(checked, verdicts).filter(this.shows);
    if (file !== config.file) this.filesRead++;
    if (config.file) this.configs.add(this.run.display(config.file));
    this.blocked ||= findings.some((finding) => blocks(finding, strict));
    this.unchecked ||= findings.some(({ rule, mode }) =>
      rule === notRendered.id ? render : rule === imageUnverifiable.id && mode !== 'audit',
    );
    if (report.workloads.length + verdicts.size + findings.length === 0) return;

    const positions = new Positions(text);
    const images = report.images.flatMap((image) => {
      const verdict = verdicts.get(image);
      return verdict
        ? { image: image.use.text, line: positions.of(image.span).line, verdict, via: this.paths(image.via) }
        : [];
    });
    this.files.push({
      path: this.run.display(file),
      workloads: report.workloads.map((workload) => this.workload(workload, positions)),
      images: images.sort((a, b) => a.line - b.line),
      findings: findings.map((finding) => this.finding(finding, checked, positions)),
    });
  }

  private workload(
    { workload, namespace, span, standard, checks, complete, via }: WorkloadReport,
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
      via: via === undefined ? null : this.run.display(via),
    };
  }

  private finding(finding: Finding, { file, report }: Checked, positions: Positions): FindingResult {
    const { rule, severity, mode, message, span, workload, field, related } = finding;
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
      excerpt,
      looseImage: loose?.use.text,
      via: this.paths(finding.via),
      related: related && this.related(related, file, positions),
      workload: owner,
      subject: [workload?.resource.namespace, owner, field ? namedPath(field) : excerpt.text.trim()].join(' '),
      safelyFixable: finding.fixes.some((fix) => fix.safe),
    };
  }

  private related({ file, span, message }: Related, ownFile: string, own: Positions): FindingResult['related'] {
    if (file && !this.otherFiles.has(file))
      this.otherFiles.set(file, new Positions(this.run.workspace.source.read(file).text ?? ''));
    const positions = (file && this.otherFiles.get(file)) || own;
    return { ...positions.of(span), path: this.run.display(file ?? ownFile), message };
  }

  private paths(folders: readonly string[]): string[] {
    return folders.map((folder) => this.run.display(folder)).sort();
  }
}

/** A path with names in place of list indexes, which survives reordering. */
function namedPath(field: Value): string {
  const step = typeof field.step === 'number' ? (field.get('name').string ?? field.scalar ?? field.step) : field.step;
  return field.parent ? `${namedPath(field.parent)}/${step}` : '';
}
