// The output of `podmit namespaces`. Its JSON fields are a public contract.
import { describeWorkloadName } from '../../findings/fix';
import {
  blockersOf,
  describeInForce,
  type NamespaceStanding,
  NO_CLUSTER,
  NO_NAMESPACE,
  type ProjectStanding,
  type UncheckedPart,
  type WorkloadStanding,
} from '../../service/standing';
import { groupBy, isDefined } from '../../util/collections';
import { maskData } from '../../util/mask';
import { counted } from '../../util/words';
import type { Run } from '../run';
import { printable, toJson } from '../terminal';

/** What the bulk fix would do about a workload. */
interface Outlook {
  /** Why it leaves the workload alone, as a clause. Absent if it makes the workload restricted. */
  readonly whyLeft?: string;
  /** The workload then starts only if these have a numeric non-root user, which is not known. */
  readonly imagesAtRisk: readonly string[];
}

export type OutlookOf = (workload: WorkloadStanding) => Outlook;

const PROSPECTS = ['fix handles', 'fix handles, if the image is not root', 'needs a decision'] as const;

const HEADINGS = [
  'NAMESPACE',
  'IN FORCE',
  'PASSES',
  'WORKLOADS',
  'UNCHECKED',
  'FIX HANDLES',
  'IF NOT ROOT',
  'NEEDS A DECISION',
  'READY',
];
/** The JSON format lists them all. */
const MOST_LISTED = 10;

export function formatNamespacesJson(standing: ProjectStanding, outlookOf: OutlookOf, run: Run): string {
  const blocker = (workload: WorkloadStanding): object => {
    const { kind, name, file, line, via, passes, obstacles } = workload;
    const { whyLeft: reason = null, imagesAtRisk } = outlookOf(workload);
    const place = { path: run.display(file), line, via: via ? run.display(via.folder) : null };
    return { kind, name, ...place, passes, rules: obstacles, fixable: reason === null, reason, imagesAtRisk };
  };
  const namespaces = standing.namespaces.map((namespace) => ({
    name: namespace.name ?? null,
    cluster: namespace.cluster ?? null,
    level: namespace.standard?.level ?? null,
    mode: namespace.standard?.mode ?? null,
    passes: namespace.passes ?? null,
    ready: namespace.ready,
    workloads: namespace.workloads.length,
    unchecked: namespace.unchecked,
    blockers: blockersOf(namespace).map(blocker),
    gaps: gapsOf(namespace).map(({ file, line, message }) => ({ path: run.display(file), line, message })),
  }));
  return toJson(maskData({ version: 1, namespaces, warnings: warningsOf(standing, run) }, run.workspace.secrets));
}

export function formatNamespacesText(standing: ProjectStanding, outlookOf: OutlookOf, run: Run): string {
  const { namespaces } = standing;
  const hasClusters = namespaces.some(({ cluster }) => cluster !== undefined);
  const row = (namespace: NamespaceStanding): string[] => {
    const { name = NO_NAMESPACE, passes, workloads, unchecked, ready } = namespace;
    const blockers = blockersOf(namespace);
    const counts = [workloads.length, unchecked, ...byProspect(blockers, outlookOf).map(({ length }) => length)].map(
      String,
    );
    const passed = passes && unchecked > 0 && passes !== 'privileged' ? `${passes} at best` : passes;
    const verdict = ready ? 'yes' : blockers.length > 0 ? 'no' : 'not known';
    return [
      ...(hasClusters ? [run.mask(namespace.cluster ?? NO_CLUSTER)] : []),
      run.mask(name),
      describeInForce(namespace) ?? '-',
      passed ?? '-',
      ...counts,
      verdict,
    ];
  };
  const [sure = [], unsure = []] = byProspect(namespaces.flatMap(blockersOf), outlookOf);
  const fixable = sure.length + unsure.length;
  const flags = unsure.length > 0 || run.options.images ? '--level restricted --images' : '--level restricted';
  const summary = [
    readiness(namespaces),
    ...warningsOf(standing, run),
    ...(unsure.length > 0
      ? [
          `Once fixed, ${counted(unsure.length, 'workload')} will start only if the images have a numeric non-root user. --images looks that up.`,
        ]
      : []),
    ...(fixable > 0
      ? [
          `Run "podmit fix ${flags}" for the ${counted(fixable, 'workload')} that it ${unsure.length > 0 ? 'may handle' : 'handles'}.`,
        ]
      : []),
  ];
  const blocks = [
    namespaces.length > 0 ? table([hasClusters ? ['CLUSTER', ...HEADINGS] : HEADINGS, ...namespaces.map(row)]) : [],
    ...namespaces.map((namespace) => details(namespace, outlookOf, run)),
    summary,
  ];
  const texts = maskData(blocks, run.workspace.secrets)
    .filter(({ length }) => length > 0)
    .map((lines) => lines.map(printable).join('\n'));
  return `${texts.join('\n\n')}\n`;
}

