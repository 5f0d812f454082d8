// Shows the progress of long work, and lets the user cancel it.

import { WorkDoneProgressReporter, type CancellationToken } from 'vscode-languageserver/node';
import { signalOf } from './cancellation';
import type { Editor } from './editor';

export interface Progress {
  readonly signal: AbortSignal;
  readonly progress: (done: number, total: number) => void;
}

/** `request` is the one that the work is for, if there is one. */
export async function withProgress<T>(
  editor: Editor,
  title: string,
  request: { readonly token: CancellationToken; readonly reporter: WorkDoneProgressReporter } | undefined,
  work: (progress: Progress) => Promise<T>,
): Promise<T> {
  const tokens = request ? [request.token] : [];
  let reporter = request?.reporter;
  if (!reporter || WorkDoneProgressReporter.isNullInstance(reporter)) {
    const own = await editor.connection.window.createWorkDoneProgress();
    tokens.push(own.token);
    reporter = own;
  }
  let shown = -1;
  const progress = (done: number, total: number): void => {
    const percentage = Math.floor((100 * done) / total);
    if (percentage !== shown) reporter.report(percentage, `${done} of ${total}`);
    shown = percentage;
  };
  reporter.begin(title, 0, undefined, true);
  try {
    return await work({ signal: signalOf(...tokens), progress });
  } finally {
    reporter.done();
  }
}
