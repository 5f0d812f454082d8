// What `helm repo add` and `helm registry login` have left for the user. Only Podmit reads it: Helm runs without.
import os from 'node:os';
import path from 'node:path';
import { readText } from '../../project/files/text';
import { DISK } from '../../project/files/tree';
import { readDocument } from '../../yaml/document';

export interface HelmRepository {
  readonly name: string;
  readonly url: string;
  /** The value of an `Authorization` header. */
  readonly authorization?: string;
  /** The login also goes to other hosts that the repository's index names. */
  readonly passesLogin: boolean;
}

export function helmRegistryLogins(env: NodeJS.ProcessEnv): string {
  return env['HELM_REGISTRY_CONFIG'] || path.join(configFolder(env), 'registry', 'config.json');
}

export function helmRepositories(env: NodeJS.ProcessEnv): HelmRepository[] {
  const file = env['HELM_REPOSITORY_CONFIG'] || path.join(configFolder(env), 'repositories.yaml');
  return readDocument(readText(DISK, file).text ?? '')
    .root.get('repositories')
    .items.map((entry) => {
      const textAt = (key: string): string => String(entry.get(key).scalar ?? '');
      const login = Buffer.from(`${textAt('username')}:${textAt('password')}`).toString('base64');
      return {
        name: textAt('name'),
        url: textAt('url').replace(/\/+$/, ''),
        authorization: textAt('username') ? `Basic ${login}` : undefined,
        passesLogin: entry.get('pass_credentials_all').boolean === true,
      };
    });
}

function configFolder(env: NodeJS.ProcessEnv): string {
  const byPlatform: Partial<Record<NodeJS.Platform, string>> = {
    win32: env['APPDATA'],
    darwin: path.join(os.homedir(), 'Library', 'Preferences'),
  };
  const base = env['XDG_CONFIG_HOME'] || byPlatform[process.platform] || path.join(os.homedir(), '.config');
  return env['HELM_CONFIG_HOME'] || path.join(base, 'helm');
}
