// Asks the user's git about a repository, without letting the repository start anything.
import { spawnSync } from 'node:child_process';
import { findOnPath } from '../find-program';

const LIMITS = { timeout: 60_000, maxBuffer: 2 ** 30 };

/** What it prints. Nothing if it fails, or is not installed. */
export function askGit(repository: string, args: readonly string[], input?: string): Buffer | undefined {
  const git = findOnPath('git');
  if (!git) return undefined;
  // A hook runs with variables that point to a repository, which need not be this one.
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG)/.test(name));
  const env = { ...Object.fromEntries(inherited), GIT_ALLOW_PROTOCOL: 'none' };
  // A repository's own settings can name a file monitor, which git would start.
  const all = ['-c', 'core.fsmonitor=false', '-c', 'safe.bareRepository=all', ...args];
  const { status, stdout } = spawnSync(git, all, { cwd: repository, env, input, windowsHide: true, ...LIMITS });
  return status === 0 ? stdout : undefined;
}
