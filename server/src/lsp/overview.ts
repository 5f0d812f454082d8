// The rows of the Podmit view: clusters if any has a name, then namespaces, then workloads.
import path from 'node:path';
import {
  type OverviewAnswer,
  OverviewChangedNotification,
  OverviewProgressNotification,
  type OverviewRow,
  type Place,
} from '../../../shared/messages';
import { stateOf } from '../engine/verdict';
import { describeWorkloadName } from '../findings/fix';
import { relativePath } from '../project/files/paths';
import { RUNS_AS_ROOT, userFault } from '../rules/image-user';
import { Overview, type WorkspaceStanding } from '../service/overview';
import type { SourcePlace, WorkloadOutcome } from '../service/overview-entry';
import type { Session } from '../service/session';
import {
  blockersOf,
  describeInForce,
  type NamespaceStanding,
  NO_CLUSTER,
  NO_NAMESPACE,
  type UncheckedPart,
  type WorkloadStanding,
} from '../service/standing';
import { groupBy, isDefined } from '../util/collections';
import { mask, maskData } from '../util/mask';
import { counted, listOf, shortListOf } from '../util/words';
import { describeTarget } from './diagnostics';
import type { Documents } from './documents';
import type { Editor } from './editor';
import { notice } from './markup';
import { renderedSoFar } from './rendering-progress';
import { differingParts, shortLabels } from './row-names';

type State = OverviewRow['state'];
type OutcomeOf = WorkspaceStanding['outcomeOf'];
/** A row whose label depends on its siblings, and is not chosen yet. */
type UnlabelledRow = Omit<OverviewRow, 'label'>;
interface LeafRow {
  readonly row: UnlabelledRow;
  readonly kind?: string;
  /** A path that tells the row from others of its name. */
  readonly source: string;
  /** The words for its state, once for each rendering. */
  readonly verdicts: readonly string[];
}

const GRAVEST_FIRST = ['refused', 'may-be-refused', 'not-checked', 'admitted'] as const;
/** In characters, which is about a line of a tooltip. */
const ROOM_FOR_SOURCES = 70;
/** With more rows than this, only the clusters and namespaces in which something may be refused start out open. */
const MOST_ROWS_OPEN = 30;

export class OverviewProvider {
  readonly source: Overview;
  /** The client has asked, and has not been told since that its answer is out of date. */
  private owesNotice = false;

  constructor(
    private readonly editor: Editor,
    private readonly documents: Documents,
    private readonly session: Session,
  ) {
    this.source = new Overview(session, (file, text) => documents.linesOf(file, text));
    this.source.onChange(() => {
      if (this.owesNotice) editor.send(editor.connection.sendNotification(OverviewChangedNotification));
      this.owesNotice = false;
    });
  }

  changed(file: string): void {
    this.source.changed(file);
  }

  async answer(signal: AbortSignal): Promise<OverviewAnswer> {
    const { workspace } = this.session;
    // From now on, the findings of closed files are listed and kept current too.
    const standing = this.session.everyFile(signal).then(() => this.source.get(() => workspace.manifests(), signal));
    const projects = new Set(workspace.settings.folders.map((folder) => workspace.projectIn(folder)));
    for await (const count of renderedSoFar([...projects], standing))
      this.editor.send(this.editor.connection.sendNotification(OverviewProgressNotification, count));
    const { namespaces, warnings, outcomeOf } = await standing;
    this.owesNotice = true;
    const secrets = this.editor.secrets();
    const byCluster = groupBy(namespaces, ({ cluster }) => cluster);
    const isLong = namespaces.flatMap((one) => [one, ...one.workloads, ...one.parts]).length > MOST_ROWS_OPEN;
    const startsClosed = (state: State): boolean => isLong && state !== 'refused' && state !== 'may-be-refused';
    const rows = [...byCluster].flatMap(([cluster, own]) => {
      const children = own
        .map((namespace) => this.namespaceRow(namespace, outcomeOf))
        .map((row) => ({ ...row, startsClosed: startsClosed(row.state) }));
      if (cluster === undefined && byCluster.size === 1) return children;
      const what = cluster === undefined ? 'The cluster that Argo CD runs in' : `The cluster "${cluster}"`;
      return {
        id: `cluster ${cluster ?? ''}`,
        name: cluster ?? NO_CLUSTER,
        description: `${tally(own, outcomeOf)} · cluster`,
        state: gravestOf(children),
        details: [`${what}, with ${counted(children.length, 'namespace')}.`, totals(own)],
        children: this.labelled(children),
        startsClosed: byCluster.size > 1 && startsClosed(gravestOf(children)),
      };
    });
    return {
      rows: maskData(this.labelled(rows), secrets),
      warnings: warnings.map((warning) => notice(warning, secrets)),
      unfetched: namespaces.flatMap(({ parts }) => parts).filter(({ needsFetch }) => needsFetch).length,
    };
  }

