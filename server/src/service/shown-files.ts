// Which files have their findings on show. Each is published again when the inputs of its check have changed.
import type { CheckInputs } from './check-file';
import type { FileState } from './file-state';
import type { OpenFiles } from './open-files';
import { PublishQueue } from './publish-queue';
import type { Workspace } from './workspace';

export interface Display {
  show(state: FileState): void;
  hide(file: string): void;
  fault(error: unknown, file?: string): void;
}

export class ShownFiles {
  private readonly queue = new PublishQueue((file) => this.publish(file));
  /** Each file on show, with the inputs that it was last published for. */
  private inputs = new Map<string, CheckInputs | undefined>();
  /** Those of them that have changed in a way that is not among the inputs of their check. */
  private readonly forced = new Set<string>();

  constructor(
    private readonly workspace: Workspace,
    private readonly open: OpenFiles,
    private readonly stateOf: (file: string) => Promise<FileState>,
    private readonly display: Display,
  ) {}

  get files(): string[] {
    return [...this.inputs.keys()];
  }

  /** Resolves when all that is known by now has been shown. */
  get published(): Promise<void> | undefined {
    return this.queue.drained;
  }

  has(file: string): boolean {
    return this.inputs.has(file);
  }

  /** Puts the file on show, and publishes it unless what was published is current. */
  add(file: string): void {
    this.inputs.set(file, this.inputs.get(file));
    this.queue.add(file, this.open.has(file) ? 'open' : 'closed');
  }

  /** Publishes a file that is on show, whatever its inputs are. */
  republish(file: string): void {
    if (!this.has(file)) return;
    this.forced.add(file);
    this.add(file);
  }

  /** Shows the open files, these closed ones, and what they lead to. Hides all others. */
  reconcile(listed: readonly string[]): void {
    const { workspace, inputs } = this;
    const asked = [...this.open.files, ...listed];
    const files = new Set([...asked, ...workspace.relatedTo(asked), ...this.inputsToShow()]);
    this.inputs = new Map(Array.from(files, (file) => [file, inputs.get(file)]));
    for (const file of inputs.keys()) if (!files.has(file)) this.display.hide(file);
    for (const file of files) this.add(file);
  }

  /** The snapshots that open files depend on, and the configs and policies that have errors. Those are shown even while closed. */
  private inputsToShow(): string[] {
    return [...this.workspace.byProject(this.open.files)].flatMap(([project, files]) => [
      ...files.flatMap((file) => [...project.configProblemsFor(file, project.deployment.names).keys()]),
      ...files
        .flatMap((file) => project.groupsOf(project.deployment.names, file))
        .flatMap(({ facts: { snapshot, policies } }) => [
          ...(snapshot ? [snapshot.file] : []),
          ...policies.broken.flatMap(({ file, isUnrendered }) => (isUnrendered ? [] : file)),
        ]),
    ]);
  }

  private async publish(file: string): Promise<void> {
    const { workspace, display } = this;
    try {
      const inputs = this.inputs.get(file);
      const isForced = this.forced.delete(file);
      if (!this.has(file) || (!isForced && inputs && workspace.isCurrent(file, inputs))) return;
      if (!workspace.files.exists(file) && !this.open.has(file)) return display.hide(file);
      const state = await this.stateOf(file);
      if (!this.has(file)) return;
      this.inputs.set(file, state.inputs);
      display.show(state);
    } catch (error) {
      display.fault(error, file);
    }
  }
}
