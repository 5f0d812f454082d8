// What `check`, `fix` and `verify` share: finding the files, rendering, and checking each one.
import fs from 'node:fs';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { isInside, relativePath } from '../project/files/paths';
import { decode, describeError } from '../project/files/text';
import { statOf, walk } from '../project/files/walk';
import { Workspace, type Checked } from '../service/workspace';
import { UsageError } from './exit';
import type { Options } from './options';
import { Positions } from './positions';
import { printable } from './terminal';

export class Run {
  readonly cwd = process.cwd();
  /** The made-up file that holds standard input. */
  readonly stdin = path.join(this.cwd, '-');
  /** The made-up file that holds the images of `--image`. */
  readonly loose = path.join(this.cwd, '--image');
  /** What came in on standard input, if the user asked for it. */
  piped?: Buffer;
  readonly workspace: Workspace;
  /** The paths that the user gave. */
  readonly named: string[] = [];
  readonly files = new Set<string>();
  /** What the summary must mention. */
  readonly warnings = new Set<string>();

  private constructor(readonly options: Options) {
    const { level, pssVersion, namespace, render, config, policy = [] } = options;
    this.workspace = new Workspace(
      {
        folders: [this.cwd],
        flags: { level, version: pssVersion },
        defaultNamespace: namespace,
        renderForbidden: render ? undefined : '--no-render was given',
      },
      {
        configFile: config === undefined ? undefined : existing(config),
        policyPaths: policy.map(existing),
        onError: (error, file) => {
          process.stderr.write(`${printable(file)}: ${error instanceof Error ? error.stack : String(error)}\n`);
        },
      },
    );
  }

  /** Finds the files below the paths, and renders the charts and overlays that judge them. */
  static async start(paths: readonly string[], options: Options): Promise<Run> {
    const run = new Run(options);
    for (const given of new Set(paths)) await run.add(given);
    run.requireValidConfigs();
    await run.render();
    return run;
  }

  async render(): Promise<void> {
    const onDisk = [...this.files].filter((file) => file !== this.stdin);
    for (const file of await this.workspace.render(onDisk, { named: this.named })) this.files.add(file);
  }

  /** Each file in the order of the output. One that the config excludes is left out. */
  async *checked(): AsyncGenerator<Checked> {
    for (const file of [...this.files].sort()) {
      const first = this.workspace.check(file);
      const checked = (await this.workspace.prepare(first)) ? this.workspace.check(file) : first;
      if (checked.excluded) this.warnings.add(`${this.display(file)} was not checked, because the config excludes it.`);
      else yield checked;
      if (checked.analysis?.context.template && checked.report.workloads.length > 0) {
        this.warnings.add(
          `${this.display(file)} was not rendered, because its chart is ignored or outside the project.`,
        );
      }
      if (checked.project.index.truncated) {
        this.warnings.add(
          `${checked.project.root} is too large to search whole, so a Namespace or policy in it may have been missed.`,
        );
      }
    }
    this.requireValidConfigs();
  }

  /** Adds a made-up file. */
  addText(file: string, text: string): void {
    this.workspace.source.setBuffer(file, text);
    this.files.add(file);
  }

  display(file: string): string {
    return relativePath(this.cwd, file);
  }

  private async add(given: string): Promise<void> {
    if (given === '-') return this.addStream(this.stdin, process.stdin);
    const start = existing(given);
    const stats = statOf(start);
    this.named.push(start);
    if (stats?.isDirectory()) return this.addFolder(start);
    // A pipe, as from `podmit check <(kustomize build)`, belongs to the working folder as standard input does.
    if (!stats?.isFile())
      return this.addStream(path.join(this.cwd, `<${path.basename(start)}>`), fs.createReadStream(start));
    this.files.add(start);
    this.workspace.projectOf(start).index.include(start);
  }

  private async addStream(file: string, stream: NodeJS.ReadableStream): Promise<void> {
    const bytes = await buffer(stream);
    if (file === this.stdin) this.piped = bytes;
    this.workspace.source.setContent(file, decode(bytes));
    this.files.add(file);
  }

  private addFolder(start: string): void {
    const { configs } = this.workspace;
    const { root, index } = this.workspace.addFolder(start);
    // A folder that git ignores, such as rendered output, is checked all the same when it is named.
    const ignored = index.gitignore.ignores(start, true);
    const skip = (file: string, isFolder: boolean): boolean =>
      (!ignored && index.gitignore.ignoresEntry(file, isFolder)) || configs.of(file).excludes(file);
    configs.in(start);
    for (const { folder, files, error } of walk(start, { root: isInside(root, start) ? root : start, skip })) {
      if (error) throw new UsageError(`cannot list ${this.display(folder)}: ${describeError(error)}`);
      for (const file of files) {
        this.files.add(file);
        if (ignored) index.include(file);
      }
    }
  }

  /** Only a config that applies to a checked file counts. One elsewhere in the project is another team's concern. */
  requireValidConfigs(): void {
    const { configs } = this.workspace;
    const folders = this.named.filter((named) => statOf(named)?.isDirectory());
    const used = new Set([
      ...folders.map((folder) => configs.in(folder)),
      ...[...this.files].map((file) => configs.of(file)),
    ]);
    const messages = [...used].flatMap(({ file = '', text, problems }) =>
      problems.map(({ span, message }) => {
        const { line, column } = new Positions(text).of(span);
        return `${this.display(file)}:${line}:${column}: ${message}`;
      }),
    );
    if (messages.length > 0) throw new UsageError(messages.join('\n'));
  }
}

function existing(given: string): string {
  const file = path.resolve(given);
  if (given === '' || !statOf(file)) throw new UsageError(`${given || 'An empty path'} does not exist`);
  return file;
}
