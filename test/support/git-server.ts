// Git repositories on loopback, which git's own backend serves.
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { folder, writeFiles } from './folder';
import { type Reply, type SeenRequest, serve } from './registry/server';

const AUTHOR = ['-c', 'user.name=Test', '-c', 'user.email=test@example.test', '-c', 'commit.gpgsign=false'];

export const git = (cwd: string, ...args: string[]) =>
  execFileSync('git', [...AUTHOR, ...args], { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();

/** Makes a folder a clone of the address, so that a source at any other is not taken for it. */
export function asCloneOf(cwd: string, url: string) {
  git(cwd, 'init', '--quiet');
  git(cwd, 'remote', 'add', 'origin', url);
}

interface CommitOptions {
  tag?: string;
  /** Where each symbolic link leads. */
  links?: Record<string, string>;
  /** The address and the commit for each path. */
  submodules?: Record<string, { url: string; commit: string }>;
}

export async function startGitServer() {
  const root = folder();
  let interceptor: ((request: SeenRequest) => Reply | undefined | Promise<Reply>) | undefined;
  const backend = ({ method, url, headers, bytes }: SeenRequest): Reply => {
    const [name = '', query = ''] = url.split('?');
    const env = {
      PATH: process.env['PATH'],
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: String(headers['git-protocol'] ?? ''),
      REQUEST_METHOD: method,
      PATH_INFO: name,
      QUERY_STRING: query,
      CONTENT_TYPE: headers['content-type'],
      HTTP_CONTENT_ENCODING: headers['content-encoding'],
    };
    const { stdout } = spawnSync('git', ['http-backend'], { env, input: bytes, maxBuffer: 2 ** 28 });
    const head = stdout.toString('latin1', 0, stdout.indexOf('\r\n\r\n') + 4);
    const type = /^Content-Type: (.*)\r/im.exec(head)?.[1] ?? 'text/plain';
    const status = Number(/^Status: (\d+)/m.exec(head)?.[1] ?? 200);
    return { status, headers: { 'content-type': type }, body: stdout.subarray(head.length) };
  };
  const server = await serve(async (request) => (await interceptor?.(request)) ?? backend(request));

  /** A new repository with the branch `main`. */
  function repository(name: string) {
    const cwd = path.join(root, `${name}.git`);
    git(root, 'init', '--quiet', '--initial-branch=main', cwd);
    /** Writes the files over those that are there, and gives the commit. */
    const commit = (files: Record<string, unknown>, { tag, links = {}, submodules = {} }: CommitOptions = {}) => {
      const modules = Object.entries(submodules);
      const list = modules.map(([at, { url }]) => `[submodule "${at}"]\npath = ${at}\nurl = ${url}\n`).join('');
      writeFiles(cwd, list ? { ...files, '.gitmodules': list } : files);
      for (const [at, target] of Object.entries(links)) fs.symlinkSync(target, path.join(cwd, at));
      git(cwd, 'add', '--all');
      for (const [at, module] of modules) git(cwd, 'update-index', '--add', '--cacheinfo', '160000', module.commit, at);
      git(cwd, 'commit', '--quiet', '--allow-empty', '--message=Change');
      if (tag) git(cwd, 'tag', '--annotate', '--message=Release', tag);
      return git(cwd, 'rev-parse', 'HEAD');
    };
    return { url: `http://${server.host}/${name}.git`, cwd, commit };
  }

  return {
    ...server,
    root,
    repository,
    /** How many packs have been asked for. */
    fetches: () => server.requests.filter(({ body }) => body.includes('command=fetch')).length,
    intercept: (next?: typeof interceptor) => {
      interceptor = next;
    },
  };
}
