// Asks the user's git about a repository, without letting the repository start anything.
import { findOnPath, runProgram } from '../../system/programs';

const LIMITS = { timeout: 60_000, maxBuffer: 2 ** 30 };

/** What it prints. Nothing if it fails, or is not installed. */
export function askGit(repository: string, args: readonly string[], input?: string): Buffer | undefined {
  return tryGit(repository, args, input).printed;
}

/** What it prints, or else the first line of its complaint. */
export function tryGit(
  repository: string,
  args: readonly string[],
  input?: string,
): { printed?: Buffer; why?: string } {
  const git = findOnPath('git');
  if (!git) return { why: 'git is not on the PATH' };
  // A hook runs with variables that point to a repository, which need not be this one.
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG)/i.test(name));
  const env = { ...Object.fromEntries(inherited), GIT_ALLOW_PROTOCOL: 'none' };
  // A repository's own settings can name a file monitor, which git would start.
  const all = ['-c', 'core.fsmonitor=false', '-c', 'safe.bareRepository=all', ...args];
  const ended = runProgram(git, all, { cwd: repository, env, input, ...LIMITS });
  return ended.status === 0 ? { printed: ended.stdout } : { why: String(ended.error ?? ended.stderr).split('\n')[0] };
}
