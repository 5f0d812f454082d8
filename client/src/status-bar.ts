import { StatusBarAlignment, ThemeColor, window, type Disposable } from 'vscode';
import type { FileStatus } from '../../shared/messages';

/** The level in force for the active file, and how the file stands. */
export class StatusBar implements Disposable {
  private readonly item = window.createStatusBarItem('status', StatusBarAlignment.Right, 100);
  private readonly listener = window.onDidChangeActiveTextEditor(() => this.draw());
  private readonly statuses = new Map<string, FileStatus>();

  constructor() {
    this.item.name = 'Podmit';
    this.item.command = 'workbench.actions.view.problems';
  }

  set(uri: string, status: FileStatus | undefined): void {
    if (status) this.statuses.set(uri, status);
    else this.statuses.delete(uri);
    this.draw();
  }

  /** What a server said does not outlive it. */
  clear(): void {
    this.statuses.clear();
    this.draw();
  }

  dispose(): void {
    this.listener.dispose();
    this.item.dispose();
  }

  private draw(): void {
    const status = this.statuses.get(window.activeTextEditor?.document.uri.toString() ?? '');
    if (!status) return this.item.hide();
    const { levels, state, isBusy, details } = status;
    const label = `${levels.join(', ') || 'Podmit'}: ${describe(status)}`;
    const unchecked = state === 'not-rendered' || state === 'broken-config';
    this.item.text = `$(${isBusy ? 'sync~spin' : 'shield'}) ${label}`;
    this.item.tooltip = ['Podmit', ...details].join('\n');
    this.item.backgroundColor = unchecked ? new ThemeColor('statusBarItem.warningBackground') : undefined;
    this.item.accessibilityInformation = { label: `Podmit, ${label}` };
    this.item.show();
  }
}

function describe({ state, count }: FileStatus): string {
  switch (state) {
    case 'clean':
      return 'no problems';
    case 'checking':
      return 'checking…';
    case 'findings':
      return `${count} ${count === 1 ? 'problem' : 'problems'}`;
    case 'findings-ignored':
      return 'refused, findings ignored';
    case 'warnings-ignored':
      return 'may be refused, findings ignored';
    case 'findings-elsewhere':
      return 'problems in other files';
    case 'images-unverified':
      return 'admitted, images not verified';
    case 'partly-checked':
      return 'partly checked';
    case 'not-rendered':
      return 'not rendered';
    case 'broken-config':
      return 'config or policy has errors';
  }
}