  placeOf({ file, line, character }: SourcePlace): Place {
    return { uri: this.documents.uriOf(file), line, character };
  }

  /** From the root of its project. */
  readonly pathOf = (file: string): string => relativePath(this.session.workspace.projectOf(file).root, file);

  /** A template may supply the name. The workload then goes by its chart and its file. */
  nameOf({ name, file }: WorkloadStanding): string {
    const { dir, name: stem } = path.parse(file);
    const steps = dir.split(path.sep);
    const templates = steps.lastIndexOf('templates');
    return name || `${steps.at(templates > 0 ? templates - 1 : -1)}/${stem}`;
  }

  private labelled(rows: readonly UnlabelledRow[]): OverviewRow[] {
    // A secret that has been cut would no longer be recognised.
    const secrets = this.editor.secrets();
    const labels = shortLabels(rows.map(({ name }) => mask(name, secrets)));
    return rows.map((row, index) => ({ ...row, label: labels[index] ?? row.name }));
  }

  private namespaceRow(namespace: NamespaceStanding, outcomeOf: OutcomeOf): UnlabelledRow {
    const { name, cluster = '', passes, ready, workloads, parts } = namespace;
    // Overlays on one base have the same workload, which gets one row if they fare alike.
    const alike = groupBy(workloads, (one) => {
      const { verdict, isCertain } = outcomeOf(one);
      return JSON.stringify([one.kind, one.name, one.file, one.line, one.obstacles, verdict, isCertain]);
    });
    const leaves = [
      ...Array.from(alike.values(), (same) => this.workloadRow(same, outcomeOf(same[0]))),
      ...parts.map((part) => this.partRow(part)),
    ];
    const children = Array.from(groupBy(leaves, ({ row }) => row.name).values(), (namesakes) =>
      this.rowOfName(`${cluster} ${name}`, namesakes),
    ).sort(gravestFirst);

    const state = gravestOf(children);
    const level = describeInForce(namespace);
    const isRestricted = namespace.standard?.level === 'restricted';
    const { length: blockers } = blockersOf(namespace);
    const readiness = `${ready ? '' : blockers > 0 ? 'not ' : 'not known to be '}ready for restricted`;
    const outlook = !ready && blockers > 0 ? `${blockers} in the way of restricted` : readiness;
    const uris = [...new Set(leaves.flatMap(({ row: { fix } }) => fix?.uris ?? []))];
    return {
      id: `namespace ${name ?? ''} ${cluster}`.trim(),
      name: name ?? NO_NAMESPACE,
      description: [state !== 'admitted' || isRestricted ? tally([namespace], outcomeOf) : outlook, level]
        .filter(isDefined)
        .join(' · '),
      state,
      details: [
        `${name === undefined ? 'What names no namespace' : `The namespace ${name}`} is ${readiness}.`,
        ...(level ? [`The level in force is ${level}. What was checked passes ${passes}.`] : []),
        totals([namespace]),
      ],
      fix: uris.length > 0 ? { uris, namespace: name } : undefined,
      children: this.labelled(children),
    };
  }

