// The code lens above each policy, which says how many of the project's workloads it refuses.
import { setTimeout as delay } from 'node:timers/promises';
import { type CodeLens, CodeLensRefreshRequest, type Command } from 'vscode-languageserver';
import { COMMANDS } from '../../../shared/messages';
import type { WorkspaceStanding } from '../service/overview';
import { effectOf, filesJudgedBy, policiesIn, type PolicyEffect } from '../service/policy-effect';
import { counted } from '../util/words';
import { firstKeyOf } from '../yaml/paths';
import { rangeOf } from './documents';
import type { Server } from './server';

/** A count that takes longer than this is announced, so that the one before it does not pass for current. */
const PATIENCE_MS = 500;

/** What a policy does to a workload, for each result. */
export const VERBS = { enforce: 'refuses', assumed: 'may refuse', audit: 'only reports', unknown: 'cannot decide' };

const WHY_NONE = {
  broken: 'Judges nothing, because it has a syntax error',
  mistaken: 'Judges nothing, because it has a mistake',
  'not-rendered': 'Not counted, because it was not rendered',
  'not-evaluated': 'Not counted, because Podmit does not evaluate this kind of policy',
  'no-workloads': 'This project has no workload that could be checked',
  'not-in-force': "Not in force for this project's workloads",
};

export class PolicyLenses {
  /** The open files that have a lens. While there is any, the renderings of their projects are kept. */
  private readonly files = new Set<string>();
  private counting?: Promise<WorkspaceStanding>;
  private stopCounting = new AbortController();
  /** The latest, for as long as nothing changes. */
  private standing?: WorkspaceStanding;
  private release?: () => void;

  constructor(private readonly server: Server) {
    server.overview.source.onChange(() => {
      if (this.standing) this.refresh();
      this.standing = undefined;
    });
  }

  async answer(file: string, signal: AbortSignal): Promise<CodeLens[]> {
    const { documents, editor, overview, session, preferences } = this.server;
    const currentText = (): string => documents.get(file)?.getText() ?? '';
    if (!this.files.has(file) && policiesIn(currentText()).length === 0) return [];
    await preferences.ready;
    await session.paused;
    if (signal.aborted) return [];
    if (policiesIn(currentText()).length === 0) {
      this.drop(file);
      return [];
    }
    // It may belong to a project that is not counted yet.
    if (!this.files.has(file)) {
      this.files.add(file);
      overview.source.changed();
      this.restart();
    }

    let { standing } = this;
    if (!standing) {
      const counting = this.count();
      // A client that cannot be told to ask again waits for the count.
      standing = await (editor.can.refreshLenses ? Promise.race([counting, delay(PATIENCE_MS, undefined)]) : counting);
      if (!standing) editor.send(counting.then(() => this.refresh()));
    }
    const text = currentText();
    const lines = documents.linesOf(file, text);
    return policiesIn(text).map((resource, index) => {
      const effect = standing && effectOf(session.workspace, { file, resource }, standing);
      const title = effect ? describeEffect(effect) : 'Counting the workloads that it refuses…';
      const { problem } = resource.document;
      const where =
        effect?.whyNone === 'broken' && problem ? ` in line ${lines.positionAt(problem.start).line + 1}` : '';
      const command: Command = effect?.affected.length
        ? { title, command: COMMANDS.listWorkloads, arguments: [lines.uri, index] }
        : { title: title + where, command: '' };
      return { range: rangeOf(lines, firstKeyOf(resource.value)), command };
    });
  }

  /** The file was closed, or has lost its last policy. */
  drop(file: string): void {
    if (!this.files.delete(file) || this.files.size > 0) return;
    this.restart();
    this.release?.();
    this.server.overview.source.forget();
  }

  private restart(): void {
    this.stopCounting.abort();
    this.stopCounting = new AbortController();
    this.counting = undefined;
    this.standing = undefined;
  }

  /** All lenses share one count. It resolves to nothing once no file has a lens. */
  private async count(): Promise<WorkspaceStanding | undefined> {
    while (this.files.size > 0) {
      const { signal } = this.stopCounting;
      this.counting ??= this.server.overview.source.get(() => this.holdFiles(signal), signal);
      try {
        const standing = await this.counting;
        if (!signal.aborted) return (this.standing = standing);
      } catch (error) {
        if (!signal.aborted) throw error;
      } finally {
        if (!signal.aborted) this.counting = undefined;
      }
    }
    return undefined;
  }

  private async holdFiles(signal: AbortSignal): Promise<string[]> {
    const { workspace } = this.server.session;
    const files = await filesJudgedBy(workspace, [...this.files]);
    signal.throwIfAborted();
    this.release?.();
    void workspace.holding(files, () => new Promise<void>((resolve) => (this.release = resolve)));
    return files;
  }

  private refresh(): void {
    const { editor } = this.server;
    if (editor.can.refreshLenses) editor.send(editor.connection.sendRequest(CodeLensRefreshRequest.type));
  }
}

/** Such as "Refuses 3 of 12 workloads · only reports 2". */
export function describeEffect({ whyNone, total, affected, unchecked, hasRival }: PolicyEffect): string {
  if (whyNone) return WHY_NONE[whyNone];
  const [refused, ...others] = Object.entries(VERBS).map(([result, verb]) => ({
    verb,
    count: affected.filter((one) => one.result === result).length,
  }));
  return [
    `Refuses ${refused?.count ?? 0} of ${counted(total, 'workload')}`,
    ...others.filter(({ count }) => count > 0).map(({ verb, count }) => `${verb} ${count}`),
    ...(unchecked > 0
      ? [`${unchecked} ${unchecked > 1 ? 'charts, overlays or files' : 'chart, overlay or file'} not checked`]
      : []),
    ...(hasRival ? ['together with another version of it'] : []),
  ].join(' · ');
}
