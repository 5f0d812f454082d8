// The rows of the Podmit view: clusters if any has a name, then namespaces, then workloads.
import path from 'node:path';
import { type OverviewAnswer, OverviewChangedNotification, type OverviewRow } from '../../../shared/messages';
import { stateOf, type Verdict } from '../engine/verdict';
import { describeVia } from '../findings/finding';
import { describeWorkloadName } from '../findings/fix';
import { Overview, type WorkspaceStanding } from '../service/overview';
import type { Session } from '../service/session';
import {
  describeInForce,
  type NamespaceStanding,
  NO_CLUSTER,
  NO_NAMESPACE,
  type UncheckedPart,
  type WorkloadStanding,
} from '../service/standing';
import { groupBy, isDefined } from '../util/collections';
import { maskData } from '../util/mask';
import { counted, listOf } from '../util/words';
import type { Documents } from './documents';
import type { Editor } from './editor';
import { notice } from './markup';

const GRAVEST_FIRST = ['refused', 'not-checked', 'admitted'] as const;
const MOST_SOURCES_NAMED = 3;

export class OverviewProvider {
  private readonly overview: Overview;
  /** The client has an answer, and has not been told that it is out of date. */
  private owesNotice = false;

  constructor(
    private readonly editor: Editor,
    private readonly documents: Documents,
    session: Session,
  ) {
    this.overview = new Overview(session, ({ file, text }) => {
      const lines = documents.linesOf(file, text);
      return (offset) => lines.positionAt(offset).line + 1;
    });
  }

  changed(file: string): void {
    this.overview.changed(file);
    if (this.owesNotice) this.editor.send(this.editor.connection.sendNotification(OverviewChangedNotification));
    this.owesNotice = false;
  }

  async answer(signal: AbortSignal): Promise<OverviewAnswer> {
    this.owesNotice = true;
    const { namespaces, warnings, verdictOf } = await this.overview.get(signal);
    const secrets = this.editor.secrets();
    const byCluster = groupBy(namespaces, ({ cluster }) => cluster);
    const rows = [...byCluster].flatMap(([cluster, own]) => {
      const children = own.map((namespace) => this.namespaceRow(namespace, verdictOf));
      return cluster === undefined && byCluster.size === 1 ? children : clusterRow(cluster, children);
    });
    return { rows: maskData(rows, secrets), warnings: warnings.map((warning) => notice(warning, secrets)) };
  }

  private namespaceRow(namespace: NamespaceStanding, verdictOf: WorkspaceStanding['verdictOf']): OverviewRow {
    const { name, cluster = '', passes, ready, workloads, parts } = namespace;
    // Overlays on one base have the same workload, which gets one row if they fare alike.
    const alike = groupBy(workloads, (one) =>
      JSON.stringify([one.kind, one.name, one.file, one.line, one.obstacles, verdictOf(one)]),
    );
    const unnumbered = [
      ...Array.from(alike.values(), (same) => this.workloadRow(same, verdictOf(same[0]))),
      ...parts.map((part) => this.partRow(part)),
    ];
    // The same workload may be written twice, and VS Code refuses two rows with one ID.
    const children = [...groupBy(unnumbered, ({ id }) => id).values()]
      .flatMap((same) => same.map((row, ordinal) => ({ ...row, id: `${cluster} ${name} ${row.id} ${ordinal}` })))
      .sort((a, b) => a.label.localeCompare(b.label));

    const counts = GRAVEST_FIRST.map((state) => ({
      state,
      count: children.filter((row) => row.state === state).length,
    }));
    const present = counts.filter(({ count }) => count > 0);
    const tally = present.map(({ state, count }) => `${count} ${wordsFor(state)}`).join(', ');
    const level = describeInForce(namespace);
    const isRestricted = namespace.standard?.level === 'restricted';
    const blockers = [...alike.values()].filter(([{ obstacles }]) => obstacles.length > 0).length;
    const outlook = ready
      ? 'ready for restricted'
      : blockers > 0
        ? `${blockers} in the way of restricted`
        : 'not known to be ready for restricted';
    const uris = [...new Set(children.flatMap(({ fix }) => fix?.uris ?? []))];
    return {
      id: `namespace ${name ?? ''} ${cluster}`.trim(),
      label: name ?? NO_NAMESPACE,
      description: [present[0]?.state !== 'admitted' || isRestricted ? tally : outlook, level]
        .filter(isDefined)
        .join(' · '),
      state: present[0]?.state ?? 'not-checked',
      details: [
        ...(level ? [`The level in force is ${level}. What was checked passes ${passes}.`] : []),
        `Workloads: ${tally}; ${outlook}.`,
      ],
      fix: uris.length > 0 ? { uris, namespace: name } : undefined,
      children,
    };
  }

