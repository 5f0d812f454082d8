// The Podmit view. It asks the server only while it is in sight.
import { isDeepStrictEqual } from 'node:util';
import {
  EventEmitter,
  ThemeColor,
  ThemeIcon,
  TreeItem,
  TreeItemCollapsibleState,
  commands,
  window,
  type Disposable,
  type TreeDataProvider,
  type TreeView,
} from 'vscode';
import { State, type LanguageClient } from 'vscode-languageclient/node';
import {
  COMMANDS,
  OverviewChangedNotification,
  OverviewProgressNotification,
  OverviewRequest,
  type OverviewRow,
} from '../../shared/messages';
import { openArguments, runCommand } from './commands';

const VIEW = 'podmit.namespaces';
const FIX_ROW = 'podmit.fixRow';
const FETCH_ROW = 'fetch';
const CHECKING = 'Checking the workspace…';

/** Changes come in bursts, and a row that is redrawn loses its tooltip. */
const REFRESH_MS = 500;
/** An answer that takes longer than this is announced. */
const PATIENCE_MS = 1000;

const ICONS = {
  admitted: new ThemeIcon('pass', new ThemeColor('charts.green')),
  refused: new ThemeIcon('error', new ThemeColor('problemsErrorIcon.foreground')),
  'may-be-refused': new ThemeIcon('warning', new ThemeColor('problemsWarningIcon.foreground')),
  'not-checked': new ThemeIcon('question', new ThemeColor('problemsWarningIcon.foreground')),
};

const FETCH_LOOK = {
  iconPath: new ThemeIcon('cloud-download'),
  command: { title: 'Fetch Charts', command: COMMANDS.fetchCharts },
};

interface Contents {
  readonly rows: readonly OverviewRow[];
  readonly message?: string;
}

export class OverviewView implements TreeDataProvider<OverviewRow>, Disposable {
  private readonly changes = new EventEmitter<void>();
  readonly onDidChangeTreeData = this.changes.event;
  private readonly view: TreeView<OverviewRow>;
  private readonly subscriptions: Disposable[];
  private timer?: NodeJS.Timeout;
  /** What the latest refresh got. Without it, the server is asked when VS Code wants the rows. */
  private fetched?: Contents;
  /** What VS Code has. It is unset while VS Code waits for rows. */
  private shown?: Contents;
  private refreshes = 0;

  constructor(private readonly client: LanguageClient) {
    this.view = window.createTreeView(VIEW, { treeDataProvider: this, showCollapseAll: true });
    this.subscriptions = [
      this.view,
      this.changes,
      client.onNotification(OverviewChangedNotification, () => this.refreshSoon()),
      client.onNotification(OverviewProgressNotification, ({ done, total }) => {
        const message = done < total ? `Rendering charts and overlays: ${done} of ${total}…` : CHECKING;
        if (!this.hasRows) this.view.message = message;
      }),
      client.onDidChangeState(() => this.refreshSoon()),
      commands.registerCommand(FIX_ROW, (row?: OverviewRow) => runCommand(client, COMMANDS.fixWorkloads, [row?.fix])),
    ];
  }

  private get hasRows(): boolean {
    return Boolean(this.shown?.rows.length);
  }

  async getChildren(parent?: OverviewRow): Promise<OverviewRow[]> {
    if (parent) return [...(parent.children ?? [])];
    this.shown = undefined;
    this.shown = this.fetched ?? (await this.ask());
    const { rows, message } = this.shown;
    this.view.message = message;
    return [...rows];
  }

  getTreeItem(row: OverviewRow): TreeItem {
    const { id, name, label, description, state, details, location, fix, children, startsClosed } = row;
    const { None, Collapsed, Expanded } = TreeItemCollapsibleState;
    const item = new TreeItem(label, children ? (startsClosed ? Collapsed : Expanded) : None);
    const command = location && { title: 'Open', command: 'vscode.open', arguments: openArguments(location) };
    return Object.assign(item, {
      id,
      description,
      tooltip: details.join('\n'),
      contextValue: fix && 'fixable',
      accessibilityInformation: { label: `${name}, ${description}` },
      ...(id === FETCH_ROW ? FETCH_LOOK : { iconPath: ICONS[state], command }),
    } satisfies TreeItem);
  }

  dispose(): void {
    clearTimeout(this.timer);
    for (const subscription of this.subscriptions) subscription.dispose();
  }

  private refreshSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.refresh(), REFRESH_MS);
  }

  /** Once VS Code is told of a change, a click on a row is lost until it has the new rows. So those are fetched first. */
  private async refresh(): Promise<void> {
    const turn = ++this.refreshes;
    // After a failure VS Code asks by itself, and shows the error if that fails too.
    const contents = this.view.visible ? await this.ask().catch(() => undefined) : undefined;
    if (turn !== this.refreshes) return;
    this.fetched = contents;
    if (contents) this.view.message = contents.message;
    if (!contents || !isDeepStrictEqual(contents, this.shown)) this.changes.fire();
  }

  /** A message above the rows would move them away from under the pointer, so then the title says it. */
  private announce(answer: Promise<unknown>): void {
    const { view } = this;
    if (this.hasRows) view.title = 'Checking again…';
    else view.message = CHECKING;
    void window.withProgress({ location: { viewId: VIEW } }, async () => {
      await Promise.allSettled([answer]);
      view.title = 'Podmit';
    });
  }

  private async ask(): Promise<Contents> {
    // Its next change of state brings a refresh.
    if (this.client.state === State.Starting) return { rows: [], message: CHECKING };
    // What a server said does not outlive it.
    if (!this.client.isRunning()) return { rows: [], message: "Podmit's language server is not running." };
    const answer = this.client.sendRequest(OverviewRequest);
    const timer = setTimeout(() => this.announce(answer), this.hasRows ? PATIENCE_MS : 0);
    const { rows, warnings, unfetched } = await answer.finally(() => clearTimeout(timer));
    return {
      rows: [...fetchRow(unfetched), ...warningsRow(warnings), ...rows],
      message: rows.length > 0 ? undefined : 'There is no Kubernetes workload in this workspace.',
    };
  }
}

function noteRow(id: string, name: string, details: readonly string[], description = ''): OverviewRow {
  return { id, name, label: name, description, state: 'not-checked', details };
}

function fetchRow(unfetched: number): OverviewRow[] {
  const details = ['Click to download the charts and files that are not in this workspace.'];
  return unfetched > 0 ? [noteRow(FETCH_ROW, 'Fetch charts', details, `to check ${unfetched} more`)] : [];
}

/** The view's message does not scroll, so a long one would push every row out of sight. */
function warningsRow(warnings: readonly string[]): OverviewRow[] {
  const children = warnings.map((warning, index) => noteRow(`warning ${index}`, warning, [warning]));
  const row = noteRow('warnings', 'Not everything was checked', warnings.slice(0, 1));
  return warnings.length > 0 ? [{ ...row, children, startsClosed: warnings.length > 2 }] : [];
}