  /** A row has no room for both a name and a place. So rows of one name go below it, each called by its kind or its place. */
  private rowOfName(scope: string, namesakes: readonly [LeafRow, ...LeafRow[]]): UnlabelledRow {
    const [{ row: first }] = namesakes;
    if (namesakes.length === 1) return { ...first, id: `${scope} ${first.id}` };
    const kinds = new Set(namesakes.flatMap(({ kind }) => kind ?? []));
    const differences =
      kinds.size === namesakes.length ? [...kinds] : differingParts(namesakes.map(({ source }) => source));
    const leaves = namesakes
      .map((leaf, ordinal) => ({
        ...leaf,
        // VS Code refuses two rows with one ID.
        row: { ...leaf.row, id: `${scope} ${leaf.row.id} ${ordinal}`, name: differences[ordinal] || first.name },
      }))
      .sort((a, b) => gravestFirst(a.row, b.row));
    const children = this.labelled(leaves.map(({ row }) => row));
    const verdicts = groupBy(
      leaves.flatMap((leaf) => leaf.verdicts),
      (verdict) => verdict,
    );
    return {
      id: `${scope} all ${first.name}`,
      name: first.name,
      description: Array.from(verdicts, ([verdict, { length }]) => `${length} ${verdict}`).join(', '),
      state: gravestOf(children),
      details: [`These are all called ${first.name}, and come from different places.`],
      children,
      startsClosed: true,
    };
  }

  private workloadRow(same: readonly [WorkloadStanding, ...WorkloadStanding[]], outcome: WorkloadOutcome): LeafRow {
    const [workload] = same;
    const { kind, name, namespace, file, line, via, obstacles, needsDecision } = workload;
    const { refusedBy, unchecked } = outcome.verdict;
    const state = rowStateOf(outcome);
    const isRefused = refusedBy.length > 0;
    const sources = same.map((one) => (one.via ? describeTarget(one.via, this.pathOf) : this.pathOf(file)));
    const isInTheWay = !isRefused && obstacles.length > 0;
    const prospect = obstacles.length > 0 && !needsDecision ? prospectOf(workload, outcome) : undefined;
    const mayFix = obstacles.length + workload.verdict.refusedBy.length > 0 && !needsDecision && !prospect?.isRoot;
    const openState = isUndecided(workload, outcome) ? 'undecided' : 'partly-checked';
    const verdict = wordsFor(state === 'not-checked' ? openState : state);
    const words = [same.length > 1 ? `${verdict} ×${same.length}` : verdict, isInTheWay && 'not restricted', kind];
    const row = {
      id: JSON.stringify([kind, this.nameOf(workload)]),
      name: this.nameOf(workload),
      description: words.filter(Boolean).join(' · '),
      state,
      details: [
        `${describeWorkloadName(workload)} is held to ${describeInForce(workload)}.`,
        ...(isRefused ? [`It ${outcome.isCertain ? 'is' : 'may be'} refused for ${listOf(refusedBy)}.`] : []),
        ...unchecked.map(({ reason }) => (reason.endsWith('.') ? reason : `It was not checked in full, as ${reason}.`)),
        ...(isInTheWay ? [`Restricted would refuse it for ${listOf(obstacles)}.`] : []),
        ...(needsDecision && obstacles.length > 0 ? ['That takes a decision, so there is no one-click fix.'] : []),
        ...(prospect ? [prospect.sentence] : []),
        `It comes from ${shortListOf(sources, ROOM_FOR_SOURCES)}.`,
      ],
      location: this.placeOf(outcome.place),
      fix: mayFix ? { uris: [this.documents.uriOf(file)], namespace, workload: { kind, name } } : undefined,
    };
    return {
      row,
      kind,
      source: `${via ? describeTarget(via, this.pathOf) : ''}/${this.pathOf(file)}/line ${line}`,
      verdicts: same.map(() => verdict),
    };
  }