/** The workloads of each of the `PROSPECTS`. */
function byProspect(blockers: readonly WorkloadStanding[], outlookOf: OutlookOf): WorkloadStanding[][] {
  const groups = groupBy(blockers, (workload): (typeof PROSPECTS)[number] => {
    const { whyLeft, imagesAtRisk } = outlookOf(workload);
    if (whyLeft !== undefined) return 'needs a decision';
    return imagesAtRisk.length > 0 ? 'fix handles, if the image is not root' : 'fix handles';
  });
  return PROSPECTS.map((prospect) => groups.get(prospect) ?? []);
}

function table(rows: readonly (readonly string[])[]): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((cells) => cells[column]?.length ?? 0)));
  return rows.map((cells) =>
    cells
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

function details(namespace: NamespaceStanding, outlookOf: OutlookOf, run: Run): string[] {
  const blockers = blockersOf(namespace);
  const place = ({ file, line }: Pick<UncheckedPart, 'file' | 'line'>): string => `${run.display(file)}:${line}`;
  const describe = (workload: WorkloadStanding): string => {
    const { whyLeft, imagesAtRisk } = outlookOf(workload);
    const asked = whyLeft?.replace(/^it needs a decision on /, '') ?? [...new Set(imagesAtRisk)].join(', ');
    return `${place(workload)}: ${describeWorkloadName(workload)}${asked ? `: ${asked}` : ''}`;
  };
  const section = (title: string, all: readonly string[]): string[] => {
    // Overlays on one base have the same workload.
    const lines = Array.from(
      groupBy(all, (line) => line),
      ([line, { length }]) => (length > 1 ? `${line} (in ${length} renderings)` : line),
    );
    const more = lines.length > MOST_LISTED ? [`and ${lines.length - MOST_LISTED} more`] : [];
    return lines.length > 0
      ? [`  ${title}:`, ...[...lines.slice(0, MOST_LISTED), ...more].map((line) => `    ${line}`)]
      : [];
  };
  const sections = [
    ...byProspect(blockers, outlookOf).flatMap((same, index) => section(PROSPECTS[index] ?? '', same.map(describe))),
    ...section(
      'unchecked',
      gapsOf(namespace).map((gap) => `${place(gap)}: ${gap.message}`),
    ),
  ];
  return sections.length > 0
    ? [[namespace.name ?? NO_NAMESPACE, namespace.cluster].filter(isDefined).join(' in '), ...sections]
    : [];
}

function gapsOf({ parts, workloads }: NamespaceStanding): Pick<UncheckedPart, 'file' | 'line' | 'message'>[] {
  const partly = workloads.flatMap((one) =>
    one.verdict.unchecked
      .slice(0, 1)
      .map(({ reason }) => ({ ...one, message: `${describeWorkloadName(one)}: ${reason}.` })),
  );
  return [...parts, ...partly];
}

function warningsOf({ warnings }: ProjectStanding, run: Run): string[] {
  return [...new Set([...warnings, ...run.warnings])];
}

function readiness(namespaces: readonly NamespaceStanding[]): string {
  if (namespaces.length === 0) return 'There is no workload here.';
  const named = namespaces.filter(({ name }) => name !== undefined);
  if (named.length === 0) return 'No workload names a namespace. Give one with --namespace.';
  return `Ready for restricted: ${named.filter(({ ready }) => ready).length} of ${counted(named.length, 'namespace')}.`;
}
