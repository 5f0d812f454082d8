// The protocol of docker-credential-helpers: `get`, with the server on standard input and JSON on standard output.
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { onExit } from 'signal-exit';
import * as v from 'valibot';
import { findOnPath, startProgram } from '../system/programs';
import { parseJson } from './json';
import type { Lookup } from './lookup';

const Answer = v.object({ Username: v.optional(v.string(), ''), Secret: v.string() });
const IDENTITY_TOKEN_USER = '<token>';

interface HelperOptions {
  /** Never the project's folder, whose settings must not choose what a version manager's shim runs. */
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
}

export async function runCredentialHelper(
  name: string,
  server: string,
  options: HelperOptions,
  lookup: Lookup,
): Promise<LoginSearch> {
  if (!/^[\w.-]+$/.test(name)) return { problem: 'the name of the credential helper is not valid' };
  const program = `docker-credential-${name}`;
  const file = findOnPath(program, options.env.PATH);
  if (!file) return { problem: `${program} is not on PATH` };
  try {
    const output = await lookup.waitFor(program, () => run(file, server, options, lookup.signal));
    const answer = parseJson(Answer, output);
    if (!answer) return /credentials not found/i.test(output) ? {} : { problem: `${program} failed` };
    const { Username: user, Secret: secret } = answer;
    if (!secret) return {};
    if (user === IDENTITY_TOKEN_USER) return { login: { type: 'identity-token', secret } };
    return { login: { type: 'password', secret: `${user}:${secret}` } };
  } catch {
    lookup.signal.throwIfAborted();
    return { problem: `${program} did not start` };
  }
}

async function run(file: string, input: string, options: HelperOptions, signal: AbortSignal): Promise<string> {
  const child = startProgram(file, ['get'], { ...options, signal, stdio: ['pipe', 'pipe', 'ignore'] });
  const forgetChild = onExit(() => void child.kill('SIGKILL'));
  // A helper may exit without reading its input.
  child.stdin?.on('error', () => {}).end(input);
  try {
    const [output] = await Promise.all([child.stdout ? text(child.stdout) : '', once(child, 'close')]);
    return output;
  } finally {
    forgetChild();
    // What a killed helper started may still hold the pipe, and with it this process.
    child.stdout?.destroy();
  }
}

export interface Login {
  /** A password and an identity token are exchanged for a token. A registry token is sent as it is. */
  readonly type: 'password' | 'identity-token' | 'registry-token';
  /** For a password, `user:password`. */
  readonly secret: string;
}

export interface LoginSearch {
  readonly login?: Login;
  /** Why a place that may hold a login could not be read. Never quotes what it holds. */
  readonly problem?: string;
}