  private partRow({ file, line, name: declared, message }: UncheckedPart): LeafRow {
    // A chart or an overlay goes by its folder, since their files all have the same names.
    const isFolder = /^(?:chart|kustomization)(?:\.ya?ml)?$/i.test(path.basename(file));
    const where = this.pathOf(isFolder ? path.dirname(file) : file) || path.basename(file);
    const { dir, base } = path.posix.parse(where);
    const [, kind, name = base] = /^(\S+) (.+)$/.exec(declared ?? '') ?? [];
    const row: UnlabelledRow = {
      id: JSON.stringify([kind ?? dir, name]),
      name,
      description: [wordsFor('not-checked'), kind ?? dir].filter(Boolean).join(' · '),
      state: 'not-checked',
      details: [`${this.pathOf(file)}: ${message}`],
      location: this.placeOf({ file, line: line - 1, character: 0 }),
    };
    return { row, kind, source: `${where}/line ${line}`, verdicts: [wordsFor(row.state)] };
  }
}

/** Whether the workload starts once it is fixed, as far as its images have been looked up. */
function prospectOf(
  { imagesAtRisk }: WorkloadStanding,
  { users }: WorkloadOutcome,
): { sentence: string; isRoot?: true } {
  const images = [...new Set(imagesAtRisk)];
  const faultOf = (image: string): string | undefined => userFault(users?.get(image));
  const root = images.filter((image) => faultOf(image) === RUNS_AS_ROOT);
  if (root.length > 0)
    return {
      sentence: `It needs a decision, as it would not start under runAsNonRoot: root is the user of ${listOf(root)}.`,
      isRoot: true,
    };
  const unknown = images.filter((image) => users?.get(image) === undefined);
  if (unknown.length > 0)
    return { sentence: `The wrench makes it restricted, and it starts if the image is not root: ${listOf(unknown)}.` };
  const named = images.filter(faultOf);
  if (named.length > 0)
    return {
      sentence: `The wrench makes it restricted, and it starts if the image gives its named user a UID: ${listOf(named)}.`,
    };
  return { sentence: 'The wrench makes it restricted.' };
}

function rowStateOf({ verdict, isCertain }: WorkloadOutcome): State {
  const state = stateOf(verdict);
  return state === 'refused' && !isCertain ? 'may-be-refused' : state;
}

/** The workload itself was checked in full. What is open is an image, or something of the whole project. */
function isUndecided({ verdict }: WorkloadStanding, outcome: WorkloadOutcome): boolean {
  return verdict.unchecked.length === 0 && rowStateOf(outcome) === 'not-checked';
}

function gravestFirst(a: UnlabelledRow, b: UnlabelledRow): number {
  return GRAVEST_FIRST.indexOf(a.state) - GRAVEST_FIRST.indexOf(b.state) || a.name.localeCompare(b.name);
}

function gravestOf(rows: readonly UnlabelledRow[]): State {
  return GRAVEST_FIRST.find((state) => rows.some((row) => row.state === state)) ?? 'not-checked';
}

/** Like `podmit namespaces`, it counts each rendering of a workload, and a refused one may be unchecked in part too. */
function tally(namespaces: readonly NamespaceStanding[], outcomeOf: OutcomeOf): string {
  const workloads = namespaces.flatMap((namespace) => namespace.workloads);
  const inState = (state: State): number => workloads.filter((one) => rowStateOf(outcomeOf(one)) === state).length;
  const counts = {
    refused: inState('refused'),
    'may-be-refused': inState('may-be-refused'),
    'not-checked': uncheckedIn(namespaces),
    undecided: workloads.filter((one) => isUndecided(one, outcomeOf(one))).length,
    admitted: inState('admitted'),
  };
  return Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([state, count]) => `${count} ${wordsFor(state)}`)
    .join(', ');
}

/** The columns of `podmit namespaces`. */
function totals(namespaces: readonly NamespaceStanding[]): string {
  const { length: workloads } = namespaces.flatMap((namespace) => namespace.workloads);
  const { length: blockers } = namespaces.flatMap(blockersOf);
  return `Workloads: ${workloads}. Unchecked: ${uncheckedIn(namespaces)}. In the way of restricted: ${blockers}.`;
}

function uncheckedIn(namespaces: readonly NamespaceStanding[]): number {
  return namespaces.reduce((sum, { unchecked }) => sum + unchecked, 0);
}

function wordsFor(state: string): string {
  return state.replaceAll('-', ' ');
}
