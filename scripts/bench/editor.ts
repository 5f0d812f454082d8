// Types into any language server over stdio, and times the way to its diagnostics.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { createMessageConnection, StreamMessageReader, StreamMessageWriter } from 'vscode-languageserver/node';
import { deployment, folderOf, forgetRenderings } from './inputs';
import { median, PODMIT, type Command, type Sample } from './measure';

/** No server may use the network. */
const SETTINGS: Readonly<Record<string, object>> = {
  podmit: { images: { verify: 'off' } },
  yaml: { validate: true, schemaStore: { enable: false }, kubernetesCRDStore: { enable: false }, schemas: {} },
};

const OPENING_KEYSTROKES = 200;

export interface Editor {
  /** Resolves, with a function that types one character, when the first diagnostics have come. */
  open(name: string, text: string): Promise<() => Promise<Sample>>;
  close(name: string): Promise<void>;
  readonly process: ReturnType<typeof spawn>;
}

export async function withEditor<T>(
  [program, ...args]: Command,
  work: (editor: Editor) => Promise<T>,
  root = folderOf([]),
): Promise<T> {
  const uriOf = (name: string): string => pathToFileURL(path.join(root, name)).href;
  const child = spawn(program, [...args, '--stdio'], { cwd: root, stdio: ['pipe', 'pipe', 'inherit', 'ipc'] });
  if (!child.stdout || !child.stdin) throw new Error(`${program} has no pipes`);
  const connection = createMessageConnection(
    new StreamMessageReader(child.stdout),
    new StreamMessageWriter(child.stdin),
  );
  const versions = new Map<string, number>();
  const published = new EventEmitter();
  const configured = new Promise<void>((resolve) => {
    connection.onRequest('workspace/configuration', ({ items }: { items: { section?: string }[] }) => {
      resolve();
      return items.map(({ section = '' }) => SETTINGS[section] ?? {});
    });
  });
  connection.onRequest(() => null);
  connection.onNotification(
    'textDocument/publishDiagnostics',
    ({ uri, version }: { uri: string; version?: number }) => {
      // A further answer to an earlier keystroke must not pass for the answer to this one.
      if (version === undefined || version === versions.get(uri)) published.emit(uri);
    },
  );
  connection.listen();

  const notify = async (method: string, uri: string, params: object, version = 0): Promise<Sample> => {
    versions.set(uri, version);
    const [start, arrived] = [performance.now(), once(published, uri, { signal: AbortSignal.timeout(120_000) })];
    await connection.sendNotification(`textDocument/${method}`, params);
    await arrived;
    return { ms: performance.now() - start };
  };

  const open: Editor['open'] = async (name, text) => {
    const uri = uriOf(name);
    // At the end of the last image reference, so that each keystroke changes a workload.
    const lines = text.split('\n');
    const line = lines.findLastIndex((content) => /\b(?:image|tag): \S/.test(content));
    const start = { line, character: lines[line]?.length ?? 0 };
    let version = 1;
    await notify('didOpen', uri, { textDocument: { uri, languageId: 'yaml', version, text } }, version);
    return () => {
      const end = { line, character: start.character + (version > 1 ? String(version).length : 0) };
      const contentChanges = [{ range: { start, end }, text: String(++version) }];
      return notify('didChange', uri, { textDocument: { uri, version }, contentChanges }, version);
    };
  };
  const close: Editor['close'] = async (name) => {
    await notify('didClose', uriOf(name), { textDocument: { uri: uriOf(name) } });
  };

  try {
    const capabilities = { workspace: { configuration: true }, textDocument: { publishDiagnostics: {} } };
    const workspaceFolders = [{ uri: uriOf('.'), name: 'bench' }];
    await connection.sendRequest('initialize', {
      processId: process.pid,
      rootUri: uriOf('.'),
      capabilities,
      workspaceFolders,
    });
    await connection.sendNotification('initialized', {});
    await configured;
    return await work({ open, close, process: child });
  } finally {
    connection.dispose();
    child.kill();
  }
}

/** Pauses as a typist does, which also lets any further diagnostics for one keystroke go by before the next. */
export function timeKeystroke(
  server: Command,
  text: string,
  { root, name = 'manifest.yaml' }: { root?: string; name?: string } = {},
): Promise<Sample> {
  const work = async (editor: Editor): Promise<Sample> => {
    const type = await editor.open(name, text);
    await delay(3000);
    return median(25, () => delay(150).then(type));
  };
  return withEditor(server, work, root);
}

/** Types from the moment that a project is opened, and so while it is indexed and rendered for the first time. */
export async function* openingRows(root: string): AsyncGenerator<string[]> {
  yield ['While this is read', 'Keystrokes', 'Median', 'The longest wait'];
  forgetRenderings();
  const work = async (editor: Editor): Promise<number[]> => {
    const type = await editor.open('manifest.yaml', deployment('web'));
    const waits = [];
    while (waits.length < OPENING_KEYSTROKES) waits.push((await delay(100).then(type)).ms);
    return waits.sort((a, b) => a - b);
  };
  const waits = await withEditor([...PODMIT, 'lsp'], work, root);
  const shown = [waits[waits.length >> 1], waits.at(-1)].map((ms = NaN) => `${ms.toFixed(1)} ms`);
  yield [path.basename(root), String(waits.length), ...shown];
}
