// Shows the progress of long work, and lets the user cancel it.

import { WorkDoneProgressReporter, type CancellationToken } from 'vscode-languageserver/node';
import { signalOf } from './cancellation';
import type { Editor } from './editor';

export interface Progress {
  readonly signal: AbortSignal;
  readonly progress: (done: number, total: number) => void;
  /** For work that `asksFirst`: the user has agreed, so the progress is shown from now on. */
  readonly begin: () => void;
}

/** The request that the work is for. */
interface WorkRequest {
  readonly token: CancellationToken;
  readonly reporter: WorkDoneProgressReporter;
  readonly asksFirst?: boolean;
}

export async function withProgress<T>(
  editor: Editor,
  title: string,
  request: WorkRequest | undefined,
  work: (progress: Progress) => Promise<T>,
): Promise<T> {
  const tokens = request ? [request.token] : [];
  let reporter = request?.reporter;
  if (!reporter || WorkDoneProgressReporter.isNullInstance(reporter)) {
    const own = await editor.connection.window.createWorkDoneProgress();
    tokens.push(own.token);
    reporter = own;
  }
  let hasBegun = false;
  const begin = (): void => {
    if (!hasBegun) reporter.begin(title, 0, undefined, true);
    hasBegun = true;
  };
  let shown = -1;
  const progress = (done: number, total: number): void => {
    const percentage = Math.floor((100 * done) / total);
    if (percentage !== shown) reporter.report(percentage, `${done} of ${total}`);
    shown = percentage;
  };
  if (!request?.asksFirst) begin();
  try {
    return await work({ signal: signalOf(...tokens), progress, begin });
  } finally {
    if (hasBegun) reporter.done();
  }
}
