// The language server's own thread. It answers keystrokes, and passes all else to the worker and back.
import { SHARE_ENV, Worker } from 'node:worker_threads';
import { ExitNotification, type Message, StreamMessageReader, StreamMessageWriter } from 'vscode-languageserver/node';
import { installedFile } from './diagnostics';
import { Keystrokes } from './keystrokes';
import { FaultNotification } from './publisher';

/** How long the worker gets to end its programs and remove their folders. */
const EXIT_MS = 2000;

export function serve(): void {
  // Desktop VS Code sets this to run the server. A credential helper that is itself built on Electron must not see it.
  delete process.env.ELECTRON_RUN_AS_NODE;
  // In a copy of the variables, letter case would count. Windows' `Path` would then not be found as `PATH`.
  const worker = new Worker(installedFile('dist/worker.js'), { argv: process.argv.slice(2), env: SHARE_ENV });
  const writer = new StreamMessageWriter(process.stdout);
  // A write fails only when the editor has gone, and then its input ends too.
  const toEditor = (message: Message): void => void writer.write(message).catch(() => {});
  const toWorker = (message: Message): void => worker.postMessage(message);
  const keystrokes = new Keystrokes(toEditor, toWorker);

  new StreamMessageReader(process.stdin).listen((message) => {
    if (!keystrokes.takeFromEditor(message)) toWorker(message);
  });
  worker.on('message', (message: Message) => {
    if (!keystrokes.takeFromWorker(message)) toEditor(message);
  });

  process.on('uncaughtException', (error) =>
    worker.postMessage({ jsonrpc: '2.0', method: FaultNotification.method, params: { error } }),
  );

  const stop = (): void => {
    worker.postMessage({ jsonrpc: '2.0', method: ExitNotification.method });
    setTimeout(() => process.exit(1), EXIT_MS);
  };
  for (const event of ['end', 'close']) process.stdin.on(event, stop);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, stop);
  // The worker reports its own faults, so this is its end, as when it has run out of memory.
  worker.on('error', (error) => console.error(`Podmit has stopped: ${error.message}`));
  worker.on('exit', (code) => process.exit(code));
}
