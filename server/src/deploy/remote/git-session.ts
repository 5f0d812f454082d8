// Runs the user's git against one server, in an empty repository of its own. Their keys, logins and `insteadOf` mirrors
// work. Nothing is checked out, and no hook, filter, prompt or redirect is followed.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Guard } from '../../registry/guard';
import { portOf } from '../../registry/host-patterns';
import type { Lookup } from '../../registry/lookup';
import { findOnPath } from '../../system/programs';
import { attempt } from '../../util/attempt';
import { NotRendered } from '../not-rendered';
import { execute, type Exit } from '../tools/process';
import { withScratch } from '../tools/scratch';
import { requireServer } from './git-address';
import { FetchError, tooLarge } from './remote';
import { MAX_TREE_BYTES } from './tree-store';

const LIMITS = { seconds: 300, outputBytes: 64 * 2 ** 20, memoryBytes: 4 * 2 ** 30 };
const SIZE_CHECK_MS = 250;
const SETTINGS = [
  `core.hooksPath=${os.devNull}`,
  'core.fsmonitor=false',
  'credential.interactive=false',
  'http.followRedirects=false',
  'transfer.bundleURI=false',
  'fetch.uriProtocols=',
  // All that arrives stays in one folder, whose size is watched.
  'fetch.unpackLimit=1',
  'gc.auto=0',
  'maintenance.auto=false',
];
/** Git's other variables would point it to a repository, as they do within a hook. */
const FOREIGN_VARIABLE = /^GIT_(?!CONFIG_|SSH|SSL_|PROXY_|HTTP_|EXEC_PATH)/i;
const NO_PROMPTS = {
  GIT_TERMINAL_PROMPT: '0',
  GIT_ASKPASS: '',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS_REQUIRE: 'never',
};

export interface GitAccess {
  readonly guard: Guard;
  readonly lookup: () => Lookup;
  readonly signal?: AbortSignal;
}

export interface GitSession {
  /** The bare repository that fetches go into. */
  readonly folder: string;
  /** Runs `git COMMAND… -- ADDRESS NAMES…`, and resolves to what it prints. Rejects with `GitError`. */
  ask(command: readonly string[], names: readonly string[]): Promise<string>;
}

/** Git ran, and failed. */
export class GitError extends FetchError {
  constructor(
    readonly stderr: string,
    host: string,
  ) {
    const [, said = 'it failed'] = /^(?:fatal|error|ssh): (.*?)\.?\r?$/m.exec(stderr) ?? [];
    const isDenied = /could not read Username|Authentication failed|Permission denied|Host key|error: 40[13]/.test(
      stderr,
    );
    const cure = isDenied ? `Give git your login or key for ${host}, so that it need not ask.` : 'Check the address.';
    super(`Git says: ${said}. ${/error: 30\d/.test(stderr) ? 'It has moved. Name its new address.' : cure}`);
  }
}

/** `referrer` is the address of the repository that named this one, unless the user's files did. */
export function withGitSession<T>(
  address: string,
  referrer: string | undefined,
  access: GitAccess,
  work: (session: GitSession) => Promise<T>,
): Promise<T> {
  return withScratch(randomUUID(), new Map(), async (open) => {
    const { host } = requireServer(address).url;
    const { top, copy: folder } = open();
    const run = (args: readonly string[], protocol = 'none'): Promise<Exit> =>
      runGit(args, protocol, { top, folder }, access.signal);
    await run(['init', '--quiet', '--bare', '--template=']);
    const rewritten = (await run(['ls-remote', '--get-url', '--', address])).stdout.trim();
    const { protocol, settings } = await admit(rewritten, referrer, access);

    const ask: GitSession['ask'] = async (command, names) => {
      const { ok, stdout, stderr } = await run([...settings, ...command, '--', address, ...names], protocol);
      if (ok) return stdout;
      throw new GitError(stderr, host);
    };
    return work({ folder, ask });
  });
}

/** Holds the address, as git rewrites it, to the rules for every request. */
async function admit(
  address: string,
  referrer: string | undefined,
  { guard, lookup }: GitAccess,
): Promise<{ protocol: string; settings: string[] }> {
  // Only the user's own `insteadOf` can have led to a folder.
  if (address.startsWith('file://') || path.isAbsolute(address)) return { protocol: 'file', settings: [] };
  const { protocol, url } = requireServer(address);
  const addresses = await guard.admit(url, lookup(), referrer === undefined ? undefined : requireServer(referrer).url);
  const vetted = addresses.map((one) => (one.includes(':') ? `[${one}]` : one)).join();
  const isName = addresses.length > 0 && !url.hostname.startsWith('[');
  // Git then connects to the addresses that were vetted, whatever DNS says next.
  return { protocol, settings: isName ? ['-c', `http.curloptResolve=${url.hostname}:${portOf(url)}:${vetted}`] : [] };
}

async function runGit(
  args: readonly string[],
  protocol: string,
  { top, folder }: { readonly top: string; readonly folder: string },
  signal: AbortSignal | undefined,
): Promise<Exit> {
  const file = findOnPath('git');
  if (!file) throw new FetchError('Git was not found on the PATH. Install it.');
  const inherited = Object.entries(process.env).filter(([name]) => !FOREIGN_VARIABLE.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    ...NO_PROMPTS,
    GIT_ALLOW_PROTOCOL: protocol,
    GIT_DIR: folder,
    LC_ALL: 'C',
  };
  const all = [...SETTINGS.flatMap((setting) => ['-c', setting]), ...args];

  const overflow = new AbortController();
  const watch = setInterval(() => {
    if (sizeOf(path.join(folder, 'objects', 'pack')) > MAX_TREE_BYTES) overflow.abort(tooLarge(MAX_TREE_BYTES));
  }, SIZE_CHECK_MS);
  const stopped = AbortSignal.any([overflow.signal, ...(signal ? [signal] : [])]);
  try {
    return await execute({ name: 'Git', file, args: all, cwd: folder, env, scratch: top }, LIMITS, stopped);
  } catch (error) {
    throw error instanceof NotRendered ? new FetchError(`${error.message}.`) : error;
  } finally {
    clearInterval(watch);
  }
}

function sizeOf(folder: string): number {
  const sizes = attempt(() => fs.readdirSync(folder).map((name) => fs.statSync(path.join(folder, name)).size))?.value;
  return sizes?.reduce((sum, size) => sum + size, 0) ?? 0;
}
