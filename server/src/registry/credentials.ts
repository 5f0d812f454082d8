// Finds the login that `docker login` or `podman login` left for a repository.
import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import * as v from 'valibot';
import type { Login, LoginSearch } from './credential-helper';
import { RecentAnswers } from './in-flight';
import { parseJson } from './json';
import { MINUTE_MS, type Lookup } from './lookup';
import { nameOf, registryName, type Repository } from './repository';

/** The name under which Docker stores a login to Docker Hub. */
const DOCKER_HUB_KEY = 'https://index.docker.io/v1/';

const text = v.nullish(v.string());
const Entry = v.object({ auth: text, username: text, password: text, identitytoken: text, registrytoken: text });
const Config = v.object({
  auths: v.nullish(v.record(v.string(), Entry), {}),
  credHelpers: v.nullish(v.record(v.string(), v.string()), {}),
  credsStore: text,
});

export class Credentials {
  /** A helper may prompt or call a cloud, so it is asked once for all images on a registry. */
  private readonly helperAnswers = new RecentAnswers<LoginSearch>(MINUTE_MS);

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly ownFiles: readonly string[] = [],
  ) {}

  async find(repository: Repository, lookup: Lookup): Promise<LoginSearch> {
    // GitLab gives a job its logins in this variable. Only its `auths` are read.
    const inVariable = parseJson(Config, Buffer.from(this.env['DOCKER_AUTH_CONFIG'] ?? ''));
    const login = inVariable && toLogin(mostSpecific(inVariable.auths, repository));
    if (login) return { login };

    let problem: string | undefined;
    for (const file of [...this.ownFiles, ...loginFiles(this.env)]) {
      const found = await this.findIn(file, repository, lookup);
      if (found.login) return found;
      problem ??= found.problem;
    }
    return { problem };
  }

  private async findIn(file: string, repository: Repository, lookup: Lookup): Promise<LoginSearch> {
    const content = await fs.readFile(file).catch(() => undefined);
    if (!content) return {};
    const config = parseJson(Config, content);
    if (!config) return { problem: `${file} is not a valid configuration` };

    const helper = mostSpecific(config.credHelpers, repository) ?? config.credsStore;
    const answer = helper ? await this.askHelper(helper, repository, path.dirname(file), lookup) : {};
    return { ...answer, login: answer.login ?? toLogin(mostSpecific(config.auths, repository)) };
  }

  private askHelper(name: string, { registry }: Repository, cwd: string, lookup: Lookup): Promise<LoginSearch> {
    const server = registryName(registry) === 'docker.io' ? DOCKER_HUB_KEY : registryName(registry);
    return this.helperAnswers.get(`${name} ${server}`, lookup, async () => {
      const { runCredentialHelper } = await import('./credential-helper');
      return runCredentialHelper(name, server, { cwd, env: this.env }, lookup);
    });
  }
}

export function loginFiles(env: NodeJS.ProcessEnv): string[] {
  const podman = [env['XDG_RUNTIME_DIR'], env['XDG_CONFIG_HOME'] || path.join(os.homedir(), '.config')];
  return [
    path.join(env['DOCKER_CONFIG'] || path.join(os.homedir(), '.docker'), 'config.json'),
    env['REGISTRY_AUTH_FILE'],
    ...podman.map((folder) => folder && path.join(folder, 'containers', 'auth.json')),
  ].filter((file): file is string => Boolean(file));
}

/** Docker's keys are hosts or URLs. Podman's may go on with a namespace, and then the longest one wins. */
function mostSpecific<T>(entries: Record<string, T>, repository: Repository): T | undefined {
  const name = `${nameOf(repository)}/`;
  return Object.entries(entries)
    .map(([key, value]) => {
      const [host = '', ...namespace] = key.replace(/^https?:\/\/([^/]*).*/, '$1').split('/');
      return { prefix: `${[registryName(host), ...namespace.filter(Boolean)].join('/')}/`, value };
    })
    .filter(({ prefix }) => name.startsWith(prefix))
    .sort((a, b) => b.prefix.length - a.prefix.length)[0]?.value;
}

function toLogin(entry: v.InferOutput<typeof Entry> = {}): Login | undefined {
  if (entry.registrytoken) return { type: 'registry-token', secret: entry.registrytoken };
  if (entry.identitytoken) return { type: 'identity-token', secret: entry.identitytoken };
  if (entry.auth) return { type: 'password', secret: Buffer.from(entry.auth, 'base64').toString() };
  return entry.username ? { type: 'password', secret: `${entry.username}:${entry.password ?? ''}` } : undefined;
}