  private workloadRow(same: readonly [WorkloadStanding, ...WorkloadStanding[]], verdict: Verdict): OverviewRow {
    const [workload] = same;
    const { kind, name, namespace, file, line, obstacles, standard, needsDecision } = workload;
    const { refusedBy, unchecked } = verdict;
    const state = stateOf(verdict);
    const reasons =
      state === 'refused'
        ? [`It ${standard.mode === 'assumed' ? 'may be' : 'is'} refused for ${listOf(refusedBy)}.`]
        : unchecked.map(({ reason }) => (reason.endsWith('.') ? reason : `It was not checked in full, as ${reason}.`));
    const uri = this.documents.uriOf(file);
    const sources = same.map(({ via }) => (via ? describeVia(via, shortened) : shortened(file)));
    const isInTheWay = state !== 'refused' && obstacles.length > 0;
    const mayFix = obstacles.length + workload.verdict.refusedBy.length > 0 && !needsDecision;
    const words = [wordsFor(state), isInTheWay ? 'not restricted' : undefined, kind];
    return {
      id: JSON.stringify([kind, name, file]),
      label: name || kind,
      description: words.filter(isDefined).join(' · '),
      state,
      details: [
        `${describeWorkloadName(workload)}, from ${listOf(sources, MOST_SOURCES_NAMED)}, is held to ${describeInForce(workload)}.`,
        ...reasons,
        ...(isInTheWay ? [`Restricted would refuse it for ${listOf(obstacles)}.`] : []),
        ...(needsDecision && obstacles.length > 0 ? ['That takes a decision, so there is no one-click fix.'] : []),
      ],
      location: { uri, line: line - 1 },
      fix: mayFix ? { uris: [uri], namespace, workload: { kind, name } } : undefined,
    };
  }

  private partRow({ file, line, name, message }: UncheckedPart): OverviewRow {
    const label = name ?? shortened(file);
    return {
      id: JSON.stringify([label, file]),
      label,
      description: wordsFor('not-checked'),
      state: 'not-checked',
      details: [message],
      location: { uri: this.documents.uriOf(file), line: line - 1 },
    };
  }
}

function clusterRow(name: string | undefined, children: readonly OverviewRow[]): OverviewRow {
  const state = GRAVEST_FIRST.find((gravest) => children.some((row) => row.state === gravest)) ?? 'admitted';
  const { length } = children.flatMap((row) => row.children ?? []).filter((row) => row.state === state);
  const description = `${length} ${wordsFor(state)} · cluster`;
  const details = [
    `${name === undefined ? 'The cluster that Argo CD runs in' : `The cluster ${name}`}, with ${counted(children.length, 'namespace')}.`,
  ];
  return { id: `cluster ${name ?? ''}`, label: name ?? NO_CLUSTER, description, state, details, children };
}

function wordsFor(state: OverviewRow['state']): string {
  return state.replace('-', ' ');
}

/** The last two steps of a path. */
function shortened(file: string): string {
  return `${path.basename(path.dirname(file))}/${path.basename(file)}`;
}
