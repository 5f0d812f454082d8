// The property that an editor never goes stale: after any series of edits and file events, it shows what `check` says.
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { expect } from 'vitest';
import { report } from './command';
import { folder as scratch, toYaml, writeFiles } from './folder';
import { connect, eventually, type Client } from './lsp';

/** For each file, the contents that it may have. It starts with the first, where `undefined` is no file. */
export type Choices = Record<string, unknown[]>;

const KINDS = [
  'write',
  'write',
  'write',
  'type',
  'type',
  'save',
  'close',
  'delete',
  'delete folder',
  'replace folder',
] as const;

const SEVERITIES = ['error', 'warning', 'info'];

interface Step {
  kind: (typeof KINDS)[number];
  name: string;
  text: string;
}

async function perform(client: Client, open: Set<string>, { kind, name, text }: Step) {
  const exists = fs.existsSync(path.join(client.root, name));
  const folder = path.posix.dirname(name);
  const close = async (...names: string[]) => {
    for (const one of names) if (open.delete(one)) await client.close(one);
  };
  if (kind === 'type' && exists) {
    if (!open.has(name)) await client.open(name);
    open.add(name);
    await client.replace(name, client.text(name), text);
  } else if (kind === 'save' && open.has(name)) {
    await client.save(name);
  } else if (kind === 'close' || kind === 'write' || (kind === 'delete' && exists)) {
    await close(name);
    if (kind !== 'close') await client.touch(name, kind === 'write' ? text : undefined);
  } else if (kind.endsWith('folder') && exists && folder !== '.') {
    await close(...[...open].filter((one) => one.startsWith(`${folder}/`)));
    fs.rmSync(path.join(client.root, folder), { recursive: true });
    if (kind === 'replace folder') fs.cpSync(path.join(scratch({ file: text }), 'file'), path.join(client.root, name));
    // A watcher reports such a folder once, without its files.
    await client.connection.sendNotification('workspace/didChangeWatchedFiles', {
      changes: [{ uri: client.uriOf(folder), type: 3 }],
    });
  }
}

/** Each finding as `file:line:column rule severity`. */
function shownBy({ published, root }: Client) {
  const latest = new Map(published.map(({ uri, diagnostics }) => [uri, diagnostics]));
  return [...latest].flatMap(([uri, diagnostics]) => {
    const name = path.relative(root, fileURLToPath(uri)).replaceAll(path.sep, '/');
    return diagnostics.map(
      ({ range: { start }, code, severity }) =>
        `${name}:${start.line + 1}:${start.character + 1} ${code} ${SEVERITIES[severity! - 1]}`,
    );
  });
}

export async function expectNeverStale(choices: Choices, runs: number) {
  const textOf = (content: unknown) => (typeof content === 'string' ? content : toYaml(content));
  const writes = Object.entries(choices).flatMap(([name, all]) =>
    all.filter(Boolean).map((content) => ({ name, text: textOf(content) })),
  );
  const step = fc
    .tuple(fc.constantFrom(...KINDS), fc.constantFrom(...writes))
    .map(([kind, write]) => ({ kind, ...write }));
  const rounds = fc.array(fc.array(step, { minLength: 1, maxLength: 4 }), { minLength: 3, maxLength: 3 });
  const start = Object.fromEntries(
    Object.entries(choices).flatMap(([name, [first]]) => (first ? [[name, first]] : [])),
  );

  const property = fc.asyncProperty(rounds, async (all) => {
    const client = await connect({ '.git/HEAD': '', ...start }, { settings: { images: { verify: 'off' } } });
    const open = new Set<string>();
    await client.run('podmit.checkWorkspace');
    for (const steps of all) {
      for (const one of steps) await perform(client, open, one);
      // The command gets a copy with the unsaved texts in it, so that the server sees no save.
      const cwd = scratch();
      fs.cpSync(client.root, cwd, { recursive: true });
      writeFiles(cwd, Object.fromEntries([...open].map((name) => [name, client.text(name)])));
      const { findings } = await report(['check'], { cwd });
      const expected = findings.map((one) => `${one.path}:${one.line}:${one.column} ${one.rule} ${one.severity}`);
      await eventually(() => expect(shownBy(client).sort()).toEqual(expected.sort()));
    }
    client.child.kill();
  });
  await fc.assert(property, { numRuns: Number(process.env.PODMIT_TEST_RUNS ?? runs), endOnFailure: true });
}
